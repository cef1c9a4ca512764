"""Which attempts the explorer lists: the filters, the order and the page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

PAGE = 10
FACETS = {
    "change": "Change",
    "label": "Label",
    "rule": "Rule",
    "llm": "LLM",
    "source": "Source",
    "version": "Version",
}
_MOST_CHOICES = 200
_OF_THE_RECORDING = ("llm", "source", "version")
_SEARCHED = ("task", "group", "step", "rule", "reason", "finding", *_OF_THE_RECORDING)
_GRAVEST_FIRST = ("lost", "reopened", "loosened", "unknown", "caught", "regained", "missed")


class Facet(NamedTuple):
    column: str
    title: str
    chosen: str | None
    counts: dict[str, int]
    """For each value, the attempts that have it and pass the other filters."""
    left_out: int


class Page(NamedTuple):
    rows: pl.DataFrame
    start: int
    total: int


@dataclass(slots=True)
class Filters:
    chosen: dict[str, str] = field(default_factory=dict)
    search: str = ""
    start: int = 0

    def matching(self, attempts: pl.DataFrame) -> pl.DataFrame:
        """The gravest changes first, and otherwise in the order of recording."""
        ranks = {change: rank for rank, change in enumerate(_GRAVEST_FIRST)}
        rank = pl.col("change").replace_strict(ranks, default=len(ranks), return_dtype=pl.UInt8)
        found = self._searched(attempts).filter(True, *self._conditions())
        return found.sort(rank, maintain_order=True)

    def page(self, attempts: pl.DataFrame) -> Page:
        found = self.matching(attempts)
        self.start = max(0, min(self.start, (found.height - 1) // PAGE * PAGE))
        return Page(found.slice(self.start, PAGE), self.start, found.height)

    def facets(self, attempts: pl.DataFrame) -> Iterator[Facet]:
        """Those of the outcome, and those of the recording that tell its tasks apart."""
        searched = self._searched(attempts)
        for column, title in FACETS.items():
            chosen = self.chosen.get(column)
            if chosen is None and column in _OF_THE_RECORDING and attempts[column].n_unique() < 2:
                continue
            others = searched.filter(pl.col(column).is_not_null(), *self._conditions(column))
            found = others.group_by(column).len().sort("len", column, descending=[True, False])
            counts = dict(found.head(_MOST_CHOICES).iter_rows())
            if chosen is not None:
                counts.setdefault(chosen, int((others[column] == chosen).sum()))
            yield Facet(column, title, chosen, counts, max(0, found.height - _MOST_CHOICES))

    def _conditions(self, but: str | None = None) -> list[pl.Expr]:
        return [pl.col(name) == value for name, value in self.chosen.items() if name != but]

    def _searched(self, attempts: pl.DataFrame) -> pl.DataFrame:
        if not (text := self.search.strip()):
            return attempts
        holds = pl.col(_SEARCHED).str.contains_any([text], ascii_case_insensitive=True)
        return attempts.filter(pl.any_horizontal(holds))
