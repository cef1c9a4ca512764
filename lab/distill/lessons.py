"""Activity memory: lessons, and the store that keeps them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Protocol, TypeAlias

import polars as pl
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from lab.activity.rules import digest_of
from lab.display import drawn
from lab.memory import Dataset

Layer: TypeAlias = Literal["fact", "pattern", "verdict", "method"]

MOST_EVIDENCE = 20
"""The tasks that a lesson cites. Its confidence counts them all."""

_PRECEDENCE = {"verdict": 0, "method": 1, "pattern": 2, "fact": 3}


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

    _repr_html_ = drawn


class LessonStore(Protocol):
    """Keeps lessons and does not interpret them. Only distillation calls `add`."""

    def add(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Gives those that were new. Each supersedes the current one on its layer and topic.

        One that is current adds nothing, nor does any on a topic that a person has pruned.
        """

    def lessons(self, activity: str) -> list[Lesson]:
        """The activity's lessons that are neither pruned nor superseded, oldest first."""

    def prune(self, id: str, *, by: str, reason: str = "") -> None:
        """A person takes a lesson out for good."""


def new_lesson(
    activity: str,
    layer: Layer,
    topic: str,
    statement: str,
    evidence: Iterable[tuple[str, str]],
    **fields: Any,
) -> Lesson:
    """`evidence` gives the task and the id of each entry."""
    cited = list(evidence)
    return Lesson(
        id=f"L-{digest_of(activity, topic, statement)}",
        activity=activity,
        layer=layer,
        topic=topic,
        statement=statement,
        evidence=tuple(dict.fromkeys(id for _, id in cited)),
        tasks=tuple(dict.fromkeys(task for task, _ in cited)),
        time=datetime.now(UTC),
        **fields,
    )


def confidence(agreeing: int, against: int = 0) -> float:
    """The chance that the next group agrees too, by Laplace's rule of succession."""
    return round((agreeing + 1) / (agreeing + against + 2), 3)


def learnable(dataset: Dataset) -> Dataset:
    """Without the tasks that hold any entry which is not learnable or is past its retention."""
    barred = ~pl.col("learnable") | (pl.col("retain_until") <= datetime.now(UTC))
    withheld = dataset.scan().filter(barred).select("task").unique().collect()["task"]
    if withheld.is_empty():
        return dataset
    tasks = dataset.task_ids()
    return dataset.restrict(tasks.filter(~tasks.is_in(withheld.implode())), {"learnable": True})


def unfounded(lessons: Sequence[Lesson], dataset: Dataset) -> dict[str, str]:
    """By id, why a lesson must be refused: an entry that it cites is absent, or not learnable."""
    cited = dataset.restrict({task for lesson in lessons for task in lesson.tasks}, {})
    task_of = dict(cited.scan().select("id", "task").collect().iter_rows())
    allowed = set(learnable(cited).task_ids())
    return {
        lesson.id: f"the entry `{id}` is not {'learnable' if id in task_of else 'in the dataset'}"
        for lesson in lessons
        for id in reversed(lesson.evidence)
        if task_of.get(id) not in allowed
    }


def relevant(lessons: Iterable[Lesson], position: str | None, limit: int) -> list[Lesson]:
    """What to show an agent: what bears on its position first, then what people corrected."""
    here = set((position or "").split(", "))

    def rank(lesson: Lesson) -> tuple[bool, int, float]:
        return here.isdisjoint(lesson.scope), _PRECEDENCE[lesson.layer], -lesson.confidence

    return sorted(lessons, key=rank)[:limit]
