"""What an attempt did: its calls that change the world, its draft and its ports."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lab import feel
from lab.evals.rerun.recording import Recording
from lab.evals.rerun.talk import lines_of
from lab.evals.rerun.values import Gap, gaps, key_of, plain, words_of
from lab.host.rows import find_row, identity
from lab.memory.governance import MASK
from lab.memory.jsontext import encode


@dataclass(frozen=True, slots=True)
class Work:
    calls: list[tuple[str, Any]]
    """The writes that were made or are to land, in order, with their arguments."""
    changes: dict[tuple[str, str], dict[str, Any]]
    """By ledger object and key, the fields that the draft changes."""
    ports: dict[str, Any]
    outputs: dict[str, Any]
    """Each step's latest output, which is what a person corrects."""
    words: list[str]
    asked: list[str]
    """The steps that a person answered."""

    @property
    def is_empty(self) -> bool:
        return not (self.calls or self.changes or self.ports)

    def gaps(self, wanted: Work) -> Iterator[Gap]:
        for tool in dict.fromkeys(name for name, _ in (*wanted.calls, *self.calls)):
            mine, theirs = (
                [args for name, args in w.calls if name == tool] for w in (self, wanted)
            )
            mine, theirs = _left_over(mine, theirs), _left_over(theirs, mine)
            for index in range(max(len(mine), len(theirs))):
                one, other = (each[index] if index < len(each) else None for each in (mine, theirs))
                yield from gaps(one, other, tool)
        for row in {**wanted.changes, **self.changes}:
            yield from gaps(self.changes.get(row, {}), wanted.changes.get(row, {}), row[0])
        for port in {**wanted.ports, **self.ports}:
            yield from gaps(self.ports.get(port), wanted.ports.get(port), port)

    @property
    def is_masked(self) -> bool:
        """Credentials all read alike, whatever they were."""
        return MASK in encode([self.calls, list(self.changes.values()), self.ports])

    def is_in_the_order_of(self, other: Work) -> bool:
        return key_of([[*c] for c in self.calls]) == key_of([[*c] for c in other.calls])


def work_of(recording: Recording, last: float) -> Work:
    """As it stood at that seq."""
    reading, stored = recording.reading, recording.stored(last)
    calls: dict[int | None, tuple[str, Any]] = {}
    draft: dict[tuple[str, str], tuple[dict[str, Any], dict[str, Any]]] = {}
    ports: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    for entry in recording.entries:
        if entry.seq > last:
            break
        name, told = entry.name, entry.detail
        if entry.type in ("result", "answer") and entry.status != "failed":
            args = recording.arguments_of(entry)
            outputs[name] = args if told is None else told
            if entry.status == "intent" or recording.writes(name):
                calls[entry.ref] = reading.tool(name), reading.arguments(name, args)
        elif entry.type == "write":
            key = told.get("key") or {}
            draft.setdefault((name, identity(key)), (key, {}))[1].update(told["patch"])
        elif entry.type == "drop" and name.startswith("intents."):
            calls.pop(told["key"].get("request"), None)
        elif entry.type == "drop":
            draft.pop((name, identity(told.get("key") or {})), None)
        elif (entry.type, entry.status) == ("submit", "allowed"):
            ports = (told or {}).get("ports") or {}
    changes = {
        row: plain(changed, row[0], reading.free_text)
        for row, (key, patch) in draft.items()
        if (changed := _changed(key | patch, find_row(stored.get(row[0]), key) or {}))
    }
    words = [words_of(e.text) for e in lines_of(recording) if e.kind == "words" and e.seq <= last]
    ports = {name: plain(payload, name, reading.free_text) for name, payload in ports.items()}
    answers = (e for e in recording.entries if (e.type, e.status) == ("answer", "ok"))
    asked = [answer.name for answer in answers if answer.seq <= last]
    return Work(list(calls.values()), changes, ports, outputs, words, asked)


def _changed(patch: dict[str, Any], row: Any) -> dict[str, Any]:
    return {
        field: "(cleared)" if value is None else value
        for field, value in patch.items()
        if feel.key(value) != feel.key(row.get(field))
    }


def _left_over(some: list[Any], others: list[Any]) -> list[Any]:
    unpaired, left = [key_of(other) for other in others], []
    for each in some:
        if (key := key_of(each)) in unpaired:
            unpaired.remove(key)
        else:
            left.append(each)
    return left
