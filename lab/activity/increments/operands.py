"""Edits the operands of a condition's `and`, leaving the rest of its text as it was written."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from lab import feel
from lab.errors import ExpressionError, Place, UsageError
from lab.feel.tree import Node

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(rf"{_COMMENT.pattern}|(?P<token>\band\b|[()])", re.DOTALL)


def trees(expression: feel.Expression) -> list[Node]:
    return [part.tree for part in expression.conjuncts()]


def first_operand(new: feel.Expression, names: Collection[str]) -> str:
    """Its text as FEEL."""
    return Operands(new.text, names).text.strip()


class Operands:
    """A condition's text. Each edit is parsed again, and given only if it means what it should."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self._names = names
        body = text.strip()
        self._before, self._after = text[: text.index(body)], text[text.index(body) + len(body) :]
        self._body = self._as_feel(feel.parse(body, names=names))
        self._parts = feel.parse(self._body, names=names).conjuncts()
        self.trees = [part.tree for part in self._parts]

    @property
    def text(self) -> str:
        return self._before + self._body + self._after

    def with_added(self, new: feel.Expression, indent: str) -> str:
        """`indent` is for the new line, if the text has no line of its own to follow."""
        if set(trees(new)) <= set(self.trees):
            return self.text
        if joined := re.findall(r"\n([ \t]*)and\b", self._body):
            indent = joined[-1]
        elif "\n" in self._before:
            indent = self._before.rpartition("\n")[2]
        candidates = (
            f"{old}\n{indent}and {added}"
            for old in _spellings(self._body)
            for added in _spellings(self._as_feel(new))
            if self._is_closed(added, new)
        )
        return self._first_meaning(candidates, self.trees + trees(new))

    def with_replaced(self, old: Node, new: feel.Expression) -> str:
        index = self.trees.index(old)
        start, end = self._span(index)
        added = self._as_feel(new)
        spellings = _spellings(added)
        if len(self.trees) > 1:
            spellings = [text for text in spellings if self._is_closed(text, new)]
        candidates = (
            self._body[:start] + text + line_end + self._body[end:]
            for text in spellings
            for line_end in ("", "\n")
        )
        wanted = self.trees[:index] + trees(new) + self.trees[index + 1 :]
        return self._first_meaning(candidates, wanted)

    def without(self, old: Node) -> str:
        """Empty if that was the only operand."""
        if len(self.trees) == 1:
            return ""
        index, body = self.trees.index(old), self._body
        start, end = self._span(index)
        before, after = self._tokens_around(index, start, end)
        if before and before[-1][0] == "and":
            start = len(body[: before[-1].start()].rstrip())
            # The line break after a `//` comment is what ends it.
            candidates = [body[:start] + gap + body[end:] for gap in ("", "\n")]
        else:
            kept = body[end : after[0].start()]
            rest = body[after[0].end() :].lstrip()
            candidates = [body[:start] + (kept.lstrip() if kept.strip() else "") + rest]
        return self._first_meaning(candidates, self.trees[:index] + self.trees[index + 1 :])

    def _span(self, index: int) -> tuple[int, int]:
        """Where an operand stands, with the parentheses around it."""
        start, end = self._bare_span(index)
        before, after = self._tokens_around(index, start, end)
        for opening, closing in zip(reversed(before), after, strict=False):
            if (opening[0], closing[0]) != ("(", ")"):
                break
            start, end = opening.start(), closing.end()
        return start, end

    def _bare_span(self, index: int) -> tuple[int, int]:
        part = self._parts[index]
        return part.offset, part.offset + len(part.text)

    def _tokens_around(
        self, index: int, start: int, end: int
    ) -> tuple[list[re.Match[str]], list[re.Match[str]]]:
        first = self._bare_span(index - 1)[1] if index else 0
        last = self._bare_span(index + 1)[0] if index + 1 < len(self._parts) else len(self._body)
        before, after = (
            [found for found in _TOKEN.finditer(self._body, *gap) if found["token"]]
            for gap in ((first, start), (end, last))
        )
        return before, after

    def _is_closed(self, text: str, meant: feel.Expression) -> bool:
        """Whether it stays whole when an operand is added after it."""
        return self._trees_of(f"{text}\nand true")[:-1] == trees(meant)

    def _first_meaning(self, candidates: Iterable[str], wanted: list[Node]) -> str:
        for body in candidates:
            if self._trees_of(body) == wanted:
                return self._before + body + self._after
        help = "edit the condition by hand"
        raise UsageError("cannot make this edit safely", Place(text=self._body), help)

    def _trees_of(self, text: str) -> list[Node]:
        try:
            return trees(feel.parse(text, names=self._names))
        except ExpressionError:
            return []

    def _as_feel(self, expression: feel.Expression) -> str:
        text = expression.text.strip()
        if not text.startswith(("${", "#{")):
            return text
        if self._trees_of(inner := text[2:-1].strip()) != trees(expression):
            message = "a JUEL condition cannot be joined with another"
            raise UsageError(message, Place(text=text), "write it in FEEL first")
        return inner


def _spellings(text: str) -> list[str]:
    """Bare, in parentheses, and with the closing one out of a `//` comment's reach."""
    return [text, f"({text})", f"({text}\n)"]
