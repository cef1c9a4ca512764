"""A task's timeline: its memory, as people and agents read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from lab.host.transcript import entry_of
from lab.memory import Entry, Row, jsontext
from lab.text import printable

_UNTOLD = ("transition", "evaluation", "declaration", "ledger")
_BOOKKEEPING = {
    *(("narration", name) for name in ("contract", "owner", "breakpoint")),
    ("thought", "unspoken"),
}
_LONGEST, _GLIMPSE = 600, 160
_WORDS = {
    "start": "the task starts",
    "declaration": "the model is declared",
    "ledger": "sees {name}",
    "request": "asks for {name}",
    "call": "calls a person for {name}",
    "result": "{name} gives",
    "answer": "a person answers {name}",
    "write": "drafts {name}",
    "drop": "takes back {name}",
    "event": "hears {name}",
    "command": "{status} {name}",
    "judgement": "{name} {status}",
    "submit": "submits",
    "verdict": "the work is {status}",
    "control": "the owner says {status}",
    "end": "the task ends as {status}",
    "signal": "a late signal says {status}",
    "thought": "thinks",
    "message": "a person writes",
    "narration": "{name}",
    "transition": "{name} {status}",
    "evaluation": "evaluates {name}",
}
_MARKS = {
    "refused": "refused",
    "failed": "failed",
    "uncertain": "uncertain",
    "intent": "on release",
}


class Moment(NamedTuple):
    seq: int
    time: datetime | None
    side: str
    text: str


class Timeline:
    """A projection of the entries, so it cannot disagree with them."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.moments = [moment_of(entry) for entry in entries if _is_shown(entry)]

    def __iter__(self) -> Iterator[Moment]:
        return iter(self.moments)

    def __repr__(self) -> str:
        return "\n".join(map(line_of, self.moments))


class Narrator:
    """An `on_entry` that tells the timeline as it grows."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell

    def __call__(self, row: Row) -> None:
        if _is_shown(row):
            self._tell(line_of(moment_of(entry_of(row), _GLIMPSE)))


def is_narrative(entry: Entry | Row) -> bool:
    return entry.type not in _UNTOLD and (entry.type, entry.name) not in _BOOKKEEPING


def moment_of(entry: Entry, longest: int = _LONGEST) -> Moment:
    status = "occurs" if entry.status == "occur" else entry.status
    text = _WORDS[entry.type].format(name=entry.name, status=status)
    if entry.type in ("request", "call", "submit", "result", "answer") and entry.status in _MARKS:
        text += f" ({_MARKS[entry.status]})"
    if entry.type != "transition" and (detail := _said(entry.detail)) not in (None, {}):
        shown = jsontext.encode(detail)
        text += f": {shown if len(shown) <= longest else shown[:longest] + '…'}"
    return Moment(entry.seq, entry.time, entry.side, text)


def line_of(moment: Moment) -> str:
    time = f"{moment.time:%Y-%m-%d %H:%M:%S}" if moment.time else ""
    return f"{moment.seq:>5}  {time}  {printable(moment.text)}"


def _is_shown(entry: Entry | Row) -> bool:
    return is_narrative(entry) or (entry.type, entry.status) == ("transition", "occur")


def _said(detail: Any) -> Any:
    if not isinstance(detail, dict):
        return detail
    return {
        name: _said(value)
        for name, value in detail.items()
        if value not in (None, "") and (value or name != "key")
    }
