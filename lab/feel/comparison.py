"""Equality, order and membership."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations, product

from lab.feel.faults import Fault, Mismatch, NullOperand, Unrecorded
from lab.feel.limits import spend
from lab.feel.numbers import NUMBERS
from lab.feel.temporals import SECOND, Date, DateTime, DaysDuration, Time, YearsDuration
from lab.feel.values import KINDS, Function, Opaque, Range, Value, describe, kind, unusable

ORDERINGS: dict[str, Callable[[Value, Value], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_PLAIN = frozenset({str, bool, Function, Date, DaysDuration, YearsDuration, *NUMBERS})
_CLEAR = {cls: name for cls, name in KINDS.items() if name not in ("null", "pseudonym")}
# The standard's conformance suite holds times equal within one millisecond.
_TICK = SECOND // 1000
_GRAVITY = (NullOperand, Mismatch, Fault, Unrecorded)


def equals(a: Value, b: Value) -> bool:
    """FEEL's `=`. Values of different kinds are a fault."""
    ours, theirs = type(a), type(b)
    if (ours is theirs and ours in _PLAIN) or (ours in NUMBERS and theirs in NUMBERS):
        return bool(a == b)
    if a is None or b is None:
        return a is b
    if ours is theirs:
        if ours is Opaque:
            if a.token is None or b.token is None:
                raise Unrecorded("cannot compare a masked value")
            return bool(a == b)
        if ours is list:
            return len(a) == len(b) and _all_equal(zip(a, b, strict=True), len(a))
        if ours is dict:
            return a.keys() == b.keys() and _all_equal([(a[k], b[k]) for k in a], len(a))
        if ours is Range:
            return _shape(a) == _shape(b) and _all_equal([(a.start, b.start), (a.end, b.end)], 2)
        if ours in (Time, DateTime):
            left, right = positions(a, b)
            return bool(left // _TICK == right // _TICK)
    fault = _incomparable(a, b)
    raise Mismatch(*fault.args) if unlike(a, b) else fault


def differs(a: Value, b: Value) -> bool:
    return not equals(a, b)


def equal(a: Value, b: Value) -> bool:
    """Whether two values are equal in FEEL. False where FEEL gives null."""
    try:
        return equals(a, b)
    except Fault:
        return False


def unlike(a: Value, b: Value) -> bool:
    """Whether the two are plainly of different kinds, and neither is null."""
    ours, theirs = _CLEAR.get(type(a)), _CLEAR.get(type(b))
    return ours != theirs and ours is not None and theirs is not None


def same(a: Value, b: Value) -> bool:
    """Equality among a list's items, where another kind is simply another value."""
    try:
        return not unlike(a, b) and equals(a, b)
    except Mismatch:
        return False


def positions(a: Value, b: Value) -> tuple[Value, Value]:
    """Two values as Python orders them, if they lie on one scale."""
    ours, theirs = type(a), type(b)
    if (ours in NUMBERS and theirs in NUMBERS) or (ours is theirs is str):
        return a, b
    if ours is theirs and ours in _PLACES:
        (line, left), (other, right) = _PLACES[ours](a), _PLACES[ours](b)
        if line == other:
            return left, right
        why = "their offsets depend on a date" if line and other else "only one has a time zone"
        raise Fault(f"{_incomparable(a, b)}: {why}")
    raise _incomparable(a, b)


def order(a: Value, b: Value) -> int | None:
    """-1, 0 or 1 as `a` comes before, with or after `b`; None if FEEL cannot order them."""
    try:
        left, right = positions(a, b)
    except Fault:
        return None
    return int(left > right) - int(left < right)


def _ordering(holds: Callable[[Value, Value], bool]) -> Callable[[Value, Value], bool]:
    return lambda a, b: holds(*positions(a, b))


COMPARISONS: dict[str, Callable[[Value, Value], bool]] = {
    "=": equals,
    "!=": differs,
    **{symbol: _ordering(holds) for symbol, holds in ORDERINGS.items()},
}


def interval(low: Value, high: Value, low_closed: bool, high_closed: bool) -> Range:
    for a, b in product([end for end in (low, high) if end is not None], repeat=2):
        positions(a, b)
    return Range(low, high, low_closed, high_closed)


def within(value: Value, span: Range) -> bool:
    if span.operator:
        return COMPARISONS[span.operator](value, span.endpoint)
    ends = (
        (">=" if span.start_included else ">", span.start),
        ("<=" if span.end_included else "<", span.end),
    )
    return not _any(lambda symbol, end: not COMPARISONS[symbol](value, end), ends)


def contains(items: list[Value], value: Value) -> bool:
    if type(value) is str and value in items:
        return True
    return _any(same, ((item, value) for item in items))


def satisfies(value: Value, test: Value) -> bool:
    """Whether a value passes the unary test that another value stands for."""
    if type(test) is Range:
        return within(value, test)
    if type(test) is not list:
        return equals(value, test)
    spend(len(test))
    candidates = [test, *test] if type(value) is list else test
    return _any(_is_or_lies_in, ((value, candidate) for candidate in candidates))


def equals_any(value: Value, options: list[Value]) -> bool:
    return _any(equals, ((value, option) for option in options))


def key(value: Value) -> Hashable:
    """A key for sets and dicts: two keys are equal exactly when the values are `equal`."""
    cls = type(value)
    if cls is bool:
        return "boolean", value
    if cls is list:
        spend(8 + 4 * len(value))
        return "list", *[key(item) for item in value]
    if cls is dict:
        spend(8 + 4 * len(value))
        return frozenset([(name, key(item)) for name, item in value.items()])
    if cls is Range:
        return "range", _shape(value), key(value.start), key(value.end)
    if cls is Time or cls is DateTime:
        line, position = _PLACES[cls](value)
        return kind(value), line, position // _TICK
    return object() if cls is Opaque and value.token is None else value


def distinct(items: list[Value]) -> list[Value]:
    spend(4 * len(items))
    firsts: dict[Hashable, Value] = {}
    for item in items:
        firsts.setdefault(key(item), item)
    # Keys tell values apart only if they have their pseudonyms in the same places.
    groups: dict[frozenset[Hashable], list[Value]] = {}
    for item in firsts.values():
        groups.setdefault(_hidden_places(item), []).append(item)
    for ours, theirs in combinations(groups.values(), 2):
        spend(len(ours) * len(theirs))
        for a, b in product(ours, theirs):
            same(a, b)
    return list(firsts.values())


def _hidden_places(value: Value) -> frozenset[Hashable]:
    if type(value) is list or type(value) is dict:
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return frozenset([(at, inner) for at, part in parts if (inner := _hidden_places(part))])
    if type(value) is not Opaque:
        return frozenset()
    return frozenset([object() if value.token is None else Opaque])


def _is_or_lies_in(value: Value, candidate: Value) -> bool:
    if type(candidate) is Range and type(value) is not Range:
        return within(value, candidate)
    return same(value, candidate)


def _any(test: Callable[[Value, Value], bool], pairs: Iterable[tuple[Value, Value]]) -> bool:
    """A three-valued `or`: a fault counts only if no other pair settles the answer."""
    worst: Fault | None = None
    for a, b in pairs:
        try:
            if test(a, b):
                return True
        except Fault as fault:
            spend(50)
            if worst is None or _GRAVITY.index(type(fault)) > _GRAVITY.index(type(worst)):
                worst = fault
    if worst:
        raise worst
    return False


def _all_equal(pairs: Iterable[tuple[Value, Value]], count: int) -> bool:
    spend(16 + 4 * count)
    return not _any(differs, pairs)


def _shape(span: Range) -> Hashable:
    return span.start_included, span.end_included, span.operator


def _incomparable(a: Value, b: Value) -> Fault:
    return unusable(f"cannot compare {describe(a)} with {describe(b)}", a, b)


def _time_place(time: Time) -> tuple[Hashable, int]:
    offset = time.offset
    return (
        (time.zone or False, time.clock) if offset is None else (True, time.clock - offset * SECOND)
    )


# For each temporal kind: which time line a value lies on, and where.
_PLACES: dict[type, Callable[[Value], tuple[Hashable, int]]] = {
    Date: lambda date: (True, date.ordinal),
    Time: _time_place,
    DateTime: lambda moment: (moment.time.zone is not None, moment.instant),
    DaysDuration: lambda duration: (True, duration.nanos),
    YearsDuration: lambda duration: (True, duration.months),
}
