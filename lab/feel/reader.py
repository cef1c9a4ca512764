"""The parts of FEEL's grammar below expressions: names, and types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from lab.errors import did_you_mean
from lab.feel import types
from lab.feel.builtins import BUILTINS
from lab.feel.lexer import END, NUMBER, QUOTED, STRING, WORD, Cursor
from lab.feel.names import Names, Spellings
from lab.feel.types import Type
from lab.text import one_line

KEYWORDS = frozenset(
    {"and", "or", "in", "then", "else", "return", "satisfies", "between", "instance"}
)

# Taken into a name that nobody declared, these would turn a mistyped condition into a quiet null.
_STRAYS = frozenset(
    {"AND", "OR", "IN", "NULL", "null", "true", "false", "eq", "ne", "lt", "gt", "le", "ge"}
)
_JOINERS = frozenset("./-+*’")
_FUNCTIONS = Spellings(BUILTINS)
_TYPES = Spellings(types.BY_NAME)
_NO_NAMES = Names()

_Item = TypeVar("_Item")


class Reader(Cursor):
    def __init__(
        self, text: str, names: Names = _NO_NAMES, defined: Mapping[str, Type] | None = None
    ) -> None:
        super().__init__(text)
        self._names = names
        self._types = defined or {}
        self._locals = Spellings()

    def known_name(self, *, field: bool) -> tuple[int, str]:
        """The longest name of several tokens that is known to start here."""
        tries = [self._names.spellings, self._locals]
        if field:
            tries.append(self._names.field_spellings)
        longest = max([spellings.match(self.tokens, self.at) for spellings in tries])
        function = _FUNCTIONS.match(self.tokens, self.at)
        return function if function > longest and self.peek(function[0]).text == "(" else longest

    def name(self, *, field: bool) -> str:
        """A name in use: the longest known one, or else the words up to an operator."""
        if self.token.kind == QUOTED:
            return self.take().text[1:-1]
        if self.token.kind != WORD:
            raise self.unexpected("a name", "put an unusual name in backticks")
        count, known = self.known_name(field=field)
        words = self._words(max(count, 1))
        if count == words:
            self.take(count)
            return known
        return self._spelled(words)

    def declared_name(self, *ends: str) -> str:
        """A name being introduced. It runs up to one of `ends`, whatever it holds."""
        if self.token.kind == QUOTED:
            name = self.take().text[1:-1]
        elif count := self.name_length(*ends):
            name = self._spelled(count)
        else:
            raise self.unexpected("a name", "put an unusual name in backticks")
        self._locals.add(name)
        return name

    def key(self) -> str:
        if self.token.kind != STRING:
            return self.declared_name(":")
        key = self.string()
        if "." not in key:
            self._locals.add(key)
        return key

    def name_length(self, *ends: str) -> int:
        """How many tokens from here could be one name."""
        if self.token.kind != WORD:
            return int(self.token.kind == QUOTED)
        count = 1
        while (token := self.peek(count)).text not in ends and (
            token.kind in (WORD, NUMBER) or token.text in _JOINERS
        ):
            count += 1
        return count

    def listed(self, item: Callable[[], _Item], closing: str) -> tuple[_Item, ...]:
        """Items between commas, up to and including `closing`."""
        if self.accept(closing):
            return ()
        items = [item()]
        while self.accept(","):
            items.append(item())
        if not self.accept(closing):
            raise self.unexpected(f"`,` or `{closing}`")
        return tuple(items)

    def whole_type(self) -> Type:
        parsed = self.type()
        if self.token.kind != END:
            raise self.unexpected("the end of the type")
        return parsed

    def type(self) -> Type:
        self.descend()
        generic = self.token.text in ("list", "range", "context", "function")
        parsed = (
            self._generic_type() if generic and self.peek().text[:1] == "<" else self._named_type()
        )
        self.ascend()
        return parsed

    def _generic_type(self) -> Type:
        family = self.take().text
        if family == "function":
            parameters = () if self.take().text == "<>" else self.listed(self.type, ">")
            self.expect("->", "a function type reads `function<number> -> string`")
            return types.FunctionOf(parameters, self.type())
        self.expect("<")
        if family == "context":
            return types.ContextOf(self.listed(self._field_type, ">"))
        item = self.type()
        self.expect(">")
        return types.ListOf(item) if family == "list" else types.RangeOf(item)

    def _field_type(self) -> tuple[str, Type]:
        name = self.key()
        self.expect(":")
        return name, self.type()

    def _named_type(self) -> Type:
        start = self.token.start
        if self.token.kind not in (WORD, QUOTED):
            raise self.unexpected("a type", "write a type such as `number` or `list<string>`")
        count, name = max(spellings.match(self.tokens, self.at) for spellings in self._type_names())
        if count:
            self.take(count)
        else:
            name = self.take().text.strip("`")
        if found := self._types.get(name) or types.BY_NAME.get(name):
            return found
        help = did_you_mean(name, [*self._types, *types.BY_NAME])
        help = help or "use a FEEL type, such as `number`, or an item definition's name"
        raise self.error(f"unknown type `{name}`", self.since(start), help=help)

    def _type_names(self) -> tuple[Spellings, Spellings]:
        first = self.token.text
        return _TYPES, Spellings(name for name in self._types if name.startswith(first))

    def _words(self, count: int) -> int:
        """How far a name runs on from its first `count` tokens."""
        while (token := self.peek(count)).kind in (WORD, NUMBER) and token.text not in KEYWORDS:
            if token.text in _STRAYS or (token.text, self.peek(count + 1).text) == ("not", "in"):
                self.take(count)
                raise self.unexpected("an operator", "compare with `=` or `!=`")
            if token.text[0] == ".":
                break
            count += 1
        return count

    def _spelled(self, count: int) -> str:
        start = self.take(count).start
        return one_line(self.text[slice(*self.since(start))])
