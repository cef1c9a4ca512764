"""Turns a dataset's input entries into what the engine is fed: the fewest, once each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from lab.activity import Logic
from lab.memory import Dataset
from lab.memory.attempts import ATTEMPT_COLUMNS, described, outline, stands_for_submission
from lab.memory.governance import MASK, PSEUDONYM_PREFIX
from lab.workbench.needs import Needs
from lab.workbench.shapes import Shapes, encoded
from lab.workbench.survival import surviving_requests

_TASKS_PER_REEL = 5_000


class Symbol(NamedTuple):
    """An entry without its payload.

    A request's status also tells what came of it: `failed`, or `unanswered` if nothing did.
    A call that nobody answered is `awaited`. A release or an end that stands for the submission is
    `unsubmitted`. A start's status is `declared` if the recording version left a declaration.
    """

    type: str
    name: str
    status: str


class Reel(NamedTuple):
    """Some whole tasks, as flat Python lists."""

    lengths: list[int]
    codes: list[int]
    payloads: list[str | None]
    times: list[datetime | None] | None
    hides: bool
    """Whether any payload holds a pseudonym or a masked value."""


@dataclass(frozen=True)
class Tape:
    entries: pl.DataFrame
    """Every input entry, as it was read."""
    order: pl.DataFrame
    """Their `task_order`."""
    attempts: pl.DataFrame
    symbols: list[Symbol]
    played_as: pl.Series
    """For each task, the index of the distinct task that stands for it."""
    rows: pl.DataFrame
    """What the distinct tasks are fed: number, row, seq, code (of `symbols`), payload and time."""

    @cached_property
    def survivors(self) -> dict[int, set[int]]:
        """For each task that was reworked into a win, the requests whose work was released."""
        reworked = self.attempts.filter(pl.col("attempt") > 1, label="win")["number"]
        own = self.order.filter(pl.col("number").is_in(reworked.implode()))
        entries = self.entries.select("seq", "type", "name", "status", "ref", "detail")
        return surviving_requests(entries[own["row"]].with_columns(own["number"]))

    @cached_property
    def lengths(self) -> list[int]:
        """The rows of each distinct task."""
        return self.rows.get_column("number").rle().struct.field("len").to_list()

    @cached_property
    def offsets(self) -> list[int]:
        """Where each distinct task starts among the rows."""
        return list(accumulate(self.lengths, initial=0))

    @cached_property
    def seqs(self) -> list[int]:
        return self.rows["seq"].to_list()

    def reels(self) -> Iterator[Reel]:
        for first in range(0, len(self.lengths), _TASKS_PER_REEL):
            some = self.lengths[first : first + _TASKS_PER_REEL]
            rows = self.rows.slice(self.offsets[first], sum(some))
            times = rows["time"].to_list() if "time" in rows.columns else None
            hides = bool(rows["payload"].str.contains_any([MASK, PSEUDONYM_PREFIX]).any())
            yield Reel(some, rows["code"].to_list(), rows["payload"].to_list(), times, hides)


def make_tape(inputs: pl.LazyFrame, needs: Needs | None) -> Tape:
    """With no `needs`, nothing is left out and no task stands in for another."""
    entries = inputs.select(*ATTEMPT_COLUMNS, "name").collect()
    shapes = Shapes(entries, share=needs is not None)
    known, codes = encoded(shapes.distinct.select("type", "name", _fed_status(shapes.distinct)))
    symbols = [Symbol(*row) for row in known.iter_rows()]

    def having(wanted: Callable[[Symbol], bool]) -> pl.Series:
        return pl.Series(list(map(wanted, symbols)), dtype=pl.Boolean).gather(codes)

    is_fed = having(lambda s: s.type not in ("signal", "end") and (not needs or needs.entry(*s)))
    is_fed |= having(lambda symbol: symbol.status == "unsubmitted")
    is_read = having(lambda symbol: not needs or needs.payload(*symbol))
    timed = ["time"] if not needs or needs.time else []

    def content(chosen: pl.DataFrame) -> pl.DataFrame:
        read = chosen["row"].set(~is_read.gather(chosen["like"]), None)
        times = (entries[column].gather(chosen["row"]) for column in timed)
        return chosen.select("number", *times, payload=entries["detail"].gather(read))

    inputs_read = content(shapes.each(having(lambda symbol: symbol.type == "start") & is_read))
    played_as = pl.int_range(shapes.tasks, dtype=pl.UInt32, eager=True)
    # Tasks that all differ in their input need no closer look.
    if needs and inputs_read["payload"].n_unique() < shapes.tasks:
        telling = shapes.each(is_fed if timed else is_fed & is_read)
        seen = content(telling)
        is_args = having(lambda symbol: symbol.type in ("request", "call")).gather(telling["like"])
        played_as = shapes.alike(seen.with_columns(needs.as_seen(seen["payload"], is_args)))
    fed = shapes.each(is_fed, played_as.is_first_distinct())
    rows = content(fed).with_columns(
        fed["row"], entries["seq"].gather(fed["row"]), code=codes.gather(fed["like"])
    )
    return Tape(entries, shapes.order, _attempts(entries, shapes), symbols, played_as, rows)


def _attempts(entries: pl.DataFrame, shapes: Shapes) -> pl.DataFrame:
    signals = shapes.each(shapes.distinct["type"] == "signal")
    signals = signals.select("number", group=entries["group"].gather(signals["row"]))
    return described(shapes.spread(outline(shapes.distinct)), entries, signals)


def existing_steps(dataset: Dataset, baseline: Logic, models: Iterable[Logic]) -> frozenset[str]:
    """Which of the models' steps a task with no declaration could have done."""
    known = frozenset(baseline.paradigm.elements)
    new = {name for logic in models for name in logic.paradigm.elements} - known
    if not new:
        return known
    asked = pl.col("type").is_in(["request", "call", "event"]) & pl.col("name").is_in(list(new))
    seen = dataset.scan(inputs_only=True).filter(asked).select("name").unique()
    return known.union(seen.collect(engine="streaming")["name"])


def _fed_status(entries: pl.DataFrame) -> pl.Series:
    type, status, number = pl.col("type"), pl.col("status"), pl.col("number")
    task = number.cast(pl.Int64) * 2**32
    results = entries.select("type", "status", at=task + pl.col("ref")).filter(
        type.is_in(["result", "answer"])
    )
    failed = results.filter(status == "failed")["at"].implode()
    declared = entries.select("type", "number").filter(type == "declaration")["number"].implode()
    at = task + pl.col("seq")
    is_open = (status == "allowed") & ~at.is_in(results["at"].implode())
    return entries.select(
        pl.when(at.is_in(failed))
        .then(pl.lit("failed"))
        .when((type == "request") & is_open)
        .then(pl.lit("unanswered"))
        .when((type == "call") & is_open)
        .then(pl.lit("awaited"))
        .when(stands_for_submission())
        .then(pl.lit("unsubmitted"))
        .when((type == "start") & number.is_in(declared))
        .then(pl.lit("declared"))
        .otherwise(status)
        .alias("status")
    ).to_series()
