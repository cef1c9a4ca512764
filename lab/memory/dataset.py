"""A dataset: task memories in an append-only table."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import polars as pl

from lab.display import drawn
from lab.errors import DatasetError, Place, UsageError, did_you_mean
from lab.files import FilePath
from lab.memory import checks, columns, exchange, selection, shards, table, upkeep
from lab.memory.attempts import ATTEMPT_COLUMNS
from lab.memory.columns import IS_STEP, Entries, Row
from lab.memory.entry import Entry
from lab.memory.governance import Policy
from lab.memory.intake import Appended, Intake, made_readable
from lab.memory.policies import Governor, stored_policy
from lab.memory.selection import Moment, Several
from lab.memory.spool import Spool

Annotate = Callable[[Iterable[pl.DataFrame]], Iterable[pl.DataFrame]]

_READ_ROWS = 200_000


class Dataset:
    """One version of a dataset. Its own appends move it on; other writers' do not."""

    _repr_html_ = drawn

    def __init__(self, snapshot: table.Snapshot) -> None:
        self._snapshot = snapshot
        self._chosen: pl.Series | None = None
        self._selection: dict[str, Any] = {}

    @classmethod
    def open(cls, path: FilePath, *, version: int | None = None) -> Self:
        """The dataset at its latest version, or at an older one."""
        return cls(table.load(Path(path), version))

    @classmethod
    def create(cls, path: FilePath, *, sensitive: Iterable[str] = ()) -> Self:
        """Opens the dataset, or makes an empty one. `sensitive` fields join its policy."""
        dataset = cls.writer(path)
        if dataset.version < 0 or sensitive:
            dataset.append([], sensitive=sensitive)
        return dataset

    @classmethod
    def writer(cls, path: FilePath) -> Self:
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

    @property
    def snapshot(self) -> table.Snapshot:
        """The files of this version."""
        return self._snapshot

    @property
    def selection(self) -> dict[str, Any]:
        """How the tasks were chosen, as JSON values. Empty where all of them are."""
        return dict(self._selection)

    @property
    def citation(self) -> dict[str, Any]:
        """What a result records of it, so that the same tasks can be opened again."""
        path = str(self.path.resolve())
        return {"path": path, "version": self.version, "selection": self.selection}

    @property
    def policy(self) -> Policy:
        return stored_policy(self._snapshot)

    def __repr__(self) -> str:
        chosen = f", selection={self._selection}" if self._selection else ""
        return f"Dataset({str(self.path)!r}, version={self.version}{chosen})"

    def select(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        version: Several = (),
        label: Several = (),
        source: Several = (),
        llm: Several = (),
        task: Several = (),
        learnable: bool | None = None,
    ) -> Self:
        """The whole tasks that meet every condition given. `lab.select` adds FEEL."""
        wanted = {"version": version, "label": label, "source": source, "llm": llm, "task": task}
        choice = selection.describe(since, until, wanted, learnable)
        if not choice:
            return self
        return self.restrict(selection.choose(self.attempts(), self.scan(), choice), choice)

    def restrict(self, tasks: Iterable[str], choice: Mapping[str, Any]) -> Self:
        """Only these tasks. `choice` says how they were found, and joins `selection`."""
        narrowed = type(self)(self._snapshot)
        ids = tasks if isinstance(tasks, pl.Series) else pl.Series(list(tasks), dtype=pl.String)
        chosen = self._chosen
        narrowed._chosen = ids if chosen is None else ids.filter(ids.is_in(chosen.implode()))
        overlap = self._selection.keys() & choice.keys()
        narrowed._selection = {
            **({"of": self._selection} if overlap else self._selection),
            **choice,
        }
        return narrowed

    def scan(self, inputs_only: bool = False) -> pl.LazyFrame:
        """One row an entry. Within an append, a task's inputs lie together and in order."""
        snapshot = self._snapshot
        entries = snapshot.scan(snapshot.inputs() if inputs_only else snapshot.files)
        if self._chosen is None:
            return entries
        return entries.filter(pl.col("task").is_in(self._chosen.implode()))

    def shards(self) -> list[shards.Shard]:
        """The input entries, in parts of whole tasks that each fit in memory."""
        return shards.cut(self._snapshot, self._chosen)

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
        return pl.concat(each.shapes().attempts.select(ATTEMPT_COLUMNS) for each in self.shards())

    def tasks(self) -> pl.DataFrame:
        """One row a task, with the label of its last attempt."""
        counts = (
            self.scan()
            .group_by("task")
            .agg(ended=pl.col("time").max(), steps=IS_STEP.sum(), entries=pl.len())
        )
        last = self.attempts().unique("task", keep="last", maintain_order=True)
        last = last.rename({"attempt": "attempts", "time": "started"})
        return last.join(counts.collect(), on="task", maintain_order="left")

    def frame(self) -> pl.DataFrame:
        """One row an entry, each task's together and in order."""
        return pl.concat([pl.DataFrame(schema=columns.SCHEMA), *self.batches()])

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

    def export(self, path: FilePath) -> int:
        """Writes JSON Lines, gzipped if the name ends in `.gz`. Returns the number of entries."""
        return exchange.write_lines(self.batches(), Path(path))

    def append(
        self, entries: Entries, *, sensitive: Iterable[str] = (), annotate: Annotate | None = None
    ) -> Appended:
        """Adds the entries in one commit, or none of them. Those already there add nothing.

        `annotate` sees frames of whole tasks before governance does, and may mark or label them.
        """
        try:
            with contextlib.closing(Spool(self.path)) as spool:
                for frame in columns.batches(entries):
                    checks.check_entries(frame)
                    if frame.height:
                        spool.add(frame)
                return self._commit(spool, sensitive, annotate)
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
        self.append([Row(task, None, "signal", "", label, detail, ref, datetime.now(UTC), group)])

    def purge(
        self, tasks: Several = (), *, expired: bool = False, reason: str | None = None
    ) -> upkeep.Purged:
        """Removes the named or expired tasks for good, from older versions too."""
        named = selection.listed(tasks)
        if not (named or expired):
            raise UsageError("nothing is named to purge", help="name tasks, or ask for the expired")
        if reason:
            reason = self.policy.protector().value(reason)[0]
        purged = upkeep.purge(self.path, named, expired, reason)
        self._snapshot = table.load(self.path)
        return purged

    def purges(self) -> list[dict[str, Any]]:
        """The record of each purge: version, time, tasks, entries, reason and digests."""
        return upkeep.purges(self._snapshot)

    def _commit(
        self, spool: Spool, sensitive: Iterable[str], annotate: Annotate | None
    ) -> Appended:
        with table.writing(self.path) as transaction:
            intake = Intake(transaction.base, spool.tasks())
            governor = Governor(transaction, sensitive, intake.stored)
            upkeep.merge_small_files(transaction)
            for frame in annotate(map(made_readable, spool)) if annotate else spool:
                transaction.add(intake.admit(governor.govern(frame)))
            governor.save()
            committed = transaction.commit()
        self._snapshot = replace(committed, root=self.path)
        return intake.outcome

    def _no_such_task(self, task: str) -> DatasetError:
        help = did_you_mean(task, self.task_ids().head(10_000))
        return DatasetError(f"the dataset has no task `{task}`", Place(str(self.path)), help)
