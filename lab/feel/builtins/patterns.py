"""XPath regular expressions, run by the `regex` library within a time limit."""

from __future__ import annotations

import re
import time
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from lab.feel import limits
from lab.feel.faults import Fault
from lab.feel.values import brief

if TYPE_CHECKING:
    import regex

_STEPS_PER_SECOND = 10_000_000
_PIECE = r"(?s)\\[pP]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|-\[|."
_OUTSIDE_CLASS = r"\{[0-9]{1,9}(?:,[0-9]{0,9})?\}|\(\?(?:[:=!]|<[=!]|<\w+>|[ims]+[:)])?"
_NAME_START, _NAME_PART = r"\p{L}_:", r"\p{L}\p{M}\p{Nd}_:.\-"
_CLASSES = {
    r"\i": f"[{_NAME_START}]",
    r"\I": f"[^{_NAME_START}]",
    r"\c": f"[{_NAME_PART}]",
    r"\C": f"[^{_NAME_PART}]",
}


def find(pattern: str, flags: str, text: str, limit: int | None = None) -> list[regex.Match[str]]:
    """The first `limit` matches, or all of them."""
    search = compiled(pattern, flags)
    started = time.thread_time()
    try:
        matches = search.finditer(text, timeout=limits.PATTERN_SECONDS)
        found = list(islice(matches, limit or limits.MAX_ITEMS + 1))
    except (TimeoutError, MemoryError):
        raise limits.Exceeded(
            f"the pattern {brief(pattern)} exceeds the limit of {limits.PATTERN_SECONDS:g} second"
        ) from None
    limits.allow_items(len(found))
    # In a loop, many slow searches must add up to a limit too.
    elapsed = time.thread_time() - started
    limits.spend(20 + 5 * len(found) + (int(elapsed * _STEPS_PER_SECOND) if elapsed > 5e-5 else 0))
    return found


@lru_cache(maxsize=512)
def compiled(pattern: str, flags: str) -> regex.Pattern[str]:
    import regex

    if not set(flags) <= set("smixq"):
        raise Fault(f"the flags {brief(flags)} are not among s, m, i, x and q")
    _allow(len(pattern))
    limits.spend(1_000 + 200 * len(pattern))
    if "q" in flags:
        source = regex.escape(pattern)
    else:
        source = _translate(_without_spaces(pattern) if "x" in flags else pattern, flags)
    # Version 1 has class subtraction; `-f` keeps it to XPath's simple case folding.
    modes = "".join(flag for flag in "ims" if flag in flags)
    try:
        return regex.compile(f"(?{modes}-f){source}", regex.VERSION1, cache_pattern=False)
    except (regex.error, OverflowError, ValueError) as error:
        raise _invalid(pattern, getattr(error, "msg", str(error))) from None


def _without_spaces(pattern: str) -> str:
    kept, depth, escaped = [], 0, False
    for char in pattern:
        if char in " \t\n\r" and not depth:
            continue
        if not escaped:
            depth = max(0, depth + (char == "[") - (char == "]"))
        escaped = char == "\\" and not escaped
        kept.append(char)
    return "".join(kept)


def _translate(pattern: str, flags: str) -> str:
    inside, outside = re.compile(_PIECE), re.compile(f"(?s){_OUTSIDE_CLASS}|-|{_PIECE[4:]}")
    plain = {
        "{": r"\{",
        ".": "." if "s" in flags else r"[^\n\r]",
        "$": "$" if "m" in flags else r"\Z",
    }
    size = _Size()
    pieces, at, depth = [], 0, 0
    while found := (inside if depth else outside).match(pattern, at):
        piece, at = found[0], found.end()
        if not depth:
            size.count(piece)
        if piece[0] == "\\":
            piece = _escape(piece, pattern, in_class=depth > 0)
        elif depth:
            depth += (piece == "-[") - (piece == "]")
            piece = {"-[": "--["}.get(piece) or ("\\" + piece if piece in "[&|~" else piece)
        elif piece == "(?":
            raise _invalid(pattern, "this kind of group is not supported")
        else:
            depth, piece = int(piece == "["), plain.get(piece, piece)
        pieces.append(piece)
    limits.spend(20 * size.total)
    return "".join(pieces)


def _escape(piece: str, pattern: str, *, in_class: bool) -> str:
    letter = piece[1:2]
    if letter in ("p", "P") and re.fullmatch(r"\{[\w=-]+\}", piece[2:]):
        return piece.replace("{Is", "{Block=") if _is_block(piece) else piece
    known = "nrtdDsSwWiIcCux" + ("" if in_class else "123456789bB")
    if not letter or (letter.isascii() and letter.isalnum() and letter not in known):
        raise _invalid(pattern, f"`{piece}` is not an escape here")
    return _CLASSES.get(piece, piece)


def _is_block(piece: str) -> bool:
    """XPath's `IsX` names a block. Java's also names scripts, as in `IsHan`."""
    import regex

    try:
        regex.compile(piece.replace("{Is", "{Block="))
    except regex.error:
        return False
    return True


class _Size:
    """How long the pattern is with its counted repeats written out, as the library does."""

    def __init__(self) -> None:
        self.total = 0
        self._last = 0
        self._opened: list[int] = []

    def count(self, piece: str) -> None:
        if piece == "+" or (piece[0] == "{" and len(piece) > 1):
            # Each required copy, and one more for the optional ones.
            required = 1 if piece == "+" else int(piece[1:-1].partition(",")[0])
            self.total += self._last * required
            self._last *= required + 1
        elif piece == ")" and self._opened:
            self._last = self.total - self._opened.pop()
        elif piece[0] == "(" and piece[-1] != ")":
            self._opened.append(self.total)
            self.total += 1
        elif piece[0] not in "?*(":
            self.total += 1
            self._last = 1
        _allow(self.total)
        if len(self._opened) > limits.SHALLOW:
            raise limits.Exceeded(f"the pattern's groups nest beyond the limit of {limits.SHALLOW}")


def _allow(size: int) -> None:
    if size > limits.MAX_PATTERN:
        raise limits.Exceeded(
            f"the pattern, repeats written out, exceeds the limit of {limits.MAX_PATTERN:,} parts"
        )


def _invalid(pattern: str, why: str) -> Fault:
    return Fault(f"{brief(pattern)} is not a valid pattern: {why}")
