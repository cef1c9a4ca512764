"""Finds the view of an object."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from lab.display import Listing
from lab.errors import UsageError
from lab.report.view import View

# By name, so that showing one kind of object does not import the libraries behind every other.
_VIEWS = {
    "lab.workbench.result.Replay": "answer:overview",
    "lab.workbench.explanation.Explanation": "timelines:timeline",
    "lab.dmn.table.Table": "tables:table",
    "lab.dmn.model.Model": "diagrams.decisions:model_graph",
    "lab.cmmn.model.CaseModel": "models:diagram",
    "lab.flow.flow.Flow": "models:diagram",
    "lab.activity.activity.Activity": "models:activity",
    "lab.activity.diff.Diff": "diffs:diff",
    "lab.memory.dataset.Dataset": "datasets:dataset",
    "lab.distill.lessons.Lesson": "memory:lesson",
    "lab.distill.result.Proposal": "memory:suggestion",
    "lab.distill.result.Distillation": "memory:distillation",
    "lab.tracking.lessons.KeptLesson": "memory:lesson",
    "lab.tracking.proposals.Proposal": "library:proposal",
    "lab.tracking.versions.Version": "library:version",
    "lab.api.proposals.Dossier": "library:dossier",
    "lab.api.versions.Lineage": "library:lineage",
    "lab.evals.compare.comparison.Comparison": "experiments:comparison",
    "lab.evals.compare.standings.Standings": "experiments:standings",
    "lab.evals.rerun.result.Rerun": "experiments:rerun",
    "lab.evals.shadow.results.EvalResult": "experiments:skill_eval",
    "lab.evals.shadow.comparison.SkillComparison": "experiments:skill_comparison",
    "lab.report.slicing.Slices": "slicing:Slices.view",
    "lab.report.sweeps.Sweep": "sweeps:Sweep.view",
}
_LIST_VIEWS = {
    "lab.distill.lessons.Lesson": "memory:lessons",
    "lab.distill.result.Proposal": "memory:suggestions",
    "lab.tracking.lessons.KeptLesson": "memory:lessons",
    "lab.tracking.proposals.Proposal": "library:proposals",
    "lab.tracking.versions.Version": "library:versions",
}


def show(thing: Any) -> View:
    """The view that `thing` gives by itself in a notebook."""
    if isinstance(thing, View):
        return thing
    views, sample = (_LIST_VIEWS, thing[0]) if _is_listing(thing) else (_VIEWS, thing)
    for kind in type(sample).__mro__:
        if found := views.get(f"{kind.__module__}.{kind.__name__}"):
            view: View = resolve_name(f"lab.report.{found}")(thing)
            return view
    raise UsageError(f"there is no view of a `{type(sample).__name__}`")


def _is_listing(thing: object) -> bool:
    return type(thing) in (Listing, list, tuple) and bool(thing)
