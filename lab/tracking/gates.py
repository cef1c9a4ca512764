"""Gates as runs, and what a release may conclude from them."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from lab.activity.provenance import mined_from
from lab.tracking.store import Files, Run, Store, digest, inside
from lab.workbench import Replay
from lab.workbench.results_folder import ATTEMPTS, VERDICT

_KIND = "gates"
_RECORD = "record"
_TERMS = "terms.json"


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
    gate: str
    """`pass`, `fail` or `inconclusive`; or `unfinished` or `deleted`, which allow nothing."""
    dataset: str
    record: str
    """The digest of its verdict and terms."""


def track(store: Store, result: Replay, reports: Files) -> str:
    """Sends what the result holds, not what its folder does: that may have been written again."""
    verdict, attempts = result.verdict, io.BytesIO()
    result.attempts.write_parquet(attempts)
    terms = {
        "must_catch": sorted({*result.policy.must_catch, *_caught_tasks(result.attempts)}),
        "mined_from": sorted(mined_from(result.baseline, result.candidate)),
    }
    record = {VERDICT: _json(verdict), _TERMS: _json(terms)}
    dataset = verdict["dataset"]
    return store.log(
        _KIND,
        f"{result.candidate.name} {result.candidate.hash[:12]}",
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
            ATTEMPTS: attempts.getvalue(),
            **inside(_RECORD, record),
            **inside("baseline", result.baseline.files),
            **inside("candidate", result.candidate.files),
        },
    )


def between(store: Store, baseline: str, candidate: str) -> list[GateRun]:
    """The gates of exactly these two content hashes, oldest first."""
    return [_gate(run) for run in store.find(_KIND, baseline=baseline, candidate=candidate)]


def read(store: Store, gate: GateRun) -> tuple[dict[str, Any], Terms]:
    """Its verdict, and the terms that it met."""
    files = store.read(gate.run, _RECORD, gate.record, "the gate's verdict")
    terms = json.loads(files[_TERMS])
    met = Terms(frozenset(terms["must_catch"]), frozenset(terms["mined_from"]))
    return json.loads(files[VERDICT]), met


def _gate(run: Run) -> GateRun:
    params = run.params
    state = "deleted" if run.is_deleted else params["gate"] if run.is_whole else "unfinished"
    dataset = f"{params['dataset']} at version {params['dataset_version']}"
    if selection := params.get("selection"):
        dataset += f", only {selection}"
    return GateRun(run.id, run.time, state, dataset, params["record"])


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


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
