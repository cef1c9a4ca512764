"""Proposals: from a candidate, through the gate, to a person's decision."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from lab.activity import Activity
from lab.activity.diff import Difference, diff
from lab.api import gates as gating
from lab.api.gates import Evidence, Tell
from lab.api.library import open_activity
from lab.api.replays import FilePath, clear
from lab.errors import LabError, UsageError
from lab.memory import Dataset
from lab.tracking import gates, release
from lab.tracking.address import ReleaseError
from lab.tracking.gates import GateRun, Terms
from lab.tracking.logbook import Logbook
from lab.tracking.proposals import Proposal, Proposals, Status
from lab.tracking.store import Store
from lab.workbench import GatePolicy, Replay


@dataclass(frozen=True, slots=True)
class Dossier:
    """What a person needs to decide on a proposal."""

    proposal: Proposal
    candidate: Activity
    differences: list[Difference]
    terms: Terms
    gates: list[GateRun]
    """Oldest first."""
    verdict: dict[str, Any] | None
    """That of the gate which released it, or else of the latest."""
    obstacle: LabError | None
    """Why an open proposal cannot be approved now."""


def propose(
    candidate: Activity | FilePath,
    *,
    baseline: Activity | FilePath | None = None,
    must_catch: Iterable[str] = (),
    statement: str = "",
    lessons: Iterable[str] = (),
) -> Proposal:
    """Stores a copy of the candidate, to replace `baseline`: by default its live version."""
    new = open_activity(candidate)
    old = open_activity(f"{new.name}@live" if baseline is None else baseline)
    changes = "; ".join(each.text for each in diff(old, new) if each.sort != "cosmetic")
    tasks = [must_catch] if isinstance(must_catch, str) else must_catch
    return Proposals(Store()).add(old, new, tasks, statement or changes, lessons)


def proposals(activity: str | None = None, *, status: str | None = None) -> list[Proposal]:
    """Oldest first."""
    if status is not None and (status := status.lower()) not in get_args(Status):
        raise UsageError(f"`{status}` is no status", help=f"use {', '.join(get_args(Status))}")
    found = Proposals(Store()).all()
    return [p for p in found if activity in (None, p.activity) and status in (None, p.status)]


def dossier(id: str) -> Dossier:
    """What a proposal changes, what its gates found, and whether it can be approved."""
    store = Store()
    proposal = Proposals(store).get(id)
    contents, obstacle = Proposals(store).contents(proposal), None
    if proposal.decision is None:
        try:
            history = Logbook(store, proposal.activity).read()
            release.clearance(store, proposal, contents.candidate, history)
        except ReleaseError as error:
            obstacle = error
    runs = gates.between(store, proposal.baseline, proposal.candidate)
    deciding = proposal.decision and proposal.decision.gate
    readable = [run for run in runs if run.gate != "unfinished" and deciding in (None, run.run)]
    verdict = gates.read(store, readable[-1])[0] if readable else None
    differences = diff(contents.baseline, contents.candidate)
    return Dossier(
        proposal, contents.candidate, differences, contents.terms, runs, verdict, obstacle
    )


def replay_proposal(
    id: str,
    tasks: Dataset | FilePath,
    *,
    out: FilePath,
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    tell: Tell = lambda line: None,
) -> Replay:
    """Gates the proposal's own copies, with the tasks that it cites added to `must_catch`."""
    clear(Path(out), evidence := gating.folders(evidence))
    store = Store()
    book = Proposals(store)
    proposal = book.get(id)
    history = Logbook(store, proposal.activity).read()
    release.needs_open(proposal, history)
    release.needs_fresh(proposal, history)
    contents = book.contents(proposal)
    old, new = contents.baseline, contents.candidate
    policy = gating.holding(book.terms(history, old, new), gate)
    return gating.gate(tasks, old, new, out=out, gate=policy, evidence=evidence, tell=tell)


def approve(id: str, *, by: str, reason: str = "") -> Proposal:
    """Makes the candidate live, or raises a `ReleaseError` that says why not."""
    return release.approve(Store(), id, by, reason)


def reject(id: str, *, by: str, reason: str = "") -> Proposal:
    return release.reject(Store(), id, by, reason)
