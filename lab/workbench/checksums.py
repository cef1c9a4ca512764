"""Ties a finding to what its task had recorded by then, since another task may have the same id."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property
from zlib import crc32

import polars as pl

from lab.memory.governance import MASK, PSEUDONYM
from lab.workbench.tape import Tape


class Checksums:
    def __init__(self, tape: Tape, is_chosen: pl.Series) -> None:
        """Of the chosen tasks. Nothing is read until one is asked for."""
        self._tape, self._is_chosen = tape, is_chosen
        self._running: dict[int, list[int]] = {}

    def up_to(self, number: int, seq: int) -> int:
        """Of one task's inputs, up to and including this entry."""
        numbers, seqs, texts = self._entries
        first, end = bisect_left(numbers, number), bisect_right(numbers, number)
        if number not in self._running:
            running = self._running[number] = [0]
            for text in texts[first:end]:
                running.append(crc32(text, running[-1]))
        return self._running[number][bisect_right(seqs, seq, first, end) - first]

    @cached_property
    def _entries(self) -> tuple[list[int], list[int], list[bytes]]:
        order = self._tape.order.filter(self._is_chosen.gather(self._tape.order["number"]))
        entries = self._tape.entries.select("seq", "name", "status", "detail")[order["row"]]
        # Each dataset has pseudonyms of its own, and the same history may be imported again.
        detail = pl.col("detail").str.replace_all(PSEUDONYM, MASK)
        text = pl.concat_str("name", "status", detail, separator="\n", ignore_nulls=True)
        texts = entries.select(text.cast(pl.Binary)).to_series()
        return order["number"].to_list(), entries["seq"].to_list(), texts.to_list()
