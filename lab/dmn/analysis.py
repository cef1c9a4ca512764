"""Gaps, overlaps and unreachable rules, each with an input that shows it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any, Literal

from lab import feel
from lab.dmn.lookalikes import lookalikes
from lab.dmn.model import Model
from lab.dmn.policies import Invalid, Policy
from lab.dmn.samples import Dimension, Sample, dimensions
from lab.dmn.table import SINGLE_HIT, Table, rows_in
from lab.errors import Place
from lab.feel.types import Type

MAX_STEPS = 2_000_000
"""For one table. A step tries one value of one column."""
MAX_RULES = 3_000
MAX_OF_A_KIND = 20


@dataclass(frozen=True)
class TableFault:
    kind: Literal["gap", "overlap", "unreachable", "misread", "unfinished"]
    """`unfinished` says that a limit was met, so that the table may have further faults."""
    table: Table
    rules: tuple[int, ...]
    example: Mapping[str, Any]
    """A value for each input expression that matters. Empty if no input fits the rule at all."""
    message: str
    place: Place
    help: str

    def __str__(self) -> str:
        return f"{self.message}\n  {self.place}\nhelp: {self.help}"


def analyse(model: Model) -> tuple[TableFault, ...]:
    """What each table's hit policy makes a fault. Only what is certain is reported."""
    return tuple(
        fault for table, declared in model.input_types() for fault in _faults(table, declared)
    )


class _OutOfSteps(Exception):
    pass


def _faults(table: Table, declared: list[Type | None]) -> Iterator[TableFault]:
    if len(table.rules) > MAX_RULES:
        message = f"`{table.name}` has more than {MAX_RULES:,} rules, and is not analysed"
        yield TableFault("unfinished", table, (), {}, message, table.place, "split the table")
        return
    search = _Search(table, dimensions(table, declared))
    for faults in (_misread(table), search.gaps(), search.overlaps(), search.unreachable()):
        try:
            for count, fault in enumerate(faults):
                if count == MAX_OF_A_KIND:
                    yield _unfinished(table, f"{MAX_OF_A_KIND} faults of the kind `{fault.kind}`")
                    break
                yield fault
        except _OutOfSteps:
            yield _unfinished(table, f"{MAX_STEPS:,} steps")
            return


def _misread(table: Table) -> Iterator[TableFault]:
    for rule, text, reading, help in lookalikes(table):
        message = f"`{text}` in rule {rule.number} of `{table.name}` {reading}"
        yield TableFault("misread", table, (rule.number,), {}, message, rule.place, help)


def _unfinished(table: Table, limit: str) -> TableFault:
    message = f"the analysis of `{table.name}` stopped after {limit}"
    help = "mend what it found, or split the table, and check again"
    return TableFault("unfinished", table, (), {}, message, table.place, help)


@dataclass
class _Search:
    table: Table
    dimensions: list[Dimension]
    steps: int = 0
    policy: Policy = field(init=False)

    def __post_init__(self) -> None:
        self.policy = Policy(self.table, strict=False)
        self.everything = (1 << len(self.table.rules)) - 1

    def gaps(self) -> Iterator[TableFault]:
        if self.table.hit_policy not in SINGLE_HIT or self.table.has_default:
            return
        choices = [[(s.possible, s) for s in d.samples if s.typical] for d in self.dimensions]
        for samples in self._escapes(self.everything, choices):
            message = f"no rule of `{self.table.name}` matches {self._in_words(samples)}"
            yield self._fault("gap", [], samples, message, "add a rule, or a default output")

    def overlaps(self) -> Iterator[TableFault]:
        policy = self.table.hit_policy
        unranked = not any(output.allowed for output in self.table.outputs)
        if policy not in ("UNIQUE", "ANY") and not (policy in _RANKED and unranked):
            return
        for row in range(len(self.table.rules)):
            for other in rows_in(self._neighbours(row) >> row + 1 << row + 1):
                self._spend(1)
                if policy == "UNIQUE" or self._differ(row, other):
                    samples = self._within(1 << row | 1 << other)
                    message = (
                        f"rules {row + 1} and {other + 1} of `{self.table.name}` both match "
                        f"{self._in_words(samples)}, which its hit policy {policy} forbids"
                    )
                    yield self._fault("overlap", [other, row], samples, message, _MEND[policy])

    def unreachable(self) -> Iterator[TableFault]:
        for row in range(len(self.table.rules)):
            choices = [self._passing(dimension, row) for dimension in self.dimensions]
            subject = f"rule {row + 1} of `{self.table.name}` is never hit"
            if not all(choices):
                column = self.dimensions[choices.index([])].text
                message = f"{subject}: no allowed value of `{column}` passes its test"
                yield self._fault("unreachable", [row], {}, message, "mend the cell, or remove it")
                continue
            stronger = self._stronger(row)
            if stronger and next(self._escapes(stronger, choices), None) is None:
                samples = {at: options[0][1] for at, options in enumerate(choices)}
                winners = reduce(and_, (sample.certain for sample in samples.values()), stronger)
                how = f"as rule {next(rows_in(winners)) + 1} does for {self._in_words(samples)}"
                message = f"{subject}: other rules always win, {how}"
                help = "put it first, narrow the others, or remove it"
                yield self._fault("unreachable", [row], samples, message, help)

    def _passing(self, dimension: Dimension, row: int) -> list[tuple[int, Sample]]:
        samples = dimension.passing(row)
        self._spend(len(samples))
        return [(sample.certain, sample) for sample in samples]

    def _escapes(
        self, rules: int, choices: list[list[tuple[int, Sample]]]
    ) -> Iterator[dict[int, Sample]]:
        """Inputs that none of the rules matches. A column left out may hold anything."""
        # The rules that match whatever the columns from here on hold.
        covering = [self.everything]
        for options in reversed(choices):
            covering.insert(0, reduce(and_, (mask for mask, _ in options), covering[0]))
        seen: set[tuple[int, int]] = set()
        pending: list[tuple[int, int, dict[int, Sample]]] = [(0, rules, {})]
        while pending:
            at, left, path = pending.pop()
            if not left:
                yield path | {n: choices[n][0][1] for n in range(at, len(choices)) if choices[n]}
            elif not left & covering[at]:
                self._spend(len(choices[at]))
                fresh = []
                for mask, sample in choices[at]:
                    if (state := (at + 1, left & mask)) not in seen:
                        seen.add(state)
                        fresh.append((*state, {**path, at: sample}))
                pending += reversed(fresh)

    def _neighbours(self, row: int) -> int:
        """The rules that certainly share an input with this one."""
        shared = self.everything
        for dimension in self.dimensions:
            here = 0
            for _, sample in self._passing(dimension, row):
                if sample.typical and sample.certain >> row & 1:
                    here |= sample.certain
            shared &= here
        return shared

    def _within(self, rules: int) -> dict[int, Sample]:
        return {
            at: next(s for s in dimension.samples if s.typical and s.certain & rules == rules)
            for at, dimension in enumerate(self.dimensions)
        }

    def _stronger(self, row: int) -> int:
        """The rules that win over this one where both match."""
        if self.table.hit_policy == "FIRST":
            return (1 << row) - 1
        if self.table.hit_policy != "PRIORITY" or not self.policy.is_constant:
            return 0
        try:
            self._spend(len(self.table.rules))
            rank = self.policy.rank(row, {})
            others = range(len(self.table.rules))
            return sum(1 << other for other in others if self.policy.rank(other, {}) < rank)
        except Invalid:
            return 0

    def _differ(self, row: int, other: int) -> bool:
        rules = self.table.rules
        for a, b in zip(rules[row].results, rules[other].results, strict=True):
            values = [feel.constant(cell.tree) if cell else None for cell in (a, b)]
            if not any(v is feel.VARIABLE for v in values) and len(set(map(feel.key, values))) > 1:
                return True
        return False

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise _OutOfSteps

    def _example(self, samples: dict[int, Sample]) -> dict[str, feel.Value]:
        named = ((self.dimensions[at], sample) for at, sample in sorted(samples.items()))
        return {d.text: sample.value for d, sample in named if d.is_tested}

    def _in_words(self, samples: dict[int, Sample]) -> str:
        shown = [f"{text} = {feel.show(value)}" for text, value in self._example(samples).items()]
        return ", ".join(shown) or "any input"

    def _fault(
        self, kind: Any, rows: list[int], samples: dict[int, Sample], message: str, help: str
    ) -> TableFault:
        example = {text: feel.to_python(value) for text, value in self._example(samples).items()}
        place = self.table.rules[rows[0]].place if rows else self.table.place
        numbers = tuple(sorted(row + 1 for row in rows))
        return TableFault(kind, self.table, numbers, example, message, place, help)


_RANKED = ("PRIORITY", "OUTPUT ORDER")
_MEND = {
    "UNIQUE": "make the rules exclude one another, or use FIRST",
    "ANY": "rules that overlap must give the same output",
    **dict.fromkeys(_RANKED, "list the output's allowed values, the highest priority first"),
}
