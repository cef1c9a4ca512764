"""Preconditions and criteria watch a task and never move it, since replay goes on as recorded.

So each can be judged on the side, once, for every model that has it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lab import feel
from lab.activity import Rule
from lab.cmmn import ActivityCase
from lab.engine import Engine, Objection
from lab.engine.compiled import Guard
from lab.flow import Flow
from lab.paradigm import Paradigm
from lab.workbench.findings import SUBMISSION


class Objected(NamedTuple):
    at: int
    how: str
    """Whether the recording `allowed` or `refused` what the rule objects to, or it `failed`."""
    objection: Objection


def watching_conditions(engine: Engine) -> Iterator[tuple[str, list[Guard]]]:
    """The computed criteria, and the computed preconditions that can do nothing but refuse."""
    steered = _steered(engine.logic.paradigm)
    conditions = [
        (step, engine.conditions[condition])
        for step, conditions in engine.preconditions.items()
        if step not in steered
        for condition in conditions
    ]
    conditions += [(SUBMISSION, (guard,)) for guard in engine.criteria.values()]
    return ((step, list(guards)) for step, guards in conditions if guards[0].evaluate)


def _steered(paradigm: Paradigm) -> set[str]:
    """The steps whose preconditions also bear on which way the model goes."""
    steps = {name for name, element in paradigm.elements.items() if element.ways_in > 1}
    if isinstance(paradigm, Flow):
        # That a step has preconditions at all is what opens its fallback.
        steps.update(step.name for step in paradigm.steps.values() if step.fallback)
    if isinstance(paradigm, ActivityCase):
        # Where a stage is open twice, a step that one round refuses is tried in the other.
        items = paradigm.model.items
        rounds = {item.index for item in items if item.repetition and item.enters_on_events}
        steps.update(item.name for item in items if not rounds.isdisjoint(item.path[:-1]))
    return steps


def watching_rules(engine: Engine) -> set[Rule]:
    return {guard.rule for _, guards in watching_conditions(engine) for guard in guards}


def wording(rule: Rule) -> Hashable:
    """Equal for rules that always come to the same, in the same words."""
    tables = (table.name for decision in rule.decisions for table in decision.tables)
    return rule.digest, rule.text, *tables, *(formula.text for formula in rule.formulas)


def skeleton(engine: Engine) -> Hashable:
    """Equal for models that differ only in the rules that watch."""
    logic, watching = engine.logic, watching_rules(engine)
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


class Watcher(NamedTuple):
    """One rule of a model, to be judged on the view of a task that another engine follows."""

    step: str
    guard: Guard
    engine: Engine


class Watchers(dict[str, list[tuple[Guard, Engine, Mapping[str, feel.Evaluator], int]]]):
    """By step, each guard with its engine, the decisions to lend the view for it, and its index."""

    def __init__(self, leader: Engine, watchers: Sequence[Watcher]) -> None:
        self.count = len(watchers)
        self.dependents = {name: list(names) for name, names in leader.dependents.items()}
        """What the leader's view is to forget with each name: the watchers' conclusions too."""
        lent = {}
        for number, engine in enumerate(dict.fromkeys(each.engine for each in watchers)):
            # No model can spell these names.
            slots = {name: f"\0{number} {name}" for name in engine.decisions}
            lent[engine] = {name: _held(engine, name, slot) for name, slot in slots.items()}
            for name, decisions in engine.dependents.items():
                self.dependents[name] += map(slots.__getitem__, decisions)
        for index, (step, guard, engine) in enumerate(watchers):
            self.setdefault(step, []).append((guard, engine, lent[engine], index))


def _held(engine: Engine, name: str, slot: str) -> feel.Evaluator:
    """The view holds the conclusion with its rows, since each rule that reads it hits them too."""
    decide = engine.decisions[name]

    def evaluate(view: Any) -> feel.Value:
        if (known := view.get(slot)) is None:
            earlier_rows, engine.rows_hit = engine.rows_hit, 0
            try:
                known = view[slot] = decide(view), engine.rows_hit
            finally:
                engine.rows_hit |= earlier_rows
        else:
            engine.rows_hit |= known[1]
        return known[0]

    return evaluate
