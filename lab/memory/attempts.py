"""Cuts task memories into attempts, the unit of scoring, and labels them."""

from __future__ import annotations

import polars as pl

ATTEMPT_COLUMNS = (
    *("task", "seq", "type", "status", "ref", "detail"),
    *("group", "version", "llm", "source", "time"),
)
"""What `attempts` reads of an entry."""

_type, _status, _seq = pl.col("type"), pl.col("status"), pl.col("seq")
_RELEASE = (_type == "verdict") & (_status == "released")
_SETBACK = ((_type == "verdict") & (_status == "rejected")) | (
    (_type == "control") & (_status == "stop")
)
_WORK = _type.is_in(["request", "call", "write", "drop", "command", "submit"])


def in_task_order(entries: pl.DataFrame) -> pl.DataFrame:
    """The entries, each task's together and in sequence, with `number` counting tasks from 0."""
    runs = entries.get_column("task").rle().struct.unnest()
    numbered = entries.with_columns(number=pl.col("task").rle_id())
    if runs.get_column("value").n_unique() < runs.height:
        # Late entries stand apart from their task. Sorting integers beats sorting the ids.
        first_run = runs.with_row_index().select(pl.col("index").min().over("value"))
        renumber = first_run.to_series().rank("dense") - 1
        numbered = numbered.with_columns(number=renumber.gather(numbered.get_column("number")))
    position = numbered.select(pl.col("number").cast(pl.Int64) * 2**32 + _seq).to_series()
    return numbered if position.is_sorted() else numbered[position.arg_sort()]


def attempts(entries: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    """One row an attempt: task, attempt (from 1), group, label, and what recorded it."""
    ordered = in_task_order(entries.lazy().select(ATTEMPT_COLUMNS).collect())
    return attempts_of_ordered(ordered).select(
        "task", "attempt", "group", "label", "version", "llm", "source", "time"
    )


def attempts_of_ordered(entries: pl.DataFrame) -> pl.DataFrame:
    """`attempts` for the result of `in_task_order`, with what replay needs besides.

    `first` is the seq at which the attempt begins, `label_entry` the seq that its label comes from,
    and `verdict_detail` and `signal_detail` may hold a person's corrections.
    """
    marks = entries.filter(_type.is_in(["start", "verdict", "control", "end", "signal"]))
    spans = _spans(entries, marks)
    signals = marks.filter(_type == "signal")
    endings = marks.filter(_type == "end").select("number", ending="status")
    regrouped = signals.group_by("number").agg(late_group=pl.col("group").drop_nulls().last())
    starts = marks.filter(_type == "start").select(
        "number", "task", "group", "version", "llm", "source", "time"
    )
    ended_badly = pl.col("is_last") & ~pl.col("ending").is_in(["released", "finished"])
    label = (
        pl.when(pl.col("setback") | ended_badly)
        .then(pl.lit("failure"))
        .when(pl.col("signal").is_not_null())
        .then("signal")
        .when(pl.col("released") | (pl.col("is_last") & (pl.col("ending") == "released")))
        .then(pl.lit("win"))
        .otherwise(pl.lit("unlabelled"))
    )
    return (
        spans.lazy()
        .join(starts.lazy(), on="number")
        .join(endings.lazy(), on="number", how="left")
        .join(regrouped.lazy(), on="number", how="left")
        .join(_last_signals(signals, spans).lazy(), on=["number", "attempt"], how="left")
        .sort("number", "attempt")
        .select(
            "task",
            "attempt",
            pl.coalesce("late_group", "group", "task").alias("group"),
            label.alias("label"),
            *("version", "llm", "source", "time", "number", "first", "label_entry"),
            *("verdict_detail", "signal_detail"),
        )
        .collect()
    )


def _spans(entries: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """A rejection or a stop closes an attempt. Another follows if more work or a release did."""
    releases = (
        marks.filter(_RELEASE)
        .group_by("number")
        .agg(release=_seq.first(), comment=pl.first("detail"))
    )
    setbacks = (
        marks.filter(_SETBACK)
        .join(releases, on="number", how="left", maintain_order="left")
        .filter(pl.col("release").is_null() | (_seq < pl.col("release")))
        .select("number", last="seq", verdict_detail="detail", setback=True, released=False)
    )
    last_work = (
        entries.select("number", "seq", "type")
        .filter(_WORK)
        .group_by("number")
        .agg(work=_seq.max())
    )
    closed = setbacks.group_by("number").agg(closed=pl.col("last").max())
    finals = (
        marks.filter(_type == "start")
        .select("number")
        .join(closed, on="number", how="left")
        .join(last_work, on="number", how="left")
        .join(releases, on="number", how="left")
        .with_columns(released=pl.col("release").is_not_null())
        .filter(
            pl.col("closed").is_null() | (pl.col("work") > pl.col("closed")) | pl.col("released")
        )
        .select(
            "number",
            last=pl.lit(2**31 - 1, setbacks.schema["last"]),
            verdict_detail="comment",
            setback=False,
            released="released",
        )
    )
    number, row = pl.col("number"), pl.int_range(pl.len(), dtype=pl.Int32)
    opens_task = number.ne_missing(number.shift(1))
    return (
        pl.concat([setbacks, finals])
        .sort("number", "last")
        .with_columns(
            attempt=row - pl.when(opens_task).then(row).forward_fill() + 1,
            first=pl.when(opens_task).then(0).otherwise(pl.col("last").shift(1) + 1),
            is_last=number.ne_missing(number.shift(-1)),
        )
    )


def _last_signals(signals: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The latest signal about each attempt, which overrules earlier ones."""
    from_entry = pl.col("detail").str.json_path_match("$.from_entry").cast(pl.Int32, strict=False)
    return (
        signals.select("number", "seq", "status", "detail", about=pl.coalesce("ref", "seq"))
        .join(spans.select("number", "attempt", "first"), on="number")
        .filter(pl.col("first") <= pl.col("about"))
        .sort("number", "seq", "attempt")
        .unique(["number", "seq"], keep="last", maintain_order=True)
        .unique(["number", "attempt"], keep="last")
        .select(
            "number", "attempt", signal="status", signal_detail="detail", label_entry=from_entry
        )
    )
