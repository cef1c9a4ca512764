"""What becomes of an operation that has no result.

Operators and built-ins raise a `Fault` and know nothing of modes. `settle` turns it into a null
with a reason in standard mode, and into an `Undecided` in strict mode.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Span = tuple[int, int]

_MAX_WATCHED = 1_000


class Undecided(Exception):
    """Strict mode has no answer that the recorded values support."""

    owner = 0
    """How deep the filter or quantifier lies whose item this rules out. 0 outside them."""

    def __init__(self, reason: str, span: Span | None = None, text: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.span = span
        self.text = text
        """The expression that `span` points into."""


class Unknown(Undecided):
    """The answer depends on a value that was never recorded, or on what a pseudonym hides."""


class Failed(Undecided):
    """An operation failed on known values."""


class Fault(Exception):
    """An operation cannot be applied to its operands."""


class Mismatch(Fault):
    """Two values of different kinds were tested for equality."""


class NullOperand(Fault):
    """An operand is null, so the result is null in both modes."""


class Unrecorded(Fault):
    """The result needs a key that is absent, or the value behind a pseudonym."""


@dataclass(frozen=True, slots=True)
class Null:
    """Why standard mode made a null, and where."""

    reason: str
    text: str | None = None
    span: Span | None = None


class _Watchers(threading.local):
    found: tuple[list[Null], ...] = ()


_watchers = _Watchers()


@contextmanager
def watch() -> Iterator[list[Null]]:
    """Collect the reason for each null that standard mode makes on this thread, in order."""
    found: list[Null] = []
    outer = _watchers.found
    _watchers.found = (*outer, found)
    try:
        yield found
    finally:
        _watchers.found = outer


def settle(fault: Exception, strict: bool, text: str | None, span: Span | None) -> None:
    """Give null for a fault, or raise where strict mode may not."""
    if strict and not isinstance(fault, NullOperand):
        undecided = Unknown if isinstance(fault, Unrecorded) else Failed
        raise undecided(str(fault), span, text) from None
    for found in _watchers.found:
        # A loop repeats its reasons, and the last one, which may be a limit, always matters.
        if (null := Null(str(fault), text, span)) not in found[-8:]:
            found[_MAX_WATCHED - 1 :] = [null]


def fail(reason: str, *, strict: bool = False) -> None:
    """Report an error of the caller's own: null with this reason, or `Failed` in strict mode."""
    settle(Fault(reason), strict, None, None)
