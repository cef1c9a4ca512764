"""Walks task memories, and notes what the task view held whenever a rule could have spoken."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import polars as pl

from lab.activity import Activity
from lab.distill.records import Reader, Seen
from lab.engine import Engine, TaskRun, observe
from lab.memory import Dataset
from lab.memory.attempts import attempts_of_ordered, in_task_order
from lab.workbench.survival import surviving_requests

SUBMISSION = ""
"""The site of criteria. No step has this name."""


class Attempt(NamedTuple):
    task: str
    group: str
    label: str


class Moment(NamedTuple):
    attempt: int
    """An index of `Moments.attempts`."""
    seq: int
    seen: Seen
    answer: str | None = None
    """What the person answered, as JSON."""


@dataclass(slots=True)
class Moments:
    attempts: list[Attempt] = field(default_factory=list)
    sites: dict[str, list[Moment]] = field(default_factory=lambda: defaultdict(list))
    """By step: each time that it was carried out."""
    questions: dict[str, list[Moment]] = field(default_factory=lambda: defaultdict(list))
    """By human step: each time that a person answered."""


class _Row(NamedTuple):
    number: int
    seq: int
    type: str
    name: str
    status: str
    ref: int | None
    detail: str
    time: Any


def gather(dataset: Dataset, activity: Activity, settled: Collection[tuple[str, int]]) -> Moments:
    """`settled` are the tasks and attempts that the activity blocks already."""
    entries = in_task_order(dataset.scan(inputs_only=True).collect())
    attempts = attempts_of_ordered(entries)
    walker = _Walker(activity, is_log=(is_log := _is_log(entries)))
    # A log's last view holds its outcome, as does any where the label comes from an entry.
    walker.sees_submissions = not is_log and attempts["label_entry"].is_null().all()
    walker.outcomes = _one_sided(entries, attempts) if is_log else frozenset()
    reworked = attempts.filter(pl.col("attempt") > 1, label="win")["number"].implode()
    walker.survivors = surviving_requests(entries.filter(pl.col("number").is_in(reworked)))
    spans = groupby(attempts.iter_rows(named=True), key=lambda attempt: attempt["number"])
    rows = map(_Row._make, entries.select(_Row._fields).iter_rows())
    for (_, task), (_, its) in zip(groupby(rows, attrgetter("number")), spans, strict=True):
        walker.walk(list(task), list(its), settled)
    return walker.moments


def _is_log(entries: pl.DataFrame) -> bool:
    """Whether these are bare events: no step gave anything back, and there is no ledger."""
    kind = pl.col("type")
    has_output = (kind == "result") & ~pl.col("detail").is_in(["null", "{}"])
    return entries.filter(has_output | kind.is_in(["answer", "ledger", "write"])).is_empty()


def _one_sided(entries: pl.DataFrame, attempts: pl.DataFrame) -> frozenset[str]:
    """The events that only wins have, or only failures. Each is the label under another name."""
    labels = attempts.filter(pl.col("label") != "unlabelled").select("number", "label")
    events = entries.filter(type="request").select("number", "name").unique()
    sides = events.join(labels, on="number").group_by("name").agg(pl.n_unique("label"))
    return frozenset(sides.filter(label=1)["name"])


class _Walker:
    def __init__(self, activity: Activity, *, is_log: bool) -> None:
        self.moments = Moments()
        self.sees_submissions = True
        self.outcomes: frozenset[str] = frozenset()
        self.survivors: dict[int, frozenset[int]] = {}
        """By task, the steps of earlier attempts that also count against its win."""
        self._engine = Engine(activity.logic)
        self._is_log = is_log
        self._steps = frozenset(activity.logic.steps)

    def walk(
        self, rows: list[_Row], spans: list[dict[str, Any]], settled: Collection[tuple[str, int]]
    ) -> None:
        moments, first = self.moments, len(self.moments.attempts)
        for span in spans:
            is_settled = (span["task"], span["attempt"]) in settled
            label = "unlabelled" if is_settled else span["label"]
            moments.attempts.append(Attempt(span["task"], span["group"], label))
        starts, last = [span["first"] for span in spans], first + len(spans) - 1
        survivors = self.survivors.get(rows[0].number, ())
        answers = {r.ref: r.detail for r in rows if (r.type, r.status) == ("answer", "ok")}
        for row, seen in self._looks(rows, _outcome_begins(rows, spans, self.outcomes)):
            site = SUBMISSION if row.type == "submit" else row.name
            attempt = first + bisect_right(starts, row.seq) - 1
            moments.sites[site].append(Moment(attempt, row.seq, seen))
            if row.seq in survivors and attempt != last:
                moments.sites[site].append(Moment(last, row.seq, seen))
            if row.type == "call" and row.seq in answers:
                moments.questions[site].append(Moment(attempt, row.seq, seen, answers[row.seq]))

    def _looks(self, rows: list[_Row], end: float) -> Iterator[tuple[_Row, Seen]]:
        engine = self._engine
        failed = {row.ref for row in rows if row.status == "failed"}
        view = TaskRun(engine, rows[0].detail).view
        reader = Reader(view, engine.logic, is_log=self._is_log)
        for row in rows[1:]:
            if row.seq >= end:
                return
            if row.status == "allowed" and row.seq not in failed:
                view.set_time(row.time)
                if row.type == "submit" and self.sees_submissions:
                    yield row, reader.look(None, row.time)
                elif row.type != "submit" and row.name in self._steps:
                    view.ask(row.detail)
                    yield row, reader.look(row.name, row.time)
                    view.settle_request(None)
            observe(view, row.type, row.name, row.status, row.detail)


def _outcome_begins(
    rows: list[_Row], spans: list[dict[str, Any]], outcomes: Collection[str]
) -> float:
    """The first entry that tells the label, or the first of those recorded in the same instant."""
    entries = [span["label_entry"] for span in spans if span["label_entry"] is not None]
    entries += [row.seq for row in rows if row.name in outcomes]
    if not entries:
        return float("inf")
    seq: int = min(entries)
    time = next((row.time for row in rows if row.seq == seq), None)
    if time is None or time == rows[0].time:
        return seq
    return min(row.seq for row in rows if row.time == time)
