"""Dates, times and durations. `datetime` holds neither nine-digit years nor nanoseconds."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lab.feel.faults import Fault

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

MAX_YEAR = 999_999_999
MAX_OFFSET = 18 * 3600
_MAX_DURATION = 10**30

# The calendar repeats every 400 years, weekdays included, so `datetime` can do its sums.
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097

Zone = int | str | None
"""Seconds east of UTC, an IANA name, or None for local time."""


@dataclass(frozen=True)
class Date:
    year: int
    month: int
    day: int

    def __post_init__(self) -> None:
        if abs(self.year) > MAX_YEAR:
            raise Fault(f"the year must lie within {MAX_YEAR:,} of year 0")
        if not (1 <= self.month <= 12 and 1 <= self.day <= _month_length(self.year, self.month)):
            raise Fault(f"the calendar has no day {self}")

    @classmethod
    def from_ordinal(cls, ordinal: int) -> Date:
        cycles, rest = divmod(ordinal - 1, _CYCLE_DAYS)
        day = dt.date.fromordinal(rest + 1)
        return cls(day.year + cycles * _CYCLE_YEARS, day.month, day.day)

    @property
    def twin(self) -> dt.date:
        """The same day in a year that `datetime` holds and that has the same calendar."""
        return dt.date(_CYCLE_YEARS + self.year % _CYCLE_YEARS, self.month, self.day)

    @cached_property
    def ordinal(self) -> int:
        return self.twin.toordinal() + (self.year // _CYCLE_YEARS - 1) * _CYCLE_DAYS

    def plus_months(self, months: int) -> Date:
        year, month = divmod(self.year * 12 + self.month - 1 + months, 12)
        return Date(year, month + 1, min(self.day, _month_length(year, month + 1)))

    def at_utc_midnight(self) -> DateTime:
        return DateTime(self, Time(0, 0, 0, zone=0))

    def __str__(self) -> str:
        return f"{'-' if self.year < 0 else ''}{abs(self.year):04}-{self.month:02}-{self.day:02}"


@dataclass(frozen=True)
class Time:
    hour: int
    minute: int
    second: int
    nanos: int = 0
    zone: Zone = None

    def __post_init__(self) -> None:
        if not (0 <= self.hour < 24 and 0 <= self.minute < 60 and 0 <= self.second < 60):
            raise Fault(f"the day has no time {self.hour:02}:{self.minute:02}:{self.second:02}")
        if isinstance(self.zone, str):
            zone_rules(self.zone)
        elif self.zone and abs(self.zone) > MAX_OFFSET:
            raise Fault("an offset is at most 18 hours")

    @classmethod
    def from_clock(cls, clock: int, zone: Zone) -> Time:
        seconds, nanos = divmod(clock % DAY, SECOND)
        return cls(seconds // 3600, seconds // 60 % 60, seconds % 60, nanos, zone)

    @property
    def clock(self) -> int:
        """Nanoseconds since midnight."""
        return self.hour * HOUR + self.minute * MINUTE + self.second * SECOND + self.nanos

    @property
    def offset(self) -> int | None:
        """Seconds east of UTC. Most named zones have none without a date."""
        if isinstance(self.zone, str):
            fixed = zone_rules(self.zone).utcoffset(None)
            return None if fixed is None else int(fixed.total_seconds())
        return self.zone

    def __str__(self) -> str:
        clock = f"{self.hour:02}:{self.minute:02}:{self.second:02}"
        return clock + _fraction(self.nanos) + _zone_text(self.zone)


@dataclass(frozen=True)
class DateTime:
    date: Date
    time: Time
    fold: int = 0
    """1 for the second passing of an hour that a named zone repeats."""

    @cached_property
    def offset(self) -> int | None:
        time = self.time
        if not isinstance(time.zone, str):
            return time.zone
        clock = dt.time(time.hour, time.minute, time.second, fold=self.fold)
        offset = zone_rules(time.zone).utcoffset(dt.datetime.combine(_ruled(self.date), clock))
        return int(offset.total_seconds()) if offset else 0

    @cached_property
    def instant(self) -> int:
        """Nanoseconds on the time line: UTC's if there is a zone, or else the local one."""
        return self.date.ordinal * DAY + self.time.clock - (self.offset or 0) * SECOND

    def plus_nanos(self, nanos: int) -> DateTime:
        zone, instant = self.time.zone, self.instant + nanos
        offset, fold = _offset_at(zone, instant) if isinstance(zone, str) else (zone or 0, 0)
        day, clock = divmod(instant + offset * SECOND, DAY)
        return DateTime(Date.from_ordinal(day), Time.from_clock(clock, zone), fold)

    def __str__(self) -> str:
        return f"{self.date}T{self.time}"


@dataclass(frozen=True)
class DaysDuration:
    nanos: int

    def __post_init__(self) -> None:
        _check_length(self.nanos)

    def __str__(self) -> str:
        days, rest = divmod(abs(self.nanos), DAY)
        hours, minutes = rest // HOUR, rest // MINUTE % 60
        seconds, nanos = divmod(rest % MINUTE, SECOND)
        clock = _units((hours, "H"), (minutes, "M"))
        if seconds or nanos or not self.nanos:
            clock += f"{seconds}{_fraction(nanos)}S"
        return f"{'-' if self.nanos < 0 else ''}P{_units((days, 'D'))}{clock and 'T'}{clock}"


@dataclass(frozen=True)
class YearsDuration:
    months: int

    def __post_init__(self) -> None:
        _check_length(self.months)

    def __str__(self) -> str:
        years, months = divmod(abs(self.months), 12)
        return f"{'-' if self.months < 0 else ''}P{_units((years, 'Y'), (months, 'M')) or '0M'}"


Temporal = Date | Time | DateTime | DaysDuration | YearsDuration


@lru_cache(maxsize=1024)
def zone_rules(name: str) -> dt.tzinfo:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError, ImportError, TypeError):
        raise Fault(f"there is no time zone `{name}`") from None


def _ruled(date: Date) -> dt.date:
    """A day that `datetime` holds and to which the same zone rules apply."""
    if 2 <= date.year <= 9998:
        return dt.date(date.year, date.month, date.day)
    return date.twin if date.year < 2 else date.twin.replace(year=date.twin.year + 8000)


def _offset_at(zone: str, instant: int) -> tuple[int, int]:
    day, clock = divmod(instant, DAY)
    midnight = dt.datetime.combine(_ruled(Date.from_ordinal(day)), dt.time(), dt.UTC)
    there = (midnight + dt.timedelta(seconds=clock // SECOND)).astimezone(zone_rules(zone))
    return int((there.utcoffset() or dt.timedelta()).total_seconds()), there.fold


def _month_length(year: int, month: int) -> int:
    if month == 2:
        return 29 if year % 4 == 0 and (year % 100 or year % 400 == 0) else 28
    return 30 if month in (4, 6, 9, 11) else 31


def _check_length(amount: int) -> None:
    if abs(amount) >= _MAX_DURATION:
        raise Fault("the duration is too long")


def _units(*amounts: tuple[int, str]) -> str:
    return "".join(f"{amount}{unit}" for amount, unit in amounts if amount)


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".rstrip("0") if nanos else ""


def _zone_text(zone: Zone) -> str:
    if zone is None:
        return ""
    if isinstance(zone, str):
        return f"@{zone}"
    if not zone:
        return "Z"
    minutes, seconds = divmod(abs(zone), 60)
    text = f"{'-' if zone < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text
