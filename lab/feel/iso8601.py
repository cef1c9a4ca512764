"""Reading dates, times and durations from their XML Schema spelling, with FEEL's `@zone`."""

from __future__ import annotations

import re
from functools import lru_cache

from lab.feel.faults import Fault
from lab.feel.limits import spend
from lab.feel.temporals import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Date,
    DateTime,
    DaysDuration,
    Temporal,
    Time,
    YearsDuration,
    Zone,
)
from lab.feel.values import brief

_DATE = r"(-?(?:[1-9]\d{4,8}|\d{4}))-(\d\d)-(\d\d)"
_TIME = r"(\d\d):(\d\d):(\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:[0-5]\d(?::[0-5]\d)?|@[\w+/-]{1,64})?"
_COUNT = r"(\d{1,30})"
_YEARS = rf"(-?)P(?=.)(?:{_COUNT}Y)?(?:{_COUNT}M)?"
_DAYS = (
    rf"(-?)P(?=.)(?:{_COUNT}D)?(?:T(?=.)(?:{_COUNT}H)?(?:{_COUNT}M)?(?:{_COUNT}(?:\.(\d*))?S)?)?"
)

_READING_STEPS = 100

# Guards read the same few timestamps over and over.
_remembered = lru_cache(maxsize=4096)


@_remembered
def read_date(text: str) -> Date:
    year, month, day = _parts(_DATE, text, "date", "2024-05-14")
    return Date(int(year), int(month), int(day))


@_remembered
def read_time(text: str) -> Time:
    return _time(*_parts(f"T?{_TIME}", text, "time", "15:00:00"))[0]


@_remembered
def read_date_time(text: str) -> DateTime:
    parts = _parts(f"{_DATE}(?:T{_TIME})?", text, "date and time", "2024-05-14T15:00:00")
    date = Date(int(parts[0]), int(parts[1]), int(parts[2]))
    if not parts[3]:
        return DateTime(date, Time(0, 0, 0))
    time, next_day = _time(*parts[3:])
    return DateTime(Date.from_ordinal(date.ordinal + 1) if next_day else date, time)


@_remembered
def read_duration(text: str) -> DaysDuration | YearsDuration:
    if found := re.fullmatch(_YEARS, text, re.ASCII):
        sign, years, months = found.groups("0")
        return YearsDuration((int(years) * 12 + int(months)) * (-1 if sign else 1))
    sign, *counts, fraction = _parts(_DAYS, text, "duration", 'P2DT3H" or "P1Y6M')
    units = zip(counts, (DAY, HOUR, MINUTE, SECOND), strict=True)
    nanos = sum(int(count or 0) * unit for count, unit in units) + _nanos(fraction)
    return DaysDuration(-nanos if sign else nanos)


def read_temporal(text: str) -> Temporal:
    """Whichever of them the text spells, as in `@"..."`."""
    if text.startswith(("P", "-P")):
        return read_duration(text)
    if text.removeprefix("T")[2:3] == ":":
        return read_time(text)
    return read_date_time(text) if "T" in text else read_date(text)


def _parts(pattern: str, text: str, kind: str, example: str) -> tuple[str, ...]:
    spend(_READING_STEPS)
    if found := re.fullmatch(pattern, text, re.ASCII):
        return found.groups("")
    raise Fault(f'{brief(text)} is not a {kind} such as "{example}"')


def _time(hour: str, minute: str, second: str, fraction: str, zone: str) -> tuple[Time, bool]:
    """The time, and whether it was written as the midnight that ends the day."""
    nanos = _nanos(fraction)
    ends_day = (hour, minute, second, nanos) == ("24", "00", "00", 0)
    time = Time(0 if ends_day else int(hour), int(minute), int(second), nanos, _zone(zone))
    return time, ends_day


def _nanos(fraction: str) -> int:
    return int(fraction[:9].ljust(9, "0"))


def _zone(text: str) -> Zone:
    if not text:
        return None
    if text[0] == "@":
        return text[1:]
    seconds = int(text[1:3] or 0) * 3600 + int(text[4:6] or 0) * 60 + int(text[7:9] or 0)
    return -seconds if text[0] == "-" else seconds
