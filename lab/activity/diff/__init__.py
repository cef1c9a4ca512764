"""Every difference between two activities, in plain words, sorted by what can judge it."""

from __future__ import annotations

from lab.activity.diff.contract import contract_differences, file_differences
from lab.activity.diff.difference import Difference
from lab.activity.diff.model import (
    decision_differences,
    edited_rules,
    element_differences,
    rule_differences,
)
from lab.activity.package import Package
from lab.display import drawn

__all__ = ["Diff", "Difference", "diff", "edited_rules"]


class Diff(list[Difference]):
    """The differences, and the two activities that they lie between."""

    _repr_html_ = drawn

    def __init__(self, old: Package, new: Package) -> None:
        super().__init__(_differences(old, new))
        self.old, self.new = old, new


def diff(old: Package, new: Package) -> Diff:
    return Diff(old, new)


def _differences(old: Package, new: Package) -> list[Difference]:
    if old.hash == new.hash:
        return []
    differences = [
        *rule_differences(old.logic, new.logic),
        *decision_differences(old.logic, new.logic),
        *element_differences(old.logic, new.logic),
        *contract_differences(old.logic, new.logic),
        *file_differences(old, new),
    ]
    return differences or [Difference("cosmetic", "only layout, ids or comments differ")]
