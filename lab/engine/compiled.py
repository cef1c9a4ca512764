"""An activity compiled once, for any number of tasks."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import Any, Literal, NamedTuple

from lab import dmn, feel, flow
from lab.activity import Logic, Rule
from lab.activity.rules import decisions_behind
from lab.engine.stepper import CACHE_LIMIT, Stepper
from lab.paradigm import Command, Condition


class Objection(NamedTuple):
    """Why the model will not go along with a step or a submission."""

    kind: Literal["blocked", "diverged", "undecided"]
    reason: str
    rule: Rule | None = None
    """None if the order of steps is the cause."""
    about: str = ""
    """Without a rule: what the step is waiting for."""


class Guard:
    """A rule, ready to evaluate."""

    __slots__ = ("bit", "evaluate", "named_steps", "refusal", "rule")

    def __init__(self, rule: Rule, bit: int, steps: frozenset[str]) -> None:
        self.rule = rule
        self.bit = bit
        self.evaluate = rule.expression.compile(strict=True) if rule.expression else None
        self.named_steps = rule.strings & steps
        self.refusal = Objection("blocked", f"{rule.title} does not hold: {rule.text}", rule)


class StepCommands(NamedTuple):
    request: Command
    force: Command
    succeed: Command
    fail: Command


class _CommandTable(dict[str, StepCommands]):
    def __missing__(self, step: str) -> StepCommands:
        commands = self[step] = StepCommands(
            *(Command(verb, step) for verb in StepCommands._fields)
        )
        return commands


class Engine:
    """The shared engine for one activity. It does no I/O, and has no clock and no randomness.

    An engine's tasks may interleave, but only on one thread.
    """

    def __init__(
        self, logic: Logic, *, cache_limit: int = CACHE_LIMIT, without: Collection[Rule] = ()
    ) -> None:
        """`without` are preconditions and criteria that are judged elsewhere."""
        self.logic = logic
        self.rules = [rule for rule in logic.rules if rule not in without]
        self.bits: dict[tuple[Any, ...], int] = {}
        """The coverage bit of each ("rule", key), ("element", name), ("decision", name) and
        ("row", table, number). Row 0 stands for no row matching."""
        self.rows_hit = 0
        """The bits of the decisions evaluated and the rows hit since this was last reset."""
        self.steps = frozenset(logic.steps)
        self.digests = frozenset(rule.digest for rule in logic.rules)
        self.conditions = {
            condition: tuple(self._guard(rule) for rule in rules if rule not in without)
            for condition, rules in logic.conditions.items()
        }
        self.criteria = {
            name: self._guard(rule) for name, rule in logic.criteria.items() if rule not in without
        }
        self.conclusions = {step: self._guard(rule) for step, rule in logic.conclusions.items()}
        self.choices = {port: self._guard(rule) for port, rule in logic.choices.items()}
        self.payloads = {port: self._guard(rule) for port, rule in logic.payloads.items()}
        self.ports = [*self.choices.items(), *self.payloads.items()]
        self.preconditions: dict[str, list[Condition]] = {}
        for condition in logic.conditions:
            if condition.role == "precondition":
                self.preconditions.setdefault(condition.owner, []).append(condition)
        self.preconditions_are_alternatives = not isinstance(logic.paradigm, flow.Flow)
        effects = _effects(logic)
        self.reading_steps = {step for step, effect in effects.items() if effect == "read"}
        self.writing_steps = effects.keys() - self.reading_steps
        self._shifts: dict[dmn.Table, int] = {}
        self.decisions = self._bind_decisions()
        self.dependents = _dependents(logic)
        self.commands = _CommandTable()
        elements = {name: self._bit("element", name) for name in logic.paradigm.elements}
        granted = {condition for condition, guards in self.conditions.items() if not guards}
        self.stepper = Stepper(logic.paradigm, elements, cache_limit, granted)
        self.after_result = self._recheck(("results",), ("log",))
        self.after_time = self._recheck((feel.NOW,))
        self.after_change = {
            name: self._recheck(tuple(name.split("."))) for name in logic.manifest.ledger
        }
        self.after_judgement = {
            c.id: Command("recheck", stale=frozenset([c]))
            for c in logic.conditions
            if c.expression is None
        }

    @property
    def declaration(self) -> dict[str, Any]:
        """The detail of the `declaration` entry, which tells a later replay what existed now."""
        return {
            "steps": sorted(self.steps | self.listeners),
            "rules": sorted(self.digests),
            "write_tools": sorted(self.writing_steps),
        }

    @property
    def listeners(self) -> frozenset[str]:
        return frozenset(n for n, e in self.logic.paradigm.elements.items() if e.kind == "listener")

    def rows_of(self, bits: int) -> tuple[tuple[dmn.Table, dmn.Rule], ...]:
        """The table rows among these coverage bits."""
        return tuple(
            (table, row)
            for table in (self.logic.tables if bits else ())
            for row in table.rules_in((bits >> (self._shifts[table] + 1)) % (1 << len(table.rules)))
        )

    def _bit(self, *key: Hashable) -> int:
        return self.bits.setdefault(key, 1 << len(self.bits))

    def _guard(self, rule: Rule) -> Guard:
        return Guard(rule, self._bit("rule", rule.key), self.steps | self.listeners)

    def _bind_decisions(self) -> dict[str, feel.Evaluator]:
        shifts = self._shifts
        for table in self.logic.tables:
            shifts[table] = len(self.bits)
            for number in range(len(table.rules) + 1):
                self._bit("row", table, number)

        def on_hit(table: dmn.Table, rows: int) -> None:
            self.rows_hit |= (rows << 1 or 1) << shifts[table]

        def counted(decide: feel.Evaluator, bit: int) -> feel.Evaluator:
            def evaluate(scope: feel.Scope) -> feel.Value:
                value = decide(scope)
                self.rows_hit |= bit
                return value

            return evaluate

        return {
            name: counted(decide, self._bit("decision", name))
            for model in self.logic.models.values()
            for name, decide in model.bind(on_hit).items()
        }

    def _recheck(self, *changed: feel.Path) -> Command | None:
        stale = frozenset(
            condition
            for condition, rules in self.logic.conditions.items()
            if condition.role != "precondition"
            and any(
                overlap(path, read) for path in changed for rule in rules for read in rule.reads
            )
        )
        return Command("recheck", stale=stale) if stale else None


def _effects(logic: Logic) -> dict[str, str]:
    """The effect of each step that calls a tool. In a flow, the tool may have another name."""
    tools, paradigm = logic.manifest.tools, logic.paradigm
    called: dict[str, str | None] = {name: name for name in tools}
    if isinstance(paradigm, flow.Flow):
        called = {name: step.tool for name, step in paradigm.steps.items()}
    return {step: tools[tool].effect for step, tool in called.items() if tool in tools}


def _dependents(logic: Logic) -> dict[str, list[str]]:
    domains = (name.partition(".")[0] for name in logic.manifest.ledger)
    dependents: dict[str, list[str]] = {name: [] for name in ("args", "results", *domains)}
    for name in logic.decisions:
        behind = decisions_behind([(name,)], logic.decisions)
        for root in {path[0] for decision in behind for path in decision.reads} & dependents.keys():
            dependents[root].append(name)
    return dependents


def overlap(one: feel.Path, other: feel.Path) -> bool:
    """Whether one path leads into the other."""
    return one[: len(other)] == other[: len(one)]
