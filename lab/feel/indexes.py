"""An index of a list that only grows, so that a filter on a long one need not scan it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lab.feel.faults import Undecided
from lab.feel.numbers import NUMBERS
from lab.feel.values import Path, Scope

INDEXED = "(indexed)"
"""A scope may give an `Indexed` under this name, which no expression can spell."""
LONG = 64
"""A shorter list is scanned. So is one with more items than this that a lookup cannot judge."""

_UNCLEAR = object()


class Probe(NamedTuple):
    """A test that a field of the item equals a literal, or the value at a path of the scope."""

    field: Path
    literal: Any
    path: Path


class _Column:
    """The items by the value of one field, which is text or else a number."""

    def __init__(self, field: Path, *, is_text: bool) -> None:
        self.field, self.kinds = field, (str,) if is_text else NUMBERS
        self.seen = 0
        self.by_value: dict[Any, list[Any]] = {}
        self.unclear: list[Any] = []
        """Those that only the filter itself can judge. Every lookup has them, in their place."""

    def extend(self, items: list[Any]) -> None:
        for item in items[self.seen :] if len(self.unclear) <= LONG else ():
            if type(value := _at(item, self.field)) in self.kinds:
                if value not in self.by_value:
                    self.by_value[value] = self.unclear[:]
                self.by_value[value].append(item)
            elif value is not None:
                for found in (self.unclear, *self.by_value.values()):
                    found.append(item)
                if len(self.unclear) > LONG:
                    break
        self.seen = len(items)


class Indexed:
    def __init__(self, items: list[Any], fields: Sequence[str]) -> None:
        """No item ever changes, and none has other `fields` than these."""
        self.items, self.fields = items, fields
        self._columns: dict[tuple[Path, bool], _Column] = {}
        self._parts: dict[int, Indexed] = {}

    def having(self, field: Path, key: Any) -> tuple[Indexed, bool]:
        """The items whose field may equal the key, and whether all of them surely do."""
        is_text = type(key) is str
        if (column := self._columns.get((field, is_text))) is None:
            column = self._columns[field, is_text] = _Column(field, is_text=is_text)
        column.extend(self.items)
        if len(column.unclear) > LONG:
            return self, False
        found = column.by_value.get(key, column.unclear)
        if id(found) not in self._parts:
            self._parts[id(found)] = Indexed(found, self.fields)
        return self._parts[id(found)], not column.unclear


def narrowed(scope: Scope, items: list[Any], probes: Sequence[Probe]) -> tuple[list[Any], bool]:
    """The items that may pass all these tests, and whether all of them surely do."""
    try:
        indexed = scope[INDEXED]
    except KeyError:
        return items, False
    if indexed.items is not items:
        return items, False
    all_pass = True
    for field, literal, path in probes:
        key = _key(scope, path, indexed) if path else literal
        if type(key) is not str and type(key) not in NUMBERS:
            return indexed.items, False
        indexed, is_sure = indexed.having(field, key)
        all_pass &= is_sure
    return indexed.items, all_pass


def _key(scope: Scope, path: Path, indexed: Indexed) -> Any:
    """None if the filter might never read it, or might read an item's field of that name."""
    if not indexed.items or path[0] in indexed.fields:
        return None
    try:
        return _at({path[0]: scope[path[0]]}, path)
    except (KeyError, Undecided):
        return None


def _at(value: Any, path: Path) -> Any:
    """None where the item surely has nothing there to be equal to."""
    if path[0] not in value:
        return _UNCLEAR
    for name in path:
        if type(value) is not dict:
            return None if value is None or type(value) is str else _UNCLEAR
        value = value.get(name)
    return value
