"""Sets of moments as the bits of one integer, laid out so that attempts and groups count fast.

Each attempt's moments are followed by a spare bit. Adding ones to all of its moments carries into
that bit exactly if any was set. Groups are spaced in the same way.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Truths: TypeAlias = NDArray[np.bool_]


class Layout:
    def __init__(self, units: Sequence[int], groups: Sequence[str]) -> None:
        """For each moment, the unit that it counts under (as a rule its attempt) and its group."""
        self.positions = np.zeros(len(units), dtype=np.intp)
        self._ends: dict[int, int] = {}
        group_ends, at = [], 0
        in_order = sorted(range(len(units)), key=lambda n: (groups[n], units[n]))
        for _, of_group in groupby(in_order, groups.__getitem__):
            for unit, of_unit in groupby(of_group, units.__getitem__):
                for moment in of_unit:
                    self.positions[moment] = at
                    at += 1
                self._ends[unit] = at
                at += 1
            group_ends.append(at)
            at += 1
        self._size = at
        self.everything = self._bits(self.positions)
        self._unit_ends = self._bits(list(self._ends.values()))
        self._group_ends = self._bits(group_ends)
        self._group_fill = (1 << at) - 1 - self._group_ends

    def moments(self, chosen: Truths) -> int:
        return self._bits(self.positions[chosen])

    def truths(self, moments: int) -> Truths:
        return self._unpacked(moments)[self.positions]

    def units(self, numbers: Iterable[int]) -> int:
        return self._bits([self._ends[number] for number in numbers if number in self._ends])

    def numbers(self, units: int) -> set[int]:
        is_set = self._unpacked(units)
        return {number for number, end in self._ends.items() if is_set[end]}

    def table(self, sets: Iterable[int], numbers: Sequence[int]) -> Truths:
        """A row for each set of moments, which tells for each of these units whether it is hit."""
        ends = [self._ends.get(number, self._size) for number in numbers]
        return np.array([self._unpacked(self.hit(moments))[ends] for moments in sets])

    def hit(self, moments: int) -> int:
        """The units that hold any of these moments."""
        return (moments + self.everything) & self._unit_ends

    def count_groups(self, units: int) -> int:
        return ((units + self._group_fill) & self._group_ends).bit_count()

    def _bits(self, positions: Sequence[int] | NDArray[np.intp]) -> int:
        bits = np.zeros(self._size, dtype=np.bool_)
        bits[positions] = True
        return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")

    def _unpacked(self, bits: int) -> Truths:
        data = np.frombuffer(bits.to_bytes(self._size // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(data, bitorder="little").astype(np.bool_)
