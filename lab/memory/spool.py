"""Gathers a stream of entries, in any order, into bounded groups of whole tasks."""

from __future__ import annotations

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

_GROUP_ROWS = 100_000
_GROUP_TASKS = 20_000
_GROUP_BYTES = 24 << 20
_MEMORY_BYTES = 64 << 20


class Spool:
    """Overflows into a file that has no name, so that no crash leaves unmasked entries behind."""

    def __init__(self, near: Path) -> None:
        self._folder = next(path for path in (near, *near.absolute().parents) if path.is_dir())
        self._file: IO[bytes] | None = None
        self._held = 0
        self._pieces: dict[int, list[pl.DataFrame | tuple[int, int]]] = defaultdict(list)
        self._group_of: dict[str, int] = {}
        self._open_group = 0
        self._fill = 0.0

    def add(self, frame: pl.DataFrame) -> None:
        sizes = frame.group_by("task", maintain_order=True).agg(
            rows=pl.len(), bytes=pl.col("detail").str.len_bytes().cast(pl.Int64).sum()
        )
        shares = sizes.select(
            pl.max_horizontal(
                pl.col("rows") / _GROUP_ROWS, pl.col("bytes") / _GROUP_BYTES, 1 / _GROUP_TASKS
            )
        ).to_series()
        groups = list(map(self._group, sizes["task"].to_list(), shares.to_list()))
        frame = frame.with_columns(_group=pl.col("task").replace_strict(sizes["task"], groups))
        for piece in frame.partition_by("_group"):
            self._pieces[piece["_group"][0]].append(self._keep(piece.drop("_group")))

    def tasks(self) -> pl.Series:
        return pl.Series(list(self._group_of), dtype=pl.String)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for group in sorted(self._pieces):
            yield pl.concat(map(self._fetch, self._pieces.pop(group)), rechunk=True)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _group(self, task: str, share: float) -> int:
        if self._fill >= 1:
            self._open_group, self._fill = self._open_group + 1, 0.0
        group = self._group_of.setdefault(task, self._open_group)
        if group == self._open_group:
            self._fill += share
        return group

    def _keep(self, piece: pl.DataFrame) -> pl.DataFrame | tuple[int, int]:
        self._held += int(piece.estimated_size()) + 16 * piece.height * piece.width
        if self._held <= _MEMORY_BYTES:
            return piece
        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        buffer = io.BytesIO()
        piece.write_ipc(buffer)
        return self._file.tell(), self._file.write(buffer.getbuffer())

    def _fetch(self, piece: pl.DataFrame | tuple[int, int]) -> pl.DataFrame:
        if isinstance(piece, pl.DataFrame):
            return piece
        assert self._file is not None
        self._file.seek(piece[0])
        return pl.read_ipc(self._file.read(piece[1]))
