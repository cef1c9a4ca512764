"""Replays one task uncached, and tells what each model made of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from lab import feel
from lab.activity import Activity, Rule
from lab.activity.diff import edited_rules
from lab.coded import up_to
from lab.display import drawn
from lab.engine import Engine, Evaluation, Trace
from lab.memory import Dataset, Entry
from lab.memory.shapes import Shapes
from lab.paradigm import Transition
from lab.text import clipped
from lab.workbench.cases import cases
from lab.workbench.changes import Comparer
from lab.workbench.findings import Finding
from lab.workbench.footage import Footage
from lab.workbench.history import existing_steps
from lab.workbench.player import Played, Player
from lab.workbench.readings import readings
from lab.workbench.tape import Tape, whole_tape


class Outputs(NamedTuple):
    """What the engine put out for one entry."""

    evaluations: Mapping[Rule, Evaluation]
    transitions: list[Transition]


@dataclass(frozen=True, slots=True)
class ExplainedFinding:
    entry: Entry
    kind: str
    step: str
    reason: str
    place: str
    """The file and line of the rule, if a rule is the cause."""
    rows: tuple[str, ...]
    """The table rows that it hit."""
    values: Mapping[str, str]
    """What it read, as FEEL."""


@dataclass(frozen=True, slots=True)
class ExplainedAttempt:
    attempt: int
    label: str
    change: str | None
    decided_at: int | None
    """The seq of the entry whose finding decides the change."""
    baseline: tuple[ExplainedFinding, ...] = ()
    candidate: tuple[ExplainedFinding, ...] = ()


@dataclass(frozen=True, slots=True, repr=False)
class Explanation:
    task: str
    attempts: tuple[ExplainedAttempt, ...]
    entries: tuple[Entry, ...]
    baseline: Mapping[int, Outputs]
    """The baseline's full trace, by the seq of each input entry."""
    candidate: Mapping[int, Outputs]

    _repr_html_ = drawn

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(self._told(attempt)) for attempt in self.attempts)

    def timeline(self) -> str:
        """Each input entry, with the candidate's evaluations and transitions under it."""
        lines = []
        for entry in self.entries:
            if outputs := self.candidate.get(entry.seq):
                lines.append(f"{entry.seq:>5}  {_recorded(entry)}")
                for rule, evaluation in outputs.evaluations.items():
                    value = evaluation.undecided or feel.show(evaluation.value)
                    lines.append(f"         {clipped(rule.text, 70)} -> {clipped(value)}")
                lines += [
                    f"         {t.element}: {t.event}, now {t.target}" for t in outputs.transitions
                ]
        return "\n".join(lines)

    def _told(self, attempt: ExplainedAttempt) -> Iterator[str]:
        outcome = attempt.change or "not scored"
        about = (
            f"attempt {attempt.attempt} of {len(self.attempts)}"
            if len(self.attempts) > 1
            else "the attempt"
        )
        yield f"{outcome}  {self.task}  ({about}: {attempt.label})"
        entries = {f.entry.seq: f for f in (*attempt.baseline, *attempt.candidate)}
        if not entries:
            yield "  both models go along with the whole recording"
        for seq, first in sorted(entries.items()):
            decides = "  (decides)" if len(entries) > 1 and seq == attempt.decided_at else ""
            yield f"  entry {seq}  {first.step}{decides}"
            yield f"    recorded:   {_recorded(first.entry)}"
            for side, findings in (
                ("baseline", attempt.baseline),
                ("candidate", attempt.candidate),
            ):
                here = {finding.reason: finding for finding in findings if finding.entry.seq == seq}
                lines = [line for finding in here.values() for line in _lines(finding)] or [
                    "goes along with it"
                ]
                yield f"    {side + ':':<12}{lines[0]}"
                yield from (" " * 16 + line for line in lines[1:])


def explain(dataset: Dataset, baseline: Activity, candidate: Activity, task: str) -> Explanation:
    task = _full_id(dataset, task)
    entries = {entry.seq: entry for entry in dataset.entries(task)}
    inputs = dataset.scan(inputs_only=True)
    footage = Footage(Shapes.of(inputs.filter(pl.col("task") == task)))
    tape = whole_tape(footage, None)
    existed = existing_steps(dataset, baseline.logic, [candidate.logic])
    (old, old_trace), (new, new_trace) = (
        _traced(tape, model, existed) for model in (baseline, candidate)
    )
    comparer = Comparer(edited_rules(baseline.logic, candidate.logic))
    found = cases(footage, up_to(footage.shapes.attempts.height), old, new)
    attempts = []
    for ordinal, code in enumerate(found.codes, 1):
        placed = found.values[code]
        change, deciding, _ = comparer.compare(*placed)
        attempts.append(
            ExplainedAttempt(
                ordinal,
                placed.attempt.label,
                change,
                deciding.at if deciding else None,
                tuple(_explained(f, entries[f.at], old_trace) for f in placed.baseline),
                tuple(_explained(f, entries[f.at], new_trace) for f in placed.candidate),
            )
        )
    return Explanation(task, tuple(attempts), tuple(entries.values()), old_trace, new_trace)


def _full_id(dataset: Dataset, task: str) -> str:
    """The start of an id is enough, if only one task has it."""
    ids = dataset.task_ids()
    starting = ids.filter(ids.str.starts_with(task))
    return str(starting[0]) if task and len(starting) == 1 else task


def _traced(
    tape: Tape, model: Activity, existed: frozenset[str]
) -> tuple[Played, dict[int, Outputs]]:
    trace, seqs = Trace(look=readings), tape.fed["seq"].to_list()
    outputs: dict[int, Outputs] = {}

    def keep(position: int) -> None:
        outputs[seqs[position]] = Outputs(*trace.take())

    engine = Engine(model.logic, cache_limit=0)
    return Player(engine, tape, existed, trace=trace, after_entry=keep).play()[0], outputs


def _explained(finding: Finding, entry: Entry, trace: Mapping[int, Outputs]) -> ExplainedFinding:
    rule = finding.rule
    # A stage's condition may have been judged well before the step that it holds back.
    earlier = (trace[seq].evaluations for seq in reversed(list(trace)) if seq <= finding.at)
    evaluation = next((found[rule] for found in earlier if rule in found), None) if rule else None
    rows = (
        tuple(f"`{table.name}` rule {row.number}: {row}" for table, row in evaluation.rows)
        if evaluation
        else ()
    )
    place = str(rule.place) if rule else ""
    return ExplainedFinding(
        entry,
        finding.kind,
        finding.step,
        finding.reason,
        place,
        rows,
        evaluation.seen if evaluation else {},
    )


def _lines(finding: ExplainedFinding) -> Iterator[str]:
    lead = {"blocked": "refuses it; ", "diverged": "differs; "}.get(finding.kind, "")
    yield lead + finding.reason
    yield from (f"{name} = {value}" for name, value in finding.values.items())
    yield from (f"hit {row}" for row in finding.rows)
    if finding.place:
        yield f"at {finding.place}"


def _recorded(entry: Entry) -> str:
    detail = (
        ""
        if entry.detail is None or entry.type == "declaration"
        else clipped(feel.show(entry.detail), 160)
    )
    if entry.type in ("request", "call", "submit"):
        verb = {
            "request": f"asked for {entry.name}",
            "call": f"called a person for {entry.name}",
            "submit": "submitted the work",
        }
        refused = ", and was refused" if entry.status == "refused" else ""
        return f"{verb[entry.type]}{' with ' + detail if detail else ''}{refused}"
    return " ".join(part for part in (entry.type, entry.name, entry.status, detail) if part)
