"""A table of contents for input entries: which tasks lie where, and in what shape.

A large file carries its own in its Parquet footer, so that replay need not read every entry to
find the tasks that are alike. It holds only what the entries do, and none of their meaning.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from lab.coded import distinct_lists, distinct_rows, starts_of

LEAST_ROWS = 5_000
"""A smaller file has none: its entries are as quickly read."""
ENVELOPE = ("task", "group", "version", "llm", "source", "time")

_KEY = "lab.contents.1."
_SYMBOL = ("type", "name", "status")


@dataclass(frozen=True)
class Contents:
    pieces: pl.DataFrame
    """A piece is a run of one task's entries, in order: its first's `ENVELOPE`, and its `shape`.

    A signal that names a group begins a piece.
    """
    shapes: pl.DataFrame
    """The entries of each `shape`, less their payloads: `seq`, `ref` and `symbol`."""
    symbols: pl.DataFrame
    """Each symbol's type, name and status."""

    @classmethod
    def of(cls, entries: pl.LazyFrame) -> Self:
        frame = entries.select(*ENVELOPE, *_SYMBOL, "seq", "ref").collect()
        task, seq = pl.col("task"), pl.col("seq")
        regroups = (pl.col("type") == "signal") & pl.col("group").is_not_null()
        begins = frame.select(task.ne_missing(task.shift()) | (seq < seq.shift()) | regroups)
        is_first = begins.to_series()
        pieces = frame.select(ENVELOPE).filter(is_first).with_row_index("shape")
        shapes = frame.select("seq", "ref", shape=is_first.cum_sum() - 1).with_row_index("symbol")
        return cls(pieces, shapes, frame.select(_SYMBOL))._compacted()

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Of the parts' entries, one after another."""
        if len(parts) == 1:
            return parts[0]
        pieces, shapes, shape, symbol = [], [], 0, 0
        for part in parts:
            pieces.append(part.pieces.with_columns(part.pieces["shape"] + shape))
            shapes.append(
                part.shapes.with_columns(
                    part.shapes["shape"] + shape, part.shapes["symbol"] + symbol
                )
            )
            shape, symbol = shape + part.count, symbol + part.symbols.height
        frames = (pieces, shapes, [part.symbols for part in parts])
        return cls(*(pl.concat(each, rechunk=True) for each in frames))._compacted()

    @classmethod
    def read(cls, path: Path) -> Self | None:
        footer = pl.read_parquet_metadata(path)
        texts = [footer.get(_KEY + name) for name in cls.__dataclass_fields__]
        if None in texts:
            return None
        return cls(*(pl.read_ipc_stream(base64.b64decode(text or "")) for text in texts))

    @property
    def footer(self) -> dict[str, str]:
        return {_KEY + name: _as_text(getattr(self, name)) for name in self.__dataclass_fields__}

    @property
    def count(self) -> int:
        """Of the shapes."""
        return self.shapes["shape"][-1] + 1 if self.shapes.height else 0

    @cached_property
    def bounds(self) -> tuple[pl.Series, pl.Series]:
        """Where each shape starts among `shapes`, and its length."""
        lengths = self.shapes["shape"].rle().struct.field("len")
        return starts_of(lengths), lengths

    def _compacted(self) -> Self:
        """With each symbol and each shape once."""
        symbol, firsts = distinct_rows(self.symbols.get_columns(), self.symbols.height)
        shapes = self.shapes.with_columns(symbol=symbol.gather(self.shapes["symbol"]))
        items = shapes.select("seq", "ref", "symbol").get_columns()
        shape, _ = distinct_lists(shapes["shape"], items, self.count)
        shapes = shapes.filter(shape.is_first_distinct().gather(shapes["shape"]))
        return type(self)(
            self.pieces.with_columns(shape=shape.gather(self.pieces["shape"])),
            shapes.with_columns(shape=shape.gather(shapes["shape"])),
            self.symbols[firsts],
        )


def _as_text(frame: pl.DataFrame) -> str:
    buffer = io.BytesIO()
    frame.write_ipc_stream(buffer, compression="zstd")
    return base64.b64encode(buffer.getvalue()).decode()
