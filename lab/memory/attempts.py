"""Cuts task memories into attempts, the unit of scoring, and labels them."""

from __future__ import annotations

import polars as pl

from lab.coded import distinct_rows
from lab.memory.contents import ENVELOPE

ATTEMPT_COLUMNS = ("task", "attempt", "group", "label", "version", "llm", "source", "time")

_type, _status, _seq = pl.col("type"), pl.col("status"), pl.col("seq")
_RELEASE = (_type == "verdict") & (_status == "released")
_SETBACK = ((_type == "verdict") & (_status == "rejected")) | (
    (_type == "control") & (_status == "stop")
)
_WORK = _type.is_in(["request", "call", "write", "drop", "command", "submit"])


def in_task_order(entries: pl.DataFrame) -> pl.DataFrame:
    """Each task's entries together and in sequence, with the task's `number` from 0."""
    numbers, _ = distinct_rows([entries["task"]], entries.height)
    position = numbers.cast(pl.Int64) * 2**32 + entries["seq"]
    entries = entries.with_columns(number=numbers)
    return entries if position.is_sorted() else entries[position.arg_sort()]


def attempts_of_ordered(entries: pl.DataFrame) -> pl.DataFrame:
    """One row for each attempt in the result of `in_task_order`.

    `first` is the seq at which the attempt begins, `label_entry` the seq that its label comes from,
    and `verdict_detail` and `signal_detail` may hold a person's corrections.
    """
    outlined = outline(entries.with_row_index("row"))
    starts = entries.select(ENVELOPE)[outlined["start"]]
    signals = entries.select("number", "group", "type").filter(_type == "signal")
    said = entries["detail"].gather(outlined["signal"])
    return described(outlined, starts, signals).with_columns(
        label_entry=label_entries(said),
        verdict_detail=entries["detail"].gather(outlined["verdict"]),
        signal_detail=said,
    )


def described(outlined: pl.DataFrame, starts: pl.DataFrame, signals: pl.DataFrame) -> pl.DataFrame:
    """An `outline` with its starts' envelopes. `signals` has signals' `number` and `group`."""
    late = signals.select("number", "group").drop_nulls().unique("number", keep="last")
    groups = [pl.col("group"), pl.col("task")]
    if late.height:
        regrouped = outlined.select("number").join(late, "number", "left", maintain_order="left")
        groups.insert(0, pl.lit(regrouped["group"]))
    return starts.with_columns(*outlined.drop("start"), group=pl.coalesce(groups))


def label_entries(signals: pl.Series) -> pl.Series:
    """From the details of signals, the seq of the entry that each label comes from."""
    known = signals.drop_nulls().unique()
    from_entry = known.str.json_path_match("$.from_entry").cast(pl.Int32, strict=False)
    return signals.replace_strict(known, from_entry, default=None, return_dtype=pl.Int32)


def outline(entries: pl.DataFrame) -> pl.DataFrame:
    """Each attempt's `label` and `first` seq, and the `row` of its `start`, `verdict` and `signal`.

    It follows from each entry's type, status, seq and ref, so tasks alike in those share it.
    """
    entries = entries.select("number", "row", "seq", "type", "status", "ref")
    marks = entries.filter(_type.is_in(["start", "verdict", "control", "end", "signal"]))
    spans = _spans(entries, marks)
    signals = marks.filter(_type == "signal")
    endings = marks.filter(_type == "end").select("number", ending="status")
    starts = marks.filter(_type == "start").select("number", start="row")
    ended_badly = pl.col("is_last") & ~pl.col("ending").is_in(["released", "finished"])
    label = (
        pl.when(pl.col("setback") | ended_badly)
        .then(pl.lit("failure"))
        .when(pl.col("signalled").is_not_null())
        .then("signalled")
        .when(pl.col("released") | (pl.col("is_last") & (pl.col("ending") == "released")))
        .then(pl.lit("win"))
        .otherwise(pl.lit("unlabelled"))
    )
    return (
        spans.lazy()
        .join(starts.lazy(), on="number")
        .join(endings.lazy(), on="number", how="left")
        .join(_last_signals(signals, spans).lazy(), on=["number", "attempt"], how="left")
        .sort("number", "attempt")
        .select("number", "attempt", "first", "is_last", "start", "verdict", "signal", label=label)
        .collect()
    )


def stands_for_submission() -> pl.Expr:
    """Over entries in task order: a release, or a trace's end, on work that nobody submitted."""
    settles = (_type == "submit") | _RELEASE | _SETBACK
    moves = _type.is_in(["start", "request", "call", "write", "drop"])
    is_open = pl.when(settles).then(False).when(moves).then(True).forward_fill().shift()

    def task_has(entry: pl.Expr) -> pl.Expr:
        return pl.col("number").is_in(pl.col("number").filter(entry).implode())

    # A live task that broke off was not handed in, unless somebody calls it a win all the same.
    is_handed_in = ~task_has(_type == "declaration") | task_has(_status == "win")
    finishes = (_status == "released") | ((_status == "finished") & is_handed_in)
    return is_open & (_RELEASE | ((_type == "end") & finishes & ~task_has(_RELEASE)))


def _spans(entries: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """A rejection or a stop closes an attempt. Another follows if more work or a release did."""
    releases = (
        marks.filter(_RELEASE).group_by("number").agg(release=_seq.last(), comment=pl.last("row"))
    )
    setbacks = (
        marks.filter(_SETBACK)
        .join(releases, on="number", how="left", maintain_order="left")
        .filter(pl.col("release").is_null() | (_seq < pl.col("release")) | (_type == "verdict"))
        .select("number", last="seq", verdict="row", setback=True, released=False)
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
        .with_columns(released=pl.col("release").fill_null(-1) > pl.col("closed").fill_null(-1))
        .filter(
            pl.col("closed").is_null() | (pl.col("work") > pl.col("closed")) | pl.col("released")
        )
        .select(
            "number",
            last=pl.lit(2**31 - 1, setbacks.schema["last"]),
            verdict="comment",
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
    return (
        signals.select("number", "seq", "status", "row", about=pl.coalesce("ref", "seq"))
        .join(spans.select("number", "attempt", "first"), on="number")
        .filter(pl.col("first") <= pl.col("about"))
        .sort("number", "seq", "attempt")
        .unique(["number", "seq"], keep="last", maintain_order=True)
        .unique(["number", "attempt"], keep="last")
        .select("number", "attempt", signalled=_status.cast(pl.String), signal="row")
    )
