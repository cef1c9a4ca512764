"""The values that a rule read, in the words that it was written in."""

from __future__ import annotations

from collections.abc import Iterator

from lab import feel
from lab.activity import Rule
from lab.engine import TaskView
from lab.feel import tree
from lab.text import clipped, one_line

_CONNECTIVES = (
    *(tree.And, tree.Or, tree.Compare, tree.Between, tree.Arithmetic),
    *(tree.Negate, tree.If, tree.Interval, tree.List),
)


def readings(rule: Rule, view: TaskView) -> dict[str, str]:
    """To be called just after the rule was evaluated, while the view holds what it concluded."""
    if rule.expression is None:
        return {}
    concluded = [decision for decision in rule.decisions if decision.name in view]
    values = dict(_operands(rule.expression, view))
    # A decision that could not be concluded is where the cause lies.
    for decision in concluded or rule.decisions[:1]:
        values[decision.name] = _shown(tree.Name(decision.name), view)
        for table in decision.tables:
            for column in table.inputs:
                if (
                    column.expression
                    and {path[0] for path in column.expression.reads} <= rule.roots
                ):
                    values.setdefault(
                        column.label or column.text, _shown(column.expression.tree, view)
                    )
    return values


def _operands(expression: feel.Expression, view: TaskView) -> Iterator[tuple[str, str]]:
    pending = [expression.tree]
    while pending:
        node = pending.pop()
        if isinstance(node, tree.In):
            pending.append(node.value)
        elif isinstance(node, _CONNECTIVES) or (
            isinstance(node, tree.Call) and node is expression.tree
        ):
            pending += reversed(
                node.arguments if isinstance(node, tree.Call) else tree.children(node)
            )
        elif isinstance(node, tree.Quantified):
            pending.append(node.iterations[0].source)
            outer = feel.reads_of(node) - feel.reads_of(node.iterations[0].source)
            yield from ((".".join(path), _shown(_path(path), view)) for path in sorted(outer))
        elif feel.reads_of(node) and node.span:
            yield one_line(expression.text[slice(*node.span)]), _shown(node, view)


def _path(path: feel.Path) -> tree.Node:
    node: tree.Node = tree.Name(path[0])
    for name in path[1:]:
        node = tree.Field(node, name)
    return node


def _shown(node: tree.Node, view: TaskView) -> str:
    try:
        value = feel.compile_tree(node, strict=True)(view)
    except feel.Undecided:
        return "unknown"
    if node == tree.Name("results"):
        value = [result["step"] for result in value]
    return clipped(feel.show(value))
