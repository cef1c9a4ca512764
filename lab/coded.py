"""Columns with few distinct values, so that Python works once a value and Polars once a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import polars as pl

Value = TypeVar("Value")
Other = TypeVar("Other")

_SMALL = 2**16


@dataclass(frozen=True)
class Coded(Generic[Value]):
    """A column as its distinct values, and each row's position among them."""

    codes: pl.Series
    values: list[Value]

    @staticmethod
    def of(rows: Iterable[Value]) -> Coded[Value]:
        """The rows must be hashable."""
        known: dict[Value, int] = {}
        codes = [known.setdefault(row, len(known)) for row in rows]
        return Coded(indexes(codes), list(known))

    def gather(self, rows: pl.Series) -> Coded[Value]:
        return Coded(self.codes.gather(rows), self.values)

    def map(self, make: Callable[[Value], Other]) -> Coded[Other]:
        return Coded.of(map(make, self.values)).gather(self.codes)

    def where(self, test: Callable[[Value], object]) -> pl.Series:
        passing = [bool(test(value)) for value in self.values]
        return pl.Series(passing, dtype=pl.Boolean).gather(self.codes)

    def scatter(self, rows: pl.Series, other: Coded[Value]) -> Coded[Value]:
        """With the other's rows in the place of these."""
        codes = self.codes.clone().scatter(rows, other.codes + len(self.values))
        return Coded(codes, self.values + other.values)


def mapped(make: Callable[..., Value], *columns: Coded[Any]) -> Coded[Value]:
    """Like `map`, but it calls `make` once for each distinct row."""
    height, varying = len(columns[0].codes), [c.codes for c in columns if len(c.values) > 1]
    codes, firsts = distinct_rows(varying, height)
    arguments = (
        map(column.values.__getitem__, column.codes.gather(firsts).to_list())
        if len(column.values) > 1
        else column.values * len(firsts)
        for column in columns
    )
    return Coded(codes, list(map(make, *arguments)))


def combined(make: Callable[..., Value], *columns: Coded[Any]) -> Coded[Value]:
    """`mapped`, with equal results stored once."""
    made = mapped(make, *columns)
    return Coded.of(made.values).gather(made.codes)


def indexes(numbers: Sequence[int]) -> pl.Series:
    return pl.Series(numbers, dtype=pl.UInt32)


def up_to(count: int) -> pl.Series:
    return pl.int_range(count, dtype=pl.UInt32, eager=True)


def starts_of(lengths: pl.Series) -> pl.Series:
    return lengths.cum_sum() - lengths


def spans(starts: pl.Series, ends: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each number from a start to before its end: the index of its span, and the number."""
    bounds = pl.DataFrame({"start": starts, "end": ends}).with_row_index("span")
    numbers = pl.int_ranges("start", "end", dtype=pl.UInt32)
    found = bounds.filter(starts < ends).select("span", number=numbers).explode("number")
    return found["span"], found["number"]


def distinct_rows(columns: list[pl.Series], height: int) -> tuple[pl.Series, pl.Series]:
    """Each row's group, numbered by first appearance, and each group's first row."""
    every = up_to(height)
    if any(column.dtype == pl.Object for column in columns):
        return every, every
    if not columns or not height:
        return pl.zeros(height, pl.UInt32, eager=True), every.head(1)
    if (small := _small_numbers(columns)) is not None:
        firsts = small.arg_unique()
        groups = pl.zeros(_SMALL, pl.UInt32, eager=True)
        return groups.scatter(small.gather(firsts), every.head(len(firsts))).gather(small), firsts
    keys = [f"key{number}" for number in range(len(columns))]
    frame = pl.DataFrame({"row": every, **dict(zip(keys, columns, strict=True))})
    first = frame.select(pl.col("row").first().over(keys)).to_series()
    is_first = first == every
    return (is_first.cum_sum() - 1).cast(pl.UInt32).gather(first), every.filter(is_first)


def distinct_lists(
    owners: pl.Series, items: Sequence[pl.Series], count: int, kinds: pl.Series | None = None
) -> tuple[pl.Series, pl.Series]:
    """`distinct_rows` for `count` owners, each of some kind and with a list of items.

    `owners` has the number of each item's owner, in rising order.
    """
    columns = {f"item{number}": column for number, column in enumerate(items)}
    lists = pl.DataFrame({"owner": owners, **columns}).set_sorted("owner")
    lists = lists.group_by("owner", maintain_order=True).agg(pl.all())
    groups, _ = distinct_rows(lists.drop("owner").get_columns(), lists.height)
    groups = pl.zeros(count, pl.UInt32, eager=True).scatter(lists["owner"], groups + 1)
    return distinct_rows([groups] if kinds is None else [groups, kinds], count)


def _small_numbers(columns: list[pl.Series]) -> pl.Series | None:
    """One number for each row, if they can index a short list: that is quicker than hashing."""
    numbers, size = None, 1
    for column in columns:
        if column.has_nulls() or column.dtype not in (pl.Boolean, pl.UInt32, pl.UInt64):
            return None
        most: Any = column.max()
        if (size := size * (most + 1)) > _SMALL:
            return None
        digits = column.cast(pl.UInt32)
        numbers = digits if numbers is None else numbers * (most + 1) + digits
    return numbers
