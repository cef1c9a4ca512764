"""Writes a result's folder, so that one which has its document is whole."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from lab.errors import Place, UsageError
from lab.workbench.evidence import sealed


def retract(folder: Path, *files: Path) -> None:
    """Removes earlier results, which must not be taken for those of a run that broke off."""
    try:
        for file in files:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None


def write(
    folder: Path, name: str, document: Mapping[str, Any], frames: Mapping[str, pl.DataFrame]
) -> None:
    """The frames go first, as Parquet, and the sealed document last."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:
            for file, frame in frames.items():
                frame.write_parquet(Path(staging, file))
            text = msgspec.json.format(msgspec.json.encode(sealed(document))) + b"\n"
            Path(staging, name).write_bytes(text)
            for file in (*frames, name):
                Path(staging, file).replace(folder / file)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> UsageError:
    return UsageError(f"cannot write the results: {error.strerror}", Place(str(folder)))
