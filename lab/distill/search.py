"""Finds, at one step, the few conditions that together best single out what went wrong.

A rule is worth the nats that it saves in telling the labels, less those it takes to state it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from heapq import nlargest
from math import inf, log, sqrt
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from lab.distill.conditions import Condition, Numbers
from lab.distill.layout import Layout

UNBEARABLE = 1e6
"""A loss that no gain makes up for."""

_DEPTH = 3
_BEAM = 8
_POLISHED = 3
_CLOSE_LOOKS = 24
_AMPLE_WITNESSES = 10
_KEPT = 0.8
_DRAWN_IN = 4
_SPARE = 2


class Site(NamedTuple):
    step: str
    layout: Layout
    conditions: Sequence[Condition]
    doubt: float = 0.0


@dataclass(frozen=True, slots=True)
class Stakes:
    catch: float
    """The nats gained for each unit that should be singled out, and is."""
    loss: float
    """Those lost for each that should not be, and is."""
    price: float
    """The share of its conditions' cost that a rule pays."""
    entry: float
    """What any rule pays."""
    support: int
    """The fewest groups that it must catch something in."""
    witnesses: int
    """The fewest groups in which it must leave a unit alone, rightly."""
    most_lost: float
    """For each catch."""


class Found(NamedTuple):
    worth: float
    site: Site
    conditions: tuple[Condition, ...]
    is_thin: bool = False
    """Whether it was found on less evidence than would prove it."""

    @property
    def moments(self) -> int:
        return _common(self.site.layout, self.conditions)

    @property
    def units(self) -> set[int]:
        layout = self.site.layout
        return layout.numbers(layout.hit(self.moments))


class Search:
    def __init__(
        self, site: Site, targets: Iterable[int], spared: Iterable[int], stakes: Stakes
    ) -> None:
        self._site = site
        self._layout = site.layout
        self._targets = site.layout.units(targets)
        self._spared = site.layout.units(spared)
        self._stakes = stakes
        self._base = self._targets.bit_count() / max(1, (self._targets | self._spared).bit_count())

    def best(self) -> Found | None:
        """A beam search. Nothing, if no rule is worth its cost."""
        if self._layout.count_groups(self._spared) < self._stakes.witnesses:
            return None
        useful = [c for c in self._site.conditions if self._is_supported(c.moments)]
        prices = [self._price(condition) for condition in useful]
        beam: list[tuple[Condition, ...]] = [()]
        best = Found(0.0, self._site, ())
        for _ in range(_DEPTH):
            promising, worthy = self._extended(beam, useful, prices)
            beam = _varied(promising)
            polished = [self._polished(c) for c in (*worthy, *beam[:_POLISHED])]
            for conditions in polished:
                if (worth := self._worth(conditions)) > best.worth + 1e-9:
                    best = Found(worth, self._site, conditions)
        if not best.conditions:
            return None
        # In one order, so that a rule which is found again reads the same.
        return best._replace(conditions=tuple(sorted(self._narrowed(best).conditions, key=str)))

    def _extended(
        self, beam: list[tuple[Condition, ...]], useful: list[Condition], prices: list[float]
    ) -> tuple[list[tuple[Condition, ...]], list[tuple[Condition, ...]]]:
        """With one more condition: those most worth extending again, and those worth most now."""
        hit, targets, spared = self._layout.hit, self._targets, self._spared
        least = self._stakes.support
        scored: dict[int, tuple[float, float, tuple[Condition, ...]]] = {}
        for start in beam:
            within = _common(self._layout, start)
            paid = sum(map(self._price, start))
            for condition, price in zip(useful, prices, strict=True):
                moments = within & condition.moments
                caught = (units := hit(moments)) & targets
                if moments == within or (count := caught.bit_count()) < least:
                    continue
                lost = (units & spared).bit_count()
                if (groups := self._layout.count_groups(caught)) < least:
                    continue
                promise = self._contrast(count, lost) * sqrt(groups / count) - paid - price
                if moments not in scored or promise > scored[moments][0]:
                    worth = self._gain(count, groups, lost) - paid - price
                    scored[moments] = promise, worth, (*start, condition)
        promising = nlargest(_BEAM * 8, scored.values(), itemgetter(0))
        worthy = nlargest(_POLISHED, scored.values(), itemgetter(1))
        return [each[2] for each in promising], [each[2] for each in worthy if each[1] > -inf]

    def _is_supported(self, moments: int) -> bool:
        caught = self._layout.hit(moments) & self._targets
        return self._layout.count_groups(caught) >= self._stakes.support

    def _price(self, condition: Condition) -> float:
        return condition.cost * self._stakes.price + condition.doubt

    def _contrast(self, caught: int, lost: int) -> float:
        """How much richer in targets these units are than the step's as a whole."""
        share = caught / (caught + lost)
        if share <= self._base:
            return 0.0
        spared = lost * log((1 - share) / (1 - self._base)) if lost else 0.0
        return caught * log(share / self._base) + spared

    def _gain(self, caught: int, groups: int, lost: int) -> float:
        stakes = self._stakes
        if groups < stakes.support or lost > caught * stakes.most_lost:
            return -inf
        # Runs of one task are neither copies nor independent: they count between the two.
        return (caught * stakes.catch - lost * stakes.loss) * sqrt(groups / caught)

    def _counts(self, moments: int) -> tuple[int, int, int]:
        units = self._layout.hit(moments)
        caught = units & self._targets
        return (
            caught.bit_count(),
            self._layout.count_groups(caught),
            (units & self._spared).bit_count(),
        )

    def _worth(self, conditions: Sequence[Condition]) -> float:
        moments = _common(self._layout, conditions)
        if self._witnesses(conditions) < self._stakes.witnesses:
            return -inf
        paid = self._stakes.entry + self._site.doubt + sum(map(self._price, conditions))
        return self._gain(*self._counts(moments)) - paid

    def _witnesses(self, conditions: Sequence[Condition]) -> int:
        """The groups where the rule had its values to look at, and rightly let the step pass."""
        layout = self._layout
        judged = layout.everything
        for condition in conditions:
            if condition.right != "null":
                for term in condition.terms:
                    judged &= layout.moments(term.is_known)
        refused = layout.hit(_common(layout, conditions))
        return layout.count_groups(self._spared & layout.hit(judged) & ~refused)

    def _narrowed(self, found: Found) -> Found:
        """With one more plain condition, if that spares wins twice over and costs few catches.

        Where few wins bear on a rule, the shortest one that fits them is usually too broad.
        """
        if len(found.conditions) == _DEPTH or self._witnesses(found.conditions) >= _AMPLE_WITNESSES:
            return found
        layout, within = self._layout, found.moments
        caught = self._counts(within)[0]
        best, most = found, (0, 0)
        for condition in self._site.conditions:
            if not condition.doubt and condition.left not in [c.left for c in found.conditions]:
                count, groups, _ = self._counts(within & condition.moments)
                spared = layout.count_groups(self._spared & ~layout.hit(condition.moments))
                enough = count >= caught * _KEPT and groups >= self._stakes.support
                if enough and spared and (spared, count) > most:
                    best = found._replace(conditions=(*found.conditions, condition))
                    most = spared, count
        return best

    def _polished(self, conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        """With each threshold in its best place, and no condition that earns nothing."""
        for at in [*range(len(conditions))] * min(2, len(conditions)):
            if conditions[at].scale is not None:
                others = conditions[:at] + conditions[at + 1 :]
                moved = self._moved(conditions[at], _common(self._layout, others))
                conditions = (*others[:at], moved, *others[at:])
        fewer = [tuple(c for c in conditions if c is not gone) for gone in conditions]
        return max([*filter(None, fewer), conditions], key=self._worth)

    def _moved(self, condition: Condition, within: int) -> Condition:
        layout, numbers = self._layout, _signed(condition)
        inside = layout.truths(within) & np.isfinite(numbers)
        levels = np.unique(numbers[inside])
        if len(levels) < 2:
            return condition

        def merit(level: int) -> tuple[float, int]:
            caught, _, lost = self._counts(layout.moments(inside & (numbers >= levels[level])))
            return caught * self._stakes.catch - lost * self._stakes.loss, level

        low, high = 1, len(levels) - 1
        while True:
            stride = (high - low) // _CLOSE_LOOKS + 1
            level = max(range(low, high + 1, stride), key=merit)
            if stride == 1:
                break
            low, high = max(1, level - stride), min(len(levels) - 1, level + stride)
        lowest, floor = level, max(1, level - _CLOSE_LOOKS)
        while lowest > floor and merit(lowest - 1)[0] == merit(level)[0]:
            lowest -= 1
        # Among many values, a catch or two at the edge is worth less than a rounder number.
        edges = [level, level + _SPARE] if len(levels) - level > _CLOSE_LOOKS else [level]
        outside = float(levels[lowest - 1])
        moved = [_between(condition, outside, float(levels[edge]), layout) for edge in edges]
        return min(moved, key=lambda each: len(each.right.replace("0", "")))


def drawn_in(found: Found) -> Found:
    """With each threshold moved off the edge of what was seen, to a round number within."""
    layout, inside = found.site.layout, found.site.layout.truths(found.moments)
    conditions = []
    for each in found.conditions:
        levels = np.unique(_signed(each)[inside]) if each.scale else np.empty(0)
        if len(levels) < _DRAWN_IN * 2:
            conditions.append(each)
        else:
            inner = levels[max(2, min(len(levels) // _DRAWN_IN, _CLOSE_LOOKS))]
            conditions.append(_between(each, float(levels[1]), float(inner), layout))
    return found._replace(conditions=tuple(conditions))


def _signed(condition: Condition) -> Numbers:
    """Its numbers, turned so that it holds for the greater ones."""
    assert condition.scale is not None
    return condition.scale.numbers * (1 if condition.comparison[0] == ">" else -1)


def _between(condition: Condition, outside: float, inside: float, layout: Layout) -> Condition:
    threshold, is_reached = _roundest(outside, inside)
    side = condition.comparison[0]
    return condition.at(side + "=" * is_reached, threshold if side == ">" else -threshold, layout)


def _roundest(allowed: float, refused: float) -> tuple[Decimal, bool]:
    """The roundest threshold between the two, and whether it is the refused value itself."""
    low, high = Decimal(repr(allowed)), Decimal(repr(refused))
    power = max(abs(low), abs(high)).adjusted() + 1
    while True:
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            if (found := (high / step).to_integral_value(ROUND_FLOOR) * step) >= low:
                if found == high and found - step >= low:
                    found -= step
                return found, found == high
        power -= 1


def _common(layout: Layout, conditions: Iterable[Condition]) -> int:
    moments = layout.everything
    for condition in conditions:
        moments &= condition.moments
    return moments


def _varied(ranked: list[tuple[Condition, ...]]) -> list[tuple[Condition, ...]]:
    """The best of those that differ in more than their thresholds."""
    kinds: dict[frozenset[object], tuple[Condition, ...]] = {}
    for conditions in ranked:
        kinds.setdefault(frozenset((c.scale or c, c.comparison[0]) for c in conditions), conditions)
    return list(kinds.values())[:_BEAM]
