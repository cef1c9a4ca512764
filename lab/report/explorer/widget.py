"""The widget: it takes what the user does, and sends back the parts that change."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anywidget
import polars as pl
import traitlets

from lab.activity import Activity
from lab.errors import LabError, UsageError
from lab.report import answer, findings, timelines
from lab.report.explorer import editing
from lab.report.explorer.browsing import FACETS, PAGE, Filters
from lab.report.explorer.scoring import FullReplay, is_quick, rescored, sampled
from lab.report.view import View, markup, stylesheet
from lab.workbench import Replay, explain

_HERE = Path(__file__).parent
_PARTS = ("score", "rules", "editor", "problem", "facets", "listing", "timeline")


@dataclass(slots=True)
class _Version:
    """The candidate after one more edit."""

    words: str
    result: Replay
    is_sample: bool = False
    failure: Exception | None = None
    """Why the full replay broke off."""


class Explorer(anywidget.AnyWidget):
    """Filters a replay's attempts, shows one task's timeline, and scores edits of the candidate.

    Nothing is written or tracked, and the replay that it was opened on stays as it is.
    """

    _esm = (_HERE / "explorer.js").read_text(encoding="utf-8")
    _css = str(stylesheet()) + (_HERE / "explorer.css").read_text(encoding="utf-8")

    def __init__(self, result: Replay, sample: int) -> None:
        if sample < 1:
            raise UsageError(f"`sample` is {sample}, and must be at least 1")
        super().__init__()
        names = ("frame", "search", *_PARTS)
        self.add_traits(**{f"_{name}": traitlets.Unicode().tag(sync=True) for name in names})
        self._original, self._sample = result, sampled(result, sample)
        self._versions = [_Version("", result)]
        self._running: FullReplay | None = None
        self._filters = Filters()
        self._targets = editing.targets(result.candidate)
        self._target = self._targets[0]
        first = self._filters.page(result.attempts).rows["task"]
        self._task: str | None = first[0] if len(first) else None
        # The full replay reports from another thread.
        self._lock = threading.RLock()
        self._frame = markup("explorer/frame.html", result=result)
        self._draw(*_PARTS)
        self.on_msg(self._heard)

    @property
    def candidate(self) -> Activity:
        """With every edit made so far."""
        return self._versions[-1].result.candidate

    @property
    def result(self) -> Replay:
        """The replay of `candidate` on all the tasks. It waits for one that is under way."""
        while running := self._running:
            running.wait()
        version = self._versions[-1]
        if version.is_sample:
            raise version.failure or UsageError("the explorer was closed before its replay ended")
        return version.result

    @property
    def attempts(self) -> pl.DataFrame:
        """The rows of `result.attempts` that pass the filters."""
        return self._filters.matching(self.result.attempts)

    def close(self) -> None:
        """Also ends a replay that is under way."""
        if hasattr(self, "_lock"):
            with self._lock:
                self._stop()
        super().close()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Where no kernel runs, as in a notebook on the web, the score stands in for it."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        still = View("Explorer", markup("explorer/still.html", score=self._drawn("score")))
        return {**data, "text/html": still.html, "text/plain": repr(self)}, metadata

    def __repr__(self) -> str:
        return f"<Explorer of {self.candidate!r}>"

    def _heard(self, _: object, message: dict[str, Any], buffers: object) -> None:
        with self._lock:
            try:
                self._problem = ""
                self._draw(*self._act(message))
            except LabError as error:
                self._problem = markup("explorer/problem.html", error=error)
            except Exception as error:
                self._problem = markup("explorer/problem.html", error=f"the lab crashed: {error!r}")
                raise
            finally:
                self.send("done")

    def _act(self, message: dict[str, Any]) -> tuple[str, ...]:
        """Gives the parts to draw again."""
        filters = self._filters
        match message:
            case {"action": "filter", "column": column, "value": value} if column in FACETS:
                filters.chosen.pop(column, None)
                filters.chosen |= {} if value is None else {column: value}
                filters.start = 0
                return "facets", "listing"
            case {"action": "search", "value": str(text)}:
                filters.search, filters.start, self._search = text, 0, text
                return "facets", "listing"
            case {"action": "turn", "value": int(start)}:
                filters.start = start
                return ("listing",)
            case {"action": "pick", "value": str(task)}:
                self._task = task
                return "listing", "timeline"
            case {"action": "choose", "value": key}:
                self._target = next((t for t in self._targets if t.key == key), self._target)
                return ("editor",)
            case {"action": "apply", "value": key, "texts": texts} if key == self._target.key:
                self._apply(texts)
                return _PARTS
            case {"action": "undo"} if self._versions[1:]:
                self._versions.pop()
                self._moved_on()
                return _PARTS
        return ()

    def _apply(self, texts: list[str]) -> None:
        increment = self._target.increment(*texts)
        candidate = self.candidate.amend(increment)
        if candidate is self.candidate:
            raise UsageError("this is what the candidate says already")
        is_sample = self._sample is not self._original and not is_quick(self._original, candidate)
        result = rescored(self._sample if is_sample else self._original, candidate)
        self._versions.append(_Version(str(increment), result, is_sample))
        self._moved_on()

    def _moved_on(self) -> None:
        self._stop()
        version = self._versions[-1]
        if version.is_sample:
            version.failure = None
            self._running = FullReplay(self._original, self.candidate, self._scored)
        known, place = {t.key for t in self._targets}, self._targets.index(self._target)
        self._targets = editing.targets(self.candidate)
        kept = self._targets[min(place, len(self._targets) - 1)]
        self._target = next((t for t in self._targets if t.key not in known), kept)

    def _stop(self) -> None:
        if running := self._running:
            self._running = None
            running.stop()

    def _scored(self, job: FullReplay, outcome: Replay | Exception) -> None:
        with self._lock:
            if job is not self._running:
                return
            version = self._versions[-1]
            if isinstance(outcome, Exception):
                version.failure = outcome
            else:
                version.result, version.is_sample = outcome, False
            try:
                self._draw("score", "rules", "facets", "listing")
            finally:
                self._running = None

    def _draw(self, *parts: str) -> None:
        for part in parts:
            setattr(self, f"_{part}", self._drawn(part))

    def _drawn(self, part: str) -> Any:
        version = self._versions[-1]
        result, template = version.result, f"explorer/{part}.html"
        match part:
            case "score":
                return markup(
                    template,
                    version=version,
                    reasons=answer.gravest_first(result),
                    before=self._sample if version.is_sample else self._original,
                    edits=[each.words for each in self._versions[1:]],
                    tasks=self._original.attempts["task"].n_unique(),
                )
            case "rules":
                return markup(template, version=version, rules=findings.rules(result))
            case "editor":
                return markup(template, targets=self._targets, target=self._target)
            case "facets":
                return markup(template, facets=self._filters.facets(result.attempts))
            case "listing":
                page = self._filters.page(result.attempts)
                return markup(template, version=version, page=page, size=PAGE, task=self._task)
            case "timeline" if self._task is not None:
                told = explain(self._original.dataset, result.baseline, self.candidate, self._task)
                return timelines.timeline(told).body
        return ""
