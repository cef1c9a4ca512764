"""A dataset at a glance."""

from __future__ import annotations

import json

import polars as pl

from lab.memory import Dataset
from lab.report.view import View, render

_SHOWN = 20
_LABEL = pl.col("label")


def dataset(tasks: Dataset) -> View:
    """Its size and labels, the steps asked for, and what recorded it."""
    info, attempts = tasks.info(), tasks.attempts()
    origins = {
        title: attempts.group_by(name)
        .agg(attempts=pl.len(), wins=(_LABEL == "win").sum(), failures=(_LABEL == "failure").sum())
        .sort("attempts", name, descending=[True, False])
        .rows()
        for name, title in (("llm", "LLM"), ("source", "Source"), ("version", "Version"))
        if attempts[name].is_not_null().any()
    }
    return render(
        "dataset.html",
        f"Dataset {tasks.path.resolve().name}",
        tasks=tasks,
        info=info,
        selection=tasks.selection and json.dumps(tasks.selection, ensure_ascii=False),
        unlabelled=attempts.filter(label="unlabelled").height,
        groups=attempts["group"].n_unique(),
        span=(attempts["time"].min(), attempts["time"].max()),
        steps=list(info["steps"].items()),
        origins=origins,
        most=_SHOWN,
    )
