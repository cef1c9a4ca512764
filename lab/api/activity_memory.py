"""The host's port to activity memory: hands lessons to the agent, and distils its tasks."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lab.distill.lessons import Lesson, relevant
from lab.distill.observations import lessons_of_task
from lab.files import FilePath
from lab.host import ports
from lab.memory import Dataset, Entry
from lab.tracking.address import TrackingError
from lab.tracking.lessons import TrackedLessons

_FRESH_SECONDS = 30


class ActivityMemory:
    """For `Host(memory=...)`. Lessons are advice, so a store that fails stops no task."""

    def __init__(self, activity: str, dataset: Dataset | FilePath | None = None) -> None:
        """`activity` is its name. `dataset` is the host's; without one, nothing is learned."""
        self._activity = activity
        self._dataset = dataset.path if isinstance(dataset, Dataset) else dataset and Path(dataset)
        self._tracked = TrackedLessons()
        self._known: list[Lesson] = []
        self._fresh_until = 0.0

    def lessons(self, activity: str, position: str | None, limit: int) -> list[ports.Lesson]:
        if time.monotonic() >= self._fresh_until:
            with _noting("the agent goes on without the latest lessons"):
                self._known = self._tracked.lessons(self._activity)
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
        chosen = relevant(self._known, position, limit) if activity == self._activity else []
        return [ports.Lesson(each.layer, each.statement) for each in chosen]

    def distill(self, entries: Sequence[Entry]) -> None:
        dataset = Dataset.open(self._dataset) if self._dataset else None
        drawn = lessons_of_task(self._activity, entries, dataset)
        if {each.id for each in drawn} - {each.id for each in self._known}:
            with _noting("this task's lessons were not kept; `lab distill` draws them again"):
                if self._tracked.add(drawn):
                    self._fresh_until = 0.0


@contextmanager
def _noting(consequence: str) -> Iterator[None]:
    try:
        yield
    except TrackingError as error:
        logging.getLogger("lab").warning("note: %s: %s", consequence, error.message)
