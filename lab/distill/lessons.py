"""Activity memory: lessons, and the store that keeps them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

Layer: TypeAlias = Literal["fact", "pattern", "verdict", "method"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(_Frozen):
    """Which distillation drew a lesson."""

    trigger: Literal["batch", "seal", "milestone"]
    model: str | None = None
    """The LLM that proposed it, if one did."""
    dataset: str | None = None
    """The path of the dataset that holds its evidence."""
    version: int | None = None


class Lesson(_Frozen):
    """One entry of an activity's memory. It informs the agent, and binds nothing."""

    id: str
    """A digest of its activity, topic and statement: distilling twice gives the same id."""
    activity: str
    layer: Layer
    topic: str
    """What it is about. A newer lesson on the same topic supersedes it."""
    statement: str
    evidence: tuple[str, ...] = Field(min_length=1)
    """The ids of the entries that it rests on."""
    tasks: tuple[str, ...] = Field(min_length=1)
    """The tasks that hold those entries."""
    increment: tuple[dict[str, Any], ...] = ()
    """The edits that would make it a machine check, as `increments.loads` reads them."""
    source: Source
    scope: tuple[str, ...] = ()
    """The steps and stages that it bears on. With none, the whole activity."""
    time: AwareDatetime
    confidence: float = Field(ge=0, le=1)
    supersedes: tuple[str, ...] = ()
    """The ids of the lessons that it replaces."""


class LessonStore(Protocol):
    """Keeps lessons and does not interpret them. Only distillation calls `add`."""

    def add(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Gives those that were new. An id that was ever stored, even if pruned, adds nothing."""

    def lessons(self, activity: str) -> list[Lesson]:
        """The activity's lessons that are neither pruned nor superseded, oldest first."""

    def prune(self, id: str, *, by: str, reason: str = "") -> None:
        """A person takes a lesson out for good."""
