"""The Polars side of deciding a frame: columns in, groups of rows, and a Series out."""

from __future__ import annotations

import sys
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import polars as pl

from lab.errors import UsageError

_EXACT_IN_A_FLOAT = 2**53
_DECIMAL_DIGITS = 38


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


def distinct_rows(columns: list[pl.Series], height: int) -> tuple[pl.Series, pl.Series]:
    """Each row's group, numbered by first appearance, and each group's first row."""
    every = pl.int_range(height, dtype=pl.UInt32, eager=True)
    if any(column.dtype == pl.Object for column in columns):
        return every, every
    if not columns or not height:
        return pl.zeros(height, pl.UInt32, eager=True), every.head(1)
    keys = [f"key{number}" for number in range(len(columns))]
    frame = pl.DataFrame({"row": every, **dict(zip(keys, columns, strict=True))})
    first = frame.select(pl.col("row").first().over(keys)).to_series()
    is_first = first == every
    return (is_first.cum_sum() - 1).cast(pl.UInt32).gather(first), every.filter(is_first)


def regions(column: pl.Series, points: list[int | Decimal]) -> pl.Series | None:
    """A number for each row that is equal only where the rows compare alike with every point.

    Rounding to a float keeps order, so only a value that rounds to the same float as a point could
    be on either side of it, and that is one value unless the integers are huge.
    """
    if column.dtype.is_integer():
        if not -_EXACT_IN_A_FLOAT < (column.min() or 0) <= (column.max() or 0) < _EXACT_IN_A_FLOAT:  # type: ignore[operator]
            return None
    elif not column.dtype.is_float():
        return None
    values = _widened(column).cast(pl.Float64)
    cuts = pl.Series(sorted({float(Decimal(point)) for point in points}), dtype=pl.Float64)
    found = cuts.search_sorted(values, "left") + cuts.search_sorted(values, "right")
    return pl.select(pl.when(values.is_finite()).then(found)).to_series()


def _widened(column: pl.Series) -> pl.Series:
    """A narrow float enters through its own decimal text: 0.1, not 0.10000000149."""
    if column.dtype.is_float() and column.dtype != pl.Float64:
        return column.cast(pl.String).cast(pl.Float64)
    return column


def as_series(name: str, values: list[Any]) -> pl.Series:
    """Of the type that holds every value exactly, or else of Python objects."""
    try:
        return pl.Series(name, values, dtype=_dtype(values))
    except (_Mixed, OverflowError, TypeError):
        return pl.Series(name, values, dtype=pl.Object)


class _Mixed(Exception):
    """No Polars type holds these values as they are."""


def _dtype(values: list[Any]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        return pl.List(_dtype([item for value in values if value for item in value]))
    values = [value for value in values if value is not None]
    if kinds == {dict} and values[0] and all(v.keys() == values[0].keys() for v in values):
        return pl.Struct({key: _dtype([value[key] for value in values]) for key in values[0]})
    if kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return pl.Int64
    if kinds and kinds <= {int, Decimal}:
        numbers = [Decimal(value) for value in set(values)]
        scale = max(max(0, -int(number.as_tuple().exponent)) for number in numbers)
        whole = max(max(0, number.adjusted() + 1) for number in numbers)
        if whole + scale > _DECIMAL_DIGITS:
            raise _Mixed
        return pl.Decimal(_DECIMAL_DIGITS, scale)
    if len(kinds) > 1 or dict in kinds or len({getattr(v, "tzinfo", None) for v in values}) > 1:
        raise _Mixed
    dtype = pl.Series(values[:1]).dtype
    if dtype == pl.Object or (dtype == pl.Time and values[0].tzinfo):
        raise _Mixed
    return dtype
