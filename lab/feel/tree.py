"""The syntax tree that FEEL, JUEL and DMN's boxed expressions share.

Nodes are equal, hash and print regardless of where they stood, so `repr(tree)` is a fingerprint.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from lab.feel.faults import Span
from lab.feel.types import Type
from lab.feel.values import Evaluator, Parameter, Path, Value

INPUT = "?"
"""The name that unary tests give the value under test."""


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _node(cls: Any) -> Any:
    return dataclass(frozen=True, repr=False)(cls)


@_node
class Node:
    span: Span | None = field(default=None, compare=False, kw_only=True)
    """Where the node stands in its text. A node built by hand has no span."""

    __match_args__ = ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join([repr(part) for part in _parts(self)])})"


@dataclass(frozen=True, repr=False, eq=False)
class Literal(Node):
    """A constant. A number carries its sign."""

    value: Value

    # Python holds `True == 1`; FEEL does not.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))


@_node
class TemporalLiteral(Node):
    """`@"2024-05-14"`."""

    text: str


@_node
class Name(Node):
    name: str


@_node
class Field(Node):
    """`base.name`."""

    base: Node
    name: str


@_node
class Filter(Node):
    """`base[selector]`: a condition on `item`, or an index."""

    base: Node
    selector: Node
    boxed: bool = False
    """A boxed filter's selector must be a boolean."""


@_node
class Negate(Node):
    operand: Node


@_node
class Arithmetic(Node):
    """Operands joined from left to right by `+ -`, by `* / %`, or by `**`. `%` is JUEL's."""

    operators: tuple[str, ...]
    operands: tuple[Node, ...]


@_node
class Compare(Node):
    """`left operator right`, with one of `= != < <= > >=`."""

    operator: str
    left: Node
    right: Node


@_node
class Between(Node):
    value: Node
    low: Node
    high: Node


@_node
class In(Node):
    """`value in (tests)`: whether any of the tests holds. They may read the value as `?`."""

    value: Node
    tests: tuple[Node, ...]


@_node
class InstanceOf(Node):
    value: Node
    type: Type


@_node
class Empty(Node):
    """JUEL's `empty`: null, or a string, list or context with nothing in it."""

    operand: Node


@_node
class And(Node):
    operands: tuple[Node, ...]


@_node
class Or(Node):
    operands: tuple[Node, ...]


@_node
class If(Node):
    condition: Node
    then: Node
    otherwise: Node
    boxed: bool = False
    """A boxed conditional's condition must be a boolean or null."""


@_node
class Iteration(Node):
    """`name in source`, or `name in source..end`."""

    name: str
    source: Node
    end: Node | None = None


@_node
class For(Node):
    iterations: tuple[Iteration, ...]
    body: Node


@_node
class Quantified(Node):
    """`some` or `every`, as `quantifier` says."""

    quantifier: str
    iterations: tuple[Iteration, ...]
    condition: Node
    boxed: bool = False
    """A boxed quantifier's condition must be a boolean or null."""


@_node
class Interval(Node):
    """`[low..high)`."""

    low: Node
    high: Node
    low_closed: bool
    high_closed: bool


@_node
class Bound(Node):
    """A comparison that lacks its left side, such as `< 3` or `!= "x"`."""

    operator: str
    operand: Node


@_node
class List(Node):
    items: tuple[Node, ...]


@_node
class Context(Node):
    """Entries that each see the ones before. With a `result`, the context evaluates to that."""

    entries: tuple[tuple[str, Node], ...]
    result: Node | None = None


@_node
class FunctionDefinition(Node):
    parameters: tuple[Parameter, ...]
    body: Node
    returns: Type | None = None


@_node
class External(Node):
    """The body of a Java or PMML function. Evaluating it is an error."""

    definition: Node


@_node
class Call(Node):
    """An invocation: by position, or by name when `names` has one for each argument."""

    function: Node
    arguments: tuple[Node, ...]
    names: tuple[str, ...] | None = None


@_node
class Coerce(Node):
    """`operand` converted to `type` as DMN allows, and an error where it does not fit."""

    operand: Node
    type: Type


@_node
class Source(Node):
    """A parsed expression inside a tree built by hand: the spans below it point into `text`."""

    tree: Node
    text: str = field(compare=False)
    names: frozenset[str] = field(default=frozenset(), compare=False)


@_node
class Native(Node):
    """Logic written in Python, such as a decision table.

    `build(strict)` gives a function of the scope. That scope also holds whichever names of
    `reads` are bound around the node: parameters, context entries, iteration variables, `item`.
    """

    build: Callable[[bool], Evaluator] = field(compare=False)
    reads: tuple[Path, ...]
    label: str = ""
    """Stands for the logic in comparisons and in `repr`."""


@_node
class Condition(Node):
    """A unary test that holds when `operand` is true, whether or not it reads `?`."""

    operand: Node


@_node
class UnaryTests(Node):
    """A cell's tests of `?`: any of them holds or, if `negated`, none. No tests means `-`."""

    tests: tuple[Node, ...]
    negated: bool = False


def children(node: Node) -> list[Node]:
    """The nodes directly below this one, in the order they were written."""
    found: list[Node] = []
    if not isinstance(node, Literal):
        _collect(_parts(node), found)
    return found


def walk(node: Node) -> Iterator[Node]:
    """This node and all below it, parents first."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def path_of(node: Node) -> Path | None:
    """`a.b.c` as a tuple of names, or None if the node is anything else."""
    names: list[str] = []
    while isinstance(node, Field):
        names.append(node.name)
        node = node.base
    return (node.name, *reversed(names)) if isinstance(node, Name) else None


def _parts(node: Node) -> tuple[object, ...]:
    declared = node.__dataclass_fields__
    return tuple([getattr(node, name) for name in declared if declared[name].compare])


def _collect(parts: tuple[object, ...], found: list[Node]) -> None:
    for part in parts:
        if isinstance(part, Node):
            found.append(part)
        elif isinstance(part, tuple):
            _collect(part, found)
