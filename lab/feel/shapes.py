"""What the shape of a tree tells without evaluating it."""

from __future__ import annotations

from collections.abc import Container

from lab.feel import tree
from lab.feel.builtins import BUILTINS
from lab.feel.tree import INPUT, Node

_CONDITIONS = (
    *(tree.Compare, tree.Between, tree.In, tree.InstanceOf, tree.Empty),
    *(tree.And, tree.Or, tree.Quantified, tree.Condition),
)
_CALL_STEPS = 10


def bare(node: Node) -> Node:
    while isinstance(node, tree.Source):
        node = node.tree
    return node


def is_null(node: Node) -> bool:
    return isinstance(node, tree.Literal) and node.value is None


def is_condition(node: Node) -> bool:
    """Whether the node can only give a boolean or null."""
    match bare(node):
        case tree.Literal(value):
            return type(value) is bool
        case tree.Call(tree.Name(name)) if name in BUILTINS:
            return BUILTINS[name].signatures[0].boolean
        case other:
            return isinstance(other, _CONDITIONS)


def is_presence(test: Node, aliases: Container[str] = (INPUT,)) -> bool:
    """Whether a unary test only asks if its input is null."""
    match test:
        case tree.Bound("=" | "!=", operand):
            return is_null(operand)
        case tree.Compare("=" | "!=", tree.Name(name), other) | tree.Compare(
            "=" | "!=", other, tree.Name(name)
        ):
            return name in aliases and is_null(other)
        case tree.Empty(tree.Name(name)):
            return name in aliases
        case tree.Condition(operand):
            return not is_null(operand) and is_presence(operand, aliases)
    return is_null(test)


def mentions(node: Node, names: Container[str]) -> bool:
    return any(isinstance(part, tree.Name) and part.name in names for part in tree.walk(node))


def is_partial(node: Node) -> bool:
    """Whether the node is a test such as `> 1 and < 5`, with its left sides missing."""
    if isinstance(node, tree.And | tree.Or):
        return any(map(is_partial, node.operands))
    return isinstance(node, tree.Bound | tree.Interval)


def conjuncts(node: Node) -> list[Node]:
    if not isinstance(node, tree.And):
        return [node]
    return [part for operand in node.operands for part in conjuncts(operand)]


def size(node: Node) -> int:
    """About how many steps one evaluation of the node takes, leaving out its loops."""
    if isinstance(node, tree.List) and all(isinstance(item, tree.Literal) for item in node.items):
        return 1
    own = _CALL_STEPS if isinstance(node, tree.Call) else 1
    return own + sum([size(child) for child in tree.children(node)])
