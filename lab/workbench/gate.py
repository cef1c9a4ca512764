"""The gate: passes only what history shows to be safe, and says what history cannot show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from lab.activity.review import Problem
from lab.text import counted, first_few
from lab.workbench.policy import GatePolicy

Gate: TypeAlias = Literal["pass", "fail", "inconclusive"]
EXIT_CODES: dict[Gate, int] = {"pass": 0, "fail": 1, "inconclusive": 3}

_ACCEPT = "accept each by its id in the gate file"
_STOPS = ".?!\u3002\uff1f\uff01 "


@dataclass(frozen=True, slots=True)
class Reason:
    """Why the gate does not pass."""

    gate: Literal["fail", "inconclusive"]
    code: str
    text: str
    remedy: str
    """What would settle it."""

    def __post_init__(self) -> None:
        # Either may end in a quoted sentence, and whoever shows them adds the full stop.
        for part in ("text", "remedy"):
            object.__setattr__(self, part, getattr(self, part).rstrip(_STOPS))

    def __str__(self) -> str:
        return f"{self.text}. To settle it: {self.remedy}."


@dataclass(frozen=True, slots=True)
class SortedDifference:
    """A difference between the two activities, and what this replay showed of it."""

    id: str
    text: str
    status: Literal["exercised", "unreached", "unhit", "unjudged", "settled", "cosmetic"]
    count: int | None
    """How many wins reached it, or attempts hit it."""
    accepted: bool
    remedy: str | None = None
    """The evidence that would settle an unjudged difference. None where none can."""


@dataclass(frozen=True, slots=True)
class Setback:
    """A win that a re-run `lost`, or left `undecided`."""

    id: str
    task: str
    attempt: int
    kind: str
    reason: str
    accepted: bool


@dataclass(frozen=True, slots=True)
class Evidence:
    attempts: pl.DataFrame
    concerns: pl.DataFrame
    differences: Sequence[SortedDifference]
    problems: Sequence[Problem]
    baseline_hash: str
    mined_from: Sequence[str]
    setbacks: Sequence[Setback] = ()
    faults: Sequence[Reason] = ()
    """What is wrong with the re-runs and evals that were given."""


def reasons_against(evidence: Evidence, policy: GatePolicy) -> tuple[Reason, ...]:
    return (
        *_review(evidence.problems),
        *_catches(evidence.attempts, policy),
        *_concerns(evidence.concerns, policy),
        *_reruns(evidence, policy),
        *evidence.faults,
        *_history(evidence, policy),
        *_differences(evidence.differences),
    )


def decide(reasons: Sequence[Reason]) -> Gate:
    if any(reason.gate == "fail" for reason in reasons):
        return "fail"
    return "inconclusive" if reasons else "pass"


def _review(problems: Sequence[Problem]) -> Iterator[Reason]:
    for problem in problems:
        if problem.severity == "error":
            what = f"{problem.code} {problem.message} ({problem.place})"
            text = f"The candidate fails `lab check`: {what}"
            remedy = problem.help or "mend the candidate"
            if remedy.endswith("?"):
                remedy = f"mend the candidate ({remedy})"
            yield Reason("fail", "check", text, remedy)


def _catches(attempts: pl.DataFrame, policy: GatePolicy) -> Iterator[Reason]:
    failures = attempts.select("task", "label", "change", "blocks").filter(label="failure")
    if (caught := failures.filter(change="caught").height) < policy.min_caught:
        text = f"It catches {counted(caught, 'failure')}, and the gate asks for {policy.min_caught}"
        yield Reason("fail", "min_caught", text, "tighten the candidate, or lower `min_caught`")
    named = failures.filter(pl.col("task").is_in(list(policy.must_catch)))
    if missed := named.filter(~pl.col("blocks"))["task"].unique(maintain_order=True).to_list():
        text = f"It does not catch what `must_catch` names: {first_few(missed)}"
        yield Reason("fail", "must_catch", text, "add a rule that blocks each")
    if absent := sorted(set(policy.must_catch) - set(named["task"])):
        text = f"`must_catch` names what is no failure in this dataset: {first_few(absent)}"
        yield Reason(
            "fail", "must_catch", text, "correct the ids, or replay the dataset that has them"
        )


def _concerns(concerns: pl.DataFrame, policy: GatePolicy) -> Iterator[Reason]:
    standing = concerns.filter(~pl.col("accepted"))
    # An attempt's earliest concern decides, but a loosening is never hidden behind another.
    first = standing.filter(pl.struct("task", "attempt").is_first_distinct())
    lost = first.filter(kind="lost")
    if lost.height > policy.max_lost:
        allowed = f", and the gate allows {policy.max_lost}" if policy.max_lost else ""
        text = f"It loses {counted(lost.height, 'win')}{allowed}"
        yield Reason(
            "fail", "lost", text, f"narrow the rule; or, where a win broke the policy, {_ACCEPT}"
        )
    if count := standing.filter(kind="reopened").height:
        text = f"It reopens {counted(count, 'failure')} that the baseline blocks"
        yield Reason("fail", "reopened", text, f"restore the rule, or {_ACCEPT}")
    if (unknown := first.filter(kind="unknown")).height:
        wins = counted(unknown.height, "win")
        text = f"History cannot judge {wins}; in the first, {unknown['reason'][0]}"
        remedy = (
            "record tasks that hold what the rule reads, "
            f"test for presence first (`x = null or ...`), or {_ACCEPT}"
        )
        yield Reason("inconclusive", "unknown", text, remedy)
    if count := standing.filter(kind="unblocked").height:
        failures = counted(count, "failure")
        text = f"History cannot show that it still blocks {failures} that the baseline blocks"
        yield Reason(
            "inconclusive",
            "unblocked",
            text,
            f"keep the baseline's rule beside the new one, or {_ACCEPT}",
        )
    if count := standing.filter(kind="loosened").height:
        where = counted(count, "attempt")
        text = f"It allows what was refused in {where}, and nobody knows what would have followed"
        yield Reason("inconclusive", "loosened", text, f"restore the rule, or {_ACCEPT}")


def _reruns(evidence: Evidence, policy: GatePolicy) -> Iterator[Reason]:
    standing = [setback for setback in evidence.setbacks if not setback.accepted]
    lost, undecided = (
        {(each.task, each.attempt): each for each in standing if each.kind == kind}
        for kind in ("lost", "undecided")
    )
    if lost:
        replayed = evidence.concerns.filter(kind="lost", accepted=False).select("task", "attempt")
        if (count := len({*lost, *replayed.rows()})) > policy.max_lost:
            text = f"It loses {counted(len(lost), 'win')} in a re-run"
            if policy.max_lost:
                text += f", {count:,} with replay, and the gate allows {policy.max_lost}"
            remedy = f"mend the candidate; or, where the new work is right too, {_ACCEPT}"
            yield Reason("fail", "rerun_lost", text, remedy)
    if left := [each for attempt, each in undecided.items() if attempt not in lost]:
        text = (
            f"A re-run left {counted(len(left), 'win')} undecided; in the first, {left[0].reason}"
        )
        remedy = f"re-run with mocks for what the recording cannot answer, or {_ACCEPT}"
        yield Reason("inconclusive", "rerun_undecided", text, remedy)


def _history(evidence: Evidence, policy: GatePolicy) -> Iterator[Reason]:
    attempts = evidence.attempts.select("task", "change", "accepted", "version", "baseline")
    wins = attempts.filter(pl.col("change").is_in(["kept", "regained", "lost"]), accepted=False)
    judged = wins.filter(~pl.col("task").is_in(list(evidence.mined_from))).height
    if judged < (needed := max(1, policy.min_wins)):
        besides = " besides those that it was mined from" if judged < wins.height else ""
        text = f"Too few wins: replay judged {judged}{besides}, and the gate needs {needed}"
        yield Reason(
            "inconclusive", "min_wins", text, "record or label more tasks, or lower `min_wins`"
        )
    astray = attempts.filter(
        pl.col("version") == evidence.baseline_hash, pl.col("baseline") != "green"
    )
    if tasks := astray["task"].unique(maintain_order=True).to_list():
        count = counted(len(tasks), "task")
        text = f"The baseline does not reproduce {count} recorded under it: {first_few(tasks)}"
        yield Reason(
            "inconclusive",
            "unreproduced",
            text,
            "find with `lab explain` where they part, and mend the recording",
        )


def _differences(differences: Sequence[SortedDifference]) -> Iterator[Reason]:
    wording = {
        "unreached": ("No win reached this change", "replay wins that go through it"),
        "unhit": ("No attempt hit this change", "replay tasks that hit it"),
        "unjudged": ("Replay cannot judge this difference", "leave it out of this candidate"),
    }
    for difference in differences:
        if difference.status in wording and not difference.accepted:
            lead, remedy = wording[difference.status]
            accept = f"{difference.remedy or remedy}, or accept `{difference.id}` in the gate file"
            yield Reason("inconclusive", difference.status, f"{lead}: {difference.text}", accept)
