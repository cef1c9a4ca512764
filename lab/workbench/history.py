"""What history holds as a whole: its real tasks, its steps, and a digest of each recording."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable

import polars as pl

from lab.activity import Logic
from lab.errors import Place, UsageError
from lab.memory import Dataset

COUNTERFACTUAL = "counterfactual"
"""The `source` of every task that a re-run made."""


def real(dataset: Dataset) -> Dataset:
    """Without counterfactual tasks, whatever they have been labelled since."""
    starts = dataset.scan(True).filter(pl.col("type") == "start").select("task", "source").collect()
    tasks = starts.filter(pl.col("source").ne_missing(COUNTERFACTUAL))["task"]
    if len(tasks) == starts.height:
        return dataset
    if tasks.is_empty():
        raise UsageError(
            "these tasks are counterfactual: a re-run made them, and they never happened",
            Place(str(dataset.path)),
            "name the recorded tasks; a gate takes a re-run's folder as `--evidence`",
        )
    return dataset.restrict(tasks, {COUNTERFACTUAL: False})


def existing_steps(dataset: Dataset, baseline: Logic, models: Iterable[Logic]) -> frozenset[str]:
    """Which of the models' steps a task with no declaration could have done."""
    known = frozenset(baseline.paradigm.elements)
    new = {name for logic in models for name in logic.paradigm.elements} - known
    if not new:
        return known
    asked = pl.col("type").is_in(["request", "call", "event"]) & pl.col("name").is_in(list(new))
    seen = dataset.scan(inputs_only=True).filter(asked).select("name").unique()
    return known.union(seen.collect(engine="streaming")["name"])


def fingerprints(dataset: Dataset, tasks: Collection[str]) -> dict[str, str]:
    """A digest of each task's inputs, unchanged by a late signal or a move of the folder."""
    parts = pl.col("seq", "type", "name", "status", "detail").cast(pl.String).fill_null("")
    texts = (
        dataset.scan(True)
        .filter(pl.col("task").is_in(list(tasks)), pl.col("type") != "signal")
        .sort("seq")
        .group_by("task")
        .agg(pl.concat_str(parts, separator="\t").str.join("\n"))
        .collect()
    )
    return {task: hashlib.sha256(text.encode()).hexdigest()[:16] for task, text in texts.rows()}
