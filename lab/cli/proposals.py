"""`lab proposal`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lab.cli.options import (
    AsJson,
    By,
    EvidenceOption,
    GateOption,
    Out,
    Reason,
    Report,
    Tasks,
    Template,
    Waive,
)
from lab.cli.printing import print_json, print_table, say, when
from lab.cli.selection import Selection, selecting
from lab.text import clipped, one_line

if TYPE_CHECKING:
    from lab.api.proposals import Dossier
    from lab.tracking.proposals import Proposal

commands = typer.Typer(no_args_is_help=True)

_Id = Annotated[str, Argument(metavar="ID", help="As `lab proposal list` shows it.")]


@commands.command()
def create(
    candidate: Annotated[str, Argument(help="The activity to release.")],
    baseline: Annotated[str | None, Option(help="What it replaces. Default: NAME@live.")] = None,
    must_catch: Annotated[
        list[str] | None, Option(metavar="TASK", help="A failure it must block. May repeat.")
    ] = None,
    statement: Annotated[str, Option(metavar="TEXT", help="What it is for.")] = "",
    as_json: AsJson = False,
) -> None:
    """Propose a candidate. The store keeps a copy, so later edits of the folder do not count."""
    from lab.api.proposals import propose

    proposal = propose(
        candidate, baseline=baseline, must_catch=must_catch or (), statement=statement
    )
    if as_json:
        print_json(proposal)
    else:
        announce(proposal)


@commands.command("list")
def list_proposals(
    activity: Annotated[str | None, Argument(help="An activity's name. Default: all.")] = None,
    status: Annotated[str | None, Option(help="candidate, replaying, released, rejected")] = None,
    as_json: AsJson = False,
) -> None:
    """List proposals, oldest first."""
    from lab.api.proposals import proposals

    found = proposals(activity, status=status)
    if as_json:
        print_json(found)
        return
    rows = [(p.id, p.activity, _status(p), p.time, _gist(p.statement)) for p in found]
    print_table(("id", "activity", "status", "made", "statement"), rows, "There is no proposal.")


@commands.command()
def show(
    id: _Id,
    out: Annotated[Path | None, Option(help="Also write the candidate to this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a proposal changes, what its gates found, and whether it can be approved."""
    from dataclasses import asdict

    from lab.api import proposals

    dossier = proposals.dossier(id)
    if out:
        dossier.candidate.save(out)
    if not as_json:
        say(*_story(dossier))
        return
    facts = {
        "differences": [{"id": d.id, "sort": d.sort, "text": d.text} for d in dossier.differences],
        "must_catch": sorted(dossier.terms.must_catch),
        "mined_from": sorted(dossier.terms.mined_from),
        "gates": dossier.gates,
        "verdict": dossier.verdict,
        "obstacle": dossier.obstacle and dossier.obstacle.message,
        "reservations": dossier.reservations,
        "waiver": dossier.waiver,
    }
    print_json(asdict(dossier.proposal) | facts)


@commands.command()
@selecting
def replay(
    id: _Id,
    dataset: Tasks,
    out: Out,
    selection: Selection,
    gate: GateOption = None,
    evidence: EvidenceOption = None,
    template: Template = None,
    report: Report = True,
) -> None:
    """Put a proposal to the gate. Exits as `lab gate` does."""
    from lab.api import proposals, reports
    from lab.api.replays import clear

    reports.kept_apart(template, out)
    clear(out, evidence := evidence or [])
    tasks = selection.open(dataset)
    result = proposals.replay_proposal(
        id,
        tasks,
        out=out,
        gate=gate,
        evidence=evidence,
        template=template,
        report=report,
        tell=print,
    )
    raise typer.Exit(result.exit_code)


@commands.command()
def approve(id: _Id, by: By, reason: Reason = "", waive: Waive = None) -> None:
    """Release a proposal whose latest gate against the live version passed."""
    from lab.api import proposals

    proposal = proposals.approve(id, by=by, reason=reason, waive=waive)
    say(f"{proposal.id} is {_decision(proposal)}", "New tasks run under it.")


@commands.command()
def reject(id: _Id, by: By, reason: Reason = "") -> None:
    """Reject a proposal for good."""
    from lab.api import proposals

    proposal = proposals.reject(id, by=by, reason=reason)
    say(f"{proposal.id} is {_decision(proposal)}")


def announce(proposal: "Proposal") -> None:
    say(f"{proposal.id}  {_status(proposal)}  {_gist(proposal.statement)}")
    if proposal.decision is None and not proposal.is_stale:
        print(f"To gate it: lab proposal replay {proposal.id} DATASET --out DIR")


def _status(proposal: "Proposal") -> str:
    return proposal.status + " (stale)" * proposal.is_stale


def _decision(proposal: "Proposal") -> str:
    if (event := proposal.decision) is None:
        return _status(proposal)
    version = f" as {proposal.activity}@{event.version}" * bool(event.stored)
    reason = f": {event.reason}" * bool(event.reason)
    return f"{proposal.status}{version} by {event.by}, {when(event.time)}{reason}"


def _story(dossier: "Dossier") -> Iterator[str]:
    proposal, terms = dossier.proposal, dossier.terms
    yield from (f"{proposal.id}  {proposal.activity}  {_decision(proposal)}", "")
    yield from proposal.statement.splitlines()
    yield from ("", f"Changes from {proposal.baseline[:12]} to {proposal.candidate[:12]}:")
    yield from (f"  {each.id}  {each.text}" for each in dossier.differences)
    yield f"Tasks it must catch: {len(terms.must_catch):,}; mined from: {len(terms.mined_from):,}"
    if proposal.lessons:
        yield f"Lessons: {', '.join(proposal.lessons)}"
    if dossier.gates:
        yield from ("", "Gates:")
        yield from (f"  {when(g.time)}  {g.state}  {g.dataset}  run {g.run}" for g in dossier.gates)
    if dossier.verdict:
        yield "The one that counts:"
        yield from (f"  {line}" for line in _verdict(dossier.verdict))
    if dossier.reservations:
        yield "Waived:" if proposal.decision else "Reservations:"
        yield from (f"  {each}" for each in dossier.reservations)
    if dossier.obstacle:
        yield from f"\nIt cannot be approved: {dossier.obstacle}".split("\n")
    elif proposal.decision is None:
        waiver = f" --waive {dossier.waiver} --reason TEXT" * bool(dossier.waiver)
        yield ""
        yield f"It can be approved: lab proposal approve {proposal.id} --by NAME{waiver}"


def _verdict(verdict: dict[str, Any]) -> Iterator[str]:
    for label in ("wins", "failures"):
        counts = [f"{count:,} {change}" for change, count in verdict[label].items() if count]
        yield f"{label}: {', '.join(counts) or 'none'}"
    limits = {name: value for name, value in verdict["policy"].items() if name != "must_catch"}
    yield "policy: " + ", ".join(f"{name} = {value}" for name, value in limits.items())
    for each in verdict["accepted"]:
        yield f"accepted: {each['id']} by {each['by']}: {each['reason']}"
    for each in verdict["evidence"]:
        yield f"evidence: {each['text']}"


def _gist(statement: str) -> str:
    return clipped(one_line(statement), 100)
