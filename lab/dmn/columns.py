"""One input column of a table: a value in, a bit mask of rules out.

A mask has two halves. The low half holds the rules that may match and the high half those that
certainly do; they differ only where strict evaluation cannot decide a cell. Each half has one bit
more than there are rules, which stays set while every value is among its column's allowed values.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property, cmp_to_key
from typing import Any

from lab import feel
from lab.dmn.items import is_temporal, read_temporal
from lab.dmn.memo import Memo
from lab.dmn.regions import Regions
from lab.dmn.table import Table, is_closed

_SLOT = "c{}"
_BY_ORDER = cmp_to_key(lambda a, b: feel.order(a, b) or 0)

Lookup = Callable[[feel.Value], int]
Test = Callable[[feel.Value, feel.Scope], bool | None]


@dataclass(frozen=True, slots=True)
class Undetermined:
    """Stands for an input that history does not know."""

    error: feel.Undecided
    present: bool | None
    """Whether it is there at all, if that much is known."""


@dataclass(eq=False, slots=True)
class Cell:
    """The rules that have one same test in a column."""

    tests: feel.Tests
    possible: int
    both: int
    limits: bool = False
    """Whether these are the column's allowed values."""
    compiled: Test | None = None
    points: list[feel.Value] = field(init=False)

    def __post_init__(self) -> None:
        self.points = points_of(self.tests.constants or ())


class Column:
    def __init__(self, table: Table, position: int, *, strict: bool, indexed: bool = True) -> None:
        self.header = header = table.inputs[position]
        self.strict = strict
        self._indexed = indexed
        width = len(table.rules) + 1
        masks: dict[int, int] = {}
        for row, rule in enumerate(table.rules):
            if not (tests := rule.tests[position]).anything:
                masks[id(tests)] = masks.get(id(tests), 0) | 1 << row
        distinct = {id(rule.tests[position]): rule.tests[position] for rule in table.rules}
        self.cells = [Cell(distinct[key], m, m | m << width) for key, m in masks.items()]
        if header.allowed:
            flag = 1 << width - 1
            self.cells.append(Cell(header.allowed, flag, flag | flag << width, limits=True))
        self.fixed = [cell for cell in self.cells if self._is_fixed(cell)]
        fixed = set(self.fixed)
        self.varying = [cell for cell in self.cells if cell not in fixed]
        """The cells that `lookups` lets through, and `narrow` then tests."""
        self.points = [point for cell in self.cells for point in cell.points]
        self._untested = (1 << 2 * width) - 1 - sum(cell.both for cell in self.fixed)
        self.lookups = Memo(self._lookup)
        self.read = self._reader()

    def _is_fixed(self, cell: Cell) -> bool:
        constant = self._indexed and cell.tests.constants is not None and is_closed(cell.tests)
        return constant and self.header.expression is not None

    def _reader(self) -> feel.Evaluator:
        if self.header.expression is None:
            # With nothing to test, a cell is a condition: it matches when it equals true.
            return lambda scope: True
        read = self.header.expression.compile(strict=self.strict)
        if is_temporal(self.header.type) and not any(type(p) is str for p in self.points):
            # Camunda 7 declares `date` for columns whose cells hold times too.
            days = any(type(point) is feel.Date for point in self.points)
            declared = self.header.type if days else None
            return lambda scope: read_temporal(read(scope), declared)
        return read

    def index(self) -> None:
        """Makes the lookups for its constants' types now, and not when a value first needs one."""
        kinds = set(map(type, self.points))
        kinds |= {int, Decimal} if kinds & {int, Decimal} else set()
        self.lookups.update({kind: self._lookup(kind) for kind in kinds})

    def undetermined(self, error: feel.Undecided, scope: feel.Scope) -> Undetermined:
        if self._read_if_there:
            with suppress(feel.Undecided):
                return Undetermined(error, self._read_if_there(scope) is not None)
        return Undetermined(error, None)

    @cached_property
    def _read_if_there(self) -> feel.Evaluator | None:
        expression = self.header.expression
        asked = any(cell.tests.is_presence for cell in self.cells)
        if expression and asked and feel.tree.path_of(expression.tree):
            return expression.compile(strict=True, lenient=True)
        return None

    def narrow(self, mask: int, value: feel.Value, scope: feel.Scope) -> int:
        """Applies the varying cells of the rules that are still in the running."""
        for cell in self.varying:
            if mask & cell.possible:
                mask &= ~cell.both | self._bits(cell, value, scope)
        return mask

    def doubt(self, rules: int, value: feel.Value, scope: feel.Scope) -> feel.Undecided | None:
        """Why this column leaves one of those rules undecided, if it does."""
        for cell in self.cells:
            if cell.possible & rules:
                try:
                    self.holds(cell, value, scope)
                except feel.Undecided as error:
                    return error
        return None

    def holds(self, cell: Cell, value: feel.Value, scope: feel.Scope) -> bool:
        if type(value) is feel.Opaque and self.strict:
            value = Undetermined(feel.Unknown(f"`{self.header.text}` is a pseudonym"), True)
        if cell.limits and (value is None or type(value) is Undetermined):
            return True
        if type(value) is Undetermined:
            if value.present is None or not cell.tests.is_presence:
                raise value.error.with_traceback(None)
            value = value.present or None
        if cell.compiled is None:
            strict = self.strict and not cell.limits
            # Strict mode quotes the cell in its reasons, so it needs the cell's own code.
            shared = not self.strict and self._is_fixed(cell)
            cell.compiled = _constant_test(cell.tests) if shared else cell.tests.compile(strict)
        return cell.compiled(value, scope) is True

    def _bits(self, cell: Cell, value: feel.Value, scope: feel.Scope) -> int:
        try:
            return cell.both if self.holds(cell, value, scope) else 0
        except feel.Undecided:
            return cell.possible

    def _retest(self, mask: int, cells: Iterable[Cell], value: feel.Value) -> int:
        for cell in cells:
            mask = mask & ~cell.both | self._bits(cell, value, {})
        return mask

    def _test_all(self, value: feel.Value) -> int:
        return self._retest(self._untested, self.fixed, value)

    def _lookup(self, kind: type) -> Lookup:
        """The quickest way to the mask for values of one Python type."""
        if kind is Decimal:
            return self._axis((int, Decimal), Decimal)
        if kind is int:
            return Memo(self._axis((int, Decimal), lambda point: point)).__getitem__
        if kind is str:
            return Memo(self._axis((str,), str)).__getitem__
        if kind in (bool, type(None)):
            return Memo(self._test_all).__getitem__
        if kind is Undetermined:
            stand_in = feel.Unknown("")
            masks: Memo[bool | None, int] = Memo(
                lambda present: self._test_all(Undetermined(stand_in, present))
            )
            return lambda value: masks[value.present]
        points = self.points
        if kind in (feel.Time, feel.DateTime) and not all(map(_only_orders, self.fixed)):
            return self._test_all  # Times within a millisecond are equal, yet one comes first.
        if points and all(type(p) is kind and feel.order(p, points[0]) is not None for p in points):
            axis = self._axis((kind,), _BY_ORDER, lambda wrapped: wrapped.obj)
            return lambda value: (
                self._test_all(value)
                if feel.order(value, points[0]) is None
                else axis(_BY_ORDER(value))
            )
        return self._test_all

    def _axis(
        self,
        kinds: tuple[type, ...],
        wrap: Callable[[feel.Value], Any],
        unwrap: Callable[[Any], feel.Value] = lambda value: value,
    ) -> Lookup:
        """The constants cut an ordered type into regions, within which no cell changes its answer.

        A region's mask is made when a value first falls in it, from that of the nearest one known.
        """
        regions = Regions(self.fixed, kinds, wrap)
        points, count = regions.points, len(regions.points)
        masks: list[int | None] = [None] * (2 * count + 1)
        known: list[int] = []

        def fill(region: int, value: feel.Value) -> int:
            at = bisect_left(known, region)
            if neighbours := known[max(at - 1, 0) : at + 1]:
                near = min(neighbours, key=lambda other: abs(other - region))
                mask, (flipped, cells) = masks[near] or 0, regions.between(near, region)
            else:
                mask, (flipped, cells) = self._untested, regions.up_to(region)
            mask = masks[region] = self._retest(mask ^ flipped, cells, value)
            insort(known, region)
            return mask

        def lookup(value: Any) -> int:
            at = bisect_left(points, value)
            region = 2 * at + 1 if at < count and points[at] == value else 2 * at
            mask = masks[region]
            return fill(region, unwrap(value)) if mask is None else mask

        return lookup


def _only_orders(cell: Cell) -> bool:
    constants = cell.tests.constants or ()
    return all(isinstance(c, feel.Range) and c.operator not in ("=", "!=") for c in constants)


def points_of(constants: Iterable[feel.Value]) -> list[feel.Value]:
    """The values at which a constant test can change its answer."""
    points = []
    for constant in constants:
        if isinstance(constant, feel.Range):
            points += points_of((constant.start, constant.end))
        elif isinstance(constant, list):
            points += points_of(constant)
        elif constant is not None:
            points.append(constant)
    return points


@cache
def _shared_test(count: int, negated: bool) -> Test:
    """Tests against `count` values in the scope. One compiling serves all cells of that shape."""
    listed = ", ".join(_SLOT.format(number) for number in range(count))
    return feel.parse_tests(f"not({listed})" if negated else listed).compile()


def _constant_test(tests: feel.Tests) -> Test:
    values = {_SLOT.format(n): value for n, value in enumerate(tests.constants or ())}
    shared = _shared_test(len(values), tests.negated)
    return lambda value, scope: shared(value, values)
