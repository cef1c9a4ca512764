"""What was said around the steps: people's messages, the agent's words, the skills it loaded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lab.evals.rerun.recording import Recording
from lab.evals.rerun.values import words_of
from lab.memory import Entry, jsontext


class Line(NamedTuple):
    kind: Literal["message", "words", "skill"]
    text: str
    seq: int
    replies_to: str | None = None
    """The agent's words that a message came straight after."""


def lines_of(recording: Recording) -> Iterator[Line]:
    last_words = None
    for entry in recording.entries:
        if line := _line(entry, recording.is_imported):
            yield line._replace(replies_to=last_words) if line.kind == "message" else line
            last_words = words_of(line.text) if line.kind == "words" else None
        elif entry.type in ("request", "call", "submit"):
            last_words = None


def _line(entry: Entry, is_imported: bool) -> Line | None:
    told = entry.detail
    if is_imported:
        text = told if isinstance(told, str) else jsontext.encode(told)
        if entry.type == "message" and entry.name != "system":
            return Line("message", text, entry.seq)
        return Line("words", text, entry.seq) if entry.type == "narration" else None
    if not isinstance(told, dict):
        return None
    if entry.type == "message" and "text" in told:
        return Line("message", told["text"], entry.seq)
    if (entry.type, entry.name) == ("narration", "report"):
        return Line("words", told["text"], entry.seq)
    if (entry.type, entry.name) == ("narration", "skill"):
        return Line("skill", told["skill"], entry.seq)
    return None
