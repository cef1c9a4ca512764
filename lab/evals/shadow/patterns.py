"""JavaScript regular expressions, put into FEEL's dialect so that its limits apply to them too."""

from __future__ import annotations

import re

from lab.errors import InputError
from lab.feel.builtins.patterns import compiled
from lab.feel.faults import Fault
from lab.feel.limits import Exceeded

SECONDS = 2.0

_LITERAL = re.compile(r"/(.+)/([gimsu]+)", re.DOTALL)
_PIECE = re.compile(
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\{[0-9a-fA-F]{1,6}\}|\\[pP]\{[^}]*\}"
    r"|\\c[a-zA-Z]|\\k<\w+>|\\.|\(\?<\w+>|\(\?|.",
    re.DOTALL,
)
# In JavaScript these know only ASCII, so `\b4\b` is found in `等于4。`.
_RANGES = {
    r"\d": "0-9",
    r"\w": "0-9A-Z_a-z",
    r"\D": "\x00-/:-\U0010ffff",
    r"\W": "\x00-/:-@\\x5b-\\x5e`\\x7b-\U0010ffff",
}
_WORD = "[0-9A-Z_a-z]"
_BOUNDARIES = {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_CONTROLS = {r"\f": "\f", r"\v": "\v", r"\0": "\0", r"\b": "\b"}


class Pattern:
    def __init__(self, source: str) -> None:
        self.source = source
        literal = _LITERAL.fullmatch(source)
        body, flags = literal.groups() if literal else (source, "")
        try:
            self._compiled = compiled(_translated(body), re.sub("[gu]", "", flags))
        except (Fault, Exceeded, ValueError) as error:
            cause = str(error).rpartition("is not a valid pattern: ")[2]
            help = "write it as JavaScript's `new RegExp` takes it, with each `\\` doubled in JSON"
            raise InputError(
                f"`{source[:80]}` is not a valid pattern: {cause}", help=help
            ) from None

    def find(self, text: str) -> tuple[int, int] | None:
        """The span of the first match. Raises TimeoutError."""
        found = self._compiled.search(text, timeout=SECONDS)
        return found.span() if found else None


def escape(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def _translated(source: str) -> str:
    pieces: list[str] = []
    groups: list[str] = []
    members: list[str] | None = None
    for piece in _PIECE.findall(source):
        if members is not None and piece == "]":
            pieces.append(_class(members))
            members = None
        elif members is not None:
            members.append(_RANGES.get(piece) or _character(piece).replace("[", r"\["))
        elif piece == "[":
            members = []
        elif piece in _RANGES:
            pieces.append(f"[{_RANGES[piece]}]")
        elif piece.startswith(r"\k<"):
            if piece[3:-1] not in groups:
                raise ValueError(f"no group before `{piece}` has that name")
            pieces.append(f"(?:\\{groups.index(piece[3:-1]) + 1})")
        else:
            if piece.startswith("(") and piece != "(?":
                groups.append(piece[3:-1])
            pieces.append(_BOUNDARIES.get(piece) or _character(piece))
    if members is not None:
        raise ValueError("a `[` is never closed")
    return "".join(pieces)


def _class(members: list[str]) -> str:
    empty = {"": r"[^\s\S]", "^": r"[\s\S]"}
    return empty.get(inside := "".join(members)) or f"[{inside}]"


def _character(piece: str) -> str:
    if piece.startswith(r"\u{"):
        return escape(chr(int(piece[3:-1], 16)))
    if piece.startswith(r"\u") and len(piece) == 12:
        return bytes.fromhex(piece.replace(r"\u", "")).decode("utf-16-be")
    if piece.startswith(r"\c") and len(piece) == 3:
        return chr(ord(piece[2]) % 32)
    if piece in (r"\i", r"\I", r"\c", r"\C"):
        raise ValueError(f"`{piece}` is not an escape here")
    return _CONTROLS.get(piece, piece)
