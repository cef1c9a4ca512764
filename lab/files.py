"""Reads and writes the user's files: errors name the path, and no file is left half written."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

from lab.errors import InputError, LabError, Place, UsageError

FilePath: TypeAlias = str | PathLike[str]


@contextmanager
def reading(
    what: str, path: FilePath, error_type: type[LabError] = InputError, help: str | None = None
) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot read {what}: {error.strerror}"
        raise error_type(message, Place(fspath(path)), help) from None


@contextmanager
def writing(what: str, path: FilePath, help: str | None = None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot write {what}: {error.strerror}"
        raise UsageError(message, Place(fspath(path)), help) from None


def keep_outside(sources: Iterable[FilePath | None], *outputs: FilePath | None) -> None:
    """Results within an activity, a skill or a dataset would become a part of it."""
    for source in (Path(each).resolve() for each in filter(None, sources)):
        for output in filter(None, outputs):
            if source.is_dir() and Path(output).resolve().is_relative_to(source):
                message = f"the results would lie inside {source}, and change it"
                raise UsageError(message, Place(fspath(output)), "name a folder outside it")


@contextmanager
def staged(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """A hidden folder to write `names` in. If nothing fails, they move to `folder`, in order."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
        yield Path(staging)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, name).replace(folder / name)


def fill(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """None is put in place until all are written."""
    with staged(folder, files) as staging:
        fill(staging, files)
