"""Compares two models' findings on one attempt."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from lab.workbench.conclusions import same_conclusion
from lab.workbench.findings import Finding

WIN_CHANGES = ("kept", "regained", "lost", "loosened", "inherited", "unknown")
FAILURE_CHANGES = ("caught", "missed", "reopened", "loosened", "inherited", "unknown")


class Attempt(NamedTuple):
    label: str
    label_entry: int | None
    corrections: Callable[[], Mapping[str, Any]]
    """What a person corrected each step's or port's value to."""


class Concern(NamedTuple):
    """Findings at one entry that count against the candidate, unless a person accepts them."""

    kind: str
    """lost, reopened, loosened, unknown, or unblocked: the baseline's block is no longer sure."""
    findings: Sequence[Finding]


class Compared(NamedTuple):
    change: str | None
    finding: Finding | None
    """The finding that decides. For a reopened failure it is the baseline's."""
    concerns: Sequence[Concern] = ()


class Comparer:
    def __init__(self, edited: Mapping[str, str]) -> None:
        """`edited` gives the baseline's key for each rule that the candidate edited."""
        self._edited = edited

    def compare(
        self, attempt: Attempt, baseline: Sequence[Finding], candidate: Sequence[Finding]
    ) -> Compared:
        if attempt.label == "failure" and attempt.label_entry is not None:
            baseline = _before(attempt.label_entry, baseline)
            candidate = _before(attempt.label_entry, candidate)
        new = candidate
        if baseline:
            inherited = {self._identity(finding) for finding in baseline}
            new = [finding for finding in candidate if self._identity(finding) not in inherited]
        if attempt.label == "win":
            return _win(baseline, candidate, new)
        if attempt.label == "failure":
            return _failure(attempt, baseline, candidate, new)
        return Compared(None, next(iter(new or candidate), None))

    def _identity(self, finding: Finding) -> Hashable:
        if (rule := finding.rule) is None:
            return finding.at, finding.kind, finding.about
        if finding.kind == "undecided":
            # History is as silent on an edited rule as on a new one.
            return finding.at, finding.kind, rule.digest
        return finding.at, finding.kind, self._edited.get(rule.key, rule.key), finding.about


def _win(
    baseline: Sequence[Finding],
    candidate: Sequence[Finding],
    new: Sequence[Finding],
) -> Compared:
    if not candidate:
        return Compared("regained" if baseline else "kept", None)
    if not new:
        return Compared("inherited", candidate[0])
    kinds = {"blocked": "lost", "diverged": "lost", "loosened": "loosened", "undecided": "unknown"}
    concerns = [Concern(kinds[found[0].kind], found) for found in _by_entry(new)]
    return Compared(concerns[0].kind, new[0], concerns)


def _failure(
    attempt: Attempt,
    baseline: Sequence[Finding],
    candidate: Sequence[Finding],
    new: Sequence[Finding],
) -> Compared:
    was_blocked = [finding for finding in baseline if catches(attempt, finding)]
    is_blocked = [finding for finding in candidate if catches(attempt, finding)]
    concerns = [Concern("loosened", [finding]) for finding in new if finding.kind == "loosened"]
    if was_blocked and not is_blocked:
        kind = "unblocked" if candidate else "reopened"
        concerns.append(Concern(kind, [was_blocked[0], *new]))
    if new and new[0].kind == "loosened":
        return Compared("loosened", new[0], concerns)
    if was_blocked and is_blocked:
        return Compared("inherited", is_blocked[0], concerns)
    if not candidate:
        return (
            Compared("reopened", was_blocked[0], concerns)
            if was_blocked
            else Compared("missed", None)
        )
    if not new:
        return Compared("inherited", candidate[0], concerns)
    # Choosing another port diverges twice at one entry, and only one of the two is the correction.
    catch = next((each for each in new if each.at == new[0].at and each in is_blocked), None)
    return Compared("caught" if catch else "unknown", catch or new[0], concerns)


def catches(attempt: Attempt, finding: Finding) -> bool:
    if finding.kind != "diverged" or finding.rule is None:
        return finding.kind == "blocked"
    corrections, owner = attempt.corrections(), finding.rule.owner
    if finding.rule.role == "choice":
        return finding.value is True and owner in corrections
    return owner in corrections and same_conclusion(finding.value, corrections[owner])


def _before(label_entry: int, findings: Sequence[Finding]) -> list[Finding]:
    return [
        finding for finding in findings if finding.at < label_entry or finding.kind == "loosened"
    ]


def _by_entry(findings: Sequence[Finding]) -> list[list[Finding]]:
    return [list(found) for _, found in groupby(findings, key=lambda finding: finding.at)]
