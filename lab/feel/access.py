"""Reaching into values: fields, properties, positions and the items to iterate over."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter

from lab.feel import numbers
from lab.feel.comparison import order
from lab.feel.faults import Fault
from lab.feel.limits import allow_items, spend
from lab.feel.numbers import NUMBERS, Number
from lab.feel.temporals import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Date,
    DateTime,
    DaysDuration,
    Time,
    YearsDuration,
)
from lab.feel.values import ABSENT, Opaque, Range, Value, brief, describe, expected, unusable


def field(value: Value, name: str, absent: Value) -> Value:
    """`value.name`, or `absent` if there is none. `ABSENT` in one item makes a list's absent."""
    if isinstance(value, dict):
        try:
            return value[name]
        except KeyError:
            return absent
    if value is None:
        return None
    if type(value) is list:
        spend(8 + 2 * len(value))
        found = []
        for item in value:
            if (part := field(item, name, absent)) is ABSENT:
                return ABSENT
            found.append(part)
        return found
    if type(value) is Opaque:
        raise unusable(f"cannot read `{name}`", value)
    read = _PROPERTIES.get((type(value), name))
    return read(value) if read else absent


def as_list(value: Value) -> list[Value]:
    """The value where a list is wanted: anything else stands for a list of itself."""
    if type(value) is list:
        return value
    if value is None or type(value) is Opaque:
        raise expected("a list", value)
    return [value]


def item_at(value: Value, position: Number) -> Value:
    """`value[position]`, counted from 1, or back from -1."""
    items, at = as_list(value), numbers.whole(position)
    if not 0 < abs(at) <= len(items):
        raise unusable(f"a list of {len(items)} has no item {at}", None)
    return items[at - 1 if at > 0 else at]


def domain(value: Value) -> Sequence[Value]:
    """What `for x in value` runs over."""
    if type(value) is not Range:
        return as_list(value)
    steps = sequence(value.start, value.end)
    if order(value.start, value.end) == 1:
        raise Fault(f"the range {brief(value)} ends before it starts")
    return steps[not value.start_included : None if value.end_included else -1]


def sequence(start: Value, end: Value) -> Sequence[Value]:
    """What `for x in start..end` runs over: whole numbers or days, up or down."""
    if type(start) is type(end) is Date:
        days = sequence(start.ordinal, end.ordinal)
        spend(20 * len(days))
        return [Date.from_ordinal(day) for day in days]
    if type(start) not in NUMBERS or type(end) not in NUMBERS:
        raise unusable(f"cannot count from {describe(start)} to {describe(end)}", start, end)
    first, last = numbers.whole(start), numbers.whole(end)
    allow_items(abs(last - first) + 1)
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def is_empty(value: Value) -> bool:
    if type(value) is Opaque:
        raise unusable("cannot tell whether the value is empty", value)
    return value is None or (isinstance(value, str | list | dict) and not value)


def _part(total: int, unit: int, wraps_at: int | None = None) -> int:
    count = abs(total) % wraps_at // unit if wraps_at else abs(total) // unit
    return -count if total < 0 else count


def _seconds(nanos: int) -> Number:
    return numbers.divide(nanos, SECOND)


def _offset(value: Time | DateTime) -> DaysDuration | None:
    return None if value.offset is None else DaysDuration(value.offset * SECOND)


_Readers = dict[str, Callable[[Value], Value]]


def _through(part: str, readers: _Readers) -> _Readers:
    def reader(read: Callable[[Value], Value]) -> Callable[[Value], Value]:
        return lambda value: read(getattr(value, part))

    return {name: reader(read) for name, read in readers.items()}


def _attributes(*names: str) -> _Readers:
    return {name: attrgetter(name.replace(" ", "_")) for name in names}


_OF_DATE: _Readers = {
    **_attributes("year", "month", "day"),
    "weekday": lambda date: date.twin.isoweekday(),
}
_OF_TIME: _Readers = {
    **_attributes("hour", "minute"),
    "second": lambda time: _seconds(time.clock % MINUTE),
    "time offset": _offset,
    "timezone": lambda time: time.zone if isinstance(time.zone, str) else None,
}
_BY_KIND: dict[type, _Readers] = {
    Date: _OF_DATE,
    Time: _OF_TIME,
    DateTime: _through("date", _OF_DATE) | _through("time", _OF_TIME) | {"time offset": _offset},
    DaysDuration: {
        "days": lambda length: _part(length.nanos, DAY),
        "hours": lambda length: _part(length.nanos, HOUR, DAY),
        "minutes": lambda length: _part(length.nanos, MINUTE, HOUR),
        "seconds": lambda length: _seconds(_part(length.nanos, 1, MINUTE)),
    },
    YearsDuration: {
        "years": lambda length: _part(length.months, 12),
        "months": lambda length: _part(length.months, 1, 12),
    },
    Range: _attributes("start", "end", "start included", "end included"),
}
_PROPERTIES = {
    (cls, name): read for cls, readers in _BY_KIND.items() for name, read in readers.items()
}
