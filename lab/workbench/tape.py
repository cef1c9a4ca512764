"""Turns a dataset's input entries into what the engine is fed: the fewest, once each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import polars as pl

from lab.activity import Logic
from lab.memory import Dataset
from lab.memory.attempts import ATTEMPT_COLUMNS, attempts_of_ordered, in_task_order
from lab.memory.governance import MASK, PSEUDONYM_PREFIX
from lab.workbench.needs import Needs
from lab.workbench.survival import surviving_requests

_TASKS_PER_REEL = 5_000


class Symbol(NamedTuple):
    """An entry without its payload.

    A request's status also tells what came of it: `failed`, or `unanswered` if nothing did.
    A start's status is `declared` if the recording version left a declaration.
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
    """Every input entry, in task order, with its task's `number`."""
    attempts: pl.DataFrame
    symbols: list[Symbol]
    rows: pl.DataFrame
    """The entries that are fed: number, seq, code (an index of `symbols`), payload and time."""
    tasks: pl.DataFrame
    """For each task: its `length` in rows, and the index of the distinct task it is `played_as`."""
    distinct: pl.DataFrame
    """The rows of the first of each set of tasks that are fed alike."""

    @cached_property
    def survivors(self) -> dict[int, set[int]]:
        """For each task that was reworked into a win, the requests whose work was released."""
        reworked = self.attempts.filter(pl.col("attempt") > 1, label="win")["number"]
        return surviving_requests(self.entries.filter(pl.col("number").is_in(reworked.implode())))

    def reels(self) -> Iterator[Reel]:
        lengths = self.distinct.get_column("number").rle().struct.field("len").to_list()
        offset = 0
        for first in range(0, len(lengths), _TASKS_PER_REEL):
            some = lengths[first : first + _TASKS_PER_REEL]
            rows = self.distinct.slice(offset, sum(some))
            offset += rows.height
            times = rows["time"].to_list() if "time" in rows.columns else None
            hides = bool(rows["payload"].str.contains_any([MASK, PSEUDONYM_PREFIX]).any())
            yield Reel(some, rows["code"].to_list(), rows["payload"].to_list(), times, hides)


def make_tape(inputs: pl.LazyFrame, needs: Needs | None) -> Tape:
    """With no `needs`, nothing is left out and no task stands in for another."""
    entries = in_task_order(inputs.select(*ATTEMPT_COLUMNS, "name").collect())
    symbols, codes = _encode(entries.select("type", "name", status=_fed_status(entries)))
    fed = [s.type not in ("signal", "end") and (needs is None or needs.entry(*s)) for s in symbols]
    read = [needs is None or needs.payload(*symbol) for symbol in symbols]
    timed = ["time"] if needs is None or needs.time else []
    rows = entries.select(
        "number",
        "seq",
        *timed,
        code=codes,
        payload=pl.when(pl.Series(read, dtype=pl.Boolean).gather(codes)).then("detail"),
    ).filter(pl.Series(fed, dtype=pl.Boolean).gather(codes))
    content = ["code", "payload", *timed] if needs else ["number"]
    tasks = _likeness(rows, content)
    is_first = tasks["played_as"].is_first_distinct()
    distinct = rows if is_first.all() else rows.filter(is_first.gather(rows["number"]))
    return Tape(entries, attempts_of_ordered(entries), symbols, rows, tasks, distinct)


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
    return entries.select(
        pl.when(at.is_in(failed))
        .then(pl.lit("failed"))
        .when((type == "request") & (status == "allowed") & ~at.is_in(results["at"].implode()))
        .then(pl.lit("unanswered"))
        .when((type == "start") & number.is_in(declared))
        .then(pl.lit("declared"))
        .otherwise(status)
    ).to_series()


def _encode(symbols: pl.DataFrame) -> tuple[list[Symbol], pl.Series]:
    known = symbols.unique().with_row_index("code")
    codes = symbols.join(known, on=symbols.columns, maintain_order="left")["code"]
    return [Symbol(*row) for row in known.drop("code").iter_rows()], codes


def _likeness(rows: pl.DataFrame, content: list[str]) -> pl.DataFrame:
    lists = [pl.col(column).alias(f"all_{column}") for column in content]
    tasks = (
        rows.set_sorted("number")
        .group_by("number", maintain_order=True)
        .agg(*lists, length=pl.len())
    )
    first_alike = pl.col("number").first().over([f"all_{column}" for column in content])
    return tasks.select("length", played_as=first_alike.rank("dense") - 1)
