"""Tasks with the same entries, payloads aside, have one shape. Most work is done once a shape."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import polars as pl

from lab.coded import distinct_lists, distinct_rows, spans, starts_of, up_to
from lab.memory.attempts import described, outline
from lab.memory.columns import SCHEMA
from lab.memory.contents import ENVELOPE, Contents

_SPARSE = 20
"""To gather over one row in this many, a column is worth making contiguous."""


class Shapes:
    """Whole tasks, each with its `number` in the order in which they first appear."""

    def __init__(self, contents: Contents, entries: Callable[[], pl.LazyFrame]) -> None:
        """The `entries` that the contents list are read a column at a time, if one is wanted."""
        self._entries, self._columns = entries, dict[str, pl.Series]()
        self.symbols = contents.symbols
        starts, lengths = contents.bounds
        pieces = contents.pieces.with_columns(
            row=starts_of(lengths.gather(contents.pieces["shape"]))
        )
        if pieces["task"].hash().n_unique() == pieces.height:
            numbers = self._first_pieces = up_to(pieces.height)
            self.of_task, firsts = distinct_rows([pieces["shape"]], pieces.height)
        else:
            numbers, _ = distinct_rows([pieces["task"]], pieces.height)
            pieces = pieces.with_columns(number=numbers).sort("number", maintain_order=True)
            numbers = pieces["number"]
            self._first_pieces = numbers.arg_unique()
            self.of_task, firsts = distinct_lists(numbers, [pieces["shape"]], numbers[-1] + 1)
        self._pieces, self.count, self.tasks = pieces, len(firsts), len(self.of_task)
        bounds = (numbers.search_sorted(firsts, side) for side in ("left", "right"))
        shape, own = spans(*bounds)
        listed = pieces["shape"].gather(own)
        first = starts.gather(listed)
        piece, rows = spans(first, first + lengths.gather(listed))
        distinct = contents.shapes[rows].with_columns(
            shape=shape.gather(piece),
            piece=(own - self._first_pieces.gather(firsts).gather(shape)).gather(piece),
            place=rows - first.gather(piece),
        )
        if len(own) > self.count:
            distinct = distinct.sort("shape", "seq")
        self.distinct = distinct.with_row_index("row")
        """Each `shape`'s entries in order, each with its `row` here, `seq`, `ref` and `symbol`."""

    @classmethod
    def of(cls, entries: pl.LazyFrame) -> Shapes:
        frame = entries.collect()
        return cls(Contents.of(frame.lazy()), frame.lazy)

    @cached_property
    def spelt(self) -> pl.DataFrame:
        """`distinct` as if each shape were the task of that `number`, with types and statuses."""
        words = self.symbols.select(pl.col("type", "status").cast(pl.Categorical))
        return self.distinct.select("row", "seq", "ref", number="shape").hstack(
            words[self.distinct["symbol"]]
        )

    def bounds(self, shapes: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Where each shape starts and ends in a column that holds shapes in order."""
        every = up_to(self.count)
        return shapes.search_sorted(every, "left"), shapes.search_sorted(every, "right")

    def each(self, by_shape: pl.Series, numbers: pl.Series) -> tuple[pl.Series, pl.Series]:
        """For these tasks in turn, their index and each position of their shape in `by_shape`."""
        own = self.of_task.gather(numbers)
        return spans(*(bound.gather(own) for bound in self.bounds(by_shape)))

    def read(self, column: str, numbers: pl.Series, rows: pl.Series) -> pl.Series:
        """What these tasks hold in their entries that are like these rows of `distinct`."""
        if rows.null_count() == len(rows):
            return pl.repeat(None, len(rows), dtype=SCHEMA[column], eager=True)
        first = self._pieces["row"].gather(self._pieces_of(numbers, rows))
        if column not in self._columns:
            self._columns[column] = self._entries().select(column).collect().to_series()
        if len(rows) * _SPARSE > len(self._columns[column]):
            self._columns[column] = self._columns[column].rechunk()
        return self._columns[column].gather(first + self.distinct["place"].gather(rows))

    @cached_property
    def attempts(self) -> pl.DataFrame:
        """One row an attempt: its `outline`, whose rows are those of `distinct`, `described`."""
        every, outlined = up_to(self.tasks), outline(self.spelt)
        numbers, picks = self.each(outlined["number"], every)
        outlined = outlined.drop("number")[picks].with_columns(number=numbers)
        starts = self._pieces.select(ENVELOPE)[self._pieces_of(numbers, outlined["start"])]
        leading = self.spelt.filter(self.distinct["place"] == 0, type="signal")
        numbers, picks = self.each(leading["number"], every)
        groups = self._pieces["group"].gather(
            self._pieces_of(numbers, leading["row"].gather(picks))
        )
        return described(outlined, starts, pl.DataFrame({"number": numbers, "group": groups}))

    def release(self) -> None:
        """Lets go of the columns that were read."""
        self._columns.clear()

    def _pieces_of(self, numbers: pl.Series, rows: pl.Series) -> pl.Series:
        return self._first_pieces.gather(numbers) + self.distinct["piece"].gather(rows)
