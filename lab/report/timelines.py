"""One task, entry by entry, with what each model made of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from lab import feel
from lab.memory import Entry
from lab.report.view import View, render
from lab.workbench.explanation import ExplainedFinding, Explanation, Outputs

_ENTRIES = 300
_FINDINGS = 40
_AT_A_GLANCE = 30
_UNTOLD = ("declaration", "transition", "evaluation")
_JUDGED = ("request", "call", "submit")
_VERBS = {
    "start": "Task began",
    "message": "Message:",
    "narration": "The agent said",
    "ledger": "Saw",
    "request": "Asked for",
    "call": "Called a person for",
    "result": "Result of",
    "answer": "Answer to",
    "write": "Wrote",
    "drop": "Dropped",
    "submit": "Submitted the work",
    "end": "Task ended",
    "signal": "Labelled",
}


@dataclass(frozen=True, slots=True)
class _Side:
    findings: list[ExplainedFinding]
    rules: int
    """How many it evaluated at this entry."""

    @property
    def outcome(self) -> set[tuple[object, ...]]:
        return {(finding.kind, finding.reason) for finding in self.findings}


@dataclass(frozen=True, slots=True)
class _Row:
    entry: Entry
    sides: tuple[_Side, _Side]
    skipped: int
    """The entries left out just before it."""

    @property
    def is_judged(self) -> bool:
        return self.entry.type in _JUDGED


def words(entry: Entry) -> tuple[str, str]:
    """What happened, to be followed by the entry's name; and its detail."""
    detail = entry.detail
    if entry.type not in ("message", "narration", "thought") or not isinstance(detail, str):
        detail = "" if detail in (None, {}) else feel.show(detail)
    return _VERBS.get(entry.type, entry.type.capitalize()), detail


def timeline(explanation: Explanation, *, around: int | None = None) -> View:
    """Both models side by side. With `around`, only that many entries about each finding."""
    told = explanation.attempts
    sides = [
        (_by_entry(f for a in told for f in a.baseline), explanation.baseline),
        (_by_entry(f for a in told for f in a.candidate), explanation.candidate),
    ]
    found = {seq for findings, _ in sides for seq in findings}
    entries = [e for e in explanation.entries if _is_told(e) or e.seq in found]

    def at(seq: int) -> tuple[_Side, _Side]:
        old, new = (_side(findings, outputs, seq) for findings, outputs in sides)
        return old, new

    differing = (seq for seq in sorted(found) if at(seq)[0].outcome != at(seq)[1].outcome)
    first = next(differing, None)
    deciding = {a.decided_at for a in told if a.decided_at is not None}
    marked = {*sorted(found)[:_FINDINGS], *deciding, first}

    def table(reach: int | None) -> tuple[list[_Row], int]:
        """Its rows, and how many are left out after them."""
        shown = list(_shown(entries, marked, reach))
        steps = pairwise([-1, *shown])
        rows = [_Row(entries[i], at(entries[i].seq), i - last - 1) for last, i in steps]
        return rows, len(entries) - shown[-1] - 1

    is_long = around is None and bool(found) and len(entries) > _AT_A_GLANCE
    return render(
        "timeline.html",
        f"Task {explanation.task}",
        explanation=explanation,
        shown=table(2 if is_long else around),
        whole=table(None) if is_long else None,
        words=words,
        first=first,
    )


def _is_told(entry: Entry) -> bool:
    """A narration is what the agent said, or else the host's bookkeeping."""
    return isinstance(entry.detail, str) if entry.type == "narration" else entry.type not in _UNTOLD


def _by_entry(findings: Iterable[ExplainedFinding]) -> dict[int, list[ExplainedFinding]]:
    """A finding that counts against two attempts is told once."""
    found: dict[int, list[ExplainedFinding]] = {}
    for finding in {(f.entry.seq, f.reason): f for f in findings}.values():
        found.setdefault(finding.entry.seq, []).append(finding)
    return found


def _side(
    findings: Mapping[int, list[ExplainedFinding]], outputs: Mapping[int, Outputs], seq: int
) -> _Side:
    return _Side(findings.get(seq, []), len(outputs[seq].evaluations) if seq in outputs else 0)


def _shown(entries: list[Entry], marked: set[int | None], around: int | None) -> Iterator[int]:
    if around is None and len(entries) <= _ENTRIES:
        yield from range(len(entries))
        return
    reach = 2 if around is None else around
    centres = [index for index, entry in enumerate(entries) if entry.seq in marked]
    near = {index + step for index in centres for step in range(-reach, reach + 1)}
    outcomes = [i for i, entry in enumerate(entries) if entry.type in ("verdict", "signal")]
    opening = range(_ENTRIES // 2 if around is None else 1)
    wanted = {*near, *opening, *outcomes[-_FINDINGS:], len(entries) - 1}
    yield from (index for index in sorted(wanted) if 0 <= index < len(entries))
