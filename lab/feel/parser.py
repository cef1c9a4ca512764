"""FEEL's expressions and unary tests, parsed by precedence climbing."""

from __future__ import annotations

from lab.feel import tree
from lab.feel.lexer import END, NUMBER, QUOTED, STRING, WORD, negated
from lab.feel.reader import KEYWORDS, Reader
from lab.feel.tree import Node
from lab.feel.values import Parameter

_OR, _AND, _COMPARISON, _INSTANCE, _SUM, _PRODUCT, _POWER = range(1, 8)

COMPARATORS = {"==": "=", **{symbol: symbol for symbol in ("=", "!=", "<", "<=", ">", ">=")}}
_LEVELS = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys((*COMPARATORS, "between", "in"), _COMPARISON),
    "instance": _INSTANCE,
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/", _PRODUCT),
    "**": _POWER,
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_OPENERS = frozenset("([{-@")


class Parser(Reader):
    _filters = 0

    def whole_expression(self) -> Node:
        node = self._expression()
        self.finish(node)
        return node

    def whole_tests(self) -> tree.UnaryTests:
        if self.token.kind == END or (self.token.text == "-" and self.peek().kind == END):
            return tree.UnaryTests(())
        if self.token.text == "." and self.peek(2).text == "(":
            span = (self.token.start, self.peek().end)
            help = 'write the test in FEEL, such as `starts with(?, "a")`'
            raise self.error(
                f"the method call `.{self.peek().text}()` is not supported", span, help=help
            )
        negation = self._is_negation()
        if negation:
            self.take(2)
        tests = [self._expression()]
        while self.accept(","):
            tests.append(self._expression())
        if negation:
            self.expect(")")
        node = tree.UnaryTests(tuple(tests), negation, span=self.since(self.tokens[0].start))
        self.finish(node)
        return node

    def _is_negation(self) -> bool:
        """Whether the whole text is `not(...)`, unlike `not(a) and b`."""
        if (self.token.text, self.peek().text, self.peek(len(self.tokens) - 2).text) != (
            "not",
            "(",
            ")",
        ):
            return False
        # An interval may open with one kind of bracket and close with another, so parse to know.
        try:
            self.take(2)
            self.listed(self._expression, ")")
            return self.token.kind == END
        finally:
            self.at, self.token = 0, self.tokens[0]

    def _expression(self, level: int = _OR) -> Node:
        self.descend()
        start = self.token.start
        node = self._operators(self._unary(), start, level)
        self.ascend()
        return node

    def _operators(self, node: Node, start: int, lowest: int) -> Node:
        while (level := _LEVELS.get(self.token.text, 0)) >= lowest:
            if level == _COMPARISON:
                node = self._comparison(node, start)
            elif level == _INSTANCE:
                self.take()
                self.expect("of")
                node = tree.InstanceOf(node, self.type(), span=self.since(start))
            else:
                node = self._chain(node, start, level)
        return node

    def _chain(self, first: Node, start: int, level: int) -> Node:
        operators, operands = [], [first]
        while _LEVELS.get(self.token.text) == level:
            operators.append(self.take().text)
            operands.append(self._expression(level + 1))
        if level > _AND:
            return tree.Arithmetic(tuple(operators), tuple(operands), span=self.since(start))
        return (tree.And if level == _AND else tree.Or)(tuple(operands), span=self.since(start))

    def _comparison(self, left: Node, start: int) -> Node:
        operator = self.take().text
        if operator == "in":
            return tree.In(left, self._tests_after_in(), span=self.since(start))
        right = self._expression(_INSTANCE)
        if operator == "between":
            self.expect("and", "write `x between low and high`")
            return tree.Between(left, right, self._expression(_INSTANCE), span=self.since(start))
        if self.token.text in ("<", "<=", ">", ">="):
            raise self.error("comparisons cannot be chained", help="write `a < b and b < c`")
        return tree.Compare(COMPARATORS[operator], left, right, span=self.since(start))

    def _tests_after_in(self) -> tuple[Node, ...]:
        start = self.token.start
        if not self.accept("("):
            return (self._expression(_INSTANCE),)
        first = self._expression()
        if self.accept(","):
            return (first, *self.listed(self._expression, ")"))
        return (self._operators(self._postfix(self._enclosed(first, start), start), start, _SUM),)

    def _unary(self) -> Node:
        start = self.token.start
        if self.accept("-"):
            return negated(self._expression(_POWER + 1), self.since(start))
        return self._postfix(self._primary(), start)

    def _postfix(self, node: Node, start: int) -> Node:
        while True:
            if self.accept("."):
                node = tree.Field(node, self.name(field=True), span=self.since(start))
            elif self.accept("("):
                node = self._call(node, start)
            elif self.token.text == "[" and self._opens_filter():
                self.take()
                self._filters += 1
                selector = self._expression()
                self._filters -= 1
                self.expect("]")
                node = tree.Filter(node, selector, span=self.since(start))
            else:
                return node

    def _opens_filter(self) -> bool:
        """Tell `a[1]` from the end of `[1..a[`."""
        after = self.peek()
        if after.kind == WORD:
            return after.text not in KEYWORDS or self.peek(2).text in COMPARATORS
        return after.kind in (NUMBER, STRING, QUOTED) or after.text in _OPENERS

    def _call(self, function: Node, start: int) -> Node:
        pairs = self.listed(self._argument, ")")
        names = tuple(name for name, _ in pairs if name is not None)
        if names and len(set(names)) != len(pairs):
            help = "name every argument once, or name none"
            raise self.error("the arguments are named unevenly", self.since(start), help=help)
        arguments = tuple(argument for _, argument in pairs)
        return tree.Call(function, arguments, names or None, span=self.since(start))

    def _argument(self) -> tuple[str | None, Node]:
        name = None
        if (count := self.name_length()) and self.peek(count).text == ":":
            name = self.declared_name(":")
            self.take()
        return name, self._expression()

    def _primary(self) -> Node:
        kind, text, start, _ = self.token
        if kind == NUMBER:
            return self.number()
        if kind == STRING:
            return tree.Literal(self.string(), span=self.since(start))
        if kind in (WORD, QUOTED):
            return self._word()
        if text in COMPARATORS:
            self.take()
            return tree.Bound(COMPARATORS[text], self._expression(_SUM), span=self.since(start))
        if text == "@" and self.peek().kind == STRING:
            self.take()
            return tree.TemporalLiteral(self.string(), span=self.since(start))
        if self.accept("("):
            return self._enclosed(self._expression(), start)
        if self.accept("["):
            return self._bracketed(start)
        if self.accept("{"):
            return tree.Context(self.listed(self._entry, "}"), span=self.since(start))
        if text == "]" and any(self.peek(ahead).text == ".." for ahead in range(2, 40)):
            self.take()
            return self._interval(self._expression(_SUM), start, low_closed=False)
        raise self.unexpected("a value")

    def _word(self) -> Node:
        _, text, start, _ = self.token
        field = self._filters > 0
        if self.known_name(field=field)[0] <= 1:
            if text in _CONSTANTS:
                self.take()
                return tree.Literal(_CONSTANTS[text], span=self.since(start))
            if text == "function" and self.peek().text == "(":
                return self._function()
            if text == "if":
                return self._conditional()
            if text in ("for", "some", "every") and self.peek().kind in (WORD, QUOTED):
                return self._loop()
            if text in KEYWORDS and not (field and self.peek().text in COMPARATORS):
                raise self.unexpected("a value", f"if `{text}` is a name, put it in backticks")
            if text in ("not", "NOT") and self.peek().kind == WORD:
                raise self.error("`not` is a function", help="write `not(...)`")
        return tree.Name(self.name(field=field), span=self.since(start))

    def _enclosed(self, inner: Node, start: int) -> Node:
        if self.token.text == "..":
            return self._interval(inner, start, low_closed=False)
        self.expect(")")
        return inner

    def _bracketed(self, start: int) -> Node:
        if self.token.text == "]" and self.peek().kind not in (NUMBER, STRING):
            self.take()
            return tree.List((), span=self.since(start))
        items = [self._expression()]
        if self.token.text == "..":
            return self._interval(items[0], start, low_closed=True)
        while self.accept(","):
            items.append(self._expression())
        if not self.accept("]"):
            raise self.unexpected("`,` or `]`")
        return tree.List(tuple(items), span=self.since(start))

    def _interval(self, low: Node, start: int, *, low_closed: bool) -> Node:
        self.expect("..")
        high = self._expression(_SUM)
        if self.token.text not in ("]", ")", "["):
            raise self.unexpected("`]` or `)`", "an interval reads `[1..10]` or `(1..10)`")
        return tree.Interval(low, high, low_closed, self.take().text == "]", span=self.since(start))

    def _entry(self) -> tuple[str, Node]:
        key = self.key()
        self.expect(":", "a context reads `{name: value, other: value}`")
        return key, self._expression()

    def _conditional(self) -> Node:
        start = self.take().start
        help = "write `if condition then value else other`"
        condition = self._expression()
        self.expect("then", help)
        then = self._expression()
        self.expect("else", help)
        return tree.If(condition, then, self._expression(), span=self.since(start))

    def _loop(self) -> Node:
        _, word, start, _ = self.take()
        ending = "return" if word == "for" else "satisfies"
        help = f"write `{word} x in list {ending} ...`"
        iterations = [self._iteration(help)]
        while self.accept(","):
            iterations.append(self._iteration(help))
        self.expect(ending, help)
        body = self._expression()
        # Each iteration is a loop inside the one before.
        for step in [self.descend] * len(iterations) + [self.ascend] * len(iterations):
            step()
        if word == "for":
            return tree.For(tuple(iterations), body, span=self.since(start))
        return tree.Quantified(word, tuple(iterations), body, span=self.since(start))

    def _iteration(self, help: str) -> tree.Iteration:
        start = self.token.start
        name = self.declared_name("in")
        self.expect("in", help)
        source = self._expression()
        end = self._expression() if self.accept("..") else None
        return tree.Iteration(name, source, end, span=self.since(start))

    def _function(self) -> Node:
        start = self.take(2).start
        parameters = self.listed(self._parameter, ")")
        returns = self.type() if self.accept(":") else None
        if self.token.text == "external" and self.peek().text == "{":
            body_start = self.take().start
            body: Node = tree.External(self._expression(), span=self.since(body_start))
        else:
            body = self._expression()
        return tree.FunctionDefinition(parameters, body, returns, span=self.since(start))

    def _parameter(self) -> Parameter:
        name = self.declared_name(":")
        return Parameter(name, self.type() if self.accept(":") else None)
