"""Lessons with their evidence, and what a distillation proposes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from lab.activity.diff import diff
from lab.distill.lessons import Lesson
from lab.distill.result import Distillation, Proposal
from lab.errors import DatasetError
from lab.memory import Dataset, Entry
from lab.memory.columns import to_entries
from lab.report import diffs, timelines
from lab.report.view import View, render

if TYPE_CHECKING:
    from lab.tracking.lessons import KeptLesson

_LESSONS = 100
_PROPOSALS = 50
_ENTRIES = 3
_LAYERS = {
    "verdict": "What people corrected, and why",
    "pattern": "Paths and breakpoints that recur",
    "method": "How tools were used well",
    "fact": "What was measured",
}


def lessons(given: Sequence[Lesson | KeptLesson]) -> View:
    """By layer, each with the first entries that it rests on, read from its dataset."""
    rows = [(each, None) if isinstance(each, Lesson) else (each.lesson, each) for each in given]
    shown = rows[:_LESSONS]
    entries = dict(_evidence([lesson for lesson, _ in shown]))
    quoted = {
        lesson.id: [
            (entry, *timelines.words(entry))
            for id in lesson.evidence[:_ENTRIES]
            if (entry := entries.get((lesson.source.dataset, id)))
        ]
        for lesson, _ in shown
    }
    layers = {
        (layer, about): [row for row in shown if row[0].layer == layer]
        for layer, about in _LAYERS.items()
    }
    return render(
        "lessons.html", "Lessons", layers=layers, quoted=quoted, shown=len(shown), total=len(rows)
    )


def lesson(given: Lesson | KeptLesson) -> View:
    return lessons([given])


def _evidence(lessons: Sequence[Lesson]) -> Iterator[tuple[tuple[str | None, str], Entry]]:
    """From the latest version of each dataset, so that what was purged stays purged."""
    for path in {lesson.source.dataset for lesson in lessons}:
        own = [lesson for lesson in lessons if lesson.source.dataset == path]
        ids = [id for lesson in own for id in lesson.evidence[:_ENTRIES]]
        try:
            entries = Dataset.open(path).scan() if path else None
        except DatasetError:
            continue
        if entries is not None:
            found = to_entries(entries.filter(pl.col("id").is_in(ids)).collect())
            yield from (((path, entry.id), entry) for entry in found)


def suggestions(proposals: Sequence[Proposal]) -> View:
    """A distillation's proposals, the recommended ones first."""
    ordered = sorted(proposals, key=lambda proposal: not proposal.recommended)
    return render(
        "suggestions.html", "Proposals", proposals=ordered[:_PROPOSALS], total=len(proposals)
    )


def suggestion(proposal: Proposal) -> View:
    return suggestions([proposal])


def distillation(found: Distillation) -> View:
    return render(
        "distillation.html",
        f"Distilled for {found.baseline.name}",
        found=found,
        proposals=suggestions(found.proposals),
        folded=[diffs.diff(diff(found.baseline, found.candidate)), lessons(found.lessons)],
    )
