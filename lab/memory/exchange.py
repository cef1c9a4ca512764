"""Writes entries as JSON Lines, the exchange form."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from lab.errors import Place, UsageError
from lab.files import staged, writing

_TIME = "%Y-%m-%dT%H:%M:%S%.f"


def write_lines(frames: Iterable[pl.DataFrame], path: Path) -> int:
    """Writes the file whole or not at all, and returns the number of entries."""
    if path.exists() and not path.is_file():
        raise UsageError("this is not a file", Place(str(path)), "name a file to write")
    count = 0
    with writing("the file", path), staged(path.parent, [path.name]) as staging:
        draft = staging / path.name
        with gzip.open(draft, "wb", 3) if path.suffix == ".gz" else draft.open("wb") as file:
            for frame in frames:
                for part in frame.iter_slices(20_000):
                    file.write(part.select(_line().str.join("")).item().encode())
                count += frame.height
    return count


def _line() -> pl.Expr:
    retain_until = pl.col("retain_until").dt.to_string(_TIME + "Z")
    return pl.concat_str(
        _unclosed("task", "seq", "id", _local_time(), "kind", "type", "name", "status"),
        pl.lit(',"detail":'),
        "detail",
        pl.lit(","),
        _unclosed("ref", "group", "side").str.strip_prefix("{"),
        pl.lit(',"envelope":'),
        _unclosed("activity", "version", "llm", "source", "position"),
        pl.lit(',"skills":'),
        "skills",
        pl.lit('},"governance":'),
        _unclosed("access", retain_until, "learnable", "masked"),
        pl.lit("}}\n"),
    )


def _unclosed(*fields: str | pl.Expr) -> pl.Expr:
    return pl.struct(*fields).struct.json_encode().str.strip_suffix("}")


def _local_time() -> pl.Expr:
    offset = pl.col("utc_offset")
    hours, minutes = (
        part.cast(str).str.zfill(2) for part in (offset.abs() // 60, offset.abs() % 60)
    )
    sign = pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    zone = pl.when(offset == 0).then(pl.lit("Z")).otherwise(sign + hours + ":" + minutes)
    return (pl.col("time") + pl.duration(minutes=offset)).dt.to_string(_TIME) + zone
