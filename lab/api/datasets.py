"""Bringing history into a dataset."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from lab.importers import formats
from lab.importers.reading import Reading
from lab.memory import Dataset
from lab.memory.intake import Appended


def import_traces(
    format: str,
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    into: str | os.PathLike[str],
) -> Appended:
    """Imports files or folders in one commit."""
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(f) for f in files]
    return Dataset.writer(into).append(formats.read(format, paths, Reading()))
