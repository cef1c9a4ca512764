"""Evaluates a decision table: for `decide`, for strict replay and for frames alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lab import feel
from lab.dmn.columns import Column
from lab.dmn.memo import MAX_REMEMBERED
from lab.dmn.policies import Invalid, Outcome, Policy
from lab.dmn.table import Table, rows_in

OnHit = Callable[[Table, int], object]
OnTrace = Callable[[Table, list[feel.Value], int], object]


@dataclass(frozen=True)
class TableLogic:
    """A table as a node's logic, with whoever is to hear of its evaluations."""

    table: Table
    on_hit: OnHit | None = None
    on_trace: OnTrace | None = None
    """Also hears the inputs' values. A traced table uses no index and remembers nothing."""

    def __call__(self, strict: bool) -> feel.Evaluator:
        return Matcher(self, strict=strict).evaluator()

    def reads(self) -> tuple[feel.Path, ...]:
        return tuple(sorted({path for part in self._parts() if part for path in part.reads}))

    def _parts(self) -> Iterator[feel.Expression | feel.Tests | None]:
        for header in self.table.inputs:
            yield from (header.expression, header.allowed)
        for output in self.table.outputs:
            yield from (output.default, output.allowed)
        for rule in self.table.rules:
            yield from (*rule.tests, *rule.results)


class Matcher:
    def __init__(self, logic: TableLogic, *, strict: bool) -> None:
        self.table = table = logic.table
        self._logic = logic
        self._strict = strict
        columns = (
            Column(table, position, strict=strict, indexed=not logic.on_trace)
            for position in range(len(table.inputs))
        )
        self.columns = [column for column in columns if column.cells or not strict]
        self.policy = Policy(table, strict=strict, remember=not logic.on_trace)
        self.width = len(table.rules) + 1
        self.allowed = 1 << len(table.rules)
        """The bit that stays set while the inputs are among the allowed values."""
        self.everything = (1 << 2 * self.width) - 1

    def evaluator(self) -> feel.Evaluator:
        steps = [(column.read, column.lookups, column) for column in self.columns]
        varying = [(at, column) for at, column in enumerate(self.columns) if column.varying]
        table, everything, conclude = self.table, self.everything, self._conclude
        on_hit, undecided = self._logic.on_hit, feel.Undecided
        outcomes: dict[int, Outcome] = {}
        room = MAX_REMEMBERED if self.policy.is_constant else 0

        def evaluate(scope: feel.Scope) -> feel.Value:
            mask, values = everything, []
            for read, lookups, column in steps:
                try:
                    value = read(scope)
                except undecided as error:
                    value = column.undetermined(error, scope)
                mask &= lookups[type(value)](value)
                values.append(value)
            for at, column in varying:
                mask = column.narrow(mask, values[at], scope)
            outcome = outcomes.get(mask)
            if outcome is None:
                outcome = conclude(mask, values, scope)
                if len(outcomes) < room:
                    outcomes[mask] = outcome
            if on_hit is not None:
                on_hit(table, outcome[1])
            return outcome[0]

        return evaluate

    def result_of(self, mask: int) -> feel.Value:
        """The result of a table of constants, from the low half of its columns' masks."""
        try:
            return self.policy.conclude(mask ^ self.allowed, {})[0] if mask & self.allowed else None
        except Invalid:
            return None

    def _conclude(self, mask: int, values: list[feel.Value], scope: feel.Scope) -> Outcome:
        rules = self.allowed - 1
        possible, certain = mask & rules, mask >> self.width & rules
        outcome: Outcome = (None, certain)
        try:
            if not mask & self.allowed:
                raise Invalid(self._disallowed(values, scope))
            if possible == certain:
                outcome = self.policy.conclude(certain, scope)
            else:
                outcome = self._despite_doubt(certain, possible ^ certain, values, scope)
        except Invalid as invalid:
            outcome = None, 0
            feel.fail(str(invalid), strict=self._strict)
        finally:
            if self._logic.on_trace:
                self._logic.on_trace(self.table, values, outcome[1])
        return outcome

    def _disallowed(self, values: list[feel.Value], scope: feel.Scope) -> str:
        return next(
            f"`{column.header.text}` is {feel.show(value)}, which is not among its allowed values: "
            + cell.tests.text.strip()
            for column, value in zip(self.columns, values, strict=True)
            for cell in column.cells
            if cell.limits and not column.holds(cell, value, scope)
        )

    def _despite_doubt(
        self, certain: int, doubtful: int, values: list[feel.Value], scope: feel.Scope
    ) -> Outcome:
        """The result, if it is the same whichever of the doubtful rules match.

        Under every hit policy, it is enough to try each of them alone and then all together.
        """
        if certain and self.table.hit_policy == "FIRST":
            doubtful &= (certain & -certain) - 1
        for extra in [*(1 << row for row in rows_in(doubtful)), doubtful] if doubtful else []:
            if not self._changes_nothing(certain, extra):
                doubts = (
                    c.doubt(extra, v, scope) for c, v in zip(self.columns, values, strict=True)
                )
                raise next(doubt for doubt in doubts if doubt is not None)
        return self.policy.conclude(certain, scope)

    def _changes_nothing(self, certain: int, extra: int) -> bool:
        # Trying a computed output would report hits in the tables that it calls, which never ran.
        if not self.policy.is_constant:
            return False
        try:
            without, with_it = (self.policy.conclude(m, {})[0] for m in (certain, certain | extra))
        except (feel.Undecided, Invalid):
            return False
        return bool(feel.key(without) == feel.key(with_it))
