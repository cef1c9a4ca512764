"""Entries as flat columns: the stored schema, and the ways into it and out of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from lab.errors import InputError, Place, did_you_mean
from lab.memory import jsontext
from lab.memory.entry import TYPES, Entry, Envelope, Governance

INSTANT = pl.Datetime("us", "UTC")
SCHEMA = pl.Schema(
    {
        "task": pl.String(),
        "seq": pl.Int32(),
        "id": pl.String(),
        "time": INSTANT,
        "utc_offset": pl.Int32(),  # in minutes, as the time was written
        "kind": pl.String(),
        "type": pl.String(),
        "name": pl.String(),
        "status": pl.String(),
        "detail": pl.String(),
        "ref": pl.Int32(),
        "group": pl.String(),
        "side": pl.String(),
        "activity": pl.String(),
        "version": pl.String(),
        "llm": pl.String(),
        "source": pl.String(),
        "position": pl.String(),
        "skills": pl.String(),
        "access": pl.String(),
        "retain_until": INSTANT,
        "learnable": pl.Boolean(),
        "masked": pl.Boolean(),
    }
)
# Columns that travel with entries on the way in, and are not stored. `trace` numbers the foreign
# traces of one import, which may share an id.
INCOMING = pl.Schema({**SCHEMA, "file": pl.String(), "line": pl.Int64(), "trace": pl.Int64()})
IS_INPUT = pl.col("type").is_in([name for name, known in TYPES.items() if known.is_input])
IS_STEP = pl.col("type").is_in(["request", "call"])

_BATCH_ROWS = 20_000
_YEARS = (datetime(1, 1, 3, tzinfo=UTC), datetime(9999, 12, 29, tzinfo=UTC))
_DEFAULTS = {
    "name": "",
    "status": "",
    "detail": "null",
    "skills": "{}",
    "access": "team",
    "learnable": True,
    "masked": False,
}


class Row(NamedTuple):
    """An entry for bulk producers: cheap to make, and checked only when it is appended."""

    task: str
    seq: int | None
    """None for a late signal, which takes the task's next free number."""
    type: str
    name: str = ""
    status: str = ""
    detail: Any = None
    ref: int | None = None
    time: datetime | None = None
    group: str | None = None
    envelope: Envelope = Envelope()
    governance: Governance = Governance()
    id: str = ""
    side: str | None = None


@dataclass(frozen=True, slots=True)
class Batch:
    """Entries in the `INCOMING` schema, whose details are compact JSON text."""

    frame: pl.DataFrame


Entries: TypeAlias = Iterable[Entry | Row | pl.DataFrame | Batch] | pl.DataFrame


def batches(entries: Entries) -> Iterator[pl.DataFrame]:
    """Whatever a writer gave, as frames in the `INCOMING` schema."""
    items: Iterable[Any] = [entries] if isinstance(entries, pl.DataFrame) else entries
    for kind, run in groupby(items, type):
        if kind is Batch:
            yield from (batch.frame for batch in run)
        elif kind is pl.DataFrame:
            for frame in run:
                yield from map(_from_frame, frame.iter_slices(_BATCH_ROWS))
        elif issubclass(kind, Entry | Row):
            while rows := list(islice(run, _BATCH_ROWS)):
                yield from_rows(rows)
        else:
            raise InputError(f"a `{kind.__name__}` is not an entry", help="give `Entry` objects")


def complete(frame: pl.DataFrame) -> pl.DataFrame:
    """The `INCOMING` schema, with defaults for what is absent. Times may be RFC 3339 text."""
    if frame.schema.get("time") == pl.String:
        frame = frame.with_columns(_instants(frame, "time"), utc_offset=utc_offset(pl.col("time")))
    if frame.schema.get("retain_until") == pl.String:
        frame = frame.with_columns(_instants(frame, "retain_until"))
    frame = frame.with_columns(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in INCOMING.items()
    )
    return frame.with_columns(
        *(pl.col(name).fill_null(value) for name, value in _DEFAULTS.items()),
        *(_derived(name) for name in ("kind", "side") if frame[name].has_nulls()),
        utc_offset=pl.when(pl.col("time").is_not_null()).then(pl.col("utc_offset").fill_null(0)),
    ).select(INCOMING.names())


def refusal(row: dict[str, Any], cause: str, help: str | None = None) -> InputError:
    """The error for one incoming entry."""
    within = f"task `{row['task']}`" + ("" if row["seq"] is None else f", entry {row['seq']}")
    return InputError(cause, Place(row.get("file"), row.get("line"), within), help)


def to_entries(frame: pl.DataFrame) -> list[Entry]:
    return [_entry(row) for row in frame.iter_rows(named=True)]


def _entry(row: dict[str, Any]) -> Entry:
    offset = row.pop("utc_offset")
    if row["time"] is not None:
        row["time"] = row["time"].astimezone(timezone(timedelta(minutes=offset)))
    row["detail"], row["skills"] = jsontext.decode(row["detail"]), jsontext.decode(row["skills"])
    envelope = {name: row.pop(name) for name in Envelope.model_fields}
    governance = {name: row.pop(name) for name in Governance.model_fields}
    return Entry.model_validate({**row, "envelope": envelope, "governance": governance})


def _derived(name: str) -> pl.Expr:
    by_type = {type_: getattr(known, name) for type_, known in TYPES.items()}
    return pl.col(name).fill_null(pl.col("type").replace_strict(by_type, default=None))


def parse_instants(text: pl.Series) -> pl.Series:
    """Null for what is not RFC 3339, or lies outside the years that Python holds in any zone."""
    times = text.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False, cache=False)
    sound = times.is_between(*_YEARS) & text.str.contains(r"^\d{4}-.*([zZ]|[-+]\d\d:?\d\d)$")
    return times if sound.all() else pl.select(pl.when(sound).then(times)).to_series()


def _instants(frame: pl.DataFrame, name: str) -> pl.Series:
    text = frame[name]
    times = parse_instants(text)
    unread = text.is_not_null() & times.is_null()
    if unread.any():
        row = frame.filter(unread).row(0, named=True)
        raise refusal(
            row,
            f"`{name}` is `{row[name]}`, which is not a time with a zone",
            "write it as in 2024-05-15T15:00:00+08:00 or 2024-05-15T07:00:00Z",
        )
    return times


def utc_offset(text: pl.Expr) -> pl.Expr:
    """In minutes, of RFC 3339 text."""
    zone = text.str.tail(6).str.replace(":", "", literal=True).str.tail(5)
    hours, minutes = (zone.str.slice(at, 2).cast(pl.Int32, strict=False) for at in (1, 3))
    size = hours * 60 + minutes
    signed = pl.when(zone.str.starts_with("+")).then(size).when(zone.str.starts_with("-"))
    return signed.then(-size).when(text.is_not_null()).then(0)


def from_rows(rows: Sequence[Entry | Row]) -> pl.DataFrame:
    plain = ("task", "seq", "type", "name", "status", "ref", "group", "id", "side")
    try:
        frame = pl.DataFrame(
            [pl.Series(name, [getattr(row, name) for row in rows], SCHEMA[name]) for name in plain]
        ).with_columns(
            detail=pl.Series([_detail(row) for row in rows], dtype=pl.String),
            time=pl.Series([row.time and row.time.isoformat() for row in rows], dtype=pl.String),
        )
    except (TypeError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"a row has a field of the wrong type: {cause}") from None
    envelopes = _spread([row.envelope for row in rows], Envelope)
    marks = _spread([row.governance for row in rows], Governance)
    return complete(frame.hstack(envelopes).hstack(marks))


def _detail(row: Entry | Row) -> str:
    try:
        return jsontext.encode(row.detail)
    except (TypeError, *jsontext.UNREADABLE) as error:
        where = {"task": row.task, "seq": row.seq}
        raise refusal(where, f"the detail cannot be stored as JSON: {error}") from None


def _spread(parts: Sequence[Any], model: type[Envelope | Governance]) -> pl.DataFrame:
    """Columns for envelopes or marks, most of which are the same few objects."""
    distinct = {id(part): part for part in parts}
    index = {key: at for at, key in enumerate(distinct)}
    columns = {
        name: [getattr(part, name) for part in distinct.values()] for name in model.model_fields
    }
    if model is Envelope:
        columns["skills"] = [jsontext.encode(skills) for skills in columns["skills"]]
    else:
        columns["retain_until"] = [time and time.isoformat() for time in columns["retain_until"]]
    schema = {name: pl.Boolean if SCHEMA[name] == pl.Boolean else pl.String for name in columns}
    return pl.DataFrame(columns, schema)[[index[id(part)] for part in parts]]


def _from_frame(frame: pl.DataFrame) -> pl.DataFrame:
    for name in frame.columns:
        if name not in SCHEMA:
            raise InputError(f"entries have no column `{name}`", help=did_you_mean(name, SCHEMA))
    for name in ("task", "seq", "type"):
        if name not in frame.columns:
            raise InputError(f"the frame of entries lacks the column `{name}`")
    for name, dtype in frame.schema.items():
        if isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
            raise InputError(f"the times in `{name}` have no zone", help="use replace_time_zone")
    try:
        frame = complete(frame)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"a column of the frame has the wrong type: {cause}") from None
    return frame.with_columns(_compact(frame, "detail"), _compact(frame, "skills"))


def _compact(frame: pl.DataFrame, name: str) -> pl.Series:
    compact = {}
    for text in frame[name].unique():
        try:
            compact[text] = jsontext.encode_decoded(jsontext.decode(text)).decode()
        except jsontext.UNREADABLE as error:
            row = frame.filter(pl.col(name) == text).row(0, named=True)
            raise refusal(row, f"`{name}` is not JSON text: {error}") from None
    return frame[name].replace_strict(compact)
