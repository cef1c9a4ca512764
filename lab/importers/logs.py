"""Event logs with one row an event: CSV files, and Polars or pandas frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from lab.errors import InputError, Place, UsageError
from lab.importers import dates, events, sheets
from lab.importers.cells import Typing
from lab.importers.reading import Options, Reading
from lab.importers.sheets import Role, Sheet
from lab.memory import jsontext
from lab.memory.columns import INSTANT, Batch

_CASES = "case:concept:name case_id case case_key case_number case_no trace_id process_instance_id"
_CASES += " task_id 案例编号 案例id 案例 单号 流程实例id"
_ACTIVITIES = "concept:name activity activity_name event_name event event_type step action"
_ACTIVITIES += " 活动 活动名称 步骤 事件"
_TIMES = "time:timestamp timestamp complete_timestamp end_timestamp event_time end_time datetime"
_TIMES += " end_date start_timestamp start_time start_date time date event_date occurred_at"
_TIMES += " created_at ts 时间戳 时间 完成时间 结束时间 开始时间 日期"
_CASE_PREFIXES = ("case:", "(case) ")


def from_csv(path: Path, reading: Reading) -> Iterator[Batch]:
    sheet = _with_whole_times(sheets.read(path, _roles(reading.options), reading, short_rows=False))
    attributes = [name for name in sheet.cells.columns if name not in sheet.roles.values()]
    typing = Typing(sheet, attributes, reading)
    order = typing.date_order(*_written_times(sheet))
    _refuse_rounded_ids(sheet)
    _note_lookalikes(sheet, reading)

    def literals(name: str) -> pl.Series:
        texts = {text: jsontext.encode(value) for text, value in typing.values(name, order).items()}
        if not texts:
            return pl.repeat(None, sheet.cells.height, dtype=pl.String, eager=True)
        return sheet.cells[name].replace_strict(texts, default=None, return_dtype=pl.String)

    return _batches(sheet, literals, order, reading)


def from_frame(frame: Any, source: str, reading: Reading) -> Iterator[Batch]:
    """A frame's columns keep their types. Only a time that is text is read."""
    cells = _polars(frame)
    roles = sheets.find_roles(cells.columns, _roles(reading.options), Place(source))
    cells = cells.with_columns(_as_text(cells[name]) for name in roles.values())
    lines = pl.repeat(None, cells.height, dtype=pl.Int64, eager=True)
    sheet = _with_whole_times(Sheet(source, cells, lines, roles))
    order = Typing(sheet, [], reading).date_order(*_written_times(sheet))
    return _batches(sheet, partial(_literals, sheet), order, reading)


def _roles(options: Options) -> dict[str, Role]:
    return {
        "case": Role(_CASES.split(), True, "--case", options.case),
        "activity": Role(_ACTIVITIES.split(), True, "--activity", options.activity),
        "timestamp": Role(_TIMES.split(), False, "--timestamp", options.timestamp),
    }


def _batches(
    sheet: Sheet, literals: Callable[[str], pl.Series], order: str | None, reading: Reading
) -> Iterator[Batch]:
    if sheet.cells.is_empty():
        raise InputError("the log has no events", Place(sheet.file))
    for role, name in sheet.roles.items():
        if sheet.cells[name].has_nulls():
            help = "fill it in, or remove the row"
            raise InputError(f"the event has no {role}", sheet.place_of(name, None), help)
    _note_choices(sheet, reading)
    ids = sheet.cells[sheet.roles["case"]]
    tasks = ids.unique(maintain_order=True)
    case = ids.replace_strict(tasks, pl.int_range(len(tasks), dtype=pl.UInt32, eager=True))
    others = [name for name in sheet.cells.columns if name not in sheet.roles.values()]
    shared = {name: key for name in others if (key := _case_attribute(name))}
    data = {key: _per_case(sheet, name, literals(name), case) for name, key in shared.items()}
    own = {name: literals(name) for name in others if name not in shared}
    rows = _times(sheet, order, reading).with_columns(
        case=case,
        name=sheet.cells[sheet.roles["activity"]],
        detail=_objects(own),
        line=sheet.lines,
    )
    cases = tasks.to_frame("task").with_columns(
        data=_objects(data), line=sheet.lines.filter(case.is_first_distinct())
    )
    return events.batches(
        cases, rows.sort("case", "time", maintain_order=True), sheet.file, reading
    )


def _case_attribute(name: str) -> str | None:
    prefixes = (prefix for prefix in _CASE_PREFIXES if name.lower().startswith(prefix))
    return next((name[len(prefix) :] for prefix in prefixes), None)


def _per_case(sheet: Sheet, name: str, literals: pl.Series, case: pl.Series) -> pl.Series:
    value = pl.col("value")
    frame = pl.DataFrame({"case": case, "value": literals})
    frame = frame.with_columns(first=value.drop_nulls().first().over("case"))
    for row in (frame["value"] != frame["first"]).arg_true().head(1):
        help = "a `case:` column holds what is known at the start; remove the prefix if it changes"
        raise InputError("the value changes within one case", sheet.place(row, name), help)
    return frame["first"].filter(case.is_first_distinct())


def _objects(literals: dict[str, pl.Series]) -> pl.Expr:
    """JSON objects from columns of JSON text. An empty cell gives no field."""
    fields = [jsontext.encode(key) + ":" + pl.lit(literals[key]) for key in sorted(literals)]
    if not fields:
        return pl.lit("{}")
    return "{" + pl.concat_str(fields, separator=",", ignore_nulls=True) + "}"


def _written_times(sheet: Sheet) -> list[tuple[str, list[str]]]:
    name = sheet.roles.get("timestamp")
    if name is None:
        return []
    texts = sheet.cells[name].drop_nulls().unique(maintain_order=True)
    return [(name, texts.filter(~texts.str.contains(r"^\d{4}-")).to_list())]


def _times(sheet: Sheet, order: str | None, reading: Reading) -> pl.DataFrame:
    name = sheet.roles.get("timestamp")
    if name is None:
        reading.notes.append(
            f"{sheet.file}: no timestamp column found, so events keep the order of the rows; "
            "`--timestamp` names one"
        )
        return pl.DataFrame(schema={"time": INSTANT, "utc_offset": pl.Int32}).clear(
            len(sheet.lines)
        )
    zone = dates.zone_of(reading.options.timezone)
    locate = partial(sheet.place_of, name)
    return events.times(sheet.cells[name], order, zone, locate, reading.notes)


def _with_whole_times(sheet: Sheet) -> Sheet:
    """Spreadsheets often keep the date and the time of day in two columns."""
    columns, name = sheet.cells.columns, sheet.roles.get("timestamp")
    day, clock = Role(("date", "日期")).find(columns), Role(("time", "时间")).find(columns)
    if not (name and day and clock and name in (day, clock)):
        return sheet
    if not _as_text(sheet.cells[clock]).str.contains(r"^\d\d?:\d\d").all():
        return sheet
    whole = pl.concat_str(day, clock, separator=" ").alias(name)
    return replace(sheet, cells=sheet.cells.with_columns(whole).drop({day, clock} - {name}))


def _note_choices(sheet: Sheet, reading: Reading) -> None:
    for name, role in _roles(reading.options).items():
        chosen = sheet.roles.get(name)
        for other in [c for c in role.candidates(sheet.cells.columns) if c != chosen][:1]:
            choice = f"the {name} is `{chosen}`, not `{other}`; `{role.option}` names another"
            reading.notes.append(f"{sheet.file}: {choice}")


def _note_lookalikes(sheet: Sheet, reading: Reading) -> None:
    for role in ("case", "activity"):
        column = sheet.roles[role]
        names = sheet.cells[column].drop_nulls().unique(maintain_order=True)
        keys = names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.$", "")
        for key in keys.filter(keys.is_duplicated()).head(1):
            first, second = names.filter(keys == key).head(2)
            note = f"`{second}` is kept apart from `{first}`, though they look alike"
            reading.notes.append(f"{sheet.place_of(column, second)}: {note}")


def _refuse_rounded_ids(sheet: Sheet) -> None:
    ids = sheet.cells[sheet.roles["case"]]
    for text in ids.filter(ids.str.contains(r"^\d[.,]\d+[eE]\+\d+$")).head(1):
        raise InputError(
            f"a spreadsheet has rounded the case id `{text}`, which would merge cases",
            sheet.place_of(ids.name, text),
            "export the log again, with that column formatted as text",
        )


def _polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not type(frame).__module__.startswith("pandas"):
        raise UsageError(f"a `{type(frame).__name__}` is not a Polars or pandas frame")
    try:
        converted: pl.DataFrame = pl.from_pandas(frame, include_index=any(frame.index.names))
    except (TypeError, ValueError, OverflowError) as error:
        help = "give each column one type"
        raise InputError(f"the frame cannot be read: {error}", help=help) from None
    return converted


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "%:z" * bool(column.dtype.time_zone))
    if column.dtype.is_float():  # pandas turns whole numbers into floats when one is missing
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).replace("", None)


def _literals(sheet: Sheet, name: str) -> pl.Series:
    column = sheet.cells[name]
    if column.dtype == pl.Float32:  # widened as a number, 0.1 would gain digits
        column = column.cast(pl.String).cast(pl.Float64)
    texts: list[str | None] = []
    for value in column.to_list():
        try:
            absent = value is None or (isinstance(value, float) and math.isnan(value))
            texts.append(None if absent else jsontext.encode(value))
        except (TypeError, ValueError) as error:
            place = sheet.place(len(texts), name)
            raise InputError(f"the value cannot be stored as JSON: {error}", place) from None
    return pl.Series(texts, dtype=pl.String)
