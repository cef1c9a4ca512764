"""Tracked proposals and versions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lab.report import diffs
from lab.report.view import View, render
from lab.workbench.rates import Rate

if TYPE_CHECKING:
    from lab.tracking.proposals import Proposal
    from lab.tracking.versions import Version

_SHOWN = 100


def proposals(given: Sequence[Proposal]) -> View:
    """The newest first."""
    return render("proposals.html", "Proposals", rows=given[::-1][:_SHOWN], total=len(given))


def proposal(given: Proposal) -> View:
    return proposals([given])


def dossier(dossier: Any) -> View:
    """What `lab.dossier` gives: whether a proposal can be approved, and on what evidence."""
    verdict = dossier.verdict
    return render(
        "dossier.html",
        f"Proposal {dossier.proposal.id}",
        dossier=dossier,
        rates=verdict and {name: Rate(**rate) for name, rate in verdict["rates"].items()},
        diff=diffs.diff(dossier.differences),
    )


def lineage(lineage: Any) -> View:
    """What `lab.lineage` gives: each version with its parent, and each decision about them."""
    return _versions(f"Versions of {lineage.activity}", lineage.versions, lineage.events)


def versions(given: Sequence[Version]) -> View:
    return _versions("Versions", given, ())


def version(given: Version) -> View:
    return versions([given])


def _versions(title: str, given: Sequence[Version], events: Sequence[object]) -> View:
    by_number = {(each.activity, each.number): each for each in given}
    rows = []
    for each in given[::-1][:_SHOWN]:
        parent = by_number.get((each.activity, each.parent or 0))
        changed = parent and sorted(
            name
            for name in {*each.assets, *parent.assets}
            if each.assets.get(name) != parent.assets.get(name)
        )
        if parent and parent.package != each.package:
            changed = ["the package", *(changed or ())]
        rows.append((each, changed))
    return render(
        "lineage.html",
        title,
        rows=rows,
        total=len(given),
        events=events[::-1][:_SHOWN],
        all_events=len(events),
    )
