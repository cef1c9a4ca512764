"""Flattens a task view into the records that a rule could read, each named by its FEEL."""

from __future__ import annotations

from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

from lab import feel
from lab.activity import Logic
from lab.distill import words
from lab.engine import TaskView

Shape: TypeAlias = Literal["value", "count", "items"]
Field: TypeAlias = tuple[Shape, tuple[str, ...], str]
"""A value or a list's length at a path, or one field (or the whole) of each of a list's items."""
Flat: TypeAlias = dict[Field, Any]

UNUSABLE = object()
"""Stands where reading the field would be undecided in a way that no presence test can guard."""
WHOLE: Field = ("value", (), "")

_DEPTH = 3
_FIELDS = 200
_XES_LIFECYCLE = "lifecycle:transition"
"""The recorder's bookkeeping, which shows work being closed just before a case's outcome."""


class Record(NamedTuple):
    kind: Literal["args", "task", "decision", "linked", "latest", "order", "repeat", "clock"]
    text: str
    key: str = ""
    """The argument that picks it."""
    step: str = ""


Seen: TypeAlias = dict[Record, Flat]

ARGS = Record("args", "args")
CLOCK = Record("clock", "today()")
STEPS = Record("order", "results")
"""Its fields are the steps that have succeeded, and their values how often."""
_DATA = Record("task", "input.data")
_LOG = Record("task", "log")


class Reader:
    """Follows one task's view."""

    def __init__(self, view: TaskView, logic: Logic, *, is_log: bool) -> None:
        self._view = view
        self._logic = logic
        self._is_log = is_log
        self._data = flatten((view["input"] or {}).get("data"))
        self._taken = 0
        self._counts: Flat = {}
        self._latest: Seen = {}
        self._by_id: dict[Any, dict[tuple[str, str], Flat]] = {}
        self._asked: dict[tuple[str, str, Any], int] = {}

    def look(self, step: str | None, time: datetime | None) -> Seen:
        """What it holds now. With no step, at a submission."""
        self._catch_up()
        view = self._view
        seen: Seen = {STEPS: self._counts.copy(), **self._latest}
        if self._is_log:
            seen[_LOG] = flatten(view["log"])
        else:
            seen[_DATA] = self._data
        if time is not None:
            seen[CLOCK] = {WHOLE: time.toordinal()}
        ledger = view.ledger()
        for name, drafted in ledger.items():
            if name in self._logic.manifest.ledger:
                seen[_ledger_record(name)] = flatten(drafted.value)
        for name, decision in self._logic.decisions.items():
            if step is not None or all(path[0] != "args" for path in decision.reads):
                seen[Record("decision", words.name(name))] = self._concluded(name)
        if step is not None:
            seen[ARGS] = flatten(args := view["args"])
            for key, value in _identifiers(args):
                self._link(seen, step, key, value)
                for name, drafted in ledger.items():
                    self._link_row(seen, name, drafted.value, key, value)
        return seen

    def _concluded(self, decision: str) -> Flat:
        try:
            return flatten(self._view[decision])
        except feel.Undecided:
            return {WHOLE: UNUSABLE}

    def _link(self, seen: Seen, step: str, key: str, value: Any) -> None:
        for (source, field), flat in self._by_id.get(feel.key(value), {}).items():
            seen[_linked_record(source, field, key)] = flat
        seen[_repeat_record(step, key)] = {WHOLE: self._asked.get((step, key, feel.key(value)), 0)}

    def _link_row(self, seen: Seen, name: str, rows: Any, key: str, value: Any) -> None:
        if isinstance(rows, list) and name in self._logic.manifest.ledger:
            field = words.name(key)
            text = f"{_ledger_record(name).text}[item.{field} = args.{field}][1]"
            if row := next((row for row in rows if row.get(key) == value), None):
                seen[Record("linked", text, key)] = flatten(row)

    def _catch_up(self) -> None:
        results = self._view["results"]
        for result in results[self._taken :]:
            step, output = result["step"], result.get("output")
            count: Field = ("value", (step,), "")
            self._counts[count] = self._counts.get(count, 0) + 1
            flat = flatten(output)
            if not self._is_log:
                self._latest[_latest_record(step, "output")] = flat
                self._latest[_latest_record(step, "input")] = flatten(result.get("input"))
            echoed = dict(_identifiers(output))
            for field, value in echoed.items():
                self._by_id.setdefault(feel.key(value), {})["", field] = flat
            for field, value in _identifiers(result.get("input")):
                asked = step, field, feel.key(value)
                self._asked[asked] = self._asked.get(asked, 0) + 1
                if field not in echoed:
                    self._by_id.setdefault(feel.key(value), {})[step, field] = flat
        self._taken = len(results)


def flatten(value: Any) -> Flat:
    flat: Flat = {}
    _flatten(value, (), flat)
    return flat


def _flatten(value: Any, path: tuple[str, ...], flat: Flat) -> None:
    if isinstance(value, dict):
        if len(path) < _DEPTH:
            for name, inner in value.items():
                if len(flat) < _FIELDS and _is_field(name):
                    _flatten(inner, (*path, name), flat)
    elif isinstance(value, list):
        flat["count", path, ""] = len(value)
        if value and all(isinstance(item, dict) for item in value):
            for name in filter(_is_field, value[0]):
                flat["items", path, name] = _items([item.get(name) for item in value])
        elif value:
            flat["items", path, ""] = _items(value)
    elif value is not None:
        flat["value", path, ""] = value


def _items(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    return tuple(values) if kinds.isdisjoint((type(None), dict, list)) else UNUSABLE


@lru_cache(maxsize=4096)
def _is_field(name: str) -> bool:
    """A context may be keyed by ids, which a rule must not name."""
    if name == _XES_LIFECYCLE:
        return False
    has_a_serial = sum(map(str.isdigit, name)) > 2 or "@" in name
    return bool(name.strip()) and "`" not in name and name.isprintable() and not has_a_serial


def _identifiers(record: Any) -> list[tuple[str, Any]]:
    fields = record.items() if isinstance(record, dict) else ()
    return [(k, v) for k, v in fields if words.is_identifier(k, v) and _is_field(k)]


def results_of(step: str) -> str:
    return f"results[step = {feel.show(step)}]"


@lru_cache(maxsize=4096)
def _ledger_record(name: str) -> Record:
    return Record("task", ".".join(map(words.name, name.split("."))))


@lru_cache(maxsize=4096)
def _latest_record(step: str, side: str) -> Record:
    return Record("latest", f"{results_of(step)}[-1].{side}", step=step)


@lru_cache(maxsize=4096)
def _linked_record(step: str, field: str, key: str) -> Record:
    test = f"{words.name(field)} = args.{words.name(key)}"
    test = f"step = {feel.show(step)} and input.{test}" if step else f"output.{test}"
    return Record("linked", f"results[{test}][-1].output", key, step)


@lru_cache(maxsize=4096)
def _repeat_record(step: str, key: str) -> Record:
    test = f"step = {feel.show(step)} and input.{words.name(key)} = args.{words.name(key)}"
    return Record("repeat", f"count(results[{test}])", key)
