"""The steps that an expression names, as in `results[step = "pay"]`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lab.feel import tree
from lab.feel.tree import Node

_Paths = frozenset[tuple[str, ...]]
_IN_FILTER: _Paths = frozenset({("step",), ("item", "step")})


def steps_named(trees: Iterable[Node]) -> list[str]:
    """Each text that is compared with the `step` of a result."""
    found: set[str] = set()
    pending: list[tuple[Node, _Paths]] = [(node, frozenset()) for node in trees]
    while pending:
        node, paths = pending.pop()
        sides = list(_compared(node))
        if any(_is_step(side, paths) for side in sides):
            found |= {
                s.value for s in sides if isinstance(s, tree.Literal) and type(s.value) is str
            }
        if isinstance(node, tree.Filter):
            inner = paths | _IN_FILTER if _is_results(node.base) else paths - _IN_FILTER
            pending += [(node.base, paths), (node.selector, inner)]
            continue
        for each in node.iterations if isinstance(node, tree.For | tree.Quantified) else ():
            own = {(each.name, "step")}
            paths = paths | own if _is_results(each.source) else paths - own
        pending += [(child, paths) for child in tree.children(node)]
    return sorted(found)


def _compared(node: Node) -> Iterator[Node]:
    sides: tuple[Node, ...] = ()
    match node:
        case tree.Compare("=" | "!=", left, right):
            sides = (left, right)
        case tree.In(value, tests):
            sides = (value, *tests)
        case tree.Call(tree.Name("list contains" | "index of"), arguments):
            sides = arguments
    for side in sides:
        yield from side.items if isinstance(side, tree.List) else (side,)


def _is_step(node: Node, paths: _Paths) -> bool:
    if isinstance(node, tree.Field) and node.name == "step" and _is_results(node.base):
        return True
    return tree.path_of(node) in paths


def _is_results(node: Node) -> bool:
    while isinstance(node, tree.Filter):
        node = node.base
    return isinstance(node, tree.Name) and node.name == "results"
