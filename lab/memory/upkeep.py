"""The two things that rewrite files: merging small ones, and purging tasks."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from lab.errors import DatasetError, Place
from lab.memory import jsontext, table

_SMALL_BYTES = 128 << 10
_SMALL_FILES = 48
_PURGE = "lab.purge"


@dataclass(frozen=True, slots=True)
class Purged:
    tasks: tuple[str, ...]
    entries: int


def merge_small_files(transaction: table.Transaction) -> None:
    """A live host appends a few entries at a time, and each file costs every reader."""
    base = transaction.base
    for folder in (table.INPUTS, table.OUTPUTS):
        files = [file for file in base.files if file.startswith(folder)]
        if len(files) >= _SMALL_FILES:
            small = [file for file in files if base.verified(file).stat().st_size < _SMALL_BYTES]
            if len(small) >= _SMALL_FILES:
                transaction.replace(small, base.scan(small).collect())


def purge(root: Path, named: Sequence[str], expired: bool, reason: str | None) -> Purged:
    table.load(root)
    now = datetime.now(UTC)
    with table.writing(root) as transaction:
        base = transaction.base
        if earlier := purges(base):  # one that was killed after its commit left files behind
            _sweep(base, earlier[-1]["version"])
        doomed = pl.Series(named, dtype=pl.String)
        if expired:
            overdue = base.scan(base.files).filter(pl.col("retain_until") <= now)
            doomed = doomed.append(overdue.select("task").unique().collect()["task"])
        located = base.locate(doomed)
        tasks = tuple(sorted(located["task"].unique()))
        for task in sorted(set(named).difference(tasks)):
            cause = f"the dataset has no task `{task}`, so nothing was purged"
            raise DatasetError(cause, Place(str(root)))
        if not tasks:
            return Purged((), 0)
        entries = sum(_rewrite(transaction, f, doomed) for f in sorted(located["file"].unique()))
        # Digests let a reader confirm that a task was purged, without the log keeping its id.
        digests = [hashlib.sha256(task.encode()).hexdigest()[:16] for task in tasks]
        record = {"time": now, "tasks": len(tasks), "entries": entries, "reason": reason}
        committed = transaction.commit({_PURGE: jsontext.encode({**record, "digests": digests})})
        _sweep(committed, committed.version)
    return Purged(tasks, entries)


def purges(snapshot: table.Snapshot) -> list[dict[str, Any]]:
    commits = table.history(snapshot.root) if snapshot.version >= 0 else []
    return [
        {"version": commit["version"], **jsontext.decode(commit[_PURGE])}
        for commit in commits
        if _PURGE in commit and commit["version"] <= snapshot.version
    ]


def _rewrite(transaction: table.Transaction, file: str, doomed: pl.Series) -> int:
    frame = transaction.base.scan([file]).collect()
    kept = frame.filter(~pl.col("task").is_in(doomed.implode()))
    transaction.replace([file], kept)
    return frame.height - kept.height


def _sweep(snapshot: table.Snapshot, version: int) -> None:
    """Deletes the files written up to the purge at `version` that it did not keep."""
    kept = {*snapshot.files, *table.load(snapshot.root, version).files}
    for path in snapshot.root.glob("input=*/*.parquet"):
        if path.name[:8] <= f"{version:08}" and f"{path.parent.name}/{path.name}" not in kept:
            path.unlink()
