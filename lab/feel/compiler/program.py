"""The Python function being written for one tree.

Its source holds only this package's own templates and numbered identifiers. Every name, key and
literal of the model is an object in the function's globals, so model text never becomes source,
and trees of one shape share one compilation.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from lab.feel import limits
from lab.feel.compiler.runtime import NAMESPACE, Site
from lab.feel.faults import Fault, Span
from lab.feel.tree import Node
from lab.feel.values import VARIABLE, Value

NOBODY = "0"
ARGUMENT = "v0"
"""The variable that holds the input of unary tests."""

# CPython allows 20 nested loops and `try` blocks, and 100 levels of indentation.
_MAX_BLOCKS, _MAX_INDENT = 10, 60
_LONG = 300
"""Lines beyond which straight-line code is metered too."""
_BLOCK_COST = {"for": 1, "whi": 1, "try": 1, "exc": 2}


class Operand(NamedTuple):
    """Where the written code holds a value."""

    code: str
    value: Value = VARIABLE
    """The value itself, if it is known already."""
    owner: str = NOBODY
    """Code for the depth of the filter or quantifier whose item the value was read from."""

    @property
    def known(self) -> bool:
        return self.value is not VARIABLE


class Item(NamedTuple):
    """A filter's current item, whose fields are names."""

    operand: Operand
    fields: str


class Unfinished(NamedTuple):
    """A context being filled. A function defined in it sees the entries that follow."""

    code: str
    names: frozenset[str]


class Boundary(NamedTuple):
    """The start of a function's body."""


Layer = dict[str, Operand] | Item | Unfinished | Boundary


class Skip(NamedTuple):
    """The statement that passes over the current item of the loop at depth `owner`."""

    owner: str
    statement: str


class Env(NamedTuple):
    """What surrounds a node."""

    layers: tuple[Layer, ...] = ()
    declared: frozenset[str] = frozenset()
    text: str | None = None
    depth: int = 0
    """How many filters and quantifiers lie around it."""
    repeated: bool = False
    """It may run many times in one evaluation, so its work is metered."""
    skip: Skip | None = None
    """Set where nothing but the loop would catch an absent field, so no exception is needed."""

    def within(self, layer: Layer) -> Env:
        return self._replace(layers=(*self.layers, layer))

    def without_skip(self) -> Env:
        return self._replace(skip=None) if self.skip else self


@dataclass(slots=True)
class _Body:
    lines: list[str]
    preamble: list[str]
    indent: int = 2
    blocks: int = 1


class Program:
    def __init__(self, strict: bool, write: Callable[[Program, Node, Env], Operand]) -> None:
        self.strict = strict
        self.metered = False
        self.growing: set[str] = set()
        """Lists that are still growing: code that keeps one must copy it."""
        self._write = write
        self._constants: dict[str, object] = {}
        self._count = 0
        self._depth = 0
        self._written = 0
        self._folding = True
        self._body = _Body([], [])
        self._functions: list[str] = []

    def value(self, node: Node, env: Env) -> Operand:
        """Write the code that evaluates the node."""
        self._depth += 1
        if self._depth > limits.SHALLOW:
            limits.deepen_stack()
        if self.crowded:
            result = self.aside(lambda: self._write(self, node, env.without_skip()))
        else:
            result = self._write(self, node, env)
        self._depth -= 1
        return result

    @property
    def crowded(self) -> bool:
        return self._body.blocks > _MAX_BLOCKS or self._body.indent > _MAX_INDENT

    def aside(self, write: Callable[[], Operand]) -> Operand:
        """Write code in a function of its own, where Python's limits on nesting start anew."""
        name, captured = self.function(0, lambda _: write())
        return self.assign(f"{name}({captured})")

    def function(self, arity: int, write: Callable[[list[str]], Operand]) -> tuple[str, str]:
        """Write a function. Gives its name, and what to pass before its own arguments."""
        outer, first = self._body, self._count
        self._body = body = _Body([], [], indent=1, blocks=0)
        parameters = [self.variable() for _ in range(arity)]
        self.line(f"return {write(parameters).code}")
        self._body = outer
        source = "\n".join([f" {line}" for line in body.preamble] + body.lines)
        used = sorted({int(number) for number in re.findall(r"\bv(\d+)", source)})
        captured = ["scope", *[f"v{number}" for number in used if number <= first]]
        name = f"f{len(self._functions)}"
        self._functions.append(f"def {name}({', '.join(captured + parameters)}):\n{source}")
        return name, ", ".join(captured)

    def line(self, *statements: str) -> None:
        self._written += len(statements)
        if self._written > limits.MAX_LINES:
            raise limits.Exceeded(
                f"the expression exceeds the limit of {limits.MAX_LINES:,} compiled lines"
            )
        margin = " " * self._body.indent
        self._body.lines += [margin + statement for statement in statements]

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        body, cost = self._body, _BLOCK_COST.get(header[:3], 0)
        self.line(header)
        written = len(body.lines)
        body.indent += 1
        body.blocks += cost
        yield
        if len(body.lines) == written:
            self.line("pass")
        body.indent -= 1
        body.blocks -= cost

    def variable(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def memo(self) -> str:
        """A variable that is `UNREAD` each time the function starts."""
        name = self.variable()
        self._body.preamble.append(f"{name} = UNREAD")
        return name

    def assign(self, code: str) -> Operand:
        name = self.variable()
        self.line(f"{name} = {code}")
        return Operand(name)

    def refer(self, thing: object) -> str:
        """The identifier under which the code finds this object."""
        name = f"c{len(self._constants)}"
        self._constants[name] = thing
        return name

    def constant(self, value: Value) -> Operand:
        return Operand(self.refer(value), value)

    def site(self, span: Span | None, env: Env) -> str:
        return self.refer(Site(self.strict, env.text, span))

    def attempt(self, code: str, span: Span | None, env: Env, owner: str = NOBODY) -> Operand:
        """Evaluate code that may raise a fault."""
        result = self.variable()
        self.line(
            f"try: {result} = {code}",
            f"except Fault as fault: {result} = {self.site(span, env)}.fault(fault, {owner})",
        )
        return Operand(result)

    def apply(
        self,
        operation: Callable[..., Value],
        operands: Sequence[Operand],
        span: Span | None,
        env: Env,
    ) -> Operand:
        """Apply a pure operation: now if its operands are known, or else in the code."""
        folded = self.fold(operation, operands)
        return folded or self.attempt(f"{self.refer(operation)}({codes(operands)})", span, env)

    def fold(self, operation: Callable[..., Value], operands: Sequence[Operand]) -> Operand | None:
        if not (self._folding and all(operand.known for operand in operands)):
            return None
        try:
            limits.spend(1)
            return self.constant(operation(*[operand.value for operand in operands]))
        except Fault:
            return None
        except (limits.Exceeded, RecursionError):
            self._folding, self.metered = False, True
            return None

    def refuse(self, reason: str, span: Span | None, env: Env) -> Operand:
        return self.assign(f"{self.site(span, env)}.fault(Fault({self.refer(reason)}))")

    def charge(self, code: str) -> None:
        self.metered = True
        self.line(code)

    def is_constant(self, result: Operand) -> bool:
        return result.known and not self._written

    def build(self, parameters: str, result: Operand, site: Site) -> Callable[..., Value]:
        """The finished function."""
        self.metered |= self._written > _LONG
        opening = [*self._body.preamble, *["meter = start_meter()"] * self.metered, "try:"]
        closing = [f"except LIMITS as error: return {self.refer(site)}.limit(error)"]
        if self.metered:
            closing += ["finally:", " if meter: meter.running = False"]
            self.line(
                f"if meter and type({result.code}) in CONTAINERS: allow_result({result.code})"
            )
        self.line(f"return {result.code}")
        lines = (
            [f" {line}" for line in opening] + self._body.lines + [f" {line}" for line in closing]
        )
        source = "\n".join([*self._functions, f"def run({parameters}):", *lines])
        namespace = {**self._constants, "__builtins__": NAMESPACE}
        for code in _compiled(source):
            # A copy, so that the interpreter specialises it for this tree's values alone.
            namespace[code.co_name] = function = FunctionType(code.replace(), namespace)
        return function


def codes(operands: Iterable[Operand]) -> str:
    return "".join([f"{operand.code}, " for operand in operands])


@lru_cache(maxsize=1024)
def _compiled(source: str) -> list[CodeType]:
    module = compile(source, "<feel>", "exec", dont_inherit=True)
    return [code for code in module.co_consts if isinstance(code, CodeType)]
