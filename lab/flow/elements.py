"""A flow's steps and listeners as the gate compares them."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable
from typing import Literal

from lab.flow.model import Declaration, Step
from lab.paradigm import ModelElement
from lab.text import one_line

_Pairs = tuple[tuple[str, Hashable], ...]


def elements_of(flow: Declaration) -> dict[str, ModelElement]:
    ports = [(f"port {name}", port.place.text) for name, port in sorted(flow.ports.items())]
    root = ModelElement(
        flow.name,
        "root",
        flow.place,
        structure=_set([("rework from", flow.rework_from)]),
        settings=_set([("description", one_line(flow.description)), *ports]),
    )
    elements = {flow.name: root}
    before: dict[Step, tuple[Step, ...]] = {}
    for earlier, group in zip(((), *flow.groups), flow.groups, strict=False):
        before |= dict.fromkeys(group, earlier)
    waiting: dict[str, list[str]] = {}
    for step in flow.steps.values():
        structure = _structure(step, before.get(step, ()))
        elements[step.name] = ModelElement(
            *(step.name, _kind(step), step.place, step.decision),
            *(structure, _settings(step), _triggers(step)),
        )
        if listener := step.listener:
            for name in filter(None, (listener.event, listener.timer)):
                waiting.setdefault(name, []).append(step.name)
                structure = (("awaited by", tuple(sorted(waiting[name]))),)
                elements[name] = ModelElement(name, "listener", listener.place, None, structure)
    return elements


def _kind(step: Step) -> Literal["task", "human", "decision"]:
    return "decision" if step.decision else "human" if step.kind == "human" else "task"


def _structure(step: Step, before: tuple[Step, ...]) -> _Pairs:
    listener = step.listener
    pairs: dict[str, Hashable] = {
        "after": tuple(sorted(earlier.name for earlier in before)),
        "route": step.route and ("run_if" if step.runs_if else "skip_if"),
        "completion condition": step.done_when is not None,
        "waits for": listener and listener.event,
        "at the deadline": listener and listener.then,
        "fallback": step.fallback,
        "stands in for": step.stands_in_for,
        "decision": step.decision,
    }
    return _set(pairs.items())


def _triggers(step: Step) -> frozenset[tuple[str, str]]:
    listener = step.listener
    return frozenset([(listener.timer, listener.then)] if listener else [])


def _settings(step: Step) -> _Pairs:
    schema, listener = step.output_schema, step.listener
    pairs: dict[str, Hashable] = {
        "kind": step.kind,
        "tool": step.tool,
        "description": one_line(step.description),
        **{f"input {name}": value.place.text for name, value in sorted(step.inputs.items())},
        **{
            f"output {'.'.join(to)}": value.place.text for to, value in sorted(step.outputs.items())
        },
        "retries": step.retries,
        "retry interval": step.interval and str(step.interval),
        "deadline": listener and str(listener.deadline),
        "reminders": listener and listener.reminders,
        "template": step.template,
        "output schema": json.dumps(schema, sort_keys=True, ensure_ascii=False) if schema else None,
        "card": step.card,
        "role": step.role,
    }
    return _set(pairs.items())


def _set(pairs: Iterable[tuple[str, Hashable]]) -> _Pairs:
    return tuple((label, value) for label, value in pairs if value)
