"""Judges rules against the task view, telling what is false from what history cannot show."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from lab import dmn, feel
from lab.activity import Rule
from lab.engine.compiled import Engine, Guard, Objection
from lab.engine.view import TaskView
from lab.memory import jsontext
from lab.paradigm import Condition, Transition


class Evaluation(NamedTuple):
    value: Any
    undecided: str | None
    """Why there is no value, if there is none."""
    rows: tuple[tuple[dmn.Table, dmn.Rule], ...]
    """The table rows that it hit."""
    seen: Any
    """What the trace's `look` made of the view at that moment."""


@dataclass(slots=True)
class Trace:
    """The engine's outputs since they were last taken."""

    look: Callable[[Rule, TaskView], Any] | None = None
    transitions: list[Transition] = field(default_factory=list)
    evaluations: dict[Rule, Evaluation] = field(default_factory=dict)

    def take(self) -> tuple[dict[Rule, Evaluation], list[Transition]]:
        taken = self.evaluations, self.transitions
        self.evaluations, self.transitions = {}, []
        return taken


class Judge:
    __slots__ = (
        *("_existed", "declaration", "doubted", "doubts", "engine"),
        *("judgements", "reached", "trace", "unmet", "view"),
    )

    def __init__(
        self, engine: Engine, view: TaskView, existed: Collection[str] | None, trace: Trace | None
    ) -> None:
        self.engine = engine
        self.view = view
        self.trace = trace
        self.reached = 0
        """The coverage bits of the rules decided, and the elements started, so far."""
        self.unmet: dict[Condition, tuple[Objection, ...]] = {}
        """What was against each condition when it last failed to hold."""
        self.doubts: dict[Rule, Objection] = {}
        """Undecided conditions that steer the model but refuse nothing. Its reader clears it."""
        self.doubted = False
        """Set by whoever reads a doubt: the model's state is a guess from then on."""
        self.judgements: dict[str, bool] = {}
        self._existed = existed
        self.declaration: str | None = None

    def declare(self, declaration: str | None) -> None:
        """Takes the `declaration` entry of the version that recorded the task."""
        self.declaration = declaration

    def existed(self, step: str) -> bool:
        if self.declaration is not None:
            return step in _declared(self.declaration)[0]
        return self._existed is None or step in self._existed

    def was_recorded_under(self, rule: Rule | None) -> bool:
        """Whether the recording engine had this very rule, and so made the same of it."""
        if rule is None or self.declaration is None:
            return False
        return rule.digest in _declared(self.declaration)[1]

    def take_judgement(self, holds: bool, detail: str) -> list[str]:
        """Notes a judgement, and gives the ids of the semantic conditions that it is about."""
        digest = (jsontext.decode(detail) or {}).get("digest", "")
        self.judgements[digest] = holds
        return [
            condition.id
            for condition, guards in self.engine.conditions.items()
            if condition.expression is None and guards[0].rule.digest == digest
        ]

    def holds(self, condition: Condition) -> bool:
        """Answers the paradigm. A condition that history cannot decide does not hold."""
        if not (objections := self.against_all(self.engine.conditions[condition])):
            return True
        self.unmet[condition] = objections
        if objections[0].kind == "undecided" and condition.role != "precondition":
            for objection in objections:
                if objection.rule and not self.was_recorded_under(objection.rule):
                    self.doubts[objection.rule] = objection
        return False

    def against_all(self, guards: Iterable[Guard]) -> tuple[Objection, ...]:
        """What is against the operands of one `and`."""
        objections: tuple[Objection, ...] = ()
        for guard in guards:
            if (objection := self.against(guard)) is not None:
                objections += (objection,)
        return settling(objections) if objections else objections

    def against(self, guard: Guard) -> Objection | None:
        """Nothing, if the rule holds."""
        try:
            if self.trace is None and (evaluate := guard.evaluate) is not None:
                value = evaluate(self.view)
            else:
                value = self._evaluate_slowly(guard)
        except feel.Undecided as undecided:
            return _undecided(guard.rule, undecided.reason)
        if value is True:
            self.reached |= guard.bit
            return None
        if value is not False and value is not None:
            return _undecided(guard.rule, f"it gives {feel.show(value)[:60]}, not true or false")
        for step in guard.named_steps:
            if not self.existed(step):
                return _undecided(guard.rule, f"`{step}` did not exist when the task ran")
        self.reached |= guard.bit
        return guard.refusal

    def evaluate(self, guard: Guard) -> Any:
        if self.trace is None and guard.evaluate is not None:
            value = guard.evaluate(self.view)
        else:
            value = self._evaluate_slowly(guard)
        self.reached |= guard.bit
        return value

    def _evaluate_slowly(self, guard: Guard) -> Any:
        engine, trace, rule = self.engine, self.trace, guard.rule
        earlier_rows, engine.rows_hit = engine.rows_hit, 0
        value = reason = None
        # A conclusion that the view still holds would hide the rows that made it.
        self.view.clear()
        try:
            if guard.evaluate is not None:
                value = guard.evaluate(self.view)
            elif (value := self.judgements.get(rule.digest)) is None:
                raise feel.Unknown("no judgement of it is on record")
        except feel.Undecided as undecided:
            reason = undecided.reason
            raise
        finally:
            rows = engine.rows_hit
            if trace is not None:
                seen = trace.look(rule, self.view) if trace.look else None
                trace.evaluations[rule] = Evaluation(value, reason, engine.rows_of(rows), seen)
            engine.rows_hit = rows | earlier_rows
        return value


def settling(objections: Sequence[Objection]) -> tuple[Objection, ...]:
    """One false operand of an `and` settles it, whatever the others would have been."""
    return tuple([each for each in objections if each.kind == "blocked"] or objections)


def _undecided(rule: Rule, why: str) -> Objection:
    return Objection("undecided", f"{rule.title} cannot be decided: {why}", rule)


@lru_cache(maxsize=256)
def _declared(declaration: str) -> tuple[frozenset[str], frozenset[str]]:
    detail = jsontext.decode(declaration) or {}
    return frozenset(detail.get("steps") or ()), frozenset(detail.get("rules") or ())
