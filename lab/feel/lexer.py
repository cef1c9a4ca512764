"""Text to tokens, and the cursor that both parsers move over them."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from lab.errors import ExpressionError, Place
from lab.feel import limits, numbers, tree
from lab.feel.faults import Fault, Span

WORD, NUMBER, STRING, QUOTED, SYMBOL, END = "word", "number", "string", "quoted", "symbol", "end"

# The grammar lets a name hold nearly any character beyond ASCII. Punctuation is left out here, so
# that `x＞3` is an error and not a name. Spelled as what is excluded, which compiles far faster.
_PUNCTUATION = (
    "\u00a1-\u00a9\u00ab-\u00b4\u00b6\u00b8\u00b9\u00bb-\u00bf\u00d7\u00f7\u200b\u2010-\u203e\u2190-\u22ff"
    "\u3001-\u3004\u3008-\u301f\ufeff\uff01-\uff0f\uff1a-\uff20\uff3b-\uff3e\uff5b-\uff64"
)
_LETTER = rf"[^\s\x00-/:->@\[-^`{{-\x7f{_PUNCTUATION}]"
STRING_FORM = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
UNCLOSED = "[\"'].*"
"""A quote that nothing closes takes the rest, so that the text is scanned only once."""
_TOKEN = (
    r"(?:[\s\u200b\ufeff]+|//[^\n\r]*|/\*.*?(?:\*/|\Z))*+"
    r"(?:(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<word>{_LETTER}(?:{_LETTER}|['’])*+)"
    rf"|(?P<string>{STRING_FORM})"
    r"|(?P<quoted>`[^`]+`)"
    rf"|(?P<symbol>\.\.|\*\*|[<>!=]=|->|<>|&&|\|\||{UNCLOSED}|.)"
    r"|(?P<end>\Z))"
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}

_INSTEAD = {
    **dict.fromkeys(("&&", "&", "AND"), "and"),
    **dict.fromkeys(("||", "|", "OR"), "or"),
    **dict.fromkeys(("<>", "≠", "ne"), "!="),
    **dict.fromkeys(("≥", "ge"), ">="),
    **dict.fromkeys(("≤", "le"), "<="),
    **dict.fromkeys("“”‘’「」", '"'),
    "eq": "=",
    "gt": ">",
    "lt": "<",
    "IN": "in",
    "NULL": "null",
    "、": ",",
    "。": ".",
    "!": "not(...)",
    "not": "not(...)",
    "%": "modulo(a, b)",
    "^": "**",
    "×": "*",
    "÷": "/",
    **{chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)},
}

_compiled = cache(re.compile)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def tokenize(text: str, pattern: str = _TOKEN) -> list[Token]:
    """Any text gives tokens, the last of them `END`. What makes no sense is a lone symbol."""
    tokens = []
    for found in _compiled(pattern, re.DOTALL).finditer(text):
        kind = found.lastgroup or END
        tokens.append(Token(kind, found[kind], found.start(kind), found.end()))
        if kind == END:
            break
    return tokens


class Cursor:
    """A position among the tokens of a text."""

    def __init__(self, text: str, pattern: str = _TOKEN) -> None:
        self.text = text
        self._allow(len(text), limits.MAX_TEXT, "characters")
        self.tokens = tokenize(text, pattern)
        self._allow(len(self.tokens), limits.MAX_TOKENS, "tokens")
        self.at = 0
        self.token = self.tokens[0]
        self._depth = 0
        self._check_comments(self.tokens[-2].end if len(self.tokens) > 1 else 0)

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def take(self, count: int = 1) -> Token:
        """Move on, and return the token that was current."""
        token = self.token
        self.token = self.peek(count)
        self.at = min(self.at + count, len(self.tokens) - 1)
        return token

    def accept(self, text: str) -> bool:
        if self.token.text != text:
            return False
        self.take()
        return True

    def expect(self, text: str, help: str | None = None) -> None:
        if not self.accept(text):
            raise self.unexpected(f"`{text}`", help)

    def finish(self, root: tree.Node) -> None:
        """Check that nothing is left, and that the tree is not too deep to walk."""
        if self.token.kind != END:
            raise self.unexpected("an operator or the end")
        level = [root] if len(self.tokens) > limits.SHALLOW else []
        while level:
            self.descend()
            level = [child for node in level for child in tree.children(node)]

    def descend(self) -> None:
        self._depth += 1
        if self._depth > limits.SHALLOW:
            limits.deepen_stack()
            if self._depth > limits.MAX_NESTING:
                raise self.error(
                    f"the expression nests beyond the limit of {limits.MAX_NESTING} levels",
                    help="name its parts in a context, or split it into decisions",
                )

    def ascend(self) -> None:
        self._depth -= 1

    def since(self, start: int) -> Span:
        return start, self.tokens[self.at - 1].end

    def error(self, message: str, span: Span | None = None, *, help: str) -> ExpressionError:
        place = Place(text=self.text, span=span or (self.token.start, self.token.end))
        return ExpressionError(message, place, help)

    def unexpected(self, wanted: str, help: str | None = None) -> ExpressionError:
        token = self.token
        if token.kind == END:
            ending = "the expression ends" if self.at else "the expression is empty"
            return self.error(f"expected {wanted}, but {ending}", help=help or f"add {wanted}")
        if token.kind == SYMBOL and (quote := token.text[0]) in "\"'`":
            span = (token.start, token.start + 1)
            return self.error("this quote is never closed", span, help=f"add the closing {quote}")
        if instead := self.spelling(token.text):
            help = f"write `{instead}`"
        shown = token.text if len(token.text) <= 30 else token.text[:30] + "..."
        help = help or "look for a missing operator, comma or bracket before it"
        return self.error(f"expected {wanted}, not `{shown}`", help=help)

    def spelling(self, text: str) -> str | None:
        """What the language writes for another language's operator."""
        return _INSTEAD.get(text)

    def number(self) -> tree.Literal:
        token = self.token
        try:
            value = numbers.from_text(token.text)
        except Fault:
            raise self.error("the number is too large", help="numbers end near 1e6145") from None
        self.take()
        return tree.Literal(value, span=(token.start, token.end))

    def string(self) -> str:
        text = self.token.text[1:-1]
        if "\\" in text:
            try:
                text = (
                    _ESCAPE.sub(_unescape, text).encode("utf-16", "surrogatepass").decode("utf-16")
                )
            except UnicodeDecodeError:
                help = "write the character itself, or `\\U` and six hex digits"
                raise self.error("the string holds half a surrogate pair", help=help) from None
        self.take()
        return text

    def _allow(self, count: int, limit: int, unit: str) -> None:
        if count > limit:
            message = f"the expression exceeds the limit of {limit:,} {unit}"
            raise self.error(message, (0, 1), help="keep long lists in the data")

    def _check_comments(self, start: int) -> None:
        """An unclosed comment would silently swallow the rest of a condition."""
        tail = self.text[start : self.tokens[-1].end]
        if "/*" in tail:
            for found in re.finditer(r"(?s)//[^\n\r]*|/\*.*?\*/|(/\*)", tail):
                if found[1]:
                    span = (start + found.start(), start + found.end())
                    raise self.error("this comment is never closed", span, help="add `*/`")


def negated(operand: tree.Node, span: Span) -> tree.Node:
    if isinstance(operand, tree.Literal) and type(operand.value) in numbers.NUMBERS:
        return tree.Literal(numbers.negate(operand.value), span=span)
    return tree.Negate(operand, span=span)


def _unescape(found: re.Match[str]) -> str:
    # Any other escape stays as written, for the regular expression that it is meant for.
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, found[0])
