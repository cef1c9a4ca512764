"""Preconditions and criteria watch a task and never move it, since replay goes on as recorded.

So each can be judged on the side, once, for every model that has it.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from lab.activity import Logic, Rule
from lab.engine import Engine, Objection
from lab.engine.compiled import Guard
from lab.engine.guards import Judge
from lab.engine.view import TaskView
from lab.flow import Flow
from lab.workbench.findings import SUBMISSION

Mark: TypeAlias = tuple[Rule, int, int, int]
"""A rule, an attempt's index, and the coverage bits that the rule reached and hit in it."""


class Objected(NamedTuple):
    at: int
    how: str
    """Whether the recording `allowed` or `refused` what the rule objects to, or it `failed`."""
    objection: Objection


def watching_conditions(engine: Engine) -> Iterator[tuple[str, list[Guard]]]:
    """The computed criteria, and the computed preconditions of steps with one way in."""
    paradigm = engine.logic.paradigm
    # That a step has preconditions at all is what opens its fallback.
    steps = paradigm.steps.values() if isinstance(paradigm, Flow) else ()
    handing_over = {step.name for step in steps if step.fallback}
    conditions = [
        (step, engine.conditions[condition])
        for step, conditions in engine.preconditions.items()
        if paradigm.elements[step].ways_in == 1 and step not in handing_over
        for condition in conditions
    ]
    conditions += [(SUBMISSION, (guard,)) for guard in engine.criteria.values()]
    return ((step, list(guards)) for step, guards in conditions if guards[0].evaluate)


def watching_rules(engine: Engine) -> set[Rule]:
    return {guard.rule for _, guards in watching_conditions(engine) for guard in guards}


def wording(rule: Rule) -> Hashable:
    """Equal for rules that always come to the same, in the same words."""
    return rule.digest, rule.text


def skeleton(engine: Engine) -> Hashable:
    """Equal for models that differ only in the rules that watch."""
    logic: Logic = engine.logic
    watching = watching_rules(engine)
    return (
        type(logic.paradigm),
        tuple((e.name, e.kind, e.structure, e.settings) for e in logic.paradigm.elements.values()),
        tuple(
            (condition.id, rule.digest)
            for condition, rules in logic.conditions.items()
            for rule in rules
            if rule not in watching
        ),
        tuple(wording(rule) for rule in logic.rules if rule not in watching),
        frozenset(logic.manifest.ledger),
        frozenset(engine.reading_steps),
    )


class Watcher:
    """Judges one rule of a model on the view of a task that another engine follows."""

    __slots__ = ("_guard", "_judge", "_lens", "engine", "rule", "step")

    def __init__(
        self, step: str, guard: Guard, engine: Engine, leader: Engine, existed: Collection[str]
    ) -> None:
        self.step, self.rule, self.engine, self._guard = step, guard.rule, engine, guard
        asks = not self.rule.roots.isdisjoint((*engine.decisions, *leader.decisions))
        self._lens = _Lens(engine, leader) if asks else None
        self._judge = Judge(engine, self._lens, existed, None)  # type: ignore[arg-type]

    def look(self, run: Judge) -> tuple[Objection | None, int, int]:
        """What it has against the task now, and the coverage bits that it reached and hit."""
        judge, engine = self._judge, self.engine
        if (lens := self._lens) is None:
            judge.view = run.view
        else:
            lens.clear()
            lens.view = run.view
        judge.declaration = run.declaration
        judge.reached = engine.rows_hit = 0
        return judge.against(self._guard), judge.reached, engine.rows_hit


class Watchers(dict[str, list[Watcher]]):
    """By step."""

    def __init__(self, leader: Engine, watchers: Sequence[Watcher]) -> None:
        for watcher in watchers:
            self.setdefault(watcher.step, []).append(watcher)
        self.dependents = {name: list(names) for name, names in leader.dependents.items()}
        """What the leader's view is to forget with each name: their conclusions too."""
        for engine in {watcher.engine for watcher in watchers if watcher.rule.decisions}:
            for name, decisions in engine.dependents.items():
                self.dependents[name] += [_slot(engine, decision) for decision in decisions]


class _Lens(dict[str, Any]):
    """The leader's view, under another model's decisions."""

    __slots__ = ("_engine", "_hidden", "_slots", "view")

    view: TaskView

    def __init__(self, engine: Engine, leader: Engine) -> None:
        self._engine, self._hidden = engine, leader.decisions
        self._slots = {name: _slot(engine, name) for name in engine.decisions}

    def __missing__(self, name: str) -> Any:
        if name not in self._slots:
            if name in self._hidden:
                raise KeyError(name)
            value = self[name] = self.view[name]
            return value
        # A conclusion is kept with its rows, since every rule that reads it hits them too.
        engine, slot = self._engine, self._slots[name]
        earlier_rows, engine.rows_hit = engine.rows_hit, 0
        try:
            if (known := self.view.get(slot)) is None:
                known = self.view[slot] = engine.decisions[name](self), engine.rows_hit
            value, engine.rows_hit = known
        finally:
            engine.rows_hit |= earlier_rows
        return value


def _slot(engine: Engine, decision: str) -> str:
    """Where a view keeps a watcher's conclusion: under a name that no model can spell."""
    return f"\0{id(engine)} {decision}"
