"""What all the tasks of one activity share: its engine and its contract's schemas."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

from lab import cmmn, feel, flow
from lab.activity import Activity
from lab.activity.manifest import Card, LedgerObject
from lab.engine import Engine, TaskRun
from lab.errors import UsageError
from lab.host.outputs import Outputs
from lab.host.schemas import ANYTHING, Schema
from lab.host.views import Views
from lab.memory import jsontext


class Terms:
    def __init__(self, activity: Activity) -> None:
        self.activity = activity
        self.manifest = manifest = activity.manifest
        self.elements = activity.logic.paradigm.elements
        self.engine = Engine(activity.logic)
        self.outputs = Outputs()
        self.declaration = jsontext.encode(self.engine.declaration)
        self.judged = {rule.judgement: rule for rule in activity.logic.rules if rule.judgement}
        """The L3 and L4 criteria and the semantic conditions, by the name of their judgement."""
        remembered = lru_cache(maxsize=4096)
        self.askable = remembered(activity.logic.paradigm.askable)
        self.states = remembered(activity.logic.paradigm.states)
        self.position = remembered(self._position)
        self.automatic = remembered(self._automatic)
        self.views = Views(activity.files)
        self.input = Schema(manifest.input)
        self.ports = {name: Schema(port.payload) for name, port in manifest.ports.items()}
        self.rows = {name: _row_schema(declared) for name, declared in manifest.ledger.items()}
        self.verdict = _verdict_schema(
            [n for n, e in self.elements.items() if e.is_step or e.kind == "stage"]
        )
        self.inputs_of = {name: Schema(tool.input) for name, tool in manifest.tools.items()}
        self.outputs_of = {name: Schema(tool.output) for name, tool in manifest.tools.items()}
        self.tool_of = {name: name for name in manifest.tools}
        """The tool that each step calls."""
        self.cards = dict(manifest.cards)
        self.formula = cache(lambda formula: formula.expression.compile())
        own = (
            self._take_flow(paradigm)
            if isinstance(paradigm := activity.logic.paradigm, flow.Flow)
            else {}
        )
        self._results: Mapping[str, Schema] = {
            **{name: Schema(listener.payload) for name, listener in manifest.listeners.items()},
            **{step: self.outputs_of.get(tool, ANYTHING) for step, tool in self.tool_of.items()},
            **{name: Schema(card.answer) for name, card in self.cards.items()},
            **own,
        }

    def arguments(self, step: str) -> Schema:
        return self.inputs_of.get(self.tool_of.get(step, ""), ANYTHING)

    def acts_at_once(self, step: str) -> bool:
        """Whether the step reaches the world before release."""
        card = self.cards.get(step)
        return self.tool_of.get(step) in self.manifest.preauthorised or bool(
            card and card.kind == "execute"
        )

    def result(self, step: str) -> Schema:
        """The schema of a tool's output, a card's answer or a listener's event."""
        return self._results.get(step, ANYTHING)

    def taken_from(self, data: Mapping[str, Any], tool: str) -> dict[str, Any]:
        """Arguments for a call that no agent makes: the task's data fields of the same names."""
        declared = self.inputs_of.get(tool, ANYTHING).json.get("properties", {})
        return {name: data[name] for name in declared if name in data}

    @cached_property
    def contract(self) -> str:
        """What an audit needs to know of the contract, as JSON text."""
        manifest, paradigm = self.manifest, self.activity.logic.paradigm
        steps = paradigm.steps.values() if isinstance(paradigm, flow.Flow) else ()
        writers = [step for step in self.tool_of if self._effect(step) == "write"]
        stated = {
            "paradigm": "flow" if steps else "loop",
            "deferred": [step for step in writers if not self.acts_at_once(step)],
            "preauthorised": [step for step in writers if self.acts_at_once(step)],
            "writable": [name for name, each in manifest.ledger.items() if each.writable],
            "cards": [name for name, element in self.elements.items() if element.kind == "human"],
            "max_calls": manifest.max_calls,
            "criteria": {name: criterion.level for name, criterion in manifest.criteria.items()},
            "retries": {step.name: step.retries for step in steps if step.retries},
        }
        return jsontext.encode(stated)

    @cached_property
    def hearable(self) -> set[str]:
        """The listeners that take events from outside. Only the clock rings a timer."""
        listeners = self.manifest.listeners
        timers = {name for name, listener in listeners.items() if listener.event == "time"}
        paradigm = self.activity.logic.paradigm
        if isinstance(paradigm, flow.Flow):
            timers.update(step.listener.timer for step in paradigm.steps.values() if step.listener)
        elif isinstance(paradigm, cmmn.ActivityCase):
            timers.update(paradigm.timers)
        return (listeners.keys() | self.engine.listeners) - timers - self.engine.steps

    @cached_property
    def evidence(self) -> dict[str, feel.Evaluator]:
        """The condition of each L3 criterion, over the task view and its tool's `output`."""
        names = self.activity.logic.names | {"output"}
        return {
            name: feel.parse(criterion.condition or "output", names=names).compile(strict=True)
            for name, criterion in self.manifest.criteria.items()
            if criterion.level == "L3"
        }

    def emitted(self, run: TaskRun, given: Mapping[str, Any]) -> dict[str, Any]:
        """The ports of a submission. What the model chooses or computes, nobody overrules."""
        chosen = [
            (name, port)
            for name, port in self.manifest.ports.items()
            if (run.chooses(name) if port.when else port.group is None or name in given)
        ]
        return {
            name: feel.to_json(run.payload(name))
            if port.value
            else self.ports[name].filled(given.get(name, {}))
            for name, port in chosen
        }

    def _effect(self, step: str) -> str | None:
        tool = self.manifest.tools.get(self.tool_of.get(step, ""))
        return tool.effect if tool else None

    def _take_flow(self, declared: flow.Flow) -> dict[str, Schema]:
        """A flow's steps name their own tools and cards. Gives the schemas of their outputs."""
        steps = declared.steps.items()
        self.tool_of = {name: step.tool for name, step in steps if step.tool}
        for name, step in steps:
            if step.card:
                card = self.cards.get(name) or Card(kind=step.card, question=step.description)
                self.cards[name] = card.model_copy(update={"role": step.role or card.role})
        return {name: Schema(step.output_schema) for name, step in steps if step.output_schema}

    def _position(self, state: Hashable) -> str | None:
        """The stages that are active or, where there are none, the steps that are next."""
        stages = [
            name
            for name, lifecycle in self.states(state).items()
            if lifecycle == "active" and self.elements[name].kind == "stage"
        ]
        return ", ".join(stages or self.askable(state)[:3]) or None

    def _automatic(self, state: Hashable) -> list[str]:
        """The decisions and reads that the model has started by itself."""
        return [
            name
            for name, lifecycle in self.states(state).items()
            if lifecycle == "active"
            and (self.elements[name].kind == "decision" or name in self.engine.reading_steps)
        ]


def loaded(activity: object) -> Activity:
    if not isinstance(activity, Activity):
        help = "open a folder, or a version of the library, with `lab.open_activity`"
        raise UsageError(f"`{activity}` is not a loaded activity", help=help)
    return activity


def terms_of(activity: Activity) -> Terms:
    return _terms(activity, threading.get_ident())


@lru_cache(maxsize=32)
def _terms(activity: Activity, thread: int) -> Terms:
    """An engine serves one thread."""
    return Terms(activity)


def _row_schema(declared: LedgerObject) -> Schema:
    names = {"list": "array"}
    fields: dict[str, Any] = {key: {} for key in declared.keys}
    for name, kind in declared.fields.items():
        fields[name] = {} if kind == "any" else {"type": [names.get(kind, kind), "null"]}
    return Schema({"properties": fields})


def _verdict_schema(steps: list[str]) -> Schema:
    properties = {
        "verdict": {"enum": ["release", "reject"]},
        "comment": {"type": "string"},
        "corrections": {"type": "object"},
        "redo_from": {"enum": steps},
    }
    closed = {"required": ["verdict"], "additionalProperties": False}
    return Schema({"type": "object", "properties": properties, **closed})
