"""An index of a list that only grows, so that a filter on a long one need not scan it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lab.feel.faults import Undecided
from lab.feel.numbers import NUMBERS
from lab.feel.values import Evaluator, Path, Scope

INDEXED = "(indexed)"
"""A scope may give an `Indexed` under this name, which no expression can spell."""
LONG = 64
"""A shorter list is scanned. So is one with more items than this that a lookup cannot judge."""

ALONE = "(alone)"
"""The name of the list of one item that a sieve tries its loop on."""

_UNCLEAR = object()


class Probe(NamedTuple):
    """A test that a field of the item equals a literal, or the value at a path of the scope."""

    field: Path
    literal: Any
    path: Path


class Sieve(NamedTuple):
    """A whole filter or quantifier, to be tried on each item once."""

    loop: Callable[[], Evaluator]
    """Gives it compiled, with `ALONE` for its list."""
    idle: Any
    """What it comes to for an item that makes no difference."""


class _Sealed(dict[str, Any]):
    """A scope that has nothing to tell but which of the items' fields it lacks."""

    def __init__(self, outer: Scope, fields: Sequence[str], absent: set[str]) -> None:
        self.outer, self.fields, self.absent = outer, fields, absent
        self.was_asked = False

    def __missing__(self, name: str) -> Any:
        if name in self.fields and _lacks(self.outer, name):
            self.absent.add(name)
        else:
            self.was_asked = True
        raise KeyError(name)


class _Sifted:
    """The items, less those that by themselves are sure to make no difference to a loop."""

    def __init__(self, sieve: Sieve) -> None:
        self.sieve, self.seen, self.all_settled = sieve, 0, True
        self.items: list[Any] = []
        self.absent: set[str] = set()
        """The names that the scope must go on lacking."""

    def extend(self, indexed: Indexed, scope: Scope) -> None:
        loop, sealed = self.sieve.loop(), _Sealed(scope, indexed.fields, self.absent)
        for item in indexed.items[self.seen :]:
            sealed[ALONE], sealed.was_asked = [item], False
            try:
                is_idle, is_settled = loop(sealed) == self.sieve.idle, not sealed.was_asked
            except Undecided:
                is_idle = is_settled = False
            if not (is_idle and is_settled):
                self.items.append(item)
                self.all_settled &= is_settled
            self.seen += 1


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
        self._sifted: dict[Callable[[], Evaluator], _Sifted] = {}

    def sifted(self, sieve: Sieve, scope: Scope) -> tuple[list[Any], bool]:
        """The items that may matter to the loop, and whether all of them surely do."""
        if (sifted := self._sifted.get(sieve.loop)) is None:
            sifted = self._sifted[sieve.loop] = _Sifted(sieve)
        sifted.extend(self, scope)
        if all(_lacks(scope, name) for name in sifted.absent):
            return sifted.items, sifted.all_settled
        return self.items, False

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


def narrowed(
    scope: Scope, items: list[Any], probes: Sequence[Probe], is_whole: bool, sieve: Sieve | None
) -> tuple[list[Any], bool]:
    """The items that may matter to a loop, and whether all of them surely do.

    The `probes` open its condition. It `is_whole` if nothing follows them.
    """
    try:
        indexed = scope[INDEXED]
    except KeyError:
        return items, False
    if indexed.items is not items:
        return items, False
    all_pass = is_whole
    for field, literal, path in probes:
        key = _key(scope, path, indexed) if path else literal
        if type(key) is not str and type(key) not in NUMBERS:
            all_pass = False
            break
        indexed, is_sure = indexed.having(field, key)
        all_pass &= is_sure
    if all_pass or sieve is None or len(indexed.items) <= LONG:
        return indexed.items, all_pass
    return indexed.sifted(sieve, scope)  # type: ignore[no-any-return]


def _lacks(scope: Scope, name: str) -> bool:
    try:
        scope[name]
    except KeyError:
        return True
    except Undecided:
        pass
    return False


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
