"""FEEL over a task's final view, to label tasks and to choose them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from lab import feel
from lab.activity.logic import ITEM_FIELDS
from lab.engine import TaskView, observe
from lab.errors import ExpressionError, Place

_SEEN = ("start", "request", "call", "result", "answer", "event", "ledger", "write", "drop")
_LEDGER = ("ledger", "write", "drop")
_NAMES = frozenset({"input", "results", "log"})
_TYPE = pl.col("type")


class Recorded(NamedTuple):
    """What the task view takes from one task."""

    row: int
    """The place of its `start` in the frame."""
    ended: bool
    seen: list[tuple[str, str, str, str]]
    causes: list[int]
    """For each of those, the seq of its request, or else its own."""

    def view(self) -> TaskView:
        view = TaskView({}, None)
        for entry in self.seen:
            view = observe(view, *entry)
        return view


def recorded(frame: pl.DataFrame) -> Iterator[Recorded]:
    """The tasks of a frame that holds each together and in order."""
    ends = frame.filter(_TYPE == "end")["task"].implode()
    inputs = frame.with_row_index("row").filter(_TYPE.is_in(_SEEN))
    starts = inputs.with_row_index("at").filter(_TYPE == "start")
    seen = inputs.select("type", "name", "status", "detail").rows()
    causes = inputs.select(pl.coalesce("ref", "seq")).to_series().to_list()
    spans = pairwise([*starts["at"], inputs.height])
    marks = starts.select("row", pl.col("task").is_in(ends)).iter_rows()
    for (row, ended), (first, last) in zip(marks, spans, strict=True):
        yield Recorded(row, ended, seen[first:last], causes[first:last])


class TaskRule:
    def __init__(self, text: str, title: str) -> None:
        self.text = text.strip()
        self.undecided = 0
        self.doubt: str | None = None
        """Why the first undecided task was."""
        self._title = title
        self._names = set(_NAMES)
        try:
            self._expression = feel.parse(self.text, names=_NAMES)
        except ExpressionError as error:
            raise error.located(Place(), title) from None
        self._evaluate = self._expression.compile(strict=True)

    def note_names(self, frame: pl.DataFrame) -> None:
        objects = frame.filter(_TYPE.is_in(_LEDGER))["name"].unique()
        self._names.update(name.partition(".")[0] for name in objects)

    def check_names(self) -> None:
        """Once every task is seen, since the ledger's domains are known only from the tasks."""
        try:
            self._expression.check_names(self._names, item_fields=ITEM_FIELDS)
        except ExpressionError as error:
            raise error.located(Place(), self._title) from None

    def value(self, view: TaskView) -> object:
        """None where the task cannot show it."""
        try:
            return feel.to_python(self._evaluate(view))
        except feel.Undecided:
            return None

    def holds(self, view: TaskView) -> bool | None:
        """None where the task cannot show it."""
        try:
            value = self._evaluate(view)
        except feel.Undecided as undecided:
            reason = undecided.reason
        else:
            if value is None or isinstance(value, bool):
                return bool(value)
            reason = f"it gives {feel.show(value)[:60]}, not true or false"
        self.undecided += 1
        self.doubt = self.doubt or f"{self._title}: {reason}"
        return None

    def holds_from(self, task: Recorded) -> int | None:
        """The entry from which on the rule holds to the end, if it did not from the start."""
        view, since, held = TaskView({}, None), None, True
        for entry, cause in zip(task.seen, task.causes, strict=True):
            view = observe(view, *entry)
            if entry[0] in ("request", "call"):
                continue
            try:
                holds = self._evaluate(view) is True
            except feel.Undecided:
                holds = False
            since, held = cause if holds and not held else since, holds
        return since
