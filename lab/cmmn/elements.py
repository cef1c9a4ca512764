"""A case's items as the gate compares them: by name, with nothing cosmetic and nothing left out."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal

from lab.cmmn.markup import LISTENERS
from lab.cmmn.model import CaseModel, Criterion, Item, OnPart, Rule
from lab.errors import ModelError
from lab.paradigm import Condition, ModelElement

_Kind = Literal["task", "human", "decision", "stage", "milestone", "listener", "root"]
_KINDS: dict[str, _Kind] = {
    "humanTask": "human",
    "decisionTask": "decision",
    "case": "root",
    "stage": "stage",
    "task": "task",
    "milestone": "milestone",
    "listener": "listener",
}


def elements_of(model: CaseModel) -> dict[str, ModelElement]:
    elements: dict[str, ModelElement] = {}
    fragments: dict[str, list[str]] = {}
    for item in model.items:
        if item.planning:
            fragments.setdefault(item.planning.group, []).append(item.name)
    for item in model.items:
        if first := elements.get(item.name):
            raise ModelError(
                f"two plan items are named `{item.name}`; the other is on line {first.place.line}",
                item.place,
                "an activity knows its items by name, so give each its own",
            )
        kind = _KINDS.get(item.tag) or _KINDS[item.family]
        structure, settings = _structure(model, item, fragments), _settings(item)
        elements[item.name] = ModelElement(
            *(item.name, kind, item.place, item.decision, structure, settings),
            triggers=_triggers(model, item),
            ways_in=max(1, len(item.entries)),
        )
    return elements


def _structure(
    model: CaseModel, item: Item, fragments: dict[str, list[str]]
) -> tuple[tuple[str, Hashable], ...]:
    """Pairs of a label and a value, without those that are at their default."""
    pairs: dict[str, Hashable] = {
        "stage": model.items[item.path[-2]].name if len(item.path) > 2 else None,
        "entry criteria": _criteria(model, item.entries),
        "exit criteria": _criteria(model, item.exits),
        "manual activation rule": _rule(item.manual),
        "required rule": _rule(item.required),
        "repetition rule": _rule(item.repetition),
        "autoComplete": item.auto_complete,
        "non-blocking": not item.blocking,
        "decision": item.decision,
    }
    if item.timer and item.timer.times != 1:
        pairs["occurrences"] = item.timer.times or "without end"
    if planning := item.planning:
        pairs["discretionary"] = True
        pairs["planned during"] = planning.task and model.items[planning.task].name
        pairs["applicability rules"] = tuple(map(_rule, planning.rules))
        pairs["planned with"] = tuple(n for n in fragments[planning.group] if n != item.name)
    return tuple((label, value) for label, value in pairs.items() if value)


def _triggers(model: CaseModel, item: Item) -> frozenset[tuple[str, str]]:
    ending = [part for criterion in item.exits for part in criterion.parts if part.items]
    # A case file item of a step's name is updated when that step is asked for.
    updated = {p.source for criterion in item.exits for p in criterion.parts if not p.items}
    asked = [other.name for other in model.items if other.name in updated] if updated else []
    starting = [
        part
        for criterion in item.entries
        for part in criterion.parts
        if part.items and model.items[part.items[0]].tag in LISTENERS
    ]
    return frozenset(
        [(model.items[part.items[0]].name, "end it") for part in ending]
        + [(name, "end it when asked for") for name in asked]
        + [(model.items[part.items[0]].name, "start it") for part in starting]
    )


def _settings(item: Item) -> tuple[tuple[str, str], ...]:
    pairs = [("type", item.tag), *item.settings]
    if timer := item.timer:
        pairs.append(("timer", timer.text))
        if timer.trigger:
            pairs.append(("timer start", f"`{timer.trigger.event}` of `{timer.trigger.source}`"))
    return tuple(pairs)


def _rule(rule: Rule) -> bool | str:
    if isinstance(rule, Condition):
        return "a condition" if rule.expression else "a semantic condition"
    return rule


def _criteria(model: CaseModel, criteria: tuple[Criterion, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(sorted(_criterion(model, criterion) for criterion in criteria))


def _criterion(model: CaseModel, criterion: Criterion) -> tuple[str, ...]:
    words = ["a request" if p is criterion.request else _part(model, p) for p in criterion.parts]
    condition = criterion.condition
    if condition and not (criterion.request and condition.expression):
        words.append(str(_rule(condition)))
    return tuple(words)


def _part(model: CaseModel, part: OnPart) -> str:
    words = f"`{part.event}` of {'' if part.items else 'the case file item '}`{part.source}`"
    if part.exit_criterion is None:
        return words
    by = model.items[part.items[0]].exits[part.exit_criterion]
    sources = ", ".join(f"`{p.event}` of `{p.source}`" for p in by.parts)
    return f"{words} by its exit criterion {part.exit_criterion + 1} ({sources or 'an ifPart'})"
