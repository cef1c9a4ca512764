"""Scores every attempt of a tape from what two models made of it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import polars as pl

from lab.engine.payloads import read_payload
from lab.workbench.changes import Attempt, Comparer, catches, standing
from lab.workbench.checksums import Checksums
from lab.workbench.findings import Finding
from lab.workbench.player import Played
from lab.workbench.tape import Tape

_SCORES = {
    "number": pl.UInt32,
    "attempt": pl.Int32,
    "baseline": pl.String,
    "candidate": pl.String,
    "change": pl.String,
    "step": pl.String,
    "entry": pl.Int32,
    "rule": pl.String,
    "reason": pl.String,
    "finding": pl.String,
    "accepted": pl.Boolean,
    "blocks": pl.Boolean,
}
_CONCERNS = {
    "id": pl.String,
    "task": pl.String,
    "attempt": pl.Int32,
    "label": pl.String,
    "kind": pl.String,
    "step": pl.String,
    "entry": pl.Int32,
    "reason": pl.String,
    "accepted": pl.Boolean,
}


class Scores(NamedTuple):
    attempts: pl.DataFrame
    """One row an attempt, in the tape's order."""
    concerns: pl.DataFrame
    """For each attempt, its accepted concerns and the first of each kind that stands."""


class PlacedAttempt(NamedTuple):
    number: int
    ordinal: int
    attempt: Attempt
    baseline: list[Finding]
    candidate: list[Finding]


def score(
    tape: Tape, baseline: Played, candidate: Played, comparer: Comparer, accepted: Collection[str]
) -> Scores:
    rows, concerns = [], []
    for number, index, attempt, old, new in attempts_with_findings(tape, baseline, candidate):
        change, finding, raised = comparer.compare(attempt, old, new)
        open_concerns = standing(raised, accepted) if accepted else raised
        first_of_kind = {concern.kind: concern for concern in reversed(open_concerns)}
        for concern in raised:
            if (is_accepted := concern.id in accepted) or concern is first_of_kind[concern.kind]:
                at, _, step, reason, *_ = concern.finding
                concerns.append(
                    (
                        concern.id,
                        attempt.task,
                        index,
                        attempt.label,
                        concern.kind,
                        step,
                        at,
                        reason,
                        is_accepted,
                    )
                )
        rows.append(
            (
                *(number, index, old[0].kind if old else "green", new[0].kind if new else "green"),
                change,
                *(
                    (finding.step, finding.at, rule_label(finding), finding.reason)
                    if finding
                    else [None] * 4
                ),
                (open_concerns or raised)[0].id if raised else None,
                len(open_concerns) < len(raised),
                change == "caught"
                or (
                    change == "inherited"
                    and attempt.label == "failure"
                    and finding is not None
                    and catches(attempt, finding)
                ),
            )
        )
    found = pl.DataFrame(rows, schema=_SCORES, orient="row")
    untouched = pl.col("label").replace_strict(
        {"win": "kept", "failure": "missed"}, default=None, return_dtype=pl.String
    )
    attempts = tape.attempts.join(
        found, on=["number", "attempt"], how="left", maintain_order="left"
    ).with_columns(
        pl.col("baseline", "candidate").fill_null("green"),
        pl.col("accepted", "blocks").fill_null(False),
        pl.col("change").fill_null(untouched),
    )
    return Scores(attempts, pl.DataFrame(concerns, schema=_CONCERNS, orient="row"))


def rule_label(finding: Finding) -> str:
    if finding.rule is None:
        return f"{finding.step}: " + (
            "was refused" if finding.kind == "loosened" else "the order of steps"
        )
    return f"{finding.rule.owner}: {finding.rule.text}"


def attempts_with_findings(
    tape: Tape, baseline: Played, candidate: Played, *, every: bool = False
) -> Iterator[PlacedAttempt]:
    """Each attempt with a finding under either model, or `every` one. Findings are put by seq."""
    with_findings = pl.Series(
        list(baseline.findings.keys() | candidate.findings.keys()), dtype=pl.UInt32
    )
    is_chosen = tape.played_as.is_in(with_findings.implode()) | every
    attempts = tape.attempts.filter(is_chosen.gather(tape.attempts["number"]))
    survivors = tape.survivors if any(attempts["attempt"].gt(1).unique()) else {}
    columns = ("number", "first", "task", "label", "label_entry", "verdict_detail", "signal_detail")
    by_task = groupby(attempts.select(columns).iter_rows(), key=itemgetter(0))
    checksums = Checksums(tape, is_chosen)

    @cache
    def placed(played_as: int) -> list[list[Finding]]:
        seqs, offset = tape.seqs, tape.offsets[played_as]
        sides = (played.findings.get(played_as, ()) for played in (baseline, candidate))
        return [
            sorted((Finding(seqs[offset + f.at], *f[1:]) for f in side), key=itemgetter(0, 1))
            for side in sides
        ]

    for played_as, (number, group) in zip(tape.played_as.filter(is_chosen), by_task, strict=True):
        rows = list(group)
        old, new = (_by_attempt(side, rows, survivors.get(number)) for side in placed(played_as))
        for index, (_, _, task, label, label_entry, *details) in enumerate(rows):
            if old[index] or new[index] or every:
                checksum = partial(checksums.up_to, number)
                attempt = Attempt(
                    task, label, label_entry, partial(_corrections, details), checksum
                )
                yield PlacedAttempt(number, index + 1, attempt, old[index], new[index])


def _by_attempt(
    placed: list[Finding], attempts: list[tuple[Any, ...]], survivors: set[int] | None
) -> list[list[Finding]]:
    if len(attempts) == 1:
        return [placed]
    firsts = [attempt[1] for attempt in attempts]
    split: list[list[Finding]] = [[] for _ in attempts]
    for finding in placed:
        index = bisect_right(firsts, finding.at) - 1
        split[index].append(finding)
        if survivors is None or index + 1 == len(split):
            continue
        if finding.at in survivors or finding.lingers:
            split[-1].append(finding)
        elif finding.forces:
            reason = f"the rework went on in a stage that it had not opened: {finding.reason}"
            split[-1].append(finding._replace(kind="undecided", reason=reason))
    return split


def _corrections(details: Sequence[str | None]) -> Mapping[str, Any]:
    corrections: dict[str, Any] = {}
    for detail in details:
        corrections |= (read_payload(detail or "null") or {}).get("corrections") or {}
    return corrections


class Totals(NamedTuple):
    coverage: list[int]
    """By bit: the wins that reached a rule or element; the attempts that hit a decision or row."""
    saved: pl.Series
    prevented: pl.Series


def total(tape: Tape, attempts: pl.DataFrame, played: Played, bits: int) -> Totals:
    tallies = [tally for run in played.tallies for tally in run]
    lengths = pl.Series([len(run) for run in played.tallies], dtype=pl.Int64)
    run_ids = pl.Series(played.tally_ids, dtype=pl.UInt32).gather(tape.played_as)
    tally_ids = (
        (lengths.cum_sum() - lengths).gather(run_ids).gather(attempts["number"])
        + attempts["attempt"]
        - 1
    )
    counted = attempts.select("label", "accepted", tally=tally_ids).filter(
        ~pl.col("accepted"), pl.col("label") != "unlabelled"
    )
    by_mask: Counter[int] = Counter()
    for label, index, count in counted.group_by("label", "tally").len().iter_rows():
        by_mask[tallies[index].rows_hit | (tallies[index].reached if label == "win" else 0)] += (
            count
        )
    coverage = [0] * bits
    for mask, count in by_mask.items():
        while mask:
            coverage[top := mask.bit_length() - 1] += count
            mask ^= 1 << top
    saved = pl.Series([tally.saved for tally in tallies], dtype=pl.Int32)
    prevented = pl.Series([tally.prevented for tally in tallies], dtype=pl.Int32)
    return Totals(coverage, saved.gather(tally_ids), prevented.gather(tally_ids))
