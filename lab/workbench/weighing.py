"""Weighs re-runs and evals: which differences they settle, and what they hold against a candidate."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from lab.activity import Activity
from lab.activity.rules import digest_of
from lab.workbench import exercise
from lab.workbench.evidence import EvalRecord, Exhibit, RerunRecord, Run
from lab.workbench.gate import Evidence, Reason, Setback, SortedDifference, counted
from lab.workbench.policy import GatePolicy

_Attempt = tuple[str, int]


@dataclass(frozen=True, slots=True)
class Weighed:
    """A re-run or an eval that the gate was given."""

    kind: str
    """`rerun` or `skill-eval`."""
    source: str
    digest: str
    """The SHA-256 of its result file."""
    text: str
    settles: tuple[str, ...]
    """The ids of the differences that it helped to settle."""


def weigh(
    exhibits: Sequence[Exhibit],
    replayed: Evidence,
    baseline: Activity,
    candidate: Activity,
    policy: GatePolicy,
) -> tuple[Evidence, tuple[Weighed, ...]]:
    """What the replay showed, with what the exhibits add to it."""
    is_unjudged = any(each.status == "unjudged" for each in replayed.differences)
    if not (exhibits or is_unjudged):
        return replayed, ()
    demands = exercise.demands(baseline, candidate)
    accepted = {acceptance.id for acceptance in policy.accept}
    setbacks = tuple(_setbacks(exhibits, replayed.attempts, candidate, accepted))
    faults = tuple(fault for exhibit in exhibits for fault in _faults(exhibit))
    kept = _kept_wins(exhibits, replayed)
    differences, settles = [], defaultdict(list)
    for difference in replayed.differences:
        if difference.status == "unjudged" and (marks := demands.get(difference.text)):
            difference, digests = _settled(difference, marks, exhibits, kept, policy)
            for digest in digests:
                settles[digest].append(difference.id)
        differences.append(difference)
    weighed = tuple(
        Weighed(_kind(e), e.source, e.digest, _told(e.record), tuple(settles[e.digest]))
        for e in exhibits
    )
    return replace(replayed, differences=differences, setbacks=setbacks, faults=faults), weighed


def _runs(exhibits: Sequence[Exhibit]) -> Iterator[tuple[Exhibit, RerunRecord, Run]]:
    for exhibit in exhibits:
        if isinstance(record := exhibit.record, RerunRecord):
            yield from ((exhibit, record, run) for run in record.runs)


def _setbacks(
    exhibits: Sequence[Exhibit],
    attempts: pl.DataFrame,
    candidate: Activity,
    accepted: Collection[str],
) -> Iterator[Setback]:
    """A win counts even if the gate's selection leaves it out, but not once it is disputed."""
    runs = [
        r for *_, r in _runs(exhibits) if r.label == "win" and r.outcome in ("broke", "undecided")
    ]
    named = attempts.filter(pl.col("task").is_in([run.task for run in runs]), label="failure")
    disputed = set(named.select("task", "attempt").rows())
    found = dict.fromkeys(
        ("lost" if run.outcome == "broke" else "undecided", run.task, run.attempt, run.reason)
        for run in sorted(runs, key=lambda run: run.outcome != "broke")
        if (run.task, run.attempt) not in disputed
    )
    for kind, task, attempt, reason in found:
        id = "R-" + digest_of(candidate.hash, kind, task, attempt, reason)
        yield Setback(id, task, attempt, kind, reason, id in accepted)


def _kept_wins(
    exhibits: Sequence[Exhibit], replayed: Evidence
) -> Mapping[_Attempt, list[tuple[str, frozenset[str]]]]:
    """The wins that every run kept, with the exhibit and the marks of each run from the start."""
    runs = list(_runs(exhibits))
    wins = replayed.attempts.filter(
        pl.col("task").is_in(list({run.task for *_, run in runs} - {*replayed.mined_from})),
        label="win",
        accepted=False,
    )
    sound = set(wins.select("task", "attempt").rows()) - {
        (run.task, run.attempt) for *_, run in runs if run.outcome not in ("kept", "skipped")
    }
    kept = defaultdict(list)
    for exhibit, record, run in runs:
        if record.start == "start" and run.outcome == "kept" and (run.task, run.attempt) in sound:
            kept[run.task, run.attempt].append((exhibit.digest, frozenset(run.exercised)))
    return kept


def _settled(
    difference: SortedDifference,
    demanded: exercise.Marks,
    exhibits: Sequence[Exhibit],
    kept: Mapping[_Attempt, list[tuple[str, frozenset[str]]]],
    policy: GatePolicy,
) -> tuple[SortedDifference, set[str]]:
    showing = [{digest for digest, marks in runs if demanded <= marks} for runs in kept.values()]
    count, needed = sum(map(bool, showing)), max(1, policy.min_wins)
    digests = set().union(*showing) if count >= needed else set()
    digests |= {e.digest for e in exhibits if demanded <= _shown_by_eval(e.record)}
    if digests:
        return replace(difference, status="settled", count=count or None), digests
    so_far = f" ({count:,} so far)" if exhibits else ""
    remedy = (
        f"give as `--evidence` a `lab rerun` from the start that keeps {counted(needed, 'win')} "
        f"in which {' and '.join(sorted(demanded))}{so_far}"
    )
    if all(mark.endswith("was loaded") for mark in demanded):
        remedy += ", or a passing `lab skill eval` that loads it"
    return replace(difference, remedy=remedy), digests


def _passes(record: EvalRecord) -> bool:
    cases = record.cases
    return record.gate == "pass" and cases.passed > 0 and not (cases.failed or cases.errors)


def _shown_by_eval(record: RerunRecord | EvalRecord) -> set[str]:
    if isinstance(record, RerunRecord) or record.partial or not _passes(record):
        return set()
    return {exercise.loaded(record.skill.name, file) for file in record.loaded}


def _faults(exhibit: Exhibit) -> Iterator[Reason]:
    record = exhibit.record
    if isinstance(record, RerunRecord):
        if errors := [run for run in record.runs if run.outcome == "error"]:
            text = f"The provider failed in {counted(len(errors), 'run')} of {exhibit.source}"
            yield Reason(
                "inconclusive", "provider_error", f"{text}: {errors[0].reason}", "run it again"
            )
    elif record.cases.errors:
        text = f"The provider failed in {counted(record.cases.errors, 'case')} of {exhibit.source}"
        yield Reason("inconclusive", "provider_error", text, "run it again")
    elif not _passes(record):
        text = f"The eval of `{record.skill.name}` in {exhibit.source} does not pass"
        yield Reason("inconclusive", "eval", text, "mend the skill, and evaluate it again")


def _kind(exhibit: Exhibit) -> str:
    return "rerun" if isinstance(exhibit.record, RerunRecord) else "skill-eval"


def _told(record: RerunRecord | EvalRecord) -> str:
    if isinstance(record, EvalRecord):
        cases, some = record.cases, ", of some of its cases only" * record.partial
        passed = f"{cases.passed:,} of {cases.total:,} pass"
        return f"an eval of `{record.skill.name}` on {record.model}{some}: {passed}"
    counts = Counter(run.outcome for run in record.runs if run.label == "win")
    wins = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common()) or "none"
    start = f"the {record.start}" if isinstance(record.start, str) else f"entry {record.start}"
    unjudged = f"; not compared: {', '.join(record.free_text)}" * bool(record.free_text)
    return f"a re-run from {start} on {', '.join(record.models)}; wins: {wins}{unjudged}"
