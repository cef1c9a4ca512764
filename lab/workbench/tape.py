"""Turns footage into what the engine is fed: the fewest entries, once each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import polars as pl

from lab.coded import Coded, combined, distinct_lists, distinct_rows, up_to
from lab.memory.governance import MASK, PSEUDONYM_PREFIX
from lab.workbench.footage import Footage
from lab.workbench.narrowing import told_apart
from lab.workbench.needs import Needs

Note = TypeVar("Note", bound=tuple[Any, ...])

_TASKS_PER_REEL = 5_000


class Reel(NamedTuple):
    """Some whole tasks, as flat Python lists."""

    lengths: list[int]
    codes: list[int]
    """Each entry's position among the footage's symbols."""
    payloads: list[str | None]
    times: list[datetime | None] | None
    hides: bool
    """Whether any payload holds a pseudonym or a masked value."""


@dataclass(frozen=True)
class Tape:
    footage: Footage
    needs: Needs | None
    """With none, nothing is left out and no task stands in for another."""
    numbers: pl.Series
    """The tasks on it."""

    @cached_property
    def fed(self) -> pl.DataFrame:
        """Of each shape, the entries that are fed, and whether each one's payload `is_read`."""
        footage, needs = self.footage, self.needs
        is_fed = footage.symbols.where(
            lambda symbol: needs.entry(symbol) if needs else symbol.is_fed
        )
        is_read = footage.symbols.where(lambda symbol: not needs or needs.payload(symbol))
        entries = footage.shapes.distinct.select("row", "shape", "seq")
        return entries.with_columns(code=footage.symbols.codes, is_read=is_read).filter(is_fed)

    @cached_property
    def _twins(self) -> tuple[pl.Series, pl.Series]:
        """For each task, which distinct task stands for it; and where each of those is."""
        shapes, needs, count = self.footage.shapes, self.needs, len(self.numbers)
        if needs is None:
            return up_to(count), up_to(count)
        patterns, _ = distinct_lists(self.fed["shape"], [self.fed["code"]], shapes.count)
        kinds, firsts = distinct_rows([patterns.gather(self._shapes)], count)
        telling = self.fed if needs.time else self.fed.filter("is_read")
        symbols = Coded(telling["code"], self.footage.symbols.values)
        is_start = symbols.where(lambda symbol: symbol.type == "start")
        # Tasks that all differ in their input need no closer look.
        for entries in (telling.filter(is_start), telling.filter(~is_start)):
            if entries.height and len(firsts) < count:
                owners, content = self._content(entries, self.numbers)
                paths = Coded(content["code"], symbols.values).map(needs.paths_into)
                seen = [told_apart(content["payload"], paths), *content.drop("code", "payload")]
                kinds, firsts = distinct_lists(owners, seen, count, kinds)
        return kinds, firsts

    @cached_property
    def _shapes(self) -> pl.Series:
        return self.footage.shapes.of_task.gather(self.numbers)

    def reels(self) -> Iterator[Reel]:
        """Of the distinct tasks."""
        distinct = self.numbers.gather(self._twins[1])
        for first in range(0, len(distinct), _TASKS_PER_REEL):
            owners, content = self._content(self.fed, distinct.slice(first, _TASKS_PER_REEL))
            yield Reel(
                owners.rle().struct.field("len").to_list(),
                content["code"].to_list(),
                content["payload"].to_list(),
                content["time"].to_list() if "time" in content.columns else None,
                any(
                    content["payload"].str.contains(mark, literal=True).any()
                    for mark in (MASK, PSEUDONYM_PREFIX)
                ),
            )

    def for_all(self, distinct: Coded[Any]) -> Coded[Any]:
        """From a value for each distinct task, that of every task."""
        return distinct.gather(self._twins[0])

    def placed(self, notes: Coded[tuple[Note, ...]]) -> Coded[tuple[Note, ...]]:
        """Each note opens with its entry's place among those fed, and gets its seq instead."""
        if not any(notes.values):
            return notes
        seqs, (starts, _) = self._seqs, self.footage.shapes.bounds(self.fed["shape"])

        def place(own: tuple[Note, ...], start: int) -> tuple[Note, ...]:
            return tuple([type(note)(seqs[start + note[0]], *note[1:]) for note in own])

        return combined(place, notes, Coded(self._shapes * notes.where(len), starts.to_list()))

    @cached_property
    def _seqs(self) -> list[int]:
        return self.fed["seq"].to_list()

    def _content(self, entries: pl.DataFrame, numbers: pl.Series) -> tuple[pl.Series, pl.DataFrame]:
        """These tasks' own entries that are like those of `fed`, after the index of their task."""
        shapes = self.footage.shapes
        owners, picks = shapes.each(entries["shape"], numbers)
        tasks, rows = numbers.gather(owners), entries["row"]
        read = rows.set(~entries["is_read"], None).gather(picks)
        content = {
            "code": entries["code"].gather(picks),
            "payload": shapes.read("detail", tasks, read),
        }
        if not self.needs or self.needs.time:
            content["time"] = shapes.read("time", tasks, rows.gather(picks))
        return owners, pl.DataFrame(content)


def whole_tape(footage: Footage, needs: Needs | None) -> Tape:
    return Tape(footage, needs, up_to(footage.shapes.tasks))
