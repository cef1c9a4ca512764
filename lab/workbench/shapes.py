"""Tasks with the same entries, payloads aside, have one shape. Most work is done once a shape."""

from __future__ import annotations

import polars as pl

from lab.memory.attempts import task_order


class Shapes:
    def __init__(self, entries: pl.DataFrame, *, share: bool) -> None:
        """Unless they `share`, each task is a shape of its own."""
        self.order = order = task_order(entries)
        symbols, codes = encoded(entries.select("type", "name", "status"))
        outlines = entries.select("seq", "ref", code=codes)[order["row"]]
        lengths = order["number"].rle().struct.field("len")
        self.tasks = len(lengths)
        self._starts = lengths.cum_sum() - lengths
        self._shape = pl.int_range(len(lengths), dtype=pl.UInt32, eager=True)
        if share:
            self._shape = _alike(_lists(outlines.with_columns(order["number"])).drop("number"))
        first = self._shape.is_first_distinct()
        self._lengths = lengths.filter(first)
        self._offsets = self._lengths.cum_sum() - self._lengths
        own = outlines.filter(first.gather(order["number"]))
        self.distinct = own.with_row_index("row").with_columns(
            *symbols[own["code"]],
            number=self._shape.gather(order["number"].filter(first.gather(order["number"]))),
        )
        """The entries of each shape, which has its `number`, as each entry has its `row`."""

    def each(self, is_wanted: pl.Series, is_chosen: pl.Series | None = None) -> pl.DataFrame:
        """The entries that are `like` the wanted rows of `distinct`: their `number` and `row`."""
        wanted = self.distinct.filter(is_wanted).select("number", like="row")
        found = self._for_tasks(wanted, is_chosen)
        return found.select("number", "like", row=self._own_rows(found, "like"))

    def spread(self, outlined: pl.DataFrame) -> pl.DataFrame:
        """The `outline` of every task, from that of `distinct`."""
        found = self._for_tasks(outlined, None)
        return found.with_columns(
            self._own_rows(found, column).alias(column) for column in ("start", "verdict", "signal")
        )

    def alike(self, content: pl.DataFrame) -> pl.Series:
        """A dense index that tasks share if their shape, and their rows of `content`, are equal."""
        tasks = pl.DataFrame({"shape": self._shape}).with_row_index("number")
        if self._shape.n_unique() == tasks.height or content.is_empty():
            return self._shape
        lists = tasks.join(_lists(content), "number", "left", maintain_order="left")
        return _alike(lists.drop("number"))

    def _for_tasks(self, by_shape: pl.DataFrame, is_chosen: pl.Series | None) -> pl.DataFrame:
        tasks = pl.DataFrame({"shape": self._shape}).with_row_index("number")
        tasks = tasks if is_chosen is None else tasks.filter(is_chosen)
        shapes = pl.int_range(len(self._lengths), dtype=pl.UInt32, eager=True)
        first, end = (
            by_shape["number"].search_sorted(shapes, side).gather(tasks["shape"])
            for side in ("left", "right")
        )
        picks = tasks.with_columns(pick=pl.int_ranges(first, end, dtype=pl.UInt32))
        picks = picks.filter(first < end).explode("pick")
        return picks.drop("pick").hstack(by_shape.drop("number")[picks["pick"]])

    def _own_rows(self, found: pl.DataFrame, column: str) -> pl.Series:
        places = found[column] - self._offsets.gather(found["shape"])
        return self.order["row"].gather(self._starts.gather(found["number"]) + places)


def encoded(columns: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct rows, and each row's index among them."""
    for seed in range(64):
        # Hashing is several times quicker than grouping text, and what it finds is checked.
        hashes = columns.hash_rows(seed)
        firsts = hashes.arg_unique()
        known, indexes = columns[firsts], pl.int_range(len(firsts), dtype=pl.UInt32, eager=True)
        codes = hashes.replace_strict(hashes.gather(firsts), indexes, return_dtype=pl.UInt32)
        if known[codes].equals(columns):
            return known, codes
    raise AssertionError("every seed collides")


def _lists(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.set_sorted("number").group_by("number", maintain_order=True).agg(pl.all())


def _alike(tasks: pl.DataFrame) -> pl.Series:
    first = pl.col("index").first().over(tasks.columns)
    return tasks.with_row_index().select(first.rank("dense") - 1).to_series()
