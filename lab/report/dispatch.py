"""Finds the view of an object."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from lab.display import Listing
from lab.errors import UsageError
from lab.report.view import View

# By name, so that showing one kind of object does not import the libraries behind every other.
_VIEWS = {
    "lab.workbench.result.Replay": "answer.overview",
    "lab.workbench.explanation.Explanation": "timelines.timeline",
    "lab.dmn.table.Table": "tables.table",
    "lab.dmn.model.Model": "diagrams.decisions.model_graph",
    "lab.cmmn.model.CaseModel": "models.diagram",
    "lab.flow.flow.Flow": "models.diagram",
    "lab.activity.activity.Activity": "models.activity",
    "lab.activity.diff.Diff": "diffs.diff",
    "lab.memory.dataset.Dataset": "datasets.dataset",
}
_LIST_VIEWS: dict[str, str] = {}


def show(thing: Any) -> View:
    """The view that `thing` gives by itself in a notebook."""
    if isinstance(thing, View):
        return thing
    views, sample = (_LIST_VIEWS, thing[0]) if _is_listing(thing) else (_VIEWS, thing)
    for kind in type(sample).__mro__:
        if found := views.get(f"{kind.__module__}.{kind.__name__}"):
            module, function = found.rsplit(".", 1)
            view: View = getattr(import_module(f"lab.report.{module}"), function)(thing)
            return view
    raise UsageError(f"there is no view of a `{type(sample).__name__}`")


def _is_listing(thing: object) -> bool:
    return type(thing) in (Listing, list, tuple) and bool(thing)
