"""The rule that every way into service obeys, and the decisions on a proposal."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from lab.activity import Activity
from lab.errors import UsageError
from lab.text import counted
from lab.tracking import gates, reservations, versions
from lab.tracking.address import ReleaseError, TrackingError
from lab.tracking.gates import GateRun, Record
from lab.tracking.history import Event, History, signed
from lab.tracking.logbook import Logbook
from lab.tracking.proposals import Proposal, Proposals, Status
from lab.tracking.store import Store


@dataclass(frozen=True, slots=True)
class Clearance:
    """The gate that lets a candidate replace the live version."""

    gate: GateRun
    reservations: tuple[str, ...]
    """What its pass may hide. Whoever releases on it must waive them."""
    waiver: str | None
    """Their id, if there are any."""

    def granted(self, waive: str | None, reason: str) -> dict[str, Any]:
        """The fields of the event that it allows."""
        if self.waiver and (waive or "").strip().lower() != self.waiver.lower():
            lapsed = f"`{waive}` is not the id of this waiver; " * bool(waive)
            raise ReleaseError(
                "\n  ".join([f"{lapsed}the gate passed, with reservations:", *self.reservations]),
                help="mend the candidate, or gate it again on all the tasks; or answer for "
                f"these with `--waive {self.waiver} --reason TEXT`",
            )
        if self.waiver and not reason:
            raise UsageError("a waiver needs a reason", help="add `--reason TEXT`")
        return {"gate": self.gate.run, "waived": self.reservations}


def passing_gate(
    store: Store, history: History, live: Activity, candidate: Activity, help: str
) -> Clearance:
    """Only the latest gate of the two can allow: what failed since was not shown safe before."""
    found = gates.between(store, live.hash, candidate.hash)
    pair = f"this candidate ({candidate.hash[:12]}) against {live.origin}"
    if not found:
        raise ReleaseError(f"no gate has replayed {pair}", help=help)
    *earlier, gate = found
    latest = f"the latest gate of {pair}"
    if gate.state != gate.verdict:
        raise ReleaseError(f"{latest} is {gate.state}", help=help)
    record = gates.read(store, gate)
    verdict = record.verdict
    if (verdict["baseline"]["hash"], verdict["candidate"]["hash"]) != (live.hash, candidate.hash):
        raise store.altered("the gate", gate.run)
    if verdict["gate"] != "pass":
        outcome = "fails" if verdict["gate"] == "fail" else "is inconclusive"
        raise ReleaseError("\n  ".join([f"{latest} {outcome}", *verdict["reasons"]]), help=help)
    proposals = Proposals(store)
    others = [gates.read(store, each) for each in earlier if each.is_whole]
    terms = proposals.terms(history, live, candidate)
    if missed := terms.must_catch - record.met.must_catch:
        tasks = counted(len(missed), "task")
        message = f"{latest} was not held to catch {tasks} cited for it, such as {min(missed)}"
        raise ReleaseError(message, help=help)
    known = terms.mined_from.union(*(other.met.mined_from for other in others))
    if mined := known - record.met.mined_from:
        tasks = counted(len(mined), "task")
        message = f"{latest} did not know of {tasks} that the candidate was mined from"
        raise ReleaseError(message, help="gate the candidate that has the `provenance.json`")
    doubts = (
        *reservations.against(store, record, others, _standard(store, history)),
        *reservations.unseen(record, live, candidate),
        *reservations.unshown(store, record, live, candidate),
        *reservations.unreadable(earlier),
        *reservations.spent(gate, history),
        *reservations.rejected(proposals.rejections(history, live, candidate)),
    )
    return Clearance(gate, doubts, reservations.waiver_id(record, doubts) if doubts else None)


def _standard(store: Store, history: History) -> Record | None:
    """The gate that let the live version in, unless it has been cleared out of the store."""
    runs = [e.gate for e in history.events if e.gate and e.version == history.current]
    gate = gates.get(store, runs[-1]) if runs else None
    return gates.read(store, gate) if gate else None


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


def clearance(store: Store, proposal: Proposal, candidate: Activity, history: History) -> Clearance:
    """The gate that lets the proposal be released now. Raises what stands in the way."""
    needs_open(proposal, history)
    number = history.needs_live()
    needs_fresh(proposal, history)
    help = f"lab proposal replay {proposal.id} DATASET --out DIR"
    return passing_gate(store, history, versions.load(store, history, number), candidate, help)


def approve(store: Store, id: str, by: str, reason: str, waive: str | None) -> Proposal:
    by, reason = signed(by, reason)
    proposal = Proposals(store).get(id)
    candidate = Proposals(store).contents(proposal).candidate
    keep = cache(lambda: versions.keep(store, candidate))

    def release(history: History) -> Event:
        grounds = clearance(store, proposal, candidate, history).granted(waive, reason)
        return Event(
            action="release",
            by=by,
            reason=reason,
            version=len(history.stored) + 1,
            parent=history.current,
            goes_live=True,
            proposal=proposal.id,
            stored=keep(),
            **grounds,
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
