"""A decision that is one table of constants, whose result depends on nothing but its mask.

Here Python values go straight to masks, and masks to Python values. Both are only remembered from
the table's ordinary evaluation, so that this adds speed and no meaning.
"""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from itertools import repeat
from math import ceil, floor, inf, nextafter
from typing import Any

from lab import feel
from lab.dmn.columns import Column, points_of
from lab.dmn.inputs import admitter
from lab.dmn.items import unwrapped
from lab.dmn.matching import Matcher, TableLogic
from lab.dmn.members import Member, Reference
from lab.dmn.memo import Memo
from lab.dmn.program import Program
from lab.dmn.table import is_closed
from lab.feel import tree
from lab.feel.types import Type

Decider = Callable[[Mapping[str, Any]], Any]


class ConstantTable:
    def __init__(
        self, program: Program, member: Member, matcher: Matcher, types: list[Type]
    ) -> None:
        self.program, self.member, self.matcher = program, member, matcher
        self._types = types
        self._makers: Memo[int, Callable[[], Any]] = Memo(self._maker)
        table = matcher.table
        self.plain: Callable[[int], Any] = lambda mask: feel.to_python(self.result(mask))
        """The result for a mask, in Python's types."""
        judged_whole = any(unwrapped(type)[1] for type in types)
        self.lists_rules = (
            table.gives_list and table.hit_policy != "OUTPUT ORDER" and not judged_whole
        )
        """Whether a result is what each of its rules gives alone, one after another."""
        if self.lists_rules:
            self.plain = self._by_bytes(self.plain)

    @classmethod
    def of(cls, program: Program, member: Member) -> ConstantTable | None:
        node, types = member.logic, list[Type]()
        while isinstance(node, tree.Coerce):
            types.insert(0, node.type)
            node = node.operand
        logic = node.build if isinstance(node, tree.Native) else None
        if member.fault or not isinstance(logic, TableLogic):
            return None
        matcher = Matcher(logic, strict=False)
        cells = (cell for column in matcher.columns for cell in column.varying)
        if matcher.policy.is_constant and all(is_closed(cell.tests) for cell in cells):
            return cls(program, member, matcher, types)
        return None

    def mask(self, column: Column, scope: feel.Scope) -> int:
        """The column's half mask. It is 0 for a value that is not allowed."""
        value = column.read(scope)
        mask = column.narrow(column.lookups[type(value)](value), value, scope)
        return mask & 2 * self.matcher.allowed - 1 if mask & self.matcher.allowed else 0

    def result(self, mask: int) -> feel.Value:
        value = self.matcher.result_of(mask)
        for type in self._types:
            value = feel.coerce(value, type)
        return value

    def source(self, column: Column) -> tuple[Member, feel.Path] | None:
        """The input, and the way into it, if the column reads just that."""
        path = column.header.expression and tree.path_of(column.header.expression.tree)
        link = self.member.links.get(path[0]) if path else None
        if not (path and isinstance(link, Reference) and link.member.is_given):
            return None
        # A declared structure is checked whole, so its other fields count too.
        return None if path[1:] and link.member.type else (link.member, path[1:])

    def numbers(self, column: Column, source: Member) -> list[int | Decimal] | None:
        """The only numbers at which the column's mask can change, if they are known."""
        limits = unwrapped(source.type)[1]
        if column.varying or any(tests.constants is None for tests in limits):
            return None
        points = column.points + [p for tests in limits for p in points_of(tests.constants or ())]
        return [point for point in points if type(point) in (int, Decimal)]

    def decider(self, otherwise: Decider) -> Decider:
        """Decides from plain inputs that are all there. For anything else it asks `otherwise`."""
        steps = []
        for column in self.matcher.columns:
            if (source := self.source(column)) is None:
                return otherwise
            steps.append((source[0].full_name, self._lookups(column, *source)))
        everything, makers, plain = 2 * self.matcher.allowed - 1, self._makers, self.plain
        first = self.matcher.table.hit_policy == "FIRST"
        # Many rules make too many combinations to remember.
        remember = not self.matcher.table.gives_list or len(self.matcher.table.rules) <= 12

        def decide(given: Mapping[str, Any]) -> Any:
            if type(given) is not dict:
                return otherwise(given)
            mask = everything
            try:
                for name, lookups in steps:
                    value = given[name]
                    mask &= lookups[type(value)](value)
            except KeyError:
                return otherwise(given)
            return makers[mask & -mask if first else mask]() if remember else plain(mask)

        return decide

    def _maker(self, mask: int) -> Callable[[], Any]:
        """Gives the result again and again, each time as the caller's own copy."""
        mask = mask and mask | self.matcher.allowed
        value = self.plain(mask)
        if not isinstance(value, list | dict):
            return repeat(value).__next__
        return value.copy if _is_flat(value) else partial(self.plain, mask)

    def _lookups(self, column: Column, source: Member, fields: feel.Path) -> Mapping[type, Any]:
        admit, points = admitter(source), self.numbers(column, source)
        evaluate = self.program.within(self.member, partial(self.mask, column))

        def mask(value: object) -> int:
            for name in reversed(fields):
                value = {name: value}
            run = self.program.run({})
            run[source.key] = admit(value)
            return int(evaluate(run))

        def lookup(kind: type) -> Callable[[Any], int]:
            if points is not None and kind in (int, float):
                return _by_region(float_cuts(points) if kind is float else _int_cuts(points), mask)
            return Memo(mask).__getitem__ if kind in (str, bool, type(None)) else mask

        known = Memo(lookup)
        known.update({kind: lookup(kind) for kind in (int, float) if points})
        column.index()
        lookups: Mapping[type, Any] = known
        for name in reversed(fields):
            lookups = {dict: partial(_field, name, lookups)}
        return lookups

    def _by_bytes(self, whole: Callable[[int], Any]) -> Callable[[int], Any]:
        """A list in rule order is the lists of each eight rules, one after another."""
        allowed, size = self.matcher.allowed, (len(self.matcher.table.rules) + 7) // 8
        records = len(self.matcher.table.outputs) > 1

        def part(shift: int, byte: int) -> list[Any] | None:
            items = whole(byte << shift | allowed)
            simple = isinstance(items, list) and len(items) == byte.bit_count()
            return items if simple and all(map(_is_flat, items if records else [items])) else None

        parts = [Memo(partial(part, 8 * position)) for position in range(size)]

        def plain(mask: int) -> Any:
            if mask <= allowed:
                return whole(mask)
            found: list[Any] = []
            for known, byte in zip(parts, (mask ^ allowed).to_bytes(size, "little")):  # noqa: B905
                if byte:
                    if (items := known[byte]) is None:
                        return whole(mask)
                    found += items
            return list(map(dict.copy, found)) if records else found

        return plain


def float_cuts(points: list[int | Decimal]) -> list[float]:
    """Floats from one cut up to the next compare alike with every point.

    Rounding keeps order, so only the very float that a point rounds to needs a region to itself.
    Infinities and NaN, which FEEL reads as null, fall beyond the ends.
    """
    floats = {float(Decimal(point)) for point in points}
    return sorted({-sys.float_info.max, *floats, *(nextafter(f, inf) for f in floats), inf})


def _int_cuts(points: list[int | Decimal]) -> list[int]:
    return sorted({cut for point in points for cut in (ceil(point), floor(point) + 1)})


def _by_region(cuts: list[Any], mask: Callable[[Any], int]) -> Callable[[Any], int]:
    masks: list[int | None] = [None] * (len(cuts) + 1)

    def lookup(value: Any) -> int:
        if (found := masks[bisect_right(cuts, value)]) is None:
            found = masks[bisect_right(cuts, value)] = mask(value)
        return found

    return lookup


def _field(name: str, lookups: Mapping[type, Any], context: dict[str, Any]) -> Any:
    value = context[name]
    return lookups[type(value)](value)


def _is_flat(value: Any) -> bool:
    if not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not any(isinstance(item, list | dict) for item in items)
