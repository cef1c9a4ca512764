"""A dataset: task memories in an append-only table."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import polars as pl

from lab.errors import DatasetError, Place, UsageError, did_you_mean
from lab.memory import checks, columns, exchange, table
from lab.memory.attempts import attempts
from lab.memory.columns import IS_STEP, Entries, Row
from lab.memory.entry import Entry
from lab.memory.intake import Appended, Intake
from lab.memory.spool import Spool

_READ_ROWS = 200_000


class Dataset:
    """One version of a dataset. Its own appends move it on; other writers' do not."""

    def __init__(self, snapshot: table.Snapshot) -> None:
        self._snapshot = snapshot

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, version: int | None = None) -> Self:
        """The dataset at its latest version, or at an older one."""
        return cls(table.load(Path(path), version))

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> Self:
        """Opens the dataset, first making an empty one if there is none."""
        dataset = cls.writer(path)
        if dataset.version < 0:
            dataset.append([])
        return dataset

    @classmethod
    def writer(cls, path: str | os.PathLike[str]) -> Self:
        """Like `create`, but a new dataset appears only with its first successful append."""
        root = Path(path)
        if table.exists(root):
            return cls.open(root)
        table.check_vacant(root)
        return cls(table.Snapshot(root))

    @property
    def path(self) -> Path:
        return self._snapshot.root

    @property
    def version(self) -> int:
        return self._snapshot.version

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r}, version={self.version})"

    def scan(self, inputs_only: bool = False) -> pl.LazyFrame:
        """One row an entry. Within an append, a task's inputs lie together and in order."""
        snapshot = self._snapshot
        return snapshot.scan(snapshot.inputs() if inputs_only else snapshot.files)

    def entries(self, task: str) -> list[Entry]:
        """One task's entries, in order."""
        frame = self.scan().filter(pl.col("task") == task).sort("seq").collect()
        if frame.is_empty():
            raise self._no_such_task(task)
        return columns.to_entries(frame)

    def task_ids(self) -> pl.Series:
        """In the order in which the tasks were recorded."""
        return self.scan(True).filter(pl.col("type") == "start").select("task").collect()["task"]

    def batches(self, inputs_only: bool = False) -> Iterator[pl.DataFrame]:
        """All entries, in frames of whole tasks in order, without holding them all at once."""
        tasks = self.task_ids()
        snapshot = self._snapshot
        if inputs_only:
            snapshot = replace(snapshot, files=tuple(snapshot.inputs()))
        located = snapshot.locate(tasks)
        rows = self.scan(inputs_only).select(pl.len()).collect().item()
        size = max(1, _READ_ROWS * len(tasks) // max(1, rows))
        for some in tasks.to_frame().with_row_index("_at").iter_slices(size):
            frame = snapshot.read(located.join(some, on="task", how="semi"))
            yield frame.join(some, on="task").sort("_at", "seq").drop("_at")

    def attempts(self) -> pl.DataFrame:
        """One row an attempt, with its label."""
        return attempts(self.scan(True))

    def info(self) -> dict[str, Any]:
        """Counts of tasks, entries, won and failed attempts, and of each step asked for."""
        labels = self.attempts()["label"]
        steps = self.scan(True).filter(IS_STEP).group_by("name").len().collect()
        return {
            "tasks": len(self.task_ids()),
            "entries": self.scan().select(pl.len()).collect().item(),
            "wins": int((labels == "win").sum()),
            "failures": int((labels == "failure").sum()),
            "steps": dict(steps.sort("len", "name", descending=[True, False]).iter_rows()),
        }

    def export(self, path: str | os.PathLike[str]) -> int:
        """Writes JSON Lines, gzipped if the name ends in `.gz`. Returns the number of entries."""
        return exchange.write_lines(self.batches(), Path(path))

    def append(self, entries: Entries) -> Appended:
        """Adds the entries in one commit, or none of them. Those already there add nothing."""
        try:
            with contextlib.closing(Spool(self.path)) as spool:
                for frame in columns.batches(entries):
                    checks.check_entries(frame)
                    if frame.height:
                        spool.add(frame)
                return self._commit(spool)
        except OSError as error:
            raise table.unwritable(self.path, error) from error

    def signal(
        self,
        task: str,
        label: str,
        *,
        reason: str | None = None,
        ref: int | None = None,
        corrections: Mapping[str, Any] | None = None,
        by: str | None = None,
        group: str | None = None,
    ) -> None:
        """A late `win` or `failure` for the attempt that holds entry `ref`, or else the last."""
        if label not in ("win", "failure"):
            raise UsageError(f"`{label}` is not a label", help="use `win` or `failure`")
        given = {"reason": reason, "by": by, "corrections": corrections}
        detail = {name: value for name, value in given.items() if value is not None}
        row = Row(task, 0, "signal", "", label, detail, ref, datetime.now(UTC), group)
        frame = next(columns.batches([row]))
        self.append([columns.Batch(frame.with_columns(seq=pl.lit(None, pl.Int32)))])

    def _commit(self, spool: Spool) -> Appended:
        with table.writing(self.path) as transaction:
            intake = Intake(transaction.base, spool.tasks())
            for frame in spool:
                transaction.add(intake.admit(frame))
            committed = transaction.commit()
        self._snapshot = replace(committed, root=self.path)
        return intake.outcome

    def _no_such_task(self, task: str) -> DatasetError:
        help = did_you_mean(task, self.task_ids().head(10_000))
        return DatasetError(f"the dataset has no task `{task}`", Place(str(self.path)), help)
