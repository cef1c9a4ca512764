"""Simple JUEL, read into FEEL's tree. Whatever would run Java is refused by name."""

from __future__ import annotations

import re

from lab.errors import ExpressionError
from lab.feel import tree
from lab.feel.lexer import END, NUMBER, STRING, STRING_FORM, UNCLOSED, WORD, Cursor, negated
from lab.feel.tree import Node

_OR, _AND, _EQUALITY, _ORDER, _SUM, _PRODUCT = range(1, 7)

# Each operator's level, and what FEEL calls it.
_OPERATORS = {
    spelling: (level, meaning)
    for level, meaning, spellings in [
        (_OR, "or", "|| or"),
        (_AND, "and", "&& and"),
        (_EQUALITY, "=", "== eq"),
        (_EQUALITY, "!=", "!= ne"),
        (_ORDER, "<", "< lt"),
        (_ORDER, "<=", "<= le"),
        (_ORDER, ">", "> gt"),
        (_ORDER, ">=", ">= ge"),
        (_SUM, "+", "+"),
        (_SUM, "-", "-"),
        (_PRODUCT, "*", "*"),
        (_PRODUCT, "/", "/ div"),
        (_PRODUCT, "%", "% mod"),
    ]
    for spelling in spellings.split()
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_TOKEN = (
    r"\s*+(?:(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<word>(?:\w|\$(?!\{))+)"
    rf"|(?P<string>{STRING_FORM})"
    rf"|(?P<symbol>[<>!=]=|<>|&&|\|\||{UNCLOSED}|.)|(?P<end>\Z))"
)
_WRAPPED = re.compile(r"\s*(?:[=!<>]=?\s*)?[$#]\{")
_IN_FEEL = "only names, literals and operators can be replayed; write this in FEEL"


def is_wrapped(text: str) -> bool:
    """Whether the text announces itself as JUEL, by `${` or `#{`."""
    return _WRAPPED.match(text) is not None


class JuelParser(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text, _TOKEN)

    def whole_expression(self) -> Node:
        node = self._value()
        self.finish(node)
        return node

    def whole_tests(self) -> tree.UnaryTests:
        """A cell: `== x`, a condition, or a value that the input must equal."""
        if self.token.kind == END or (self.token.text == "-" and self.peek().kind == END):
            return tree.UnaryTests(())
        start = self.token.start
        level, meaning = self._operator()
        if level in (_EQUALITY, _ORDER):
            self.take()
            test: Node = tree.Bound(meaning, self._value(), span=self.since(start))
        elif self.token.text == "." and self.peek(2).text == "(":
            raise self._refusal("method call", start, self.peek().end)
        else:
            wrapped = self._at_wrapper()
            test = self._value()
            if wrapped or isinstance(test, tree.Compare | tree.And | tree.Or | tree.Empty):
                test = tree.Condition(test, span=test.span)
        self.finish(test)
        return tree.UnaryTests((test,), span=self.since(start))

    def spelling(self, text: str) -> str | None:
        return {"=": "==", "AND": "&&", "OR": "||", "<>": "!="}.get(text)

    def _at_wrapper(self) -> bool:
        return self.token.text in ("$", "#") and self.peek().text == "{"

    def _value(self) -> Node:
        if not self._at_wrapper():
            return self._ternary()
        self.take(2)
        node = self._ternary()
        self.expect("}")
        if self.token.kind != END:
            raise self.error("text around `${...}` is not supported", help=_IN_FEEL)
        return node

    def _operator(self) -> tuple[int, str]:
        return _OPERATORS.get(self.token.text, (0, ""))

    def _ternary(self) -> Node:
        self.descend()
        start = self.token.start
        node = self._binary(_OR)
        if self.accept("?"):
            then = self._ternary()
            self.expect(":", "write `condition ? value : other`")
            node = tree.If(node, then, self._ternary(), span=self.since(start))
        self.ascend()
        return node

    def _binary(self, level: int) -> Node:
        if level > _PRODUCT:
            return self._unary()
        start = self.token.start
        operators, operands = [], [self._binary(level + 1)]
        while self._operator()[0] == level:
            operators.append(_OPERATORS[self.take().text][1])
            operands.append(self._binary(level + 1))
            if level in (_EQUALITY, _ORDER):
                operands = [tree.Compare(operators.pop(), *operands, span=self.since(start))]
        if not operators:
            return operands[0]
        span = self.since(start)
        if level <= _AND:
            return (tree.And if level == _AND else tree.Or)(tuple(operands), span=span)
        if any(isinstance(node, tree.Literal) and type(node.value) is str for node in operands):
            raise self.error("JUEL's arithmetic on a string is not supported", span, help=_IN_FEEL)
        return tree.Arithmetic(tuple(operators), tuple(operands), span=span)

    def _unary(self) -> Node:
        _, text, start, _ = self.token
        if text not in ("-", "!", "not", "empty"):
            return self._postfix(self._primary(), start)
        self.take()
        self.descend()
        operand, span = self._unary(), self.since(start)
        self.ascend()
        if text == "-":
            return negated(operand, span)
        if text == "empty":
            return tree.Empty(operand, span=span)
        # JUEL reads null as false, so its negation is true, where FEEL's `not` gives null.
        return tree.Compare("!=", operand, tree.Literal(True), span=span)

    def _postfix(self, node: Node, start: int) -> Node:
        while True:
            if self.accept("."):
                if self.token.kind != WORD:
                    raise self.unexpected("a name")
                node = tree.Field(node, self.take().text, span=self.since(start))
            elif self.accept("["):
                node = self._subscript(node, start)
            elif self.token.text == "(":
                what = "function" if isinstance(node, tree.Name) else "method call"
                raise self._refusal(what, *self.since(start))
            else:
                return node

    def _subscript(self, base: Node, start: int) -> Node:
        index = self._ternary()
        self.expect("]")
        span = self.since(start)
        match index:
            case tree.Literal(str(name)):
                return tree.Field(base, name, span=span)
            case tree.Literal(int(position)) if type(position) is int and position >= 0:
                return tree.Filter(base, tree.Literal(position + 1, span=index.span), span=span)
        raise self.error("a computed index is not supported in JUEL", span, help=_IN_FEEL)

    def _primary(self) -> Node:
        kind, text, start, end = self.token
        if kind == NUMBER:
            return self.number()
        if kind == STRING:
            return tree.Literal(self.string(), span=(start, end))
        if self.accept("("):
            node = self._ternary()
            self.expect(")")
            return node
        if kind != WORD or text in _OPERATORS:
            raise self.unexpected("a value", _IN_FEEL)
        if (self.peek().text, self.peek(2).kind, self.peek(3).text) == (":", WORD, "("):
            raise self._refusal("function", start, self.peek(2).end)
        self.take()
        if text in _CONSTANTS:
            return tree.Literal(_CONSTANTS[text], span=(start, end))
        return tree.Name(text, span=(start, end))

    def _refusal(self, what: str, start: int, end: int) -> ExpressionError:
        message = f"the {what} `{self.text[start:end]}()` is not supported"
        return self.error(message, (start, end), help=_IN_FEEL)
