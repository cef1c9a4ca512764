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
        pieces, (_, lengths) = contents.pieces, contents.bounds
        self._pieces = _by_task(pieces.with_columns(row=starts_of(lengths.gather(pieces["shape"]))))
        numbers = self._pieces["number"]
        self._first_pieces = numbers.ne_missing(numbers.shift()).arg_true()
        self.tasks = len(self._first_pieces)
        shapes = [self._pieces["shape"]]
        self.of_task, firsts = (
            distinct_rows(shapes, self.tasks)
            if self.tasks == len(numbers)
            else distinct_lists(numbers, shapes, self.tasks)
        )
        self.count = len(firsts)
        self.distinct = self._listed(contents, firsts).with_row_index("row")
        """Each `shape`'s entries in order, each with its `row` here, `seq`, `ref` and `symbol`."""

    def _listed(self, contents: Contents, tasks: pl.Series) -> pl.DataFrame:
        """The entries of one task of each shape: in which `piece` of it, and at what `place`."""
        numbers = self._pieces["number"]
        shape, pieces = spans(*(numbers.search_sorted(tasks, side) for side in ("left", "right")))
        ordinals = pieces - self._first_pieces.gather(tasks).gather(shape)
        starts, lengths = (
            each.gather(self._pieces["shape"].gather(pieces)) for each in contents.bounds
        )
        own, rows = spans(starts, starts + lengths)
        entries = contents.shapes[rows].with_columns(
            shape=shape.gather(own), piece=ordinals.gather(own), place=rows - starts.gather(own)
        )
        return entries if len(pieces) == len(tasks) else entries.sort("shape", "seq")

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
        # A signal that names a group leads its piece.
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


def _by_task(pieces: pl.DataFrame) -> pl.DataFrame:
    """With their task's `number`, and in its order. Most tasks are in one piece."""
    if pieces["task"].hash().n_unique() == pieces.height:
        return pieces.with_row_index("number")
    numbers, _ = distinct_rows([pieces["task"]], pieces.height)
    return pieces.with_columns(number=numbers).sort("number", maintain_order=True)
