"""A few values of each input that, between them, behave in every way its cells can tell apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cmp_to_key
from itertools import count, pairwise
from math import ceil, floor

from lab import feel
from lab.dmn.canonical import digest
from lab.dmn.columns import Column, points_of
from lab.dmn.items import unwrapped
from lab.dmn.table import Table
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
    """False for null, which can reach a rule but is not held against the table."""


@dataclass(frozen=True)
class Dimension:
    """The columns that test one same expression."""

    text: str
    samples: list[Sample]
    is_tested: bool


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
    varying = 0
    for column in columns:
        varying |= sum(cell.possible for cell in column.varying)
    samples: dict[tuple[int, bool], Sample] = {}
    for value, typical in _candidates(points, whole=header.whole):
        mask = 2 * allowed - 1
        for column in columns:
            mask &= column.lookups[type(value)](value)
        if value is None or all(tests.compile()(value, {}) is True for tests in limits):
            if mask & allowed:
                mask ^= allowed
                samples.setdefault((mask, typical), Sample(value, mask, mask & ~varying, typical))
    return Dimension(header.text, list(samples.values()), bool(points) or _tests(columns))


def _tests(columns: list[Column]) -> bool:
    return any(column.fixed for column in columns)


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
