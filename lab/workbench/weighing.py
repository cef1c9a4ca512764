"""Weighs re-runs and evals: which differences they settle, and what they hold against them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from lab.activity import Activity
from lab.activity.rules import digest_of
from lab.text import counted
from lab.workbench import exercise
from lab.workbench.evidence import EvalRecord, Exhibit, RerunRecord, Run, drawn
from lab.workbench.gate import Evidence, Reason, Setback, SortedDifference
from lab.workbench.policy import GatePolicy


@dataclass(frozen=True, slots=True)
class Weighed:
    """A re-run or an eval that the gate was given."""

    kind: str
    """`rerun` or `skill-eval`."""
    source: str
    digest: str
    """The seal of its result file."""
    text: str
    settles: tuple[str, ...]
    """The ids of the differences that it helped to settle."""


class _Kept(NamedTuple):
    wins: list[list[tuple[str, frozenset[str]]]]
    """For each win that counts: the exhibit and the marks of each of its runs from the start."""
    gap: str | None
    """The task of a win that was not re-run, where wins drawn after it were."""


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
    wins = (run for *_, run in _runs(exhibits) if run.label == "win")
    runs = [run for run in wins if run.outcome in ("broke", "undecided")]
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


def _kept_wins(exhibits: Sequence[Exhibit], replayed: Evidence) -> _Kept:
    """Wins count in the order of the draw, up to the first that was left out: none is picked."""
    from_start, spoilt = defaultdict(list), set()
    for exhibit, record, run in _runs(exhibits):
        if run.outcome not in ("kept", "skipped"):
            spoilt.add((run.task, run.attempt))
        if record.start == "start" and run.label == "win":
            marks = frozenset(run.exercised if run.outcome == "kept" else ())
            from_start[run.task, run.attempt].append((exhibit.digest, marks))
    if not from_start:
        return _Kept([], None)
    unmined = ~pl.col("task").is_in(list(replayed.mined_from))
    wins = replayed.attempts.filter(unmined, label="win", accepted=False)
    order = drawn(wins.select("task", "attempt").rows())
    unbroken = list(takewhile(from_start.__contains__, order))
    rest = order[len(unbroken) :]
    gap = rest[0][0] if any(win in from_start for win in rest) else None
    return _Kept([from_start[win] for win in unbroken if win not in spoilt], gap)


def _settled(
    difference: SortedDifference,
    demanded: exercise.Marks,
    exhibits: Sequence[Exhibit],
    kept: _Kept,
    policy: GatePolicy,
) -> tuple[SortedDifference, set[str]]:
    showing = [{digest for digest, marks in runs if demanded <= marks} for runs in kept.wins]
    wins, needed = sum(map(bool, showing)), max(1, policy.min_wins)
    # Two evals may hold the same cases, so theirs are not added up.
    cases = {exhibit.digest: _cases_showing(demanded, exhibit.record) for exhibit in exhibits}
    most_cases = max(cases.values(), default=0)
    digests: set[str] = set().union(*showing) if wins >= needed else set()
    digests |= {digest for digest, count in cases.items() if count >= needed}
    if digests:
        return replace(difference, status="settled", count=max(wins, most_cases)), digests
    remedy = (
        f"give as `--evidence` a `lab rerun` from the start that keeps {counted(needed, 'win')} "
        f"in which {' and '.join(sorted(demanded))}"
    )
    if kept.gap:
        remedy += f" ({wins:,} so far: it left out `{kept.gap}`; re-run all wins, or a `--sample`)"
    elif kept.wins:
        remedy += f" ({wins:,} so far)"
    if all(mark.endswith("was loaded") for mark in demanded):
        remedy += f", or a whole, passing `lab skill eval` of {counted(needed, 'such case')}"
        remedy += f" ({most_cases:,} so far)" * bool(most_cases)
    return replace(difference, remedy=remedy), digests


def _passes(record: EvalRecord) -> bool:
    return 0 < record.cases.passed == record.cases.total


def _is_foreign(record: EvalRecord) -> bool:
    return record.evals.skill_name not in ("", record.skill.name)


def _cases_showing(demanded: exercise.Marks, record: RerunRecord | EvalRecord) -> int:
    if isinstance(record, RerunRecord):
        return 0
    if record.partial or _is_foreign(record) or not _passes(record):
        return 0
    shown = {exercise.loaded(record.skill.name, file): n for file, n in record.loaded.items()}
    return min(shown.get(mark, 0) for mark in demanded)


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
        passed = f"{record.cases.passed:,} of {record.cases.total:,} pass"
        lead = f"an eval of `{record.skill.name}` on {record.model.name}: {passed}"
        caveats = {
            "some of its cases were left out": record.partial,
            f"its cases were written for `{record.evals.skill_name}`": _is_foreign(record),
            f"{counted(record.not_graded, 'expectation')} not graded": bool(record.not_graded),
        }
    else:
        counts = Counter(run.outcome for run in record.runs if run.label == "win")
        wins = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
        start = f"the {record.start}" if isinstance(record.start, str) else f"entry {record.start}"
        models = ", ".join(record.models)
        lead = f"a re-run from {start} on {models}; runs of wins: {wins or 'none'}"
        mocked = sum(bool(run.mocked) for run in record.runs)
        caveats = {
            f"not compared: {', '.join(record.free_text)}": bool(record.free_text),
            f"mocks answered in {counted(mocked, 'run')}": bool(mocked),
        }
    return "; ".join([lead, *(text for text, applies in caveats.items() if applies)])
