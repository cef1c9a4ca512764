"""The Polars side of deciding a frame: columns in, groups of rows, and a Series out."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, count
from math import inf
from typing import Any

import polars as pl

from lab.errors import UsageError

_EXACT_IN_A_FLOAT = 2**53
_DECIMAL_DIGITS = 38
_NATIVE = {str, bool, date, time, datetime, timedelta}


def as_polars(frame: Any, wanted: Collection[str]) -> tuple[dict[str, pl.Series], int, list[str]]:
    """The wanted columns, the number of rows, and the names of all columns."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return {n: frame[n] for n in frame.columns if n in wanted}, frame.height, frame.columns
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        raise UsageError(f"expected a Polars or pandas DataFrame, not {type(frame).__name__}")
    names = [name for name in frame.columns if isinstance(name, str)]
    for name in wanted:
        if names.count(name) > 1:
            raise UsageError(f"the frame has two columns named `{name}`")
    return {n: _from_pandas(frame[n]) for n in names if n in wanted}, len(frame), names


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype == object:  # Arrow would refuse mixed values, or give dicts one another's keys.
        values = column.astype(object).where(column.notna(), None).tolist()
        kinds = set(map(type, values)) - {type(None)}
        return pl.Series(values, dtype=None if kinds in ({str}, {bool}) else pl.Object)
    return pl.Series(pl.from_pandas(column))


def values_at(column: pl.Series, rows: pl.Series) -> list[Any]:
    return _widened(column.gather(rows)).to_list()


def regions(column: pl.Series, cuts: list[float]) -> pl.Series | None:
    """Between which cuts each number lies, or None if floats cannot hold the column exactly."""
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        return None
    values = _widened(column).cast(pl.Float64)
    if column.dtype.is_integer() and (values.abs() >= _EXACT_IN_A_FLOAT).any():
        return None
    # Null goes with the other values that FEEL reads as null.
    return pl.Series(cuts).search_sorted(values.fill_null(inf), "right")


def _widened(column: pl.Series) -> pl.Series:
    """A narrow float enters through its own decimal text: 0.1, not 0.10000000149."""
    if column.dtype.is_float() and column.dtype != pl.Float64:
        return column.cast(pl.String).cast(pl.Float64)
    return column


def as_series(values: list[Any]) -> pl.Series:
    """Of the type that holds every value exactly, or else of Python objects."""
    try:
        return _typed(values)
    except _Mixed:
        return pl.Series(values, dtype=pl.Object)


def picked(items: pl.Series, masks: list[int | None]) -> pl.Series:
    """For each mask, the list of the items at its set bits."""
    bits = pl.Series(
        [None if mask is None else f"{mask:b}"[::-1] for mask in masks], dtype=pl.String
    )
    positions = bits.str.find_many(["1"])
    lengths = positions.list.len().fill_null(0).cast(pl.Int64)
    lists = _grouped(items.gather(positions.explode().drop_nulls()), lengths)
    return pl.select(pl.when(bits.is_not_null()).then(lists)).to_series()


class _Mixed(Exception):
    """No Polars type holds these values as they are."""


def _typed(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values))
    if type(None) in kinds and kinds & {list, dict}:
        counter = count()
        positions = [None if value is None else next(counter) for value in values]
        return _typed([value for value in values if value is not None]).gather(pl.Series(positions))
    kinds.discard(type(None))
    if kinds == {list}:
        lengths = pl.Series(list(map(len, values)), dtype=pl.Int64)
        return _grouped(_typed(list(chain.from_iterable(values))), lengths)
    if kinds == {dict} and values[0] and all(v.keys() == values[0].keys() for v in values):
        fields = {key: _typed([value[key] for value in values]) for key in values[0]}
        return pl.DataFrame(fields).to_struct()
    if kinds == {int}:
        with suppress(OverflowError, TypeError):
            return pl.Series(values, dtype=pl.Int64)
    if kinds and kinds <= {int, Decimal}:
        return _decimals([None if value is None else Decimal(value) for value in values])
    if len(kinds) > 1 or not kinds <= _NATIVE:
        raise _Mixed
    if kinds <= {time, datetime}:
        zones = {value.tzinfo for value in values if value is not None}
        if len(zones) > 1 or (time in kinds and zones != {None}):
            raise _Mixed
    return pl.Series(values)


def _grouped(items: pl.Series, lengths: pl.Series) -> pl.Series:
    """Lists cut from one flat Series. From Python lists, Polars would make a Series of each."""
    owners = pl.select(pl.int_range(len(lengths)).repeat_by(lengths)).to_series()
    owners = owners.explode().drop_nulls()
    frame = pl.DataFrame({"owner": owners.set_sorted(), "item": items})
    filled = frame.group_by("owner", maintain_order=True).agg("item")["item"]
    # An empty list takes the place after the last of the others.
    positions = pl.select(
        pl.when(lengths > 0).then((lengths > 0).cum_sum() - 1).otherwise(len(filled))
    ).to_series()
    return filled.append(items.clear().implode()).gather(positions)


def _decimals(values: list[Decimal | None]) -> pl.Series:
    numbers = {value for value in values if value is not None}
    scale = max(max(0, -int(number.as_tuple().exponent)) for number in numbers)
    whole = max(max(0, number.adjusted() + 1) for number in numbers)
    if whole + scale > _DECIMAL_DIGITS:
        raise _Mixed
    return pl.Series(values, dtype=pl.Decimal(_DECIMAL_DIGITS, scale))
