"""The rule that every way into service obeys, and the decisions on a proposal."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache

from lab.activity import Activity
from lab.tracking import gates, versions
from lab.tracking.address import ReleaseError, TrackingError
from lab.tracking.history import Event, History, signed
from lab.tracking.logbook import Logbook
from lab.tracking.proposals import Proposal, Proposals, Status
from lab.tracking.store import Store
from lab.workbench.gate import counted


def passing_gate(
    store: Store, history: History, live: Activity, candidate: Activity, help: str
) -> str:
    """The run of the gate that lets `candidate` replace `live`.

    Only the latest gate of the two counts: what failed since was not shown safe by passing before.
    """
    found = gates.between(store, live.hash, candidate.hash)
    pair = f"this candidate ({candidate.hash[:12]}) against {live.origin}"
    if not found:
        raise ReleaseError(f"no gate has replayed {pair}", help=help)
    latest = f"the latest gate of {pair}"
    if (gate := found[-1]).gate in ("unfinished", "deleted"):
        raise ReleaseError(f"{latest} is {gate.gate}", help=help)
    verdict, met = gates.read(store, gate)
    if (verdict["baseline"]["hash"], verdict["candidate"]["hash"]) != (live.hash, candidate.hash):
        raise store.altered("the gate", gate.run)
    if verdict["gate"] != "pass":
        outcome = "fails" if verdict["gate"] == "fail" else "is inconclusive"
        raise ReleaseError("\n  ".join([f"{latest} {outcome}", *verdict["reasons"]]), help=help)
    terms = Proposals(store).terms(history, live, candidate)
    if missed := terms.must_catch - met.must_catch:
        tasks = counted(len(missed), "task")
        message = f"{latest} was not held to catch {tasks} cited for it, such as {min(missed)}"
        raise ReleaseError(message, help=help)
    if mined := terms.mined_from - met.mined_from:
        tasks = counted(len(mined), "task")
        message = f"{latest} did not know of {tasks} that the candidate was mined from"
        raise ReleaseError(message, help="gate the candidate that has the `provenance.json`")
    return gate.run


def needs_open(proposal: Proposal, history: History) -> None:
    if decision := history.decisions.get(proposal.id):
        done = f"released as {history.name}@{decision.version}" if decision.stored else "rejected"
        raise ReleaseError(f"{proposal.id} was already {done} by {decision.by}")


def needs_fresh(proposal: Proposal, history: History) -> None:
    if history.current and history.stored[history.current].hash != proposal.baseline:
        raise ReleaseError(
            f"{proposal.id} is stale: it was made from {proposal.baseline[:12]}, and "
            f"{history.name}@{history.current} is {history.stored[history.current].hash[:12]}",
            help=f"amend or distil from {history.name}@live, and propose that",
        )


def clearance(store: Store, proposal: Proposal, candidate: Activity, history: History) -> str:
    """The gate that lets the proposal be released now. Raises what stands in the way."""
    needs_open(proposal, history)
    number = history.needs_live()
    needs_fresh(proposal, history)
    help = f"lab proposal replay {proposal.id} DATASET --out DIR"
    return passing_gate(store, history, versions.load(store, history, number), candidate, help)


def approve(store: Store, id: str, by: str, reason: str) -> Proposal:
    by, reason = signed(by, reason)
    proposal = Proposals(store).get(id)
    candidate = Proposals(store).contents(proposal).candidate
    keep = cache(lambda: versions.keep(store, candidate))

    def release(history: History) -> Event:
        gate = clearance(store, proposal, candidate, history)
        return Event(
            action="release",
            by=by,
            reason=reason,
            version=len(history.stored) + 1,
            parent=history.current,
            goes_live=True,
            proposal=proposal.id,
            gate=gate,
            stored=keep(),
        )

    return _decided(store, proposal, Logbook(store, proposal.activity).append(release))


def reject(store: Store, id: str, by: str, reason: str) -> Proposal:
    by, reason = signed(by, reason)
    proposal = Proposals(store).get(id)

    def rejection(history: History) -> Event:
        needs_open(proposal, history)
        return Event(action="reject", by=by, reason=reason, proposal=proposal.id)

    return _decided(store, proposal, Logbook(store, proposal.activity).append(rejection))


def _decided(store: Store, proposal: Proposal, event: Event) -> Proposal:
    status: Status = "released" if event.stored else "rejected"
    # The tags are for MLflow's pages. The decision stands without them.
    with suppress(TrackingError):
        store.tag(proposal.run, status=status, by=event.by, reason=event.reason)
    return replace(proposal, status=status, is_stale=False, decision=event)
