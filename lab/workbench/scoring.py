"""Scores every attempt of some footage from what two models made of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import polars as pl

from lab.activity.rules import digest_of
from lab.coded import Coded, indexes, spans, starts_of, up_to
from lab.dmn.table import rows_in
from lab.memory.attempts import ATTEMPT_COLUMNS
from lab.workbench.cases import Case, cases
from lab.workbench.changes import Compared, Comparer, Concern, catches
from lab.workbench.checksums import checksums
from lab.workbench.findings import Finding
from lab.workbench.footage import Footage
from lab.workbench.player import Played

_VERDICTS = {
    "baseline": pl.String,
    "candidate": pl.String,
    "change": pl.String,
    "step": pl.String,
    "entry": pl.Int32,
    "rule": pl.String,
    "reason": pl.String,
    "blocks": pl.Boolean,
}
_UNTOUCHED = {"win": "kept", "failure": "missed", "unlabelled": None}
_CONCERNS = {
    "kind": pl.String,
    "step": pl.String,
    "entry": pl.Int32,
    "reason": pl.String,
    "last": pl.Int32,
}


class Scores(NamedTuple):
    attempts: pl.DataFrame
    """One row an attempt, in the order of the tasks."""
    concerns: pl.DataFrame
    """For each attempt, its accepted concerns and the first of each kind that stands."""


def score(
    footage: Footage,
    baseline: Played,
    candidate: Played,
    comparer: Comparer,
    accepted: Collection[str],
) -> Scores:
    attempts = footage.shapes.attempts
    has_findings = baseline.findings.where(len) | candidate.findings.where(len)
    rows = has_findings.gather(attempts["number"]).arg_true()
    found = cases(footage, rows, baseline, candidate)
    compared = [comparer.compare(*case) for case in found.values]
    verdicts = [("green", "green", change, *[None] * 4, False) for change in _UNTOUCHED.values()]
    verdicts += map(_verdict, found.values, compared)
    codes = attempts["label"].cast(pl.Enum(list(_UNTOUCHED))).to_physical().cast(pl.UInt32)
    codes = codes.scatter(rows, found.codes + len(_UNTOUCHED))
    # Without acceptances, the first concern of each kind is all that anybody sees.
    raised = [
        each.concerns if accepted else _first_of_each_kind(each.concerns) for each in compared
    ]
    concerns = _concerns(footage, rows, Coded(found.codes, raised), accepted)
    scored = attempts.select(*ATTEMPT_COLUMNS, "number").hstack(
        pl.DataFrame(verdicts, schema=_VERDICTS, orient="row")[codes]
    )
    # An attempt's id is that of its first concern that stands, or else of its first.
    named = concerns.sort("accepted", maintain_order=True).unique("row", keep="first")
    blank = pl.repeat(None, attempts.height, dtype=pl.UInt32, eager=True)
    scored = scored.with_columns(
        finding=named["id"].gather(blank.scatter(named["row"], up_to(named.height))),
        accepted=up_to(attempts.height).is_in(concerns.filter("accepted")["row"].implode()),
    )
    shown = concerns.filter(
        pl.col("accepted") | pl.struct("row", "kind", "accepted").is_first_distinct()
    )
    return Scores(scored, shown.drop("row"))


def _verdict(case: Case, compared: Compared) -> tuple[Any, ...]:
    (attempt, old, new), (change, finding, _) = case, compared
    kinds = old[0].kind if old else "green", new[0].kind if new else "green"
    if finding is None:
        return *kinds, change, None, None, None, None, False
    blocks = change == "caught" or (
        change == "inherited" and attempt.label == "failure" and catches(attempt, finding)
    )
    return *kinds, change, finding.step, finding.at, _rule_label(finding), finding.reason, blocks


def _rule_label(finding: Finding) -> str:
    if finding.rule is None:
        return f"{finding.step}: " + (
            "was refused" if finding.kind == "loosened" else "the order of steps"
        )
    return f"{finding.rule.owner}: {finding.rule.text}"


def _first_of_each_kind(concerns: Sequence[Concern]) -> Sequence[Concern]:
    firsts: dict[str, Concern] = {}
    for concern in concerns:
        firsts.setdefault(concern.kind, concern)
    return list(firsts.values())


def _concerns(
    footage: Footage, rows: pl.Series, raised: Coded[Sequence[Concern]], accepted: Collection[str]
) -> pl.DataFrame:
    """Those of the attempts at these rows, each with its `row` and its id."""
    distinct = [concern for concerns in raised.values for concern in concerns]
    lengths = indexes([len(concerns) for concerns in raised.values])
    starts = starts_of(lengths)
    owners, picks = spans(starts.gather(raised.codes), (starts + lengths).gather(raised.codes))
    told = [
        (kind, found[0].step, found[0].at, found[0].reason, max(each.at for each in found))
        for kind, found in distinct
    ]
    attempts = footage.shapes.attempts.select("task", "attempt", "label", "number").with_row_index(
        "row"
    )
    frame = attempts[rows.gather(owners)].hstack(pl.DataFrame(told, _CONCERNS, orient="row")[picks])
    parts = [
        (kind, [(f.at, f.kind, f.rule.digest if f.rule else f.reason, f.about) for f in found])
        for kind, found in distinct
    ]
    read = checksums(footage.shapes, frame["number"], frame["last"]).to_list() if distinct else []
    ids = [
        "F-" + digest_of(task, checksum, *parts[pick])
        for task, checksum, pick in zip(frame["task"].to_list(), read, picks.to_list(), strict=True)
    ]
    id = pl.Series("id", ids, pl.String)
    return frame.select(id, pl.exclude("number", "last"), accepted=id.is_in(list(accepted)))


class Totals(NamedTuple):
    coverage: list[int]
    """By bit: the wins that reached a rule or element; the attempts that hit a decision or row."""
    saved: pl.Series
    prevented: pl.Series


def total(attempts: pl.DataFrame, played: Played, bits: int) -> Totals:
    tallies = [tally for run in played.tallies.values for tally in run]
    firsts = starts_of(indexes([len(run) for run in played.tallies.values]))
    own = firsts.gather(played.tallies.codes.gather(attempts["number"])) + attempts["attempt"] - 1
    label = attempts["label"]
    counted = (own * 2 + (label == "win")).filter(~attempts["accepted"] & (label != "unlabelled"))
    by_mask: Counter[int] = Counter()
    for key, count in counted.value_counts().iter_rows():
        tally, is_win = tallies[key // 2], key % 2
        by_mask[tally.rows_hit | (tally.reached if is_win else 0)] += count
    coverage = [0] * bits
    for mask, count in by_mask.items():
        for bit in rows_in(mask):
            coverage[bit] += count
    saved = pl.Series([tally.saved for tally in tallies], dtype=pl.Int32)
    prevented = pl.Series([tally.prevented for tally in tallies], dtype=pl.Int32)
    return Totals(coverage, saved.gather(own), prevented.gather(own))
