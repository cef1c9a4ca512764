"""The regions into which a column's constants cut an ordered type, and what differs between two.

Region `2n + 1` is the nth point itself, and the even regions lie between the points.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import chain, groupby
from operator import xor
from typing import TYPE_CHECKING, Any

from lab import feel

if TYPE_CHECKING:
    from lab.dmn.columns import Cell


class Regions:
    """A cell of plain points and ranges just flips at its edges. Any other has to be tested."""

    def __init__(
        self, cells: Sequence[Cell], kinds: tuple[type, ...], wrap: Callable[[feel.Value], Any]
    ) -> None:
        self._kinds, self._wrap = kinds, wrap
        marks = [wrap(p) for cell in cells for p in cell.points if type(p) in kinds]
        self.points = [point for point, _ in groupby(sorted(marks))]
        self._end = 2 * len(self.points) + 1
        self._flips: list[list[int]] = [[] for _ in range(self._end + 1)]
        """For each region, the bits that differ from the region before it."""
        self._tested: list[Cell] = []
        self._tested_at: dict[int, list[Cell]] = {}
        for cell in cells:
            self._place(cell)

    def up_to(self, region: int) -> tuple[int, Iterable[Cell]]:
        """The bits of the plain cells that hold in a region, and the cells to test there."""
        return self._flipped(0, region), self._tested

    def between(self, one: int, other: int) -> tuple[int, Iterable[Cell]]:
        """The bits that flip between two regions, and the cells to test again."""
        low, high = sorted((one, other))
        crossed = range(low | 1, high + 1, 2) if self._tested_at else ()
        cells = {cell for region in crossed for cell in self._tested_at.get(region, ())}
        return self._flipped(low + 1, high), cells

    def _flipped(self, first: int, last: int) -> int:
        return reduce(xor, chain.from_iterable(self._flips[first : last + 1]), 0)

    def _place(self, cell: Cell) -> None:
        constants = cell.tests.constants or ()
        spans = [span for constant in constants if (span := self._span(constant))]
        if not spans or len(spans) < len(constants):
            self._tested.append(cell)
            for point in cell.points:
                if type(point) in self._kinds:
                    self._tested_at.setdefault(self._region(point), []).append(cell)
            return
        if cell.tests.negated:
            self._flips[0].append(cell.both)
        covered = 0
        for start, stop in sorted(spans):
            if stop > covered:
                self._flips[max(start, covered)].append(cell.both)
                self._flips[stop].append(cell.both)
                covered = stop

    def _span(self, constant: feel.Value) -> tuple[int, int] | None:
        """The first region that passes, and the first after those. None if it is not plain."""
        kinds = self._kinds
        if type(constant) in kinds:
            return (region := self._region(constant)), region + 1
        if not isinstance(constant, feel.Range) or constant.operator in ("=", "!="):
            return None
        start, stop = 0, self._end
        if constant.operator not in ("<", "<="):
            if type(constant.start) not in kinds:
                return None
            start = self._region(constant.start) + (not constant.start_included)
        if constant.operator not in (">", ">="):
            if type(constant.end) not in kinds:
                return None
            stop = self._region(constant.end) + constant.end_included
        return (start, stop) if start < stop else None

    def _region(self, point: feel.Value) -> int:
        return 2 * bisect_left(self.points, self._wrap(point)) + 1
