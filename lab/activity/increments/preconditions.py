"""Increments on what must hold when a step is asked for."""

from __future__ import annotations

from typing import Literal

from lab import feel
from lab.activity.folder import FLOW
from lab.activity.increments import case_guards
from lab.activity.increments.base import Edits, Increment, checked, must_exist
from lab.activity.increments.case_file import CaseFile
from lab.activity.increments.flow_steps import FlowFile
from lab.activity.increments.operands import Operands, trees
from lab.activity.package import Package
from lab.activity.rules import Rule, describe
from lab.errors import Place, UsageError, did_you_mean
from lab.text import one_line


class Require(Increment):
    """Adds a precondition to those that the step has."""

    kind: Literal["require"] = "require"
    step: str
    condition: str

    def edits(self, package: Package) -> Edits:
        must_exist("step", self.step, package.logic.steps, package)
        new = checked(self.condition, describe("precondition", self.step), package)
        if package.logic.paradigm_file == FLOW:
            flow = FlowFile(package)
            flow.require(self.step, new)
            return flow.edits
        case = CaseFile(package)
        case_guards.require(case, self.step, new)
        return case.edits

    def __str__(self) -> str:
        return f"require of `{self.step}`: {one_line(self.condition)}"


class ChangePrecondition(Increment):
    kind: Literal["change_precondition"] = "change_precondition"
    step: str
    old: str
    """As the manual lists it. Spacing and comments do not matter."""
    new: str

    def edits(self, package: Package) -> Edits:
        return _revise(package, self.step, self.old, self.new)

    def __str__(self) -> str:
        return f"require of `{self.step}`: {one_line(self.new)}, instead of {one_line(self.old)}"


class RemovePrecondition(Increment):
    kind: Literal["remove_precondition"] = "remove_precondition"
    step: str
    condition: str

    def edits(self, package: Package) -> Edits:
        return _revise(package, self.step, self.condition, None)

    def __str__(self) -> str:
        return f"no longer require of `{self.step}`: {one_line(self.condition)}"


def _revise(package: Package, step: str, old: str, new: str | None) -> Edits:
    must_exist("step", step, package.logic.steps, package)
    rules = [r for r in package.logic.rules if (r.role, r.owner) == ("precondition", step)]
    if any(rule.expression is None and rule.text == one_line(old) for rule in rules):
        case = CaseFile(package)
        case_guards.revise_sentence(case, step, old, new or "")
        return case.edits
    context = describe("precondition", step)
    doomed = _among(rules, checked(old, context, package), step, package)
    added = None if new is None else checked(new, context, package)

    def edit(operands: Operands) -> str:
        """Removes the old operands, but for the last, whose place the new text takes."""
        text = operands.text
        for left in range(sum(tree in doomed for tree in operands.trees), 0, -1):
            operands = Operands(text, package.logic.names)
            tree = next(tree for tree in operands.trees if tree in doomed)
            if added is not None and left == 1:
                return operands.with_replaced(tree, added)
            text = operands.without(tree)
        return text

    if package.logic.paradigm_file == FLOW:
        flow = FlowFile(package)
        flow.revise(step, edit)
        return flow.edits
    case = CaseFile(package)
    case_guards.revise(case, step, edit)
    return case.edits


def _among(
    rules: list[Rule], old: feel.Expression, step: str, package: Package
) -> list[feel.tree.Node]:
    """The operands of `old`, each of which the step must have."""
    known = [rule.expression.tree for rule in rules if rule.expression]
    for part in old.conjuncts():
        if part.tree not in known:
            texts = list(dict.fromkeys(rule.text for rule in rules))
            raise UsageError(
                f"`{step}` has no precondition `{one_line(part.text)}`",
                Place(package.origin),
                did_you_mean(part.text, texts) or f"it has {'; '.join(texts) or 'none'}",
            )
    return trees(old)
