"""The first screen: may this ship, and why?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import polars as pl

from lab.activity.provenance import mined_from
from lab.report import diffs, findings, models, reach, slicing
from lab.report.view import View, render
from lab.report.wording import ANSWERS
from lab.text import counted
from lab.workbench import Replay
from lab.workbench.gate import Reason

_REASONS = 50


def verdict(result: Replay) -> View:
    """The gate's answer, its reasons, and what became of the wins and the failures."""
    lost = result.attempts.filter(change="lost", accepted=False)
    return render(
        "verdict.html",
        headline(result),
        result=result,
        answer=ANSWERS[result.gate],
        reasons=gravest_first(result)[:_REASONS],
        grounds=list(grounds(result)),
        costly=lost.group_by("rule").len().sort("len", "rule", descending=True).rows(),
        waived=Counter(result.attempts.filter("accepted").select("label", "change").rows()),
        rates=result.rates,
        tasks=result.attempts["task"].n_unique(),
        unlabelled=result.attempts.filter(label="unlabelled").height,
        saved=result.attempts["breakpoints_saved"].sum(),
        prevented=result.attempts["errors_prevented"].sum(),
    )


def overview(result: Replay) -> View:
    """What a replay shows by itself: the verdict and the rules, with the rest folded."""
    return render(
        "overview.html",
        headline(result),
        shown=[verdict(result), findings.rules(result)],
        folded=[
            findings.flips(result),
            models.refusals(result),
            diffs.changes(result),
            reach.coverage(result),
            slicing.slices(result),
        ],
    )


def headline(result: Replay) -> str:
    return f"{result.gate.upper()}: {result.candidate.name} {result.candidate.hash[:12]}"


def gravest_first(result: Replay) -> list[Reason]:
    return sorted(result.reasons, key=lambda reason: reason.gate != "fail")


def grounds(result: Replay) -> Iterator[tuple[str, str]]:
    """What a pass rests on, each with its tone. Whatever was waived or tolerated is said too."""
    if not result.passed:
        return
    wins, failures = result.wins, result.failures
    kept = wins["kept"] + wins["regained"]
    yield "good", f"It keeps {kept:,} of {counted(wins['total'], 'recorded win')}."
    mined = pl.col("task").is_in(list(mined_from(result.baseline, result.candidate)))
    if fitted := result.attempts.filter(mined, label="win").height:
        yield (
            "plain",
            f"It was mined from {fitted:,} of those wins, and keeping them proves little.",
        )
    if tolerated := result.attempts.filter(change="lost", accepted=False).height:
        allowed = f"the gate allows {result.policy.max_lost:,}"
        yield "note", f"It loses {counted(tolerated, 'win')}, and {allowed}."
    if setbacks := sum(not setback.accepted for setback in result.setbacks):
        yield "note", f"A re-run lost {counted(setbacks, 'win')}, which the gate allows."
    if failures["total"]:
        caught = f"{failures['caught']:,} of {counted(failures['total'], 'recorded failure')}"
        yield "good" if failures["caught"] else "plain", f"It newly catches {caught}."
    changes = [d for d in result.differences if d.status != "cosmetic"]
    if tested := sum(d.status in ("exercised", "settled") for d in changes):
        yield "good", f"The evidence covers {tested:,} of {counted(len(changes), 'change')}."
    rows = result.coverage.filter(kind="row")
    if unhit := rows.filter(count=0).height:
        yield (
            "plain",
            f"No attempt hit {unhit:,} of the {counted(rows.height, 'rule')} in its tables.",
        )
    if not changes:
        yield "plain", "It behaves as the baseline does: there is no change to judge."
    if waived := len(result.policy.accept) - len(result.lapsed):
        yield "note", f"The gate file waives {counted(waived, 'objection')}."
