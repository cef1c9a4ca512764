"""A replay in a few lines of text: the gate's answer, the lost wins, then what each rule caught."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import polars as pl

from lab.text import clipped, counted

if TYPE_CHECKING:
    from lab.workbench.result import Replay

_SHOWN = 10
_CONCERN_HEADINGS = {
    "reopened": "Reopened failures",
    "unblocked": "Failures no longer surely blocked",
    "loosened": "Loosened",
    "unknown": "Unknown wins",
}


def summarise(replay: Replay) -> str:
    sections = (_answer, _wins, _failures, _other_concerns, _evidence, _accepted, _besides)
    return "\n\n".join(text for section in sections if (text := "\n".join(section(replay))))


def _answer(replay: Replay) -> Iterator[str]:
    meaning = {
        "pass": "history shows no harm from this candidate",
        "fail": "this candidate must not ship",
        "inconclusive": "history cannot show that this candidate is safe",
    }
    if not replay.concerns.is_empty() or replay.setbacks:
        meaning["pass"] = "what history holds against this candidate, the gate file allows"
    elif any(difference.accepted for difference in replay.differences):
        meaning["pass"] += ", and the gate file accepts what history cannot show"
    yield f"{replay.gate.upper()}: {meaning[replay.gate]}"
    for reason in replay.reasons[: 2 * _SHOWN]:
        yield f"  - {reason.text}."
        yield f"    To settle it: {reason.remedy}."
    yield from _more(len(replay.reasons) - 2 * _SHOWN, "verdict.json")


def _wins(replay: Replay) -> Iterator[str]:
    rates = replay.rates
    yield f"Wins lost: {rates['wins_lost']}"
    yield from _concerns(replay.concerns.filter(kind="lost", accepted=False))
    yield f"Wins kept: {rates['wins_kept']}{_rest(replay.wins, 'kept', 'lost')}"


def _failures(replay: Replay) -> Iterator[str]:
    yield f"Failures caught: {replay.rates['failures_caught']}{_rest(replay.failures, 'caught')}"
    for rule, caught, lost in replay.by_rule.filter(pl.col("caught") > 0).iter_rows():
        yield f"  {caught:>6,}  {clipped(rule)}" + (
            f"  (loses {counted(lost, 'win')})" if lost else ""
        )


def _other_concerns(replay: Replay) -> Iterator[str]:
    for kind, heading in _CONCERN_HEADINGS.items():
        if (concerns := replay.concerns.filter(kind=kind, accepted=False)).height:
            yield f"{heading}: {concerns.height:,}"
            yield from _concerns(concerns)


def _evidence(replay: Replay) -> Iterator[str]:
    texts = {difference.id: difference.text for difference in replay.differences}
    for weighed in replay.evidence:
        yield f"Evidence in {weighed.source}: {weighed.text}"
        yield from (f"  settles: {clipped(texts[id])}" for id in weighed.settles)
    standing = [setback for setback in replay.setbacks if not setback.accepted]
    for setback in standing[:_SHOWN]:
        yield f"  {setback.kind}  {setback.task}  attempt {setback.attempt}  [{setback.id}]"
        yield f"    {clipped(setback.reason, 200)}"
    yield from _more(len(standing) - _SHOWN, "verdict.json")


def _accepted(replay: Replay) -> Iterator[str]:
    tasks = dict(replay.concerns.filter("accepted").select("id", "task").iter_rows())
    tasks |= {setback.id: setback.task for setback in replay.setbacks}
    subjects = {id: f"task {task}" for id, task in tasks.items()} | {
        d.id: d.text for d in replay.differences
    }
    for acceptance in replay.policy.accept:
        if acceptance.id in subjects:
            what = f"{acceptance.id}, {clipped(subjects[acceptance.id])}"
            yield f"Accepted by {acceptance.by}: {what} ({acceptance.reason})"
        else:
            yield f"Lapsed: nothing has the id {acceptance.id} any longer"


def _besides(replay: Replay) -> Iterator[str]:
    attempts = replay.attempts
    if saved := attempts["breakpoints_saved"].sum():
        yield f"Breakpoints saved: {saved:,} (calls to people that the candidate answers alike)"
    if prevented := attempts["errors_prevented"].sum():
        yield f"Errors prevented: {prevented:,} (steps that failed, and that the candidate refuses)"
    if (unlabelled := attempts.filter(label="unlabelled")).height:
        found = unlabelled.filter(pl.col("candidate") != "green").height
        count = counted(unlabelled.height, "attempt")
        yield f"Unlabelled, so not scored: {count}, {found:,} with a finding"


def _concerns(concerns: pl.DataFrame) -> Iterator[str]:
    for row in concerns.head(_SHOWN).iter_rows(named=True):
        whose = "baseline: " if row["kind"] in ("reopened", "unblocked") else ""
        yield f"  {row['task']}  entry {row['entry']}  {row['step']}  [{row['id']}]"
        yield f"    {whose}{clipped(row['reason'], 200)}"
    yield from _more(concerns.height - _SHOWN, "attempts.parquet")


def _rest(counts: Mapping[str, int], *told: str) -> str:
    rest = [
        f"{count:,} {change}"
        for change, count in counts.items()
        if count and change not in ("total", *told)
    ]
    return "; " + ", ".join(rest) if rest else ""


def _more(count: int, file: str) -> Iterator[str]:
    if count > 0:
        yield f"  and {count:,} more, in {file}"
