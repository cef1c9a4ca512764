"""What the public functions take in more than one form: an object or its path, one or several."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TypeAlias

from lab.files import FilePath
from lab.memory import Dataset

Evidence: TypeAlias = FilePath | Iterable[FilePath]


def open_dataset(tasks: Dataset | FilePath) -> Dataset:
    return tasks if isinstance(tasks, Dataset) else Dataset.open(tasks)


def paths_of(given: FilePath | Iterable[FilePath]) -> list[FilePath]:
    return [given] if isinstance(given, str | PathLike) else list(given)
