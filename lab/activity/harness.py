"""The limits that an activity runs within."""

from __future__ import annotations

from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Listener(_Part):
    """An event that a task may wait for."""

    event: Literal["data", "time", "human"] = "data"
    deadline: timedelta | None = None
    """How long to wait, as an ISO 8601 duration."""


class Harness(_Part):
    """Budgets and the stall breaker."""

    max_turns: int = Field(default=100, gt=0)
    max_tokens: int = Field(default=500_000, gt=0)
    max_time: timedelta = timedelta(days=30)
    stall_after: int = Field(default=5, gt=0)
    """How often the same refusal may recur before the task ends as stalled."""
    memory_window: int = Field(default=20, gt=0)
    """How many recent entries the agent is shown."""
