"""Ties a finding to what its task had recorded by then, since another task may have the same id."""

from __future__ import annotations

from zlib import crc32

import polars as pl

from lab.coded import spans
from lab.memory.governance import MASK, PSEUDONYM, PSEUDONYM_PREFIX
from lab.memory.shapes import Shapes


def checksums(shapes: Shapes, numbers: pl.Series, seqs: pl.Series) -> pl.Series:
    """Of each task's inputs, up to and including the entry with this seq."""
    wanted = pl.DataFrame({"number": numbers, "seq": seqs})
    cuts = wanted.unique().sort("number", "seq")
    distinct, shape = shapes.distinct, shapes.of_task.gather(cuts["number"])
    ends = _position(distinct["shape"], distinct["seq"]).search_sorted(
        _position(shape, cuts["seq"]), "right"
    )
    # Each stretch goes on from the task's last cut, so a long task is read once.
    goes_on = cuts["number"].eq_missing(cuts["number"].shift())
    starts = ends.shift().zip_with(goes_on, distinct["shape"].search_sorted(shape))
    stretch, rows = spans(starts, ends)
    details = shapes.read("detail", cuts["number"].gather(stretch), rows)
    if details.str.contains(PSEUDONYM_PREFIX, literal=True).any():
        # Each dataset has pseudonyms of its own, and the same history may be imported again.
        details = details.str.replace_all(PSEUDONYM, MASK)
    leads = shapes.symbols["name"] + "\n" + shapes.symbols["status"] + "\n"
    texts = leads.gather(distinct["symbol"].gather(rows)) + details
    entries = pl.DataFrame({"stretch": stretch, "text": texts}).set_sorted("stretch")
    joined = entries.group_by("stretch", maintain_order=True).agg(pl.col("text").str.join(""))
    running, sums = 0, []
    for text, is_continued in zip(joined["text"].cast(pl.Binary).to_list(), goes_on, strict=True):
        sums.append(running := crc32(text, running if is_continued else 0))
    found = cuts.with_columns(checksum=pl.Series(sums, dtype=pl.Int64))
    return wanted.join(found, ["number", "seq"], maintain_order="left")["checksum"]


def _position(shapes: pl.Series, seqs: pl.Series) -> pl.Series:
    return shapes.cast(pl.Int64) * 2**32 + seqs
