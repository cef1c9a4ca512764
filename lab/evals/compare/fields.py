"""Recorded tasks as runs of variants: by their LLM, version, source, skills or data."""

from __future__ import annotations

from typing import Any

import polars as pl

from lab.errors import Place, UsageError, did_you_mean
from lab.memory import Dataset, jsontext

FIELDS = ("llm", "version", "source", "skill")
MOST_VARIANTS = 50
NONE = "(none)"

_DATA = "data."
_type, _detail = pl.col("type"), pl.col("detail")


def field_of(given: str) -> str:
    """`model` and `input.data.x` are other spellings."""
    text = given.strip()
    if (path := text.removeprefix("input.")).startswith(_DATA) and path != _DATA:
        return path
    if (field := {"model": "llm", "skills": "skill"}.get(text.lower(), text.lower())) in FIELDS:
        return field
    help = did_you_mean(text, FIELDS) or f"use {', '.join(FIELDS)}, or `data.NAME`"
    raise UsageError(f"tasks cannot be compared by `{given}`", help=help)


def variants(dataset: Dataset, field: str) -> pl.DataFrame:
    """Each `task` and its `variant`, in the order of the recording."""
    starts = dataset.scan(True).filter(_type == "start")
    names: dict[str, str | None]
    if field == "skill":
        # A skill is stamped on the entries that follow its loading.
        latest = dataset.scan().filter(_type != "signal").sort("seq").group_by("task")
        loaded = latest.agg(text=pl.last("skills"))
        found = starts.select("task").join(loaded, on="task", maintain_order="left").collect()
        names = {text: _skills(text) for text in found["text"].unique()}
    elif field in FIELDS:
        found = starts.select("task", text=field).collect()
        names = {text: text for text in found["text"].unique()}
        if field == "version":
            names = {text: text and text[:12] for text in names}
    else:
        found = starts.select("task", text="detail").collect()
        names = {text: _datum(text, field) for text in found["text"].unique()}
    if (count := len(set(names.values()))) > MOST_VARIANTS:
        message = f"`{field}` has {count:,} values, and at most {MOST_VARIANTS} can be compared"
        raise UsageError(message, Place(str(dataset.path)), "choose fewer tasks, or another field")
    named = pl.Series([names[text] or NONE for text in found["text"]], dtype=pl.String)
    return found.select("task", variant=named)


def runs(dataset: Dataset, field: str) -> pl.DataFrame:
    """One run a task, since its attempts are not independent. It passes if none of them failed."""
    label = pl.col("label")
    passed = pl.when((label == "failure").any()).then(False).when((label == "win").any()).then(True)
    tasks = dataset.attempts().group_by("task").agg(pl.first("group", "time"), passed=passed)
    stated = {
        name: _detail.str.json_path_match(f"$.{name}").cast(pl.Float64, strict=False)
        for name in ("cost", "tokens", "seconds")
    }
    ends = dataset.scan(True).filter(_type == "end").select("task", ended="time", **stated)
    elapsed = (pl.col("ended") - pl.col("time")).dt.total_microseconds() / 1e6
    return (
        variants(dataset, field)
        .join(tasks, on="task", maintain_order="left")
        .join(ends.collect(), on="task", how="left", maintain_order="left")
        .with_columns(seconds=pl.coalesce("seconds", elapsed))
        .drop("time", "ended")
    )


def _skills(text: str | None) -> str:
    return ", ".join(f"{name} {v}" for name, v in sorted(jsontext.decode(text or "{}").items()))


def _datum(detail: str | None, path: str) -> str | None:
    value: Any = jsontext.decode(detail or "null")
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value if value is None or isinstance(value, str) else jsontext.encode(value)
