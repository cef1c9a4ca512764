"""An activity's case or flow, bare, or with what a replay found written on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import polars as pl

from lab.activity import Activity
from lab.cmmn import ActivityCase, CaseModel
from lab.errors import UsageError, did_you_mean
from lab.flow import Flow
from lab.report.diagrams import cases, decisions
from lab.report.diagrams.shapes import Line
from lab.report.view import View, render
from lab.report.wording import GLYPHS, clip, tone
from lab.workbench import Replay
from lab.workbench.findings import SUBMISSION

Drawable: TypeAlias = Activity | CaseModel | Flow
_Notes: TypeAlias = Mapping[str, Sequence[Line]]

_STEPS = 300
_COUNTED = ("lost", "reopened", "loosened", "unknown", "caught")
_STATE_TONES = {"completed": "good", "failed": "bad", "active": "note"}


def activity(model: Activity) -> View:
    """Its case or flow, its criteria and its decisions."""
    logic = model.logic
    return render(
        "activity.html",
        model.name,
        activity=model,
        diagram=diagram(model),
        criteria=list(model.manifest.criteria.items()),
        decisions=decisions.graph(logic.decisions) if logic.decisions else None,
    )


def diagram(
    model: Drawable,
    *,
    states: Mapping[str, str] | None = None,
    refusals: Mapping[str, int] | None = None,
) -> View:
    """A case in CMMN's notation, or a flow as its steps. Both mappings are by an item's name."""
    notes: dict[str, list[Line]] = {}
    for name, count in (refusals or {}).items():
        notes.setdefault(name, []).append(_note(f"{count:,} refused", "bad" if count else "plain"))
    for name, state in (states or {}).items():
        notes.setdefault(name, []).append(_note(state, _STATE_TONES.get(state, "plain")))
    known = _names(model)
    for name in notes.keys() - set(known):
        raise UsageError(f"the model has no item `{name}`", help=did_you_mean(name, known))
    return _drawn(model, notes)


def refusals(result: Replay) -> View:
    """The candidate, with the failures that it catches and the wins that it loses at each step."""
    names = _names(result.candidate)
    flipped = result.attempts.filter(pl.col("change").is_in(_COUNTED))
    counts = flipped.group_by("step", "change").len().rows()
    notes: dict[str, list[Line]] = {}
    elsewhere = 0
    for step, change, count in sorted(counts, key=lambda row: _COUNTED.index(row[1])):
        if step == SUBMISSION:
            words, step = f"{count:,} {change} at submission", names[0]
        elif step in names:
            words = f"{count:,} {change}"
        else:
            elsewhere += count
            continue
        notes.setdefault(step, []).append(_note(words, tone(change)))
    about = "Each attempt counts once, at the step that decides it."
    if elsewhere:
        about += f" Left out: {elsewhere:,} at steps that the candidate does not have."
    return _titled("Where the candidate objects", about, _drawn(result.candidate, notes))


def states(
    result: Replay,
    task: str,
    *,
    at: int | None = None,
    side: Literal["baseline", "candidate"] = "candidate",
) -> View:
    """One of the two models as it stands after the entry `at` of a task, or at its end."""
    if side not in ("baseline", "candidate"):
        raise UsageError(f"`{side}` is not a side", help="use baseline or candidate")
    explanation = result.explain(task)
    latest: dict[str, str] = {}
    completions: Counter[str] = Counter()
    for seq, outputs in getattr(explanation, side).items():
        for element, _, source, target in outputs.transitions if at is None or seq <= at else ():
            # The instance that waits for a repetition says nothing of the work that was done.
            if not (
                completions[element] and "available" in (source, target) and target != "active"
            ):
                latest[element] = target
            completions[element] += target == "completed"
    found = [f for attempt in explanation.attempts for f in getattr(attempt, side)]
    model: Activity = getattr(result, side)
    notes: dict[str, list[Line]] = {}
    for step, kind in dict.fromkeys(
        (f.step, f.kind) for f in found if at is None or f.entry.seq <= at
    ):
        name, where = (_names(model)[0], " at submission") if step == SUBMISSION else (step, "")
        notes.setdefault(name, []).append(_note(kind + where, tone(kind)))
    for name, state in latest.items():
        times = f" ×{completions[name]}" if completions[name] > 1 and state == "completed" else ""
        notes.setdefault(name, []).append(_note(state + times, _STATE_TONES.get(state, "plain")))
    moment = "at its end" if at is None else f"after entry {at}"
    about = f"Under the {side}, {moment}. Replay goes on past a finding, as the recording did."
    return _titled(f"Task {clip(explanation.task, 120)}", about, _drawn(model, notes))


def _note(words: str, tone: str) -> Line:
    return Line(f"{GLYPHS[tone]} {words}", tone)


def _titled(title: str, about: str, drawing: View) -> View:
    return render("titled.html", title, about=about, body=drawing)


def _bare(model: Drawable) -> CaseModel | Flow:
    if not isinstance(model, Activity):
        return model
    paradigm = model.logic.paradigm
    assert isinstance(paradigm, ActivityCase | Flow)
    return paradigm.model if isinstance(paradigm, ActivityCase) else paradigm


def _names(model: Drawable) -> list[str]:
    """That of the whole comes first."""
    bare = _bare(model)
    return list(bare.elements) if isinstance(bare, Flow) else [item.name for item in bare.items]


def _drawn(model: Drawable, notes: _Notes) -> View:
    bare = _bare(model)
    if isinstance(bare, Flow):
        return render("flow.html", bare.name, flow=bare, groups=bare.groups[:_STEPS], notes=notes)
    return cases.case(bare, notes)
