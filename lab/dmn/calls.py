"""Finds calls that are not FEEL's: they would give null, and a null cell quietly does not match."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from lab import feel
from lab.dmn.errors import DecisionError
from lab.dmn.formulas import Formula
from lab.dmn.items import unwrapped
from lab.dmn.members import Kind, Link, Member, Reference
from lab.errors import ExpressionError, LabError, did_you_mean
from lab.feel import tree, types
from lab.feel.builtins import BUILTINS


def foreign_call(member: Member, known: Collection[str]) -> LabError | None:
    """The first call of a method, or of a function that nothing defines."""
    for formula in member.formulas:
        nodes = tree.walk(formula.parsed.tree) if "(" in formula.parsed.text else ()
        for node in nodes:
            if isinstance(node, tree.Call) and (fault := _fault(member, formula, node, known)):
                return fault
    return None


def _fault(
    member: Member, formula: Formula, call: tree.Call, known: Collection[str]
) -> LabError | None:
    callee = call.function
    place = replace(formula.place, text=formula.parsed.text, span=callee.span)
    if isinstance(callee, tree.Field) and _is_data(member, formula, callee):
        problem = f"the method call `.{callee.name}()` is not supported in {formula.context}"
        return ExpressionError(problem, place, "use one of FEEL's functions, or read a field")
    if not isinstance(callee, tree.Name) or callee.name in BUILTINS or callee.name in formula.bound:
        return None
    if (callee.name,) not in formula.parsed.reads or _may_be_function(
        member.links.get(callee.name)
    ):
        return None
    # The TCK has models that call unknown functions, so only the decisions that do are refused.
    # In a process engine's file, such a call runs Java.
    kind = ExpressionError if member.document.vendor else DecisionError
    help = (
        did_you_mean(callee.name, {*BUILTINS, *known} - {callee.name})
        or "define it as a knowledge model"
    )
    return kind(f"unknown function `{callee.name}` in {formula.context}", place, help)


def _may_be_function(link: Link | None) -> bool:
    if not isinstance(link, Reference):
        return False
    if link.member.kind in (Kind.KNOWLEDGE, Kind.SERVICE):
        return True
    shape = unwrapped(link.member.type)[0]
    fits = shape in (None, types.ANY, types.BY_NAME["function"]) or isinstance(
        shape, types.FunctionOf
    )
    return fits and link.member.xml is not None


def _is_data(member: Member, formula: Formula, callee: tree.Field) -> bool:
    """Whether the field belongs to something that cannot hold a FEEL function."""
    root: tree.Node = callee
    while isinstance(root, tree.Field | tree.Filter):
        root = root.base
    if not isinstance(root, tree.Name):
        return isinstance(root, tree.Literal) or bool(member.document.vendor)
    if root.name in (tree.INPUT, getattr(formula.parsed, "input_name", None)):
        return True
    link = member.links.get(root.name)
    if root.name in formula.bound or not isinstance(link, Reference):
        return False
    if link.member.kind is not Kind.INPUT:
        return link.output is not None
    declared = member.type_of(feel.Expression("", callee), formula.bound)
    return not isinstance(unwrapped(declared)[0], types.FunctionOf)
