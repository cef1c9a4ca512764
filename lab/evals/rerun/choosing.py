"""Which attempts a re-run takes up, where each forks, and which recordings may answer it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

import polars as pl

from lab import workbench
from lab.activity import Activity
from lab.errors import Place, UsageError
from lab.evals.rerun.mocks import DeclaredMock
from lab.evals.rerun.recording import Attempt, Reading, Recording
from lab.evals.rerun.staging import Part
from lab.memory import Dataset, columns, jsontext
from lab.memory.attempts import attempts_of_ordered, in_task_order
from lab.workbench.evidence import drawn
from lab.workbench.history import real

MOST_KIN = 30
"""Of a large group, only so many recordings answer for the others, wins first."""

_BATCH = 500
_LABELLED = pl.col("label") != "unlabelled"


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    dataset: Dataset
    activity: Activity
    start: str | int = "start"
    """`start`, `refusal`, or the seq of an entry."""
    sample: int | None = None
    repeats: int = 1
    mocks: Sequence[DeclaredMock] = ()
    free_text: Sequence[str] = ()


def choose(plan: Plan) -> pl.DataFrame:
    """The labelled attempts to re-run: `task`, `attempt`, `group` and `label`."""
    dataset, place = real(plan.dataset), Place(str(plan.dataset.path))
    if isinstance(plan.start, int):
        attempts = _holding(dataset, plan.start)
    elif plan.start == "refusal":
        policy = workbench.GatePolicy()
        attempts = workbench.replay(dataset, plan.activity, plan.activity, policy).attempts
    else:
        attempts = dataset.attempts()
    if (attempts := attempts.filter(_LABELLED)).is_empty():
        help = "a re-run is judged by wins and failures: label tasks with `lab label`"
        raise UsageError("there is no labelled attempt to re-run", place, help)
    if plan.start == "refusal":
        attempts = attempts.filter(pl.col("candidate") != "green")
    attempts = attempts.select("task", "attempt", "group", "label")
    if plan.sample is None:
        return attempts
    labels = (attempts.filter(label=label) for label in ("win", "failure"))
    taken = [a for each in labels for a in drawn(each["task", "attempt"].rows())[: plan.sample]]
    sample = pl.DataFrame(taken, attempts["task", "attempt"].schema, orient="row")
    return attempts.join(sample, on=["task", "attempt"], how="semi", maintain_order="left")


def parts(plan: Plan, chosen: pl.DataFrame) -> Iterator[list[Part]]:
    """A batch at a time, so that memory does not grow with the dataset."""
    whole = real(Dataset.open(plan.dataset.path, version=plan.dataset.version))
    witnesses = (
        whole.attempts()
        .join(chosen, on="group", how="semi", maintain_order="left")
        .sort(pl.col("label") != "win", maintain_order=True)
        .unique("task", keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("group") < MOST_KIN)
    )
    reading = Reading(plan.activity, frozenset(plan.free_text))
    for batch in chosen.iter_slices(_BATCH):
        related = witnesses.join(batch, on="group", how="semi", maintain_order="left")["task"]
        recordings = _load(whole.restrict({*batch["task"], *related}, {}), reading)
        groups = defaultdict(list)
        for task in related:
            groups[recordings[task].group].append(recordings[task])
        found = []
        for task, number, group, _ in batch.iter_rows():
            recording = recordings[task]
            attempt = recording.attempts[number - 1]
            kin = [r for r in groups[group] if r is not recording and r.agrees_with(recording)]
            found.append(Part(recording, attempt, _fork(plan.start, attempt), kin, plan.mocks))
        yield found


def _fork(start: str | int, attempt: Attempt) -> float:
    if isinstance(start, int):
        return start
    return inf if start == "refusal" else attempt.first


def _holding(dataset: Dataset, seq: int) -> pl.DataFrame:
    """The attempt that holds the entry."""
    place = Place(str(dataset.path))
    if len(tasks := dataset.task_ids()) != 1:
        message = f"an entry belongs to one task, and {len(tasks):,} are chosen"
        raise UsageError(message, place, "name the task with `--task`")
    entries = in_task_order(dataset.scan(True).collect())
    last = entries.filter(~pl.col("type").is_in(["end", "signal"]))["seq"][-1]
    if not 0 <= seq <= last:
        message = f"the task `{tasks[0]}` cannot be re-run from entry {seq}"
        raise UsageError(message, place, f"its work runs from entry 0 to {last}")
    return attempts_of_ordered(entries).filter(pl.col("first") <= seq).tail(1)


def _load(dataset: Dataset, reading: Reading) -> dict[str, Recording]:
    told = ~pl.col("type").is_in(["transition", "evaluation", "thought"])
    frame = in_task_order(dataset.scan().filter(told).collect())
    attempts = attempts_of_ordered(frame).rows_by_key("task", named=True)
    entries, recordings = iter(columns.to_entries(frame.drop("number"))), {}
    for count, task in frame["task"].rle().struct.unnest().iter_rows():
        own, rows = list(islice(entries, count)), attempts[task]
        lasts = [*(row["first"] - 1 for row in rows[1:]), own[-1].seq]
        spans = [
            Attempt(row["attempt"], row["label"], row["first"], last, _corrections(row))
            for row, last in zip(rows, lasts, strict=True)
        ]
        recordings[task] = Recording(own, reading, spans, rows[0]["group"])
    return recordings


def _corrections(attempt: dict[str, Any]) -> dict[str, Any]:
    details = (jsontext.decode(attempt[of] or "null") for of in ("verdict_detail", "signal_detail"))
    given = (detail.get("corrections") for detail in details if isinstance(detail, dict))
    return {name: value for each in given if isinstance(each, dict) for name, value in each.items()}
