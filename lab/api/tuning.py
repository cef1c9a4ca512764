"""Looking closer at a candidate: a sweep of one threshold, and a replay in slices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

import polars as pl

from lab import feel
from lab.activity import Activity
from lab.api.arguments import open_dataset
from lab.api.library import open_activity
from lab.api.replays import open_policy
from lab.api.task_rules import TaskRule, recorded
from lab.errors import UsageError
from lab.files import FilePath
from lab.memory import Dataset
from lab.report import slicing
from lab.report.slicing import Slices
from lab.report.sweeps import Sweep, Trial
from lab.workbench import GatePolicy, Replay
from lab.workbench.replaying import Screening

Value = TypeVar("Value")

MOST_VALUES = 200


def sweep(
    tasks: Dataset | FilePath,
    baseline: Activity | FilePath,
    candidate: Callable[[Value], Activity],
    values: Iterable[Value],
    *,
    name: str = "threshold",
    gate: GatePolicy | FilePath | None = None,
) -> Sweep:
    """Gates `candidate(value)` for each value, in one pass over the tasks. Nothing is tracked."""
    tried = list(islice(values, MOST_VALUES + 1))
    if not 0 < len(tried) <= MOST_VALUES:
        raise UsageError(f"a sweep takes from 1 to {MOST_VALUES} values")
    policy = open_policy(gate)
    dataset = open_dataset(tasks)
    candidates = [open_activity(candidate(value)) for value in tried]
    screening = Screening(dataset, open_activity(baseline), candidates)
    trials = []
    for value, activity in zip(tried, candidates, strict=True):
        result = screening.gate(activity, policy)
        trials.append(Trial(value, activity, result.gate, result.rates, result.wins["unknown"]))
    return Sweep(name, tuple(trials))


def slices(result: Replay, by: str = "time") -> Slices:
    """`by` is a column of `result.attempts`, or FEEL over the task's final view."""
    if by in result.attempts.columns:
        return slicing.by_column(result, by)
    found = dict(_values(result.dataset, by))
    return slicing.cut(result, by, _column([found[task] for task in result.attempts["task"]]))


def _values(dataset: Dataset, field: str) -> Iterator[tuple[str, Any]]:
    rule = TaskRule(field, "the field to slice by")
    for frame in dataset.batches(inputs_only=True):
        rule.note_names(frame)
        tasks = frame["task"]
        for task in recorded(frame):
            value = rule.value(task.view())
            yield tasks[task.row], value.token if isinstance(value, feel.Opaque) else value
    rule.check_names()


def _column(values: list[Any]) -> pl.Series:
    """Numbers and dates keep their order. A mixture is text."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds <= {int, float, Decimal}:
        return pl.Series([None if v is None else float(v) for v in values], dtype=pl.Float64)
    if kinds == {date}:
        return pl.Series([value and datetime.combine(value, time(), UTC) for value in values])
    if kinds == {datetime}:
        return pl.Series([v and v.replace(tzinfo=v.tzinfo or UTC).astimezone(UTC) for v in values])
    return pl.Series([v if v is None or isinstance(v, str) else feel.show(v) for v in values])
