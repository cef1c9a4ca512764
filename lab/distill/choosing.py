"""Puts together the drafts that stand and add something to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from lab.activity import Activity
from lab.activity.increments import AddColumn, AddRule, RemoveRule
from lab.distill.mining import MOST_LOST
from lab.distill.trial import AS_GOOD, Tried
from lab.errors import LabError

_MOST_AT_RISK = 0.03


def discredited(tried: Sequence[Tried]) -> list[Tried]:
    """All the rules on thin evidence, if between them they fare badly on the groups held out.

    One rule's held-out groups are too few to judge it, and those that spare it do so by luck.
    """
    thin = [each for each in tried if each.draft.is_thin and each.replay is not None]
    if not thin:
        return []
    unseen = pl.concat(
        each.attempts("caught", "missed", "kept", "lost", "unknown")
        .filter(~pl.col("group").is_in(list(each.parts.fitted_groups)))
        .select("task", "attempt", "label", "change")
        for each in thin
    ).unique()
    wins = unseen.filter(label="win")
    lost = wins.filter(pl.col("change") != "kept").height
    caught = unseen.filter(change="caught").height
    bearable = max(1, MOST_LOST * caught, _MOST_AT_RISK * wins.n_unique(["task", "attempt"]))
    return thin if lost > bearable else []


def choose(
    baseline: Activity, standing: Sequence[Tried], support: int
) -> tuple[Activity, Mapping[Tried, str]]:
    """The candidate, and why each that it lacks was passed over."""
    candidate, passed_over = baseline, {}
    gains: set[tuple[str, int, str]] = set()
    renumbered: set[str] = set()
    for each in standing:
        increments, new = each.draft.increments, each.gains - gains
        tables = {table for edit in increments if (table := getattr(edit, "table", None))}
        if len(new) <= (1 - AS_GOOD) * len(each.gains) or each.groups_of(new) < support:
            passed_over[each] = "those recommended do nearly all that it does"
        elif tables & renumbered:
            passed_over[each] = "one that is recommended renumbers the same table"
        else:
            try:
                candidate = candidate.amend(*increments)
            except LabError as error:
                passed_over[each] = f"it clashes with those recommended: {error.message}"
                continue
            gains |= new
            if any(isinstance(edit, AddRule | RemoveRule | AddColumn) for edit in increments):
                renumbered |= tables
    return candidate, passed_over
