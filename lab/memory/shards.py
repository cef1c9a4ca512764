"""Cuts a dataset into shards of whole tasks, each of which can be read by itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from lab.memory.shapes import Shapes
from lab.memory.table import Snapshot

ROWS = 500_000
BYTES = 16 * 2**20
"""A shard closes at this many input entries, or at this much compressed data."""
_WHOLE = 4
"""A dataset of up to this many times `ROWS` stays whole: to cut it costs more than it saves."""


@dataclass(frozen=True, slots=True)
class Shard:
    """Small enough to send to another process, which must see the same files."""

    snapshot: Snapshot
    tasks: pl.Series | None
    """None if every task in the snapshot's files belongs to it."""

    def scan(self) -> pl.LazyFrame:
        """Its input entries."""
        entries = self.snapshot.scan(self.snapshot.files)
        if self.tasks is None:
            return entries
        return entries.filter(pl.col("task").is_in(self.tasks.implode()))

    def shapes(self) -> Shapes:
        contents = self.snapshot.contents()
        if self.tasks is not None:
            pieces = contents.pieces.filter(pl.col("task").is_in(self.tasks.implode()))
            contents = replace(contents, pieces=pieces)
        return Shapes(contents, self.scan)


def cut(snapshot: Snapshot, chosen: pl.Series | None) -> list[Shard]:
    """At least one shard. Tasks keep their order, and take their late entries with them."""
    snapshot = replace(snapshot, root=snapshot.root.absolute(), files=tuple(snapshot.inputs()))
    size = sum(_bytes(snapshot, file) for file in snapshot.files)
    if size < BYTES and _rows(snapshot, snapshot.files) < ROWS * _WHOLE:
        return [Shard(snapshot, chosen)]
    sizes = {file: (_rows(snapshot, [file]), _bytes(snapshot, file)) for file in snapshot.files}
    groups = list(_groups(sizes))
    places = pl.concat(
        snapshot.scan(files)
        .select(pl.col("task").rle().struct.field("value").alias("task"), group=pl.lit(number))
        .collect()
        for number, files in enumerate(groups)
    )
    places = places.with_columns(home=pl.col("group").first().over("task"))
    is_chosen = pl.lit(True) if chosen is None else pl.col("task").is_in(chosen.implode())
    mixed = set(places.filter((pl.col("group") != pl.col("home")) | ~is_chosen)["group"].unique())
    shards = []
    for own in places.filter(is_chosen).partition_by("home"):
        numbers = own["group"].unique().sort().to_list()
        files = tuple(file for number in numbers for file in groups[number])
        tasks = None if mixed.isdisjoint(numbers) else own["task"].unique()
        shards.append(Shard(replace(snapshot, files=files), tasks))
    return shards or [Shard(replace(snapshot, files=()), None)]


def _rows(snapshot: Snapshot, files: Iterable[str]) -> int:
    rows: int = snapshot.scan(files).select(pl.len()).collect().item()
    return rows


def _bytes(snapshot: Snapshot, file: str) -> int:
    return snapshot.verified(file).stat().st_size


def _groups(sizes: dict[str, tuple[int, int]]) -> Iterator[list[str]]:
    group: list[str] = []
    rows = size = 0
    for file, (own_rows, own_size) in sizes.items():
        group.append(file)
        rows, size = rows + own_rows, size + own_size
        if rows >= ROWS or size >= BYTES:
            yield group
            group, rows, size = [], 0, 0
    if group:
        yield group
