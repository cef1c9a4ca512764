"""Proposals: from a candidate, through the gate, to a person's decision."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_args

from lab.activity import Activity
from lab.activity.diff import Difference, diff
from lab.api import gates as gating
from lab.api import reports
from lab.api.arguments import Evidence, paths_of
from lab.api.gates import Tell
from lab.api.library import open_activity, self_contained
from lab.api.replays import clear
from lab.display import Listing, drawn
from lab.distill.lessons import Lesson
from lab.distill.result import Distillation
from lab.errors import LabError, UsageError
from lab.files import FilePath
from lab.memory import Dataset
from lab.tracking import gates, release
from lab.tracking.address import ReleaseError
from lab.tracking.gates import GateRun, Terms
from lab.tracking.lessons import TrackedLessons
from lab.tracking.logbook import Logbook
from lab.tracking.proposals import Proposal, Proposals, Status
from lab.tracking.runs import results_kept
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
    reservations: tuple[str, ...]
    """What a passing gate may hide, or what the person who released it waived."""
    waiver: str | None
    """The id to approve it with, in spite of them."""

    _repr_html_ = drawn


class Tracked(NamedTuple):
    """What a distillation added to the store."""

    lessons: list[Lesson]
    """Those that were new."""
    proposal: Proposal | None
    """That of its candidate, if it recommends anything."""


def propose(
    candidate: Activity | FilePath,
    *,
    baseline: Activity | FilePath | None = None,
    must_catch: Iterable[str] = (),
    statement: str = "",
    lessons: Iterable[str] = (),
) -> Proposal:
    """Stores a copy of the candidate, to replace `baseline`: by default its live version."""
    new = self_contained(open_activity(candidate))
    old = open_activity(f"{new.name}@live" if baseline is None else baseline)
    changes = [each.text for each in diff(old, new) if each.sort != "cosmetic"]
    summary = "".join(changes[:1]) + f"; and {len(changes) - 1} more" * (len(changes) > 1)
    tasks = [must_catch] if isinstance(must_catch, str) else must_catch
    return Proposals(Store()).add(old, new, tasks, statement or summary, lessons)


def track_distillation(distillation: Distillation, out: FilePath) -> Tracked:
    """Keeps its lessons, and proposes its candidate. Its results are in `out` already."""
    baseline, candidate = distillation.baseline, distillation.candidate
    with results_kept(Path(out)):
        new = TrackedLessons().add(distillation.lessons)
        if candidate.hash == baseline.hash:
            return Tracked(new, None)
        proposal = propose(
            candidate,
            baseline=baseline,
            must_catch=distillation.policy.must_catch,
            statement="\n".join(each.statement for each in distillation.recommended),
            lessons=[each.lesson for each in distillation.recommended if each.lesson],
        )
    return Tracked(new, proposal)


def proposals(activity: str | None = None, *, status: str | None = None) -> list[Proposal]:
    """Oldest first."""
    if status is not None and (status := status.lower()) not in get_args(Status):
        raise UsageError(f"`{status}` is no status", help=f"use {', '.join(get_args(Status))}")
    found = Proposals(Store()).all()
    return Listing(
        p for p in found if activity in (None, p.activity) and status in (None, p.status)
    )


def dossier(id: str) -> Dossier:
    """What a proposal changes, what its gates found, and whether it can be approved."""
    store = Store()
    proposal = Proposals(store).get(id)
    contents, cleared, obstacle = Proposals(store).contents(proposal), None, None
    if proposal.decision is None:
        try:
            history = Logbook(store, proposal.activity).read()
            cleared = release.clearance(store, proposal, contents.candidate, history)
        except ReleaseError as error:
            obstacle = error
    runs = gates.between(store, proposal.baseline, proposal.candidate)
    deciding = proposal.decision and proposal.decision.gate
    readable = [run for run in runs if run.is_whole and deciding in (None, run.run)]
    waived = proposal.decision.waived if proposal.decision else ()
    return Dossier(
        proposal=proposal,
        candidate=contents.candidate,
        differences=diff(contents.baseline, contents.candidate),
        terms=contents.terms,
        gates=runs,
        verdict=gates.read(store, readable[-1]).verdict if readable else None,
        obstacle=obstacle,
        reservations=cleared.reservations if cleared else waived,
        waiver=cleared.waiver if cleared else None,
    )


def replay_proposal(
    id: str,
    tasks: Dataset | FilePath,
    *,
    out: FilePath,
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    template: FilePath | None = None,
    report: bool = True,
    tell: Tell = lambda line: None,
) -> Replay:
    """Gates the proposal's own copies, with the tasks that it cites added to `must_catch`."""
    reports.kept_apart(template, Path(out))
    clear(Path(out), evidence := paths_of(evidence))
    store = Store()
    book = Proposals(store)
    proposal = book.get(id)
    history = Logbook(store, proposal.activity).read()
    release.needs_open(proposal, history)
    release.needs_fresh(proposal, history)
    contents = book.contents(proposal)
    old, new = contents.baseline, contents.candidate
    policy = gating.holding(book.terms(history, old, new), gate)
    return gating.gate(
        tasks,
        old,
        new,
        out=out,
        gate=policy,
        evidence=evidence,
        template=template,
        report=report,
        tell=tell,
    )


def approve(id: str, *, by: str, reason: str = "", waive: str | None = None) -> Proposal:
    """Makes the candidate live, or raises a `ReleaseError` that says why not.

    `waive` is the id that such an error, or the dossier, gives to the reservations about a gate.
    """
    return release.approve(Store(), id, by, reason, waive)


def reject(id: str, *, by: str, reason: str = "") -> Proposal:
    return release.reject(Store(), id, by, reason)
