"""Gates as runs, and what a release may conclude from them."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from lab.activity.provenance import mined_from
from lab.memory import Dataset
from lab.tracking.store import Files, Run, Store, digest, inside, unless
from lab.workbench import GatePolicy, Replay
from lab.workbench.gate import Evidence, reasons_against
from lab.workbench.history import COUNTERFACTUAL
from lab.workbench.results_folder import ATTEMPTS, VERDICT

_KIND = "gates"
_RECORD = "record"
_FACTS = "facts.json"
_KEYS = ["task", "attempt", "label"]


@dataclass(frozen=True, slots=True)
class Terms:
    """What a gate must have held a candidate to, whatever its gate file said."""

    must_catch: frozenset[str] = frozenset()
    mined_from: frozenset[str] = frozenset()

    def __or__(self, other: Terms) -> Terms:
        return Terms(self.must_catch | other.must_catch, self.mined_from | other.mined_from)


@dataclass(frozen=True, slots=True)
class GateRun:
    run: str
    time: datetime
    verdict: str
    """`pass`, `fail` or `inconclusive`."""
    dataset: str
    is_whole: bool
    is_deleted: bool
    record: str
    """The digest of its `Record`."""

    @property
    def state(self) -> str:
        """Its verdict; or `unfinished` or `deleted`, which allow nothing."""
        return "deleted" if self.is_deleted else self.verdict if self.is_whole else "unfinished"


class Concern(NamedTuple):
    """A finding that counts against the candidate, in replay or in a re-run."""

    task: str
    attempt: int
    label: str
    kind: str
    id: str
    accepted: bool


@dataclass(frozen=True, slots=True)
class Record:
    """All that a release may conclude from one gate."""

    run: str
    verdict: dict[str, Any]
    met: Terms
    concerns: list[Concern]
    leniency: list[str]
    """What the default thresholds would have held against it."""
    left_out: int
    """The scored attempts of its dataset that it did not replay."""
    attempts: str
    """The digest of its table of attempts."""


def track(store: Store, result: Replay, newest: Dataset, reports: Files) -> str:
    """Sends what the result holds, not what its folder does: that may have been written again.

    `newest` is the whole dataset, as it stood when the gate began.
    """
    verdict, attempts = result.verdict, io.BytesIO()
    result.attempts.write_parquet(attempts)
    table, mined = {ATTEMPTS: attempts.getvalue()}, mined_from(result.baseline, result.candidate)
    facts = {
        "must_catch": sorted({*result.policy.must_catch, *_caught_tasks(result.attempts)}),
        "mined_from": sorted(mined),
        "concerns": concerns(result),
        "leniency": _leniency(result, mined),
        "left_out": _left_out(result, newest),
        "attempts": digest(table),
    }
    record = {VERDICT: _json(verdict, indent=2), _FACTS: _json(facts)}
    dataset = verdict["dataset"]
    return store.log(
        _KIND,
        f"{result.gate}: {result.candidate.name} {result.candidate.hash[:12]}",
        params={
            "gate": result.gate,
            "activity": result.candidate.name,
            "baseline": result.baseline.hash,
            "candidate": result.candidate.hash,
            "dataset": dataset["path"],
            "dataset_version": dataset["version"],
            "selection": dataset["selection"] or None,
            "record": digest(record),
            **verdict["policy"],
        },
        metrics=dict(_metrics(verdict)),
        files={
            **reports,
            VERDICT: record[VERDICT],
            **table,
            **inside(_RECORD, record),
            **inside("baseline", result.baseline.files),
            **inside("candidate", result.candidate.files),
        },
    )


def concerns(result: Replay) -> list[Concern]:
    return [
        *map(Concern._make, result.concerns.select(Concern._fields).iter_rows()),
        *(Concern(s.task, s.attempt, "win", s.kind, s.id, s.accepted) for s in result.setbacks),
    ]


def between(store: Store, baseline: str, candidate: str) -> list[GateRun]:
    """The gates of exactly these two content hashes, oldest first."""
    return [_gate(run) for run in store.find(_KIND, baseline=baseline, candidate=candidate)]


def get(store: Store, run: str) -> GateRun | None:
    """None once it is deleted: `mlflow gc` may take its files at any time."""
    with store.client() as client, unless("RESOURCE_DOES_NOT_EXIST"):
        if client.get_run(run).info.lifecycle_stage == "active":
            return _gate(store.get(run))
    return None


def read(store: Store, gate: GateRun) -> Record:
    files = store.read(gate.run, _RECORD, gate.record, "the gate's verdict")
    facts = json.loads(files[_FACTS])
    return Record(
        gate.run,
        json.loads(files[VERDICT]),
        Terms(frozenset(facts["must_catch"]), frozenset(facts["mined_from"])),
        [Concern(*each) for each in facts["concerns"]],
        facts["leniency"],
        facts["left_out"],
        facts["attempts"],
    )


def attempts(store: Store, record: Record) -> pl.DataFrame:
    files = store.read(record.run, ATTEMPTS, record.attempts, "the gate's table of attempts")
    return pl.read_parquet(files[ATTEMPTS])


def _gate(run: Run) -> GateRun:
    params = run.params
    dataset = f"{params['dataset']} at version {params['dataset_version']}"
    if selection := params.get("selection"):
        dataset += f", only {selection}"
    return GateRun(
        run.id, run.time, params["gate"], dataset, run.is_whole, run.is_deleted, params["record"]
    )


def _leniency(result: Replay, mined: Sequence[str]) -> list[str]:
    if not result.passed:
        return []
    # The published table lacks `blocks`, which only `must_catch` reads.
    table, baseline = result.attempts.with_columns(blocks=False), result.baseline.hash
    evidence = Evidence(table, result.concerns, (), (), baseline, mined, result.setbacks)
    return [
        f"{each.text}, by the default thresholds"
        for each in reasons_against(evidence, GatePolicy())
    ]


def _left_out(result: Replay, newest: Dataset) -> int:
    if not result.dataset.selection and result.dataset.version >= newest.version:
        return 0
    scored = newest.attempts().filter(
        pl.col("label") != "unlabelled", pl.col("source").ne_missing(COUNTERFACTUAL)
    )
    return scored.join(result.attempts, on=_KEYS, how="anti").height


def _caught_tasks(attempts: pl.DataFrame) -> list[str]:
    """Those whose every failure was caught. Naming them in `must_catch` would change nothing."""
    tasks = attempts.filter(label="failure").group_by("task")
    return tasks.agg(all=(pl.col("change") == "caught").all()).filter("all")["task"].to_list()


def _metrics(verdict: dict[str, Any]) -> Iterable[tuple[str, float | None]]:
    yield "passed", verdict["gate"] == "pass"
    for name in ("unlabelled", "breakpoints_saved", "errors_prevented"):
        yield name, verdict[name]
    for label in ("wins", "failures"):
        yield from ((f"{label}.{change}", count) for change, count in verdict[label].items())
    for name, rate in verdict["rates"].items():
        yield from ((f"rates.{name}.{key}", value) for key, value in rate.items())


def _json(value: object, indent: int | None = None) -> bytes:
    return (json.dumps(value, indent=indent, ensure_ascii=False) + "\n").encode()
