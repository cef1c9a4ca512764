"""Which names a tree takes from its scope, and which of them cannot exist."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from lab.errors import ExpressionError, Place, did_you_mean
from lab.feel import tree
from lab.feel.builtins import BUILTINS
from lab.feel.faults import Fault
from lab.feel.tree import INPUT, Node
from lab.feel.values import NOW, Path

_Fields = Collection[str] | None
"""The fields of some items, if they are known."""


@dataclass(frozen=True, slots=True)
class _Around:
    """What is bound around a node."""

    bound: ChainMap[str, _Fields]
    declared: Collection[str]
    fields: frozenset[str] = frozenset()
    """Fields that the items of the filters around it are known to have."""
    open: bool = False
    """Inside a filter whose items may have any field."""

    def binding(self, names: Iterable[str], fields: _Fields = None) -> _Around:
        return replace(self, bound=self.bound.new_child(dict.fromkeys(names, fields)))


class _Survey:
    """One walk over a tree, which notes each path read and each name that nothing provides."""

    def __init__(self, item_fields: Mapping[str, Collection[str]]) -> None:
        self.item_fields = item_fields
        self.paths: set[Path] = set()
        self.unknown: list[tuple[str, Node, str, Iterable[str]]] = []
        self.miscalls: list[tuple[Node, str]] = []

    def visit(self, node: Node, around: _Around) -> None:
        match node:
            case tree.Name() | tree.Field():
                self._path(node, around)
            case tree.Call():
                self._call(node, around)
            case tree.Filter(base, selector):
                self.visit(base, around)
                self.visit(selector, self._inside_filter(base, around))
            case tree.For(iterations, body):
                self.visit(body, self._iterate(iterations, around).binding(["partial"]))
            case tree.Quantified(_, iterations, condition):
                self.visit(condition, self._iterate(iterations, around))
            case tree.Context():
                self._context(node, around)
            case tree.FunctionDefinition(parameters, body):
                self.visit(body, around.binding(parameter.name for parameter in parameters))
            case tree.In(value, tests):
                self.visit(value, around)
                self._visit_all(tests, around.binding([INPUT]))
            case tree.UnaryTests(tests):
                self._visit_all(tests, around.binding([INPUT]))
            case tree.Source(inner, _, names):
                self.visit(inner, replace(around, declared=names or around.declared))
            case tree.Native(_, paths):
                self.paths.update(path for path in paths if path[0] not in around.bound)
            case tree.External():
                pass
            case _:
                self._visit_all(tree.children(node), around)

    def _visit_all(self, nodes: Iterable[Node], around: _Around) -> None:
        for node in nodes:
            self.visit(node, around)

    def _path(self, node: Node, around: _Around, what: str = "name") -> None:
        steps = []
        while isinstance(node, tree.Field):
            steps.append(node)
            node = node.base
        if steps and (fields := self._fields(node, around)) and steps[-1].name not in fields:
            self.unknown.append(("field", steps[-1], steps[-1].name, fields))
        if not isinstance(node, tree.Name):
            self.visit(node, around)
        elif node.name not in around.bound:
            declared = node.name in around.declared
            if declared or not (around.open or around.fields):
                self.paths.add((node.name, *[step.name for step in reversed(steps)]))
            if not (declared or node.name in around.fields or (around.open and what == "name")):
                near = BUILTINS if what == "function" else around.fields
                self.unknown.append(
                    (what, node, node.name, [*around.declared, *around.bound, *near])
                )

    def _call(self, call: tree.Call, around: _Around) -> None:
        function = call.function
        if not isinstance(function, tree.Name):
            self.visit(function, around)
        elif function.name in BUILTINS:
            self._builtin(call, function.name, around)
        else:
            self._path(function, around, "function")
        for at, argument in enumerate(call.arguments):
            if not (_is_builtin(argument, around) and may_pass_function(call, at)):
                self.visit(argument, around)

    def _builtin(self, call: tree.Call, name: str, around: _Around) -> None:
        if BUILTINS[name].signatures[0].clock:
            self.paths.add((NOW,))
        if name in around.declared or name in around.bound:
            self._path(call.function, around)
            return
        try:
            BUILTINS[name].select(len(call.arguments), call.names)
        except Fault as fault:
            self.miscalls.append((call, str(fault)))

    def _context(self, context: tree.Context, around: _Around) -> None:
        inside = around.binding(())
        # A function may call itself and the functions after it.
        ahead = inside.binding(name for name, _ in context.entries if name not in around.declared)
        for name, value in context.entries:
            if isinstance(value, tree.FunctionDefinition):
                self.visit(value, ahead)
            elif not _is_builtin(value, inside):
                self.visit(value, inside)
            inside.bound[name] = None
        if context.result:
            self.visit(context.result, inside)

    def _iterate(self, iterations: Iterable[tree.Iteration], around: _Around) -> _Around:
        for iteration in iterations:
            self._visit_all(tree.children(iteration), around)
            around = around.binding([iteration.name], self._fields(iteration.source, around))
        return around

    def _inside_filter(self, base: Node, around: _Around) -> _Around:
        fields = self._fields(base, around)
        around = around.binding(["item"], fields)
        if fields is None:
            return replace(around, open=True)
        return replace(around, fields=around.fields.union(fields))

    def _fields(self, node: Node, around: _Around) -> _Fields:
        """The fields of the node's value, or of its items."""
        while isinstance(node, tree.Filter):
            node = node.base
        if not isinstance(node, tree.Name):
            return None
        if node.name in around.bound:
            return around.bound[node.name]
        return None if node.name in around.fields else self.item_fields.get(node.name)


def may_pass_function(call: tree.Call, position: int) -> bool:
    """Whether a built-in's name, as this argument, stands for the built-in."""
    if not (isinstance(call.function, tree.Name) and call.function.name in BUILTINS):
        return True
    slots = [slot for form in BUILTINS[call.function.name].signatures for slot in form.slots[1:2]]
    return position == 1 and any("function" in slot.kinds[:2] for slot in slots)


def reads_of(
    node: Node, declared: Collection[str] = (), bound: Iterable[str] = ()
) -> frozenset[Path]:
    """Every static path that the tree may read from its scope."""
    survey = _Survey({})
    survey.visit(node, _Around(ChainMap(dict.fromkeys(bound)), declared))
    return frozenset(survey.paths)


def check_names(
    node: Node,
    text: str,
    known: Collection[str],
    bound: Iterable[str],
    item_fields: Mapping[str, Collection[str]],
) -> None:
    survey = _Survey(item_fields)
    survey.visit(node, _Around(ChainMap(dict.fromkeys(bound)), known))
    for what, culprit, name, candidates in survey.unknown:
        span = culprit.span
        if span and what == "field" and text.endswith(name, 0, span[1]):
            span = (span[1] - len(name), span[1])
        help = did_you_mean(name, candidates) or _choices(what, candidates)
        raise ExpressionError(f"unknown {what} `{name}`", Place(text=text, span=span), help)
    for call, reason in survey.miscalls:
        raise ExpressionError(reason, Place(text=text, span=call.span), "correct the arguments")


def _is_builtin(node: Node, around: _Around) -> bool:
    if not isinstance(node, tree.Name) or around.open or around.fields:
        return False
    return node.name in BUILTINS and node.name not in around.declared


def _choices(what: str, candidates: Iterable[str]) -> str:
    if what == "function":
        return "call one of FEEL's built-in functions, or a function that the model defines"
    names = sorted(set(candidates))
    if not names:
        return "no names are in scope here; text needs double quotes"
    listed = ", ".join(f"`{name}`" for name in names[:12]) + (", ..." if len(names) > 12 else "")
    return f"the {what}s here are {listed}"
