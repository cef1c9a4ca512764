"""The one way from an event log's cases and events to entries."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, tzinfo
from pathlib import PurePath
from zoneinfo import ZoneInfo

import polars as pl

from lab.importers import dates
from lab.importers.reading import Reading
from lab.memory.columns import INCOMING, Batch, complete, parse_instants, utc_offset

_BATCH_EVENTS = 40_000
_CASE, _COUNT = pl.col("case"), pl.col("count")


def times(
    texts: pl.Series, order: str | None, zone: tzinfo, locate: dates.Locate, notes: list[str]
) -> pl.DataFrame:
    """The columns `time` and `utc_offset`, for times written in any way."""
    distinct = texts.drop_nulls().unique(maintain_order=True)
    unread = distinct.filter(parse_instants(distinct).is_null())
    if len(unread):
        instants = [dates.instant(dates.read(text, order, locate), zone) for text in unread]
        if isinstance(zone, ZoneInfo):
            notes += _clock_changes(unread, instants, locate)
        read = [instant.isoformat() for instant in instants]
        texts = texts.replace(unread, pl.Series(read))
    frame = texts.to_frame("text").select(
        time=parse_instants(texts), utc_offset=utc_offset(pl.col("text"))
    )
    for text in texts.filter(frame["time"].is_null()).drop_nulls().head(1):
        raise dates.not_a_date(text, locate(unread[read.index(text)]))
    return frame


def _clock_changes(texts: pl.Series, instants: list[datetime], locate: dates.Locate) -> list[str]:
    for text, instant in zip(texts, instants, strict=True):
        if instant.utcoffset() != instant.replace(fold=1).utcoffset():
            doubt = "falls where the clocks change, and is read with the offset from before"
            return [f"{locate(text)}: `{text}` {doubt}, so events may be out of order"]
    return []


def batches(
    cases: pl.DataFrame, events: pl.DataFrame, file: str, reading: Reading
) -> Iterator[Batch]:
    """`cases` has task, data and line. `events` has case (a row of `cases`), name, detail, time,
    utc_offset and line, and is in order of case and then of occurrence.
    """
    first_trace = reading.traces
    reading.traces += cases.height
    cases = cases.with_row_index("case")
    size = max(1, _BATCH_EVENTS * cases.height // max(1, events.height))
    for some in cases.iter_slices(size):
        bounds = events["case"].search_sorted(pl.Series([some["case"][0], some["case"][-1] + 1]))
        frame = _entries(some, events[bounds[0] : bounds[1]]).with_columns(
            trace=_CASE.cast(pl.Int64) + first_trace,
            file=pl.lit(file),
            source=pl.lit(PurePath(file).name),
        )
        yield Batch(complete(frame))


def _entries(cases: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Each case is a start, a request and a result for each event, a submission and an end."""
    row = pl.int_range(pl.len(), dtype=pl.Int32)
    position = row - pl.when(_CASE.ne_missing(_CASE.shift())).then(row).forward_fill()
    events = events.with_columns(seq=2 * position + 1)
    events = events.with_columns(task=cases["task"].gather(events["case"] - cases["case"][0]))
    when = pl.col("time", "utc_offset")
    spans = events.group_by("case").agg(
        when.drop_nulls().first(),
        when.drop_nulls().last().name.prefix("last_"),
        count=pl.len().cast(pl.Int32),
    )
    cases = cases.join(spans, on="case", how="left").with_columns(_COUNT.fill_null(0))
    closing = cases.select(
        "case", "task", "line", "count", time="last_time", utc_offset="last_utc_offset"
    )
    start = '{"data":' + pl.col("data") + ',"message":null}'
    parts = [
        _typed(cases.with_columns(seq=0, detail=start), "start", ""),
        _typed(events, "request", "allowed"),
        _typed(
            events.drop("detail").with_columns(seq=pl.col("seq") + 1, ref="seq"), "result", "ok"
        ),
        _typed(
            closing.with_columns(seq=2 * _COUNT + 1, detail=pl.lit('{"ports":{}}')),
            "submit",
            "allowed",
        ),
        _typed(closing.with_columns(seq=2 * _COUNT + 2), "end", "finished"),
    ]
    entries = pl.concat(parts, how="diagonal", rechunk=True)
    return entries.sort(_CASE.cast(pl.Int64) * 2**32 + pl.col("seq"))


def _typed(frame: pl.DataFrame, type_: str, status: str) -> pl.DataFrame:
    kept = [name for name in frame.columns if name == "case" or name in INCOMING]
    return frame.select(*kept, type=pl.lit(type_), status=pl.lit(status))
