"""A few values of each input that, between them, behave in every way its cells can tell apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, cmp_to_key, reduce
from itertools import count, pairwise
from math import ceil, floor
from operator import and_

from lab import feel
from lab.dmn.canonical import digest
from lab.dmn.columns import Column, points_of
from lab.dmn.items import Allowed, unwrapped
from lab.dmn.table import Table, rows_in
from lab.feel.types import Type

_STEPS = {
    "date": 'duration("P1D")',
    "date and time": 'duration("PT1S")',
    "time": 'duration("PT1S")',
    "days and time duration": 'duration("PT1S")',
    "years and months duration": 'duration("P1M")',
}


@dataclass(frozen=True)
class Sample:
    value: feel.Value
    possible: int
    """The rules that it may pass. A cell that reads other values may or may not."""
    certain: int
    typical: bool
    """False for null and lists, which can reach a rule but are not held against the table."""


@dataclass(frozen=True)
class Dimension:
    """The columns that test one same expression."""

    text: str
    samples: list[Sample]
    is_tested: bool
    """Whether any cell compares it with a constant. If not, its samples make no example."""
    everywhere: int
    """The rules that every sample may pass."""

    def passing(self, row: int) -> list[Sample]:
        """The samples that the rule may accept."""
        return self.samples if self.everywhere >> row & 1 else self._by_row.get(row, [])

    @cached_property
    def _by_row(self) -> dict[int, list[Sample]]:
        found = defaultdict(list)
        for sample in self.samples:
            for row in rows_in(sample.possible & ~self.everywhere):
                found[row].append(sample)
        return found


def dimensions(table: Table, declared: list[Type | None]) -> list[Dimension]:
    groups: dict[str, list[int]] = defaultdict(list)
    for position, header in enumerate(table.inputs):
        groups[digest(header.expression)].append(position)
    return [_dimension(table, group, declared[group[0]]) for group in groups.values()]


def _dimension(table: Table, positions: list[int], declared: Type | None) -> Dimension:
    columns = [Column(table, position, strict=False) for position in positions]
    header, allowed = columns[0].header, 1 << len(table.rules)
    limits = [
        tests
        for type in (declared, header.type)
        for tests in unwrapped(type)[1]
        if tests.constants is not None
    ]
    points = [point for column in columns for point in column.points]
    points += [point for tests in limits for point in points_of(tests.constants or ())]
    checks, varying = list(map(Allowed, limits)), 0
    for column in columns:
        varying |= sum(cell.possible for cell in column.varying)
    samples: dict[tuple[int, bool], Sample] = {}
    constants = (
        c for column in columns for cell in column.fixed for c in cell.tests.constants or ()
    )
    lists = [(constant, False) for constant in constants if isinstance(constant, list)]
    for value, typical in (*_candidates(points, whole=header.whole), *lists):
        mask = 2 * allowed - 1
        for column in columns:
            mask &= column.lookups[type(value)](value)
        if mask & allowed and all(allows(value) for allows in checks):
            mask ^= allowed
            samples.setdefault((mask, typical), Sample(value, mask, mask & ~varying, typical))
    everywhere = reduce(and_, (mask for mask, _ in samples), allowed - 1)
    is_tested = any(column.fixed for column in columns)
    return Dimension(header.text, list(samples.values()), is_tested, everywhere)


def _candidates(points: list[feel.Value], *, whole: bool) -> Iterator[tuple[feel.Value, bool]]:
    kinds: dict[str, dict[object, feel.Value]] = defaultdict(dict)
    for point in points:
        kinds[feel.kind(point)][feel.key(point)] = point
    for kind, distinct in kinds.items():
        values = list(distinct.values())
        for value in _around(kind, values, whole=whole):
            if value is not None:
                yield value, True
    if not kinds:
        yield "anything", True
    yield None, False


def _around(kind: str, points: list[feel.Value], *, whole: bool) -> Iterator[feel.Value]:
    if kind == "number":
        yield from _numbers(sorted(points), whole=whole)
    elif kind == "boolean":
        yield from (True, False)
    elif kind == "string":
        yield from points
        yield next(text for n in count() if (text := "other" + "'" * n) not in points)
        yield from ("", *(point + "\0" for point in points))
    else:
        yield from points
        if kind in _STEPS:
            step = _STEPS[kind]
            beside = feel.parse(f"[a - {step}, a + {step}, a + (b - a) / 2]").compile()
            ordered = sorted(points, key=cmp_to_key(lambda a, b: feel.order(a, b) or 0))
            for a, b in pairwise([*ordered, ordered[-1]]):
                yield from beside({"a": a, "b": b})


def _numbers(points: list[int | Decimal], *, whole: bool) -> Iterator[int | Decimal]:
    yield from (point for point in points if not whole or point == int(point))
    for low, high in pairwise(points):
        if floor(low) + 1 < high:
            yield floor(low) + 1
        elif not whole:
            yield (Decimal(low) + high) / 2
    yield from (floor(points[-1]) + 1, ceil(points[0]) - 1)
