"""A flow's steps, as a host and the review see them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from lab.errors import Place
from lab.feel import Expression
from lab.flow.format import Card, Kind, Then
from lab.paradigm import Condition

PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


@dataclass(frozen=True, slots=True)
class Formula:
    """An expression of the flow."""

    expression: Expression
    place: Place
    description: str
    """Reads after "in", such as "the input `month` of `fetch`"."""
    locals: tuple[str, ...] = ()
    """Which of `args` and `output` it may read, beside the task view."""


@dataclass(frozen=True, slots=True)
class Listener:
    event: str | None
    """None if the step waits for its answer, its completion condition, or only for the time."""
    deadline: timedelta
    timer: str
    """The listener that occurs when the deadline passes."""
    reminders: int
    then: Then
    place: Place


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    name: str
    kind: Kind
    place: Place
    description: str
    tool: str | None
    decision: str | None
    inputs: Mapping[str, Formula]
    outputs: Mapping[tuple[str, str, str], Formula]
    """By domain, object and field."""
    requires: tuple[Condition, ...]
    route: Condition | None
    runs_if: bool
    """The value of `route` for which the step runs."""
    parallel: str | None
    done_when: Condition | None
    listener: Listener | None
    retries: int
    interval: timedelta
    fallback: str | None
    stands_in_for: str | None
    """The step whose fallback this is. It then stands outside the order."""
    template: str | None
    output_schema: Mapping[str, Any] | None
    card: Card | None
    role: str | None
    undeclared: tuple[str, ...]
    """The keys that a complete declaration has and this one leaves to their defaults."""

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(filter(None, (self.route, *self.requires, self.done_when)))

    @property
    def expressions(self) -> tuple[Expression, ...]:
        mapped = (formula.expression for formula in (*self.inputs.values(), *self.outputs.values()))
        return (*mapped, *filter(None, (condition.expression for condition in self.conditions)))

    def render(self, arguments: Mapping[str, str]) -> str:
        """The template with each argument's text in its place. That text is not looked into."""
        return PLACEHOLDER.sub(lambda match: arguments[match[1].strip()], self.template or "")


@dataclass(frozen=True, slots=True, eq=False)
class Declaration:
    name: str
    place: Place
    description: str
    steps: Mapping[str, Step]
    """In the file's order."""
    groups: tuple[tuple[Step, ...], ...]
    """The order: each group is one step, or a parallel group. Fallbacks are in none."""
    ports: Mapping[str, Formula]
    rework_from: str | None
    """None to redo every step."""
    expressions: tuple[Formula, ...]
