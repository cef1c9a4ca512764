"""Activity memory in MLflow: a run for each lesson, which points to its evidence."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lab.display import drawn
from lab.distill.lessons import Lesson
from lab.errors import UsageError, did_you_mean
from lab.tracking.history import signed
from lab.tracking.store import Run, Store, digest, text_key

_KIND = "lessons"
_FILE = "lesson.json"
_INLINE = 6000


@dataclass(frozen=True, slots=True)
class KeptLesson:
    lesson: Lesson
    status: Literal["current", "superseded", "pruned"]
    pruned_by: str | None
    reason: str

    _repr_html_ = drawn


class TrackedLessons:
    """The `LessonStore` of distillation.

    Evidence is linked, never copied, so that purging a task from its dataset purges it for good.
    """

    def __init__(self, store: Store | None = None) -> None:
        self._store = store or Store()
        self._read: dict[str, Lesson] = {}

    def add(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Each supersedes the current lesson on its topic. A pruned topic stays closed."""
        kept = [each for name in {new.activity for new in lessons} for each in self.all(name)]
        closed = {_topic(each.lesson) for each in kept if each.status == "pruned"}
        current = defaultdict(list)
        for each in kept:
            if each.status == "current":
                current[_topic(each.lesson)].append(each.lesson.id)
        known, added = {id for ids in current.values() for id in ids}, []
        for topic, lesson in {_topic(lesson): lesson for lesson in lessons}.items():
            if lesson.id not in known and topic not in closed:
                older = {*lesson.supersedes, *current[topic]}
                added.append(lesson.model_copy(update={"supersedes": tuple(sorted(older))}))
                self._log(added[-1])
        return added

    def lessons(self, activity: str) -> list[Lesson]:
        return [kept.lesson for kept in self.all(activity) if kept.status == "current"]

    def all(self, activity: str | None = None) -> list[KeptLesson]:
        """Oldest first. Deleting a lesson's run in MLflow prunes it too."""
        runs = self._runs() if activity is None else self._runs(key=text_key(activity))
        pruned = {
            run.params["id"]: run for run in runs if run.is_deleted or "pruned_by" in run.tags
        }
        lessons: dict[str, Lesson] = {}
        superseded: set[str] = set()
        for lesson in map(self._lesson, runs):
            # What was superseded can be learned anew.
            lessons[lesson.id] = lesson
            superseded.update(lesson.supersedes)
            superseded.discard(lesson.id)
        return [
            KeptLesson(lesson, "pruned", run.tags.get("pruned_by"), run.tags.get("reason", ""))
            if (run := pruned.get(id))
            else KeptLesson(lesson, "superseded" if id in superseded else "current", None, "")
            for id, lesson in lessons.items()
        ]

    def get(self, id: str) -> KeptLesson:
        params = self._runs_of(id)[0].params
        return next(kept for kept in self.all(params["activity"]) if kept.lesson.id == params["id"])

    def prune(self, id: str, *, by: str, reason: str = "") -> None:
        by, reason = signed(by, reason)
        for run in self._runs_of(id):
            if not run.is_deleted and "pruned_by" not in run.tags:
                self._store.tag(run.id, pruned_by=by, reason=reason)

    def _log(self, lesson: Lesson) -> None:
        text, source = lesson.model_dump_json(), lesson.source
        file = {_FILE: text.encode()}
        self._store.log(
            _KIND,
            lesson.statement,
            params={
                **lesson.model_dump(include={"id", "activity", "layer", "statement", "evidence"}),
                "key": text_key(lesson.activity),
                "dataset": source.dataset,
                "dataset_version": source.version,
                "digest": digest(file),
                # One search then reads a whole memory, as the start of each task must.
                "lesson": text if len(text) <= _INLINE else None,
            },
            metrics={"confidence": lesson.confidence, "tasks": len(lesson.tasks)},
            files=file,
        )

    def _runs(self, **params: str) -> list[Run]:
        return [run for run in self._store.find(_KIND, **params) if run.is_whole]

    def _runs_of(self, id: str) -> list[Run]:
        id = id.strip()
        if re.fullmatch(r"[\w-]+", id) and (runs := self._runs(id=id)):
            return runs
        help = did_you_mean(id, [run.params["id"] for run in self._runs()])
        place = self._store.address.place
        raise UsageError(f"there is no lesson `{id}`", place, help or "see `lab lesson list`")

    def _lesson(self, run: Run) -> Lesson:
        expected, what = run.params["digest"], f"the lesson {run.params['id']}"
        if expected not in self._read:
            file = {_FILE: run.params.get("lesson", "").encode()}
            if digest(file) != expected:
                file = self._store.read(run.id, _FILE, expected, what)
            self._read[expected] = Lesson.model_validate_json(file[_FILE])
        return self._read[expected]


def _topic(lesson: Lesson) -> tuple[str, str, str]:
    return lesson.activity, lesson.layer, lesson.topic
