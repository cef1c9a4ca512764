"""The stated limits, and the meter that holds one evaluation to them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MAX_TEXT = 1_000_000
MAX_TOKENS = 100_000
MAX_LINES = 100_000
MAX_NESTING = 200
MAX_CALL_DEPTH = 500
MAX_STEPS = 20_000_000
MAX_ITEMS = 1_000_000
MAX_STRING = 10_000_000
MAX_PATTERN = 100_000
PATTERN_SECONDS = 1.0

SHALLOW = 30
"""Nesting and recursion up to here fit Python's default stack."""

CONTAINERS = frozenset({list, dict})

_FRAMES = 8_000
_CHARACTERS_PER_STEP = 8


class Exceeded(Exception):
    """A limit was met. Unlike a fault, this ends the whole evaluation."""


class Meter:
    """The work left to the outermost evaluation on this thread."""

    __slots__ = ("calls", "running", "steps")

    def __init__(self) -> None:
        self.running = False
        self.steps = 0
        self.calls = 0


class _Local(threading.local):
    def __init__(self) -> None:
        self.meter = Meter()


local = _Local()


def start() -> Meter | None:
    """Start the meter and return it, unless an outer evaluation has. Its starter stops it."""
    meter = local.meter
    if meter.running:
        return None
    meter.running = True
    meter.steps = MAX_STEPS
    return meter


@contextmanager
def folding() -> Iterator[None]:
    """A small budget of its own for folding constants, whatever evaluation is under way."""
    meter = local.meter
    outer = meter.running, meter.steps
    meter.running, meter.steps = True, MAX_STEPS // 20
    try:
        yield
    finally:
        meter.running, meter.steps = outer


def spend(steps: int) -> None:
    meter = local.meter
    if meter.running:
        meter.steps -= steps
        if meter.steps < 0:
            raise Exceeded(f"the evaluation exceeds the limit of {MAX_STEPS:,} steps")


def spend_on(*values: object) -> None:
    """Charge for one pass over these values."""
    steps = 0
    for value in values:
        if isinstance(value, str):
            steps += len(value) // _CHARACTERS_PER_STEP
        elif isinstance(value, list | dict):
            steps += len(value)
    if steps:
        spend(steps)


def allow_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise Exceeded(f"the list exceeds the limit of {MAX_ITEMS:,} items")


def allow_string(length: int, *, added: int) -> None:
    """Let a string grow to `length`, and charge for the characters just `added`."""
    if length > MAX_STRING:
        raise Exceeded(f"the string exceeds the limit of {MAX_STRING:,} characters")
    spend(added // _CHARACTERS_PER_STEP)


def allow_result(value: list[Any] | dict[str, Any]) -> None:
    """Charge for a result as its reader will meet it: shared parts count each time they appear."""
    if CONTAINERS.isdisjoint(map(type, value.values() if isinstance(value, dict) else value)):
        return spend(8 + len(value))
    level = [value]
    for depth in range(MAX_NESTING):
        spend(8 * len(level) + sum(map(len, level)))
        groups = (part.values() if isinstance(part, dict) else part for part in level)
        if not (level := [part for group in groups for part in group if type(part) in CONTAINERS]):
            return None
        if depth == SHALLOW:
            deepen_stack()
    raise Exceeded(f"the result nests beyond the limit of {MAX_NESTING} levels")


def deepen_stack() -> None:
    """Make room for the limits above, so that no answer depends on how deep the caller is."""
    if sys.getrecursionlimit() < _FRAMES:
        sys.setrecursionlimit(_FRAMES)
