"""The conditions that rules are made of, each with the moments where it holds and its cost."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import combinations
from math import log
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lab import feel
from lab.distill import words
from lab.distill.layout import Layout, Truths
from lab.distill.terms import Term

Numbers: TypeAlias = NDArray[np.float64]

OPPOSITE = {"=": "!=", "!=": "=", ">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_CUTS = 12
_WORDS = 24
_PAIRED = 16
_LONGEST_AGE = 366
_REMOTENESS = {"latest": 2.0, "order": 1.0}
_CONTRIVANCE = {"amounts": 3.0, "ratio": 3.0, "days": 1.0}


@dataclass(frozen=True, slots=True, eq=False)
class Scale:
    """Numbers that a threshold can be put on: a term, a ratio of two, or the days between two."""

    text: str
    numbers: Numbers
    terms: tuple[Term, ...]
    per: str = ""
    """The divisor, which stands beside the threshold as a factor."""


@dataclass(frozen=True, slots=True, eq=False)
class Condition:
    left: str
    comparison: str
    right: str
    terms: tuple[Term, ...]
    family: str
    """Conditions of one family are equally likely beforehand, and so is each family."""
    moments: int
    scale: Scale | None = field(default=None, repr=False)
    cost: float = 0.0
    """The nats that it takes to single it out among all that were tried."""

    def __str__(self) -> str:
        return f"{self.left} {self.comparison} {self.right}"

    @property
    def doubt(self) -> float:
        """Nats against it as a business rule, however many were tried.

        Rules are about the thing at hand, more than about whatever was looked up last. A threshold
        can stand in the wrong place, and a word cannot.
        """
        remoteness = sum(_REMOTENESS.get(term.record.kind, 0.0) for term in self.terms)
        totals = sum(term.text.startswith(("sum(", "max(")) for term in self.terms)
        return remoteness + totals + _CONTRIVANCE.get(self.family, 0.0) + (self.scale is not None)

    @property
    def denial(self) -> str:
        return f"{self.left} {OPPOSITE[self.comparison]} {self.right}"

    @property
    def is_a_cell(self) -> bool:
        """Whether it tests one term against a constant."""
        return len(self.terms) == 1 and self.left == self.terms[0].text

    @property
    def excuses(self) -> tuple[str, ...]:
        """Where one of these holds, a term has no value and the condition does not hold."""
        excuses = [excuse for term in self.terms for excuse in term.excuses]
        if self.right == "null" or (
            self.is_a_cell and self.comparison == "=" and self.terms[0].follows_record
        ):
            return tuple(excuse for excuse in excuses if excuse != f"{self.left} = null")
        return tuple(excuses)

    def at(self, comparison: str, threshold: Decimal, layout: Layout) -> Condition:
        """With another threshold."""
        assert self.scale is not None
        return replace(
            _threshold(self.scale, comparison, threshold, self.family, layout), cost=self.cost
        )


def conditions_of(terms: Sequence[Term], groups: Sequence[str], layout: Layout) -> list[Condition]:
    """Cheapest first, and only the cheapest of those that hold at the same moments."""
    maker = _Maker(groups, layout)
    made = [*(c for term in terms for c in maker.alone(term)), *maker.pairs(terms)]
    made = [c for c in made if c.moments not in (0, layout.everything)]
    sizes = Counter(family for family, _ in {(c.family, c.moments) for c in made})
    costs = {family: log(len(sizes) * size) for family, size in sizes.items()}
    distinct: dict[int, Condition] = {}
    for each in sorted(made, key=lambda c: (costs[c.family] + 2 * c.doubt, len(str(c)), str(c))):
        if each.moments not in distinct:
            distinct[each.moments] = replace(each, cost=costs[each.family])
    return list(distinct.values())


class _Maker:
    def __init__(self, groups: Sequence[str], layout: Layout) -> None:
        self._groups = groups
        self._layout = layout
        self._numbers: dict[Term, Numbers] = {}

    def alone(self, term: Term) -> Iterator[Condition]:
        kind = term.record.kind
        if term.kind == "record" or (kind in ("args", "task") and term.text[-1] != ")"):
            yield from self._presence(term)
        if term.is_private:
            return
        if term.kind == "number" and not term.is_list:
            yield from self._thresholds(term)
        elif term.kind in ("text", "truth"):
            yield from self._words(term)

    def pairs(self, terms: Sequence[Term]) -> Iterator[Condition]:
        named: dict[Any, list[Term]] = defaultdict(list)
        for term in terms:
            if term.name and (term.record.kind != "latest" or term.record.text.endswith("output")):
                named[term.name, term.kind, term.is_list].append(term)
        for alike in named.values():
            for one, other in combinations(sorted(alike[:_PAIRED], key=_nearness), 2):
                if one.record != other.record and one.record.kind in ("args", "task"):
                    yield from self._comparisons(one, other, f"same {other.record.kind}")
        yield from self._memberships(terms)
        nearest = sorted((t for t in terms if not t.is_list and not t.is_private), key=_nearness)
        dates = [term for term in nearest if term.kind == "date"][:_PAIRED]
        for one, other in combinations(dates, 2):
            yield from self._ages(one, other)
        for one, other in combinations(self._amounts(nearest), 2):
            yield from self._comparisons(one, other, "amounts")
            yield from self._ratios(one, other)

    def _make(self, test: tuple[str, str, str], family: str, holds: Any, *terms: Term) -> Condition:
        chosen: Truths = np.asarray(holds, dtype=np.bool_)
        return Condition(*test, terms, family, self._layout.moments(chosen))

    def _presence(self, term: Term) -> Iterator[Condition]:
        if None in term.values and not term.is_list:
            absent = ~term.is_known
            family = "seen" if term.kind == "record" else "presence"
            if term.kind != "record" or not term.excuses:
                yield self._make((term.text, "=", "null"), family, absent, term)
            if term.kind != "record":
                yield self._make((term.text, "!=", "null"), family, ~absent, term)

    def _thresholds(self, term: Term) -> Iterator[Condition]:
        scale = Scale(term.text, self._numbers_of(term), (term,))
        family = f"{term.record.kind} number"
        if term.record.kind in ("order", "repeat"):
            never = scale.numbers == 0
            if term.record.kind == "order":
                yield self._make((term.text, "=", "0"), "not yet", never, term)
            yield self._make((term.text, ">", "0"), f"{term.record.kind} already", ~never, term)
        for cut in _cuts(scale.numbers):
            yield _threshold(scale, ">", cut, family, self._layout)
            if term.record.kind not in ("order", "repeat"):
                yield _threshold(scale, "<=", cut, family, self._layout)

    def _words(self, term: Term) -> Iterator[Condition]:
        """Only for a field with a small vocabulary that recurs across groups."""
        rows = {
            (group, word)
            for group, value in zip(self._groups, term.values, strict=True)
            if value is not None
            for word in (value if term.is_list else (value,))
        }
        spread = Counter(word for _, word in rows)
        if len(spread) > min(_WORDS, max(2, len({group for group, _ in rows}) / 3)):
            return
        if term.kind == "text" and not all(map(words.is_term, spread)):
            return
        family = f"{term.record.kind} word"
        present = term.is_known
        for word in sorted(word for word, groups in spread.items() if groups > 1):
            shown = feel.show(word)
            if term.is_list:
                has = np.array([value is not None and word in value for value in term.values])
                left = f"list contains({term.text}, {shown})"
                yield self._make((left, "=", "true"), "items", has, term)
                yield self._make((left, "=", "false"), "items", present & ~has, term)
            else:
                equal = np.array([value == word for value in term.values])
                yield self._make((term.text, "=", shown), family, equal, term)
                if len(spread) > 2:
                    yield self._make((term.text, "!=", shown), family, present & ~equal, term)

    def _comparisons(self, one: Term, other: Term, family: str) -> Iterator[Condition]:
        if one.kind in ("number", "date") and not (one.is_list or one.is_private):
            left, right = self._numbers_of(one), self._numbers_of(other)
            tests = {">": left > right, "<": left < right}
            if family != "amounts":
                tests |= {"!=": tests[">"] | tests["<"], "=": left == right}
        else:
            pairs = list(zip(one.values, other.values, strict=True))
            both = one.is_known & other.is_known
            same = np.array([a == b for a, b in pairs])
            tests = {"!=": both & ~same, "=": both & same}
        for comparison, holds in tests.items():
            yield self._make((one.text, comparison, other.text), family, holds, one, other)

    def _memberships(self, terms: Sequence[Term]) -> Iterator[Condition]:
        """An id that is asked for, but is not among those that an earlier record lists."""
        texts = [term for term in terms if term.kind in ("text", "pseudonym")]
        lists = [term for term in texts if term.is_list and term.record.kind != "args"][:_PAIRED]
        for asked in (t for t in texts if t.record.kind == "args" and not t.is_list):
            for listed in (term for term in lists if term.kind == asked.kind):
                pairs = zip(asked.values, listed.values, strict=True)
                found = [None if None in (one, some) else one in some for one, some in pairs]
                if found.count(True) > found.count(False):
                    test = f"list contains({listed.text}, {asked.text})", "=", "false"
                    yield self._make(test, "listed", [f is False for f in found], asked, listed)

    def _ages(self, one: Term, other: Term) -> Iterator[Condition]:
        days = self._numbers_of(one) - self._numbers_of(other)
        if (days < 0).sum() > (days > 0).sum():
            one, other, days = other, one, -days
        scale = Scale(f"({one.text} - {other.text}).days", days, (one, other))
        # A longer span mostly tells when the task was recorded.
        for cut in _cuts(days[days <= _LONGEST_AGE]):
            for comparison in (">", "<="):
                yield _threshold(scale, comparison, cut, "days", self._layout)

    def _amounts(self, terms: Sequence[Term]) -> list[Term]:
        """The numbers that vary enough to be measures, each once."""
        amounts: dict[bytes, Term] = {}
        for term in terms:
            if term.kind == "number" and term.record.kind not in ("order", "repeat"):
                numbers = self._numbers_of(term)
                if len(_distinct(numbers)) > _CUTS // 2:
                    amounts.setdefault(numbers.tobytes(), term)
        return list(amounts.values())[:_PAIRED]

    def _ratios(self, one: Term, other: Term) -> Iterator[Condition]:
        left, right = self._numbers_of(one), self._numbers_of(other)
        if (right <= 0).any() or (
            (left > right).sum() > (left < right).sum() and not (left <= 0).any()
        ):
            one, other, left, right = other, one, right, left
        if not (right <= 0).any():
            scale = Scale(one.text, left / right, (one, other), other.text)
            for cut in _cuts(scale.numbers):
                for comparison in (">", "<="):
                    yield _threshold(scale, comparison, cut, "ratio", self._layout)

    def _numbers_of(self, term: Term) -> Numbers:
        if term not in self._numbers:
            # Through Decimal, an integer past the range of floats becomes infinite.
            floats = [np.nan if v is None else float(Decimal(v)) for v in term.values]
            self._numbers[term] = np.array(floats)
        return self._numbers[term]


def _nearness(term: Term) -> int:
    return ("args", "task", "decision", "linked", "clock", "latest", "order", "repeat").index(
        term.record.kind
    )


def _threshold(
    scale: Scale, comparison: str, at: Decimal, family: str, layout: Layout
) -> Condition:
    right = f"{at.normalize() + 0:f}" + (f" * {scale.per}" if scale.per else "")
    moments = layout.moments(_COMPARE[comparison](scale.numbers, float(at)))
    return Condition(scale.text, comparison, right, scale.terms, family, moments, scale)


def _distinct(numbers: Numbers) -> Numbers:
    return np.unique(numbers[np.isfinite(numbers)])


def _cuts(numbers: Numbers) -> list[Decimal]:
    """Coarse thresholds, closer in the tails. The search then moves one to its best place."""
    cuts = _distinct(numbers)[:-1]
    if len(cuts) > _CUTS:
        shares = (1 - np.cos(np.linspace(0, np.pi, _CUTS + 2)[1:-1])) / 2
        cuts = np.unique(np.quantile(numbers[np.isfinite(numbers)], shares, method="lower"))
    return [Decimal(repr(float(cut))) for cut in cuts]
