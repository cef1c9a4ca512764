"""Reading and pruning activity memory. Only distillation writes it."""

from __future__ import annotations

from typing import get_args

from lab.display import Listing
from lab.distill.lessons import Layer, Lesson
from lab.errors import UsageError
from lab.host.timeline import moment_of
from lab.memory import Dataset
from lab.tracking.lessons import KeptLesson, TrackedLessons

_SHOWN_TASKS = 10


def lessons(
    activity: str | None = None, *, layer: str | None = None, everything: bool = False
) -> list[KeptLesson]:
    """Oldest first. `everything` adds those that are pruned or superseded."""
    if layer is not None and (layer := layer.lower()) not in get_args(Layer):
        raise UsageError(f"`{layer}` is no layer", help=f"use {', '.join(get_args(Layer))}")
    return Listing(
        kept
        for kept in TrackedLessons().all(activity)
        if layer in (None, kept.lesson.layer) and (everything or kept.status == "current")
    )


def lesson(id: str) -> KeptLesson:
    return TrackedLessons().get(id)


def evidence(lesson: Lesson) -> dict[str, str]:
    """What the entries of its first tasks say, by id, as far as the dataset still holds them."""
    if lesson.source.dataset is None:
        return {}
    dataset, wanted = Dataset.open(lesson.source.dataset), set(lesson.evidence)
    held = dataset.task_ids()
    tasks = held.filter(held.is_in(list(lesson.tasks))).head(_SHOWN_TASKS)
    entries = (entry for task in tasks for entry in dataset.entries(task))
    return {entry.id: moment_of(entry).text for entry in entries if entry.id in wanted}


def prune(id: str, *, by: str, reason: str = "") -> None:
    """Takes a lesson out for good: distilling again does not bring it back."""
    TrackedLessons().prune(id, by=by, reason=reason)
