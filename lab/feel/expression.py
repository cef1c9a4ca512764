"""Parsed expressions and unary tests: what they read, and the functions they compile to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeGuard

from lab.errors import UsageError
from lab.feel import juel, reads, shapes, tree
from lab.feel.compiler import compile_tests, compile_tree, constant
from lab.feel.names import Names
from lab.feel.parser import Parser
from lab.feel.tree import INPUT, Literal, Node, Source, UnaryTests
from lab.feel.types import Type
from lab.feel.values import VARIABLE, Evaluator, Path, Range, Scope, Value


@dataclass(frozen=True)
class _Parsed:
    text: str
    tree: Node
    """Equal for texts that differ only in spacing, comments and redundant parentheses."""
    names: frozenset[str] = field(default=frozenset(), repr=False)
    """The names that were in scope when it was parsed."""

    @property
    def node(self) -> Source:
        """The tree together with its text, to put inside a tree built by hand."""
        return Source(self.tree, self.text, self.names)

    @cached_property
    def reads(self) -> frozenset[Path]:
        """Every static path that it may read from the scope. `now()` reads `(NOW,)`."""
        return reads.reads_of(self.tree, self.names, self._bound)

    @cached_property
    def strings(self) -> tuple[str, ...]:
        """Its string literals, each once, in order."""
        values = (node.value for node in tree.walk(self.tree) if isinstance(node, Literal))
        return tuple(dict.fromkeys(value for value in values if type(value) is str))

    def check_names(
        self, known: Iterable[str], item_fields: Mapping[str, Collection[str]] | None = None
    ) -> None:
        """Raise `ExpressionError` for a name, field or call that is certainly wrong.

        `item_fields` gives, for a list in scope, all the fields that its items have.
        """
        reads.check_names(self.tree, self.text, frozenset(known), self._bound, item_fields or {})

    @property
    def _bound(self) -> tuple[str, ...]:
        return ()


@dataclass(frozen=True)
class Expression(_Parsed):
    offset: int = 0
    """Where `text` starts in the expression that it is a conjunct of."""

    def compile(self, strict: bool = False, lenient: bool = False) -> Evaluator:
        """A function from a scope to the value.

        If `strict`, it raises `Undecided` where standard FEEL would make up a null. If `lenient`,
        an expression that is a path gives null where the path is absent, as in `path = null`.
        """
        return compile_tree(self.node, strict=strict, lenient=lenient)

    def conjuncts(self) -> list[Expression]:
        """The operands of the top-level `and`, or else the expression itself."""
        if not isinstance(self.tree, tree.And):
            return [self]
        parts = []
        for node in shapes.conjuncts(self.tree):
            start, end = node.span or (0, len(self.text))
            moved = _moved(node, -start)
            parts.append(Expression(self.text[start:end], moved, self.names, self.offset + start))
        return parts


@dataclass(frozen=True)
class Tests(_Parsed):
    """Unary tests, such as a decision table's input entry."""

    __test__ = False

    tree: UnaryTests
    input_name: str | None = None
    """Another name for `?`."""

    @property
    def anything(self) -> bool:
        """The cell is empty or `-`."""
        return not self.tree.tests

    @property
    def negated(self) -> bool:
        return self.tree.negated

    @cached_property
    def is_presence(self) -> bool:
        """It only asks whether the input is null."""
        tests = self.tree.tests
        return bool(tests) and all(shapes.is_presence(test, self._bound) for test in tests)

    @cached_property
    def constants(self) -> tuple[Value, ...] | None:
        """Each test as a value or a `Range`, or None if one of them is not constant."""
        values = tuple(map(self._constant, self.tree.tests))
        return None if any(value is VARIABLE for value in values) else values

    @property
    def is_literal(self) -> bool:
        """Each test is a literal or a range of two numbers, as in most cells."""
        return all(type(test) is Literal or _is_literal_range(test) for test in self.tree.tests)

    def _constant(self, test: Node) -> Value:
        if isinstance(test, Literal):
            return test.value
        if _is_literal_range(test):
            return Range(constant(test.low), constant(test.high), test.low_closed, test.high_closed)
        return VARIABLE if shapes.is_condition(test) else constant(replace(self.node, tree=test))

    def compile(self, strict: bool = False) -> Callable[[Value, Scope], bool | None]:
        """A function from the input and a scope to true, false or null."""
        return compile_tests(self.node, self.tree, self._bound, strict)

    @property
    def _bound(self) -> tuple[str, ...]:
        return (INPUT, self.input_name) if self.input_name else (INPUT,)


def parse(
    text: str,
    *,
    names: Iterable[str] = (),
    language: str = "feel",
    types: Mapping[str, Type] | None = None,
) -> Expression:
    """Parse an expression, or raise `ExpressionError`.

    `names` are the names in scope, and `types` the item definitions. Text inside `${...}` is
    JUEL whatever the `language`.
    """
    scope = _indexed(names)
    return Expression(
        text, _parser(text, scope, language, types).whole_expression(), scope.declared
    )


def parse_tests(
    text: str,
    *,
    names: Iterable[str] = (),
    language: str = "feel",
    types: Mapping[str, Type] | None = None,
    input_name: str | None = None,
) -> Tests:
    """Parse unary tests, or raise `ExpressionError`. `input_name` is another name for `?`."""
    scope = _indexed(names)
    return Tests(
        text, _parser(text, scope, language, types).whole_tests(), scope.declared, input_name
    )


def parse_type(text: str, types: Mapping[str, Type] | None = None) -> Type:
    """Parse a type such as `list<number>`. `types` are the item definitions."""
    return (types or {}).get(text) or Parser(text, defined=types).whole_type()


def _is_literal_range(test: Node) -> TypeGuard[tree.Interval]:
    match test:
        case tree.Interval(Literal(low), Literal(high)):
            return type(low) in (int, Decimal) and type(high) in (int, Decimal)
    return False


def _indexed(names: Iterable[str]) -> Names:
    return names if isinstance(names, Names) else Names(names)


def _parser(
    text: str, names: Names, language: str, types: Mapping[str, Type] | None
) -> Parser | juel.JuelParser:
    if language not in ("feel", "juel"):
        raise UsageError(f"the language `{language}` is not supported", help="use `feel` or `juel`")
    if not isinstance(text, str):
        raise UsageError(
            f"an expression is text, not `{type(text).__name__}`", help="pass a string"
        )
    if language == "juel" or juel.is_wrapped(text):
        return juel.JuelParser(text)
    return Parser(text, names, types)


def _moved(part: Any, by: int) -> Any:
    """A part of a tree, with its spans shifted."""
    if isinstance(part, tuple):
        return tuple([_moved(inner, by) for inner in part])
    if not isinstance(part, Node):
        return part
    changes = {name: _moved(value, by) for name, value in vars(part).items()}
    span = part.span and (part.span[0] + by, part.span[1] + by)
    return replace(part, **changes | {"span": span})
