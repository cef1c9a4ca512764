"""The limits that an activity runs within."""

from __future__ import annotations

from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

_NO_TIME = timedelta(0)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Patience(_Part):
    """How long a task waits, and whom it tells when nothing comes."""

    deadline: timedelta | None = Field(default=None, gt=_NO_TIME)
    """How long to wait, as an ISO 8601 duration."""
    escalate: tuple[str, ...] = ()
    """The roles to turn to, in order, each time the deadline passes. Each gets as long again."""


class Listener(Patience):
    """An event that a task may wait for."""

    event: Literal["data", "time", "human"] = "data"
    """A `time` event occurs when its deadline comes."""
    payload: dict[str, Any] = {}
    """The schema of the event's data."""
    then: Literal["block", "continue"] = "block"
    """After the last deadline: end the task as blocked, or let the agent go on without it."""


class Harness(_Part):
    """Budgets and the stall breaker."""

    max_turns: int = Field(default=100, gt=0)
    max_tokens: int = Field(default=500_000, gt=0)
    max_time: timedelta = Field(default=timedelta(days=30), gt=_NO_TIME)
    """From start to submission and verdict, less the time spent paused or stopped."""
    stall_after: int = Field(default=5, gt=0)
    """How often the same refusal may recur before the task ends as stalled."""
    memory_window: int = Field(default=20, gt=0)
    """How many recent entries the agent is shown."""
    lessons: int = Field(default=5, ge=0)
    """How many lessons the agent is shown."""
    cards: Patience = Patience(deadline=timedelta(days=7))
    """For every card but those that have a listener of their step's name."""
    view: str = "overview"
    """The template `views/NAME.html` that is shown each turn. `overview` is built in."""
