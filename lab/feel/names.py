"""Where a name ends. FEEL names may hold spaces, keywords and operators, so scope decides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from lab.feel.lexer import END, WORD, Token, tokenize

_LONGEST = 100
"""Tokens. A longer name needs backticks if it holds an operator."""


class Spellings:
    """Names of several tokens, as a trie."""

    __slots__ = ("_name", "_next")

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._name: str | None = None
        self._next: dict[str, Spellings] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        if name.isidentifier():
            return
        tokens = tokenize(name)
        if (
            not 1 < len(tokens) <= _LONGEST
            or tokens[0].kind != WORD
            or name[tokens[-2].end :].strip()
        ):
            return
        node = self
        for step in _steps(tokens, 0):
            node = node._next.setdefault(step, Spellings())
        node._name = name

    def match(self, tokens: Sequence[Token], at: int) -> tuple[int, str]:
        """How many tokens the longest name at this place takes, and that name."""
        longest = (0, "")
        if tokens[at].text in self._next:
            node = self
            for count, step in enumerate(_steps(tokens, at), 1):
                if step not in node._next:
                    break
                node = node._next[step]
                longest = (count, node._name) if node._name else longest
        return longest


class Names:
    """The names in scope, indexed once for any number of expressions.

    `fields` are context keys. They only need listing if they hold an operator or a keyword.
    """

    def __init__(self, names: Iterable[str] = (), *, fields: Iterable[str] = ()) -> None:
        self.declared = frozenset(names)
        self._fields = frozenset(fields)

    def __iter__(self) -> Iterator[str]:
        return iter(self.declared)

    def __contains__(self, name: object) -> bool:
        return name in self.declared

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(sorted(self.declared))

    @cached_property
    def field_spellings(self) -> Spellings:
        return Spellings(sorted(field for field in self._fields if "." not in field))


def _steps(tokens: Sequence[Token], start: int) -> Iterator[str]:
    """Each token with the gap before it, so that `a - b` is never the name `a-b`."""
    for at in range(start, len(tokens)):
        token = tokens[at]
        if token.kind != END:
            yield (
                f" {token.text}" if at > start and token.start > tokens[at - 1].end else token.text
            )
