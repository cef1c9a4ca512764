"""The Delta table under a dataset: its versions, its files, and commits that are all or nothing."""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from deltalake import CommitProperties, DeltaTable, Field, Schema
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction, RemoveAction
from filelock import FileLock

from lab.errors import DatasetError, Place
from lab.memory import contents
from lab.memory.columns import INSTANT, IS_INPUT, SCHEMA
from lab.memory.contents import Contents

FORMAT_VERSION = 1
FORMAT_KEY = "lab.formatVersion"
INPUTS, OUTPUTS = "input=true", "input=false"
OWN = "_lab"
"""The folder of what is not Delta's. Delta tools leave names with an underscore alone."""

_LOG = "_delta_log"
_RESTORE = "restore the file from a backup; nothing in the dataset was changed"
_DELTA_TYPES = {pl.String(): "string", pl.Int32(): "integer", pl.Boolean(): "boolean"}


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One version of a table. Version -1 is a table that has not been written yet."""

    root: Path
    version: int = -1
    files: tuple[str, ...] = ()
    """Paths under `root`, oldest first. Each name ends with the checksum of its file."""

    def scan(self, files: Iterable[str], **options: Any) -> pl.LazyFrame:
        paths = [self.verified(file) for file in files]
        if not paths:
            return pl.LazyFrame(schema=SCHEMA)
        return pl.scan_parquet(paths, schema=SCHEMA, glob=False, hive_partitioning=False, **options)

    def inputs(self) -> list[str]:
        return [file for file in self.files if file.startswith(INPUTS)]

    def contents(self) -> Contents:
        """Of the input entries. Files that carry none are read for it."""
        parts: list[Contents] = []
        stored = ((file, Contents.read(self.verified(file))) for file in self.inputs())
        for is_listed, files in groupby(stored, lambda pair: pair[1] is not None):
            if is_listed:
                parts += [part for _, part in files if part]
            else:
                parts.append(Contents.of(self.scan(file for file, _ in files)))
        return Contents.joined(parts or [Contents.of(self.scan([]))])

    def locate(self, tasks: pl.Series) -> pl.DataFrame:
        """Which files hold entries of which of these tasks: columns `task` and `file`."""
        if not self.files:
            return pl.DataFrame(schema={"task": pl.String, "file": pl.String})
        found = self.scan(self.files, include_file_paths="file").select("task", "file")
        return (
            found.filter(pl.col("task").is_in(tasks.implode()))
            .unique()
            .with_columns(pl.col("file").str.replace_all(r"\\", "/").str.extract(r"([^/]+/[^/]+)$"))
            .collect(engine="streaming")
        )

    def read(self, located: pl.DataFrame) -> pl.DataFrame:
        """The entries of tasks that `locate` found."""
        wanted = pl.col("task").is_in(located["task"].implode())
        return self.scan(sorted(located["file"].unique())).filter(wanted).collect()

    def verified(self, file: str) -> Path:
        path = self.root / file
        try:
            status = path.stat()
            checksum = _checksum(path, status.st_size, status.st_ctime_ns)
        except OSError as error:
            raise DatasetError(
                f"a file of the dataset's version {self.version} cannot be read: {error.strerror}",
                Place(str(path)),
                "restore it from a backup; if tasks were purged since, open the latest version",
            ) from None
        if not path.stem.endswith(checksum):
            raise DatasetError("a file of the dataset is damaged", Place(str(path)), _RESTORE)
        return path


def exists(root: Path) -> bool:
    return (root / OWN / "head").exists() or any((root / _LOG).glob("*.json"))


def load(root: Path, version: int | None = None) -> Snapshot:
    if not exists(root):
        file, folder = (root, "FOLDER") if root.is_file() else ("FILE", root)
        raise DatasetError(
            "there is no dataset here",
            Place(str(root)),
            f"make one with `lab import FORMAT {file} --into {folder}`",
        )
    head = _read_head(root)  # before the log, which a writer may be adding to
    latest = _snapshot(root, None)
    if head and not _fingerprint(_snapshot_at(latest, head[0])) == head:
        raise _damaged_log(root, head[0], "it does not list the files that were committed")
    if version is not None and not 0 <= version <= latest.version:
        help = f"its versions run from 0 to {latest.version}"
        raise DatasetError(f"the dataset has no version {version}", Place(str(root)), help)
    return latest if version is None else _snapshot_at(latest, version)


def history(root: Path) -> list[dict[str, Any]]:
    """What each commit said of itself, oldest first."""
    return list(DeltaTable(root).history())[::-1]


class Transaction:
    """Files gathered for one commit. Readers see nothing of them until it is made."""

    def __init__(self, base: Snapshot) -> None:
        self.base = base
        self.staging = base.root / OWN / "staging"
        self._version = max(base.version, 0) + 1  # version 0 is the empty table
        self._removed: list[str] = []
        self._added: list[AddAction] = []

    def add(self, frame: pl.DataFrame) -> None:
        frame = frame.select(SCHEMA.names())
        for folder, part in ((INPUTS, frame.filter(IS_INPUT)), (OUTPUTS, frame.filter(~IS_INPUT))):
            if part.height:
                self._stage(folder, part)

    def replace(self, files: list[str], frame: pl.DataFrame) -> None:
        self._removed += files
        self.add(frame)

    def commit(self, note: dict[str, Any] | None = None) -> Snapshot:
        root = self.base.root
        if self.base.version >= 0 and not (self._added or self._removed):
            return self.base
        for action in self._added:
            (root / action.path).parent.mkdir(exist_ok=True)
            (self.staging / Path(action.path).name).rename(root / action.path)
        for folder in {(root / action.path).parent for action in self._added}:
            _sync(folder)
        try:
            self._write_log(CommitProperties(custom_metadata=note))
        except (DeltaError, OSError) as error:
            if not _log_file(root, self._version).exists():
                for action in self._added:
                    (root / action.path).unlink()
                raise OSError(str(error)) from error
        committed = _snapshot(root, None)
        with contextlib.suppress(OSError):  # the commit stands, and an older head is still true
            _sync(_log_file(root, committed.version))
            _sync(root / _LOG)
            self.put("head", json.dumps(_fingerprint(committed)).encode())
        return committed

    def put(self, name: str, content: bytes, *, private: bool = False) -> None:
        """Replaces one of the lab's own small files, at once."""
        _write(self.staging / name, content, 0o600 if private else 0o666)
        (self.staging / name).replace(self.base.root / OWN / name)

    def _stage(self, folder: str, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        is_listed = folder == INPUTS and frame.height >= contents.LEAST_ROWS
        footer = Contents.of(frame.lazy()).footer if is_listed else None
        frame.write_parquet(
            buffer, compression="zstd", compression_level=1, statistics=False, metadata=footer
        )
        content = buffer.getvalue()
        order = f"{self._version:08}-{len(self._added):06}"
        name = f"{order}-{uuid.uuid4().hex[:12]}-{zlib.crc32(content):08x}.parquet"
        _write(self.staging / name, content)
        stats = json.dumps({"numRecords": frame.height})
        values = {"input": folder.partition("=")[2]}
        self._added.append(AddAction(f"{folder}/{name}", len(content), values, _now(), True, stats))

    def _write_log(self, properties: CommitProperties) -> None:
        if self.base.version < 0:
            _create(self.base.root)
        if not (self._added or self._removed):
            return
        removals = [RemoveAction(file, True, _now()) for file in self._removed]
        DeltaTable(self.base.root).create_write_transaction(
            [*self._added, *removals], "append", _schema(), "input", commit_properties=properties
        )


def _schema() -> Schema:
    types: dict[Any, Any] = {**_DELTA_TYPES, INSTANT: "timestamp"}
    fields = [Field(name, types[dtype]) for name, dtype in SCHEMA.items()]
    return Schema([*fields, Field("input", types[pl.Boolean()])])


def _create(root: Path) -> None:
    settings = {FORMAT_KEY: str(FORMAT_VERSION), "delta.enableExpiredLogCleanup": "false"}
    DeltaTable.create(
        root, _schema(), partition_by="input", configuration=settings, raise_if_key_not_exists=False
    )


@contextlib.contextmanager
def writing(root: Path) -> Iterator[Transaction]:
    """A transaction on the latest version. Writers take turns; a new table appears whole."""
    try:
        if not root.exists():
            root.parent.mkdir(parents=True, exist_ok=True)
            with _founding(root) as draft:
                if not root.exists():
                    with _turn(draft) as transaction:
                        yield transaction
                    draft.rename(root)
                    return
        with _turn(root) as transaction:
            yield transaction
    except OSError as error:
        raise unwritable(root, error) from None


def unwritable(root: Path, error: OSError) -> DatasetError:
    return DatasetError(
        f"the dataset cannot be written: {error.strerror or error}",
        Place(str(root)),
        "nothing was added; make room or fix the permissions, and try again",
    )


def check_vacant(root: Path) -> None:
    """A new dataset is never mixed in with a user's own files."""
    ours = {OWN, _LOG, INPUTS, OUTPUTS}
    if root.is_file() or (root.is_dir() and {path.name for path in root.iterdir()} - ours):
        help = "name a new or an empty folder"
        raise DatasetError("this is in use, and is not a dataset", Place(str(root)), help)


@contextlib.contextmanager
def _founding(root: Path) -> Iterator[Path]:
    draft, lock = (root.with_name(f".{root.name}.{suffix}") for suffix in ("draft", "lock"))
    with FileLock(lock):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with contextlib.suppress(OSError):
                lock.unlink()


@contextlib.contextmanager
def _turn(root: Path) -> Iterator[Transaction]:
    if not exists(root):
        check_vacant(root)
    elif not (root / OWN).exists():
        load(root)  # a table that is not ours to write gets no lock file either
    with FileLock(root / OWN / "lock"):
        transaction = Transaction(load(root) if exists(root) else Snapshot(root))
        shutil.rmtree(transaction.staging, ignore_errors=True)  # what a killed writer left
        transaction.staging.mkdir()
        try:
            yield transaction
        finally:
            shutil.rmtree(transaction.staging, ignore_errors=True)


def _snapshot(root: Path, version: int | None) -> Snapshot:
    try:
        table = DeltaTable(root, version=version)
        stamp = table.metadata().configuration.get(FORMAT_KEY, "")
        uris = table.file_uris()
    except (DeltaError, OSError) as error:
        raise _damaged_log(root, None, str(error).partition("\n")[0]) from None
    if not stamp.isdigit():
        raise DatasetError("this Delta table is not a dataset of the lab", Place(str(root)))
    if int(stamp) > FORMAT_VERSION:
        raise DatasetError(
            f"the dataset has format version {stamp}, and this lab reads up to {FORMAT_VERSION}",
            Place(str(root)),
            "upgrade replay-lab",
        )
    files = ("/".join(unquote(uri).replace("\\", "/").rsplit("/", 2)[-2:]) for uri in uris)
    return Snapshot(root, table.version(), tuple(sorted(files, key=lambda f: f.split("/")[1])))


def _snapshot_at(latest: Snapshot, version: int) -> Snapshot:
    return latest if version >= latest.version else _snapshot(latest.root, version)


def _fingerprint(snapshot: Snapshot) -> list[int]:
    """Kept beside the log, since Delta cannot tell that a commit was lost or cut short."""
    return [snapshot.version, zlib.crc32(" ".join(snapshot.files).encode())]


def _read_head(root: Path) -> list[int] | None:
    path = root / OWN / "head"
    try:
        version, checksum = json.loads(path.read_bytes())
        return [int(version), int(checksum)]
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError):
        help = "restore it from a backup, or delete it: it only guards the log"
        raise DatasetError("a file of the dataset is damaged", Place(str(path)), help) from None


def _damaged_log(root: Path, version: int | None, cause: str) -> DatasetError:
    if version is None:
        numbers = [int(p.stem) for p in (root / _LOG).glob("*.json") if p.stem.isdigit()]
        version = max(numbers, default=0)
    logs = [_log_file(root, number) for number in range(version + 1)]
    suspects = [path for path in logs if not _is_whole_commit(root, path)]
    suspects += [path for path in (root / _LOG).glob("*.parquet") if not _is_parquet(path)]
    place = Place(str(suspects[0] if suspects else root / _LOG))
    return DatasetError(f"the dataset's log is damaged: {cause}", place, _RESTORE)


def _is_whole_commit(root: Path, path: Path) -> bool:
    try:
        text = path.read_text(encoding="utf-8")
        actions = [json.loads(line) for line in text.splitlines()]
    except (OSError, ValueError):
        return False
    written = root.glob(f"input=*/{int(path.stem):08}-*")
    return bool(actions) and all(file.name in text for file in written)


def _is_parquet(path: Path) -> bool:
    try:
        pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError):
        return False
    return True


def _log_file(root: Path, version: int) -> Path:
    return root / _LOG / f"{version:020}.json"


@lru_cache(maxsize=65_536)
def _checksum(path: Path, size: int, changed: int) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"


def _write(path: Path, content: bytes, mode: int = 0o666) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _now() -> int:
    return time.time_ns() // 1_000_000
