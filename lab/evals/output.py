"""Writes a result's folder, so that one which has its document is whole."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from lab.files import staged, writing
from lab.workbench.evidence import sealed


def retract(folder: Path, *files: Path) -> None:
    """Removes earlier results, which must not be taken for those of a run that broke off."""
    with writing("the results", folder):
        for file in files:
            file.unlink(missing_ok=True)


def write(
    folder: Path, name: str, document: Mapping[str, Any], frames: Mapping[str, pl.DataFrame]
) -> None:
    """The frames go first, as Parquet, and the sealed document last."""
    with writing("the results", folder), staged(folder, (*frames, name)) as staging:
        for file, frame in frames.items():
            frame.write_parquet(staging / file)
        text = msgspec.json.format(msgspec.json.encode(sealed(document))) + b"\n"
        (staging / name).write_bytes(text)
