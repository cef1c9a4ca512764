"""ISO 8601 timer expressions. The engine has no clock: whoever owns one asks when they are due."""

from __future__ import annotations

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_NUMBER = r"(\d{1,12}(?:[.,]\d+)?)"
_DURATION = re.compile(
    rf"P(?=.)(?:(\d{{1,4}})Y)?(?:(\d{{1,5}})M)?(?:{_NUMBER}W)?(?:{_NUMBER}D)?"
    rf"(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?",
    re.IGNORECASE,
)
_REPETITION = re.compile(r"R(\d{0,9})/(?:([^/]+)/)?([^/]+)", re.IGNORECASE)
_NEVER = datetime.max.replace(tzinfo=UTC)


class Duration(NamedTuple):
    months: int
    rest: timedelta

    def after(self, moment: datetime, times: int = 1) -> datetime:
        years, month = divmod(moment.month - 1 + self.months * times, 12)
        try:
            year = moment.year + years
            day = min(moment.day, calendar.monthrange(year, month + 1)[1])
            return moment.replace(year=year, month=month + 1, day=day) + self.rest * times
        except (OverflowError, ValueError):
            return _NEVER


class Trigger(NamedTuple):
    """The event that starts a timer."""

    source: str
    event: str
    is_file_item: bool


@dataclass(frozen=True, slots=True)
class Timer:
    text: str
    at: datetime | None = None
    period: Duration | None = None
    times: int | None = 1
    """How often it occurs; None is without end."""
    trigger: Trigger | None = None
    """None if it runs from the moment its listener is created."""

    def due(self, started: datetime, occurred: int = 0) -> datetime:
        """When it next occurs, if it started then and has occurred so often since."""
        if self.period is None:
            return self.at or started
        if self.at is None:
            return self.period.after(started, occurred + 1)
        return self.period.after(self.at, occurred)


def parse_duration(text: str) -> Duration:
    """Raises ValueError."""
    match = _DURATION.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"`{text}` is not an ISO 8601 duration, such as PT90M or P2D")
    years, months, weeks, days, hours, minutes, seconds = (
        float(part.replace(",", ".")) for part in match.groups("0")
    )
    try:
        rest = timedelta(days, seconds, weeks=weeks, hours=hours, minutes=minutes)
    except OverflowError:
        raise ValueError(f"the duration `{text}` is too long") from None
    return Duration(int(years * 12 + months), rest)


def parse_moment(text: str) -> datetime:
    """A date or a time without an offset is in UTC. Raises ValueError."""
    moment = datetime.fromisoformat(text.strip())
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_timer(text: str, trigger: Trigger | None = None) -> Timer:
    """Raises ValueError."""
    if match := _REPETITION.fullmatch(text):
        times, start, period = match[1], match[2], parse_duration(match[3])
        if not any(period) or (times and not int(times)):
            raise ValueError("it repeats no times, or with no time between")
        at = parse_moment(start) if start else None
        return Timer(text, at, period, int(times) if times else None, trigger)
    if text[:1] in ("P", "p"):
        return Timer(text, period=parse_duration(text), trigger=trigger)
    return Timer(text, at=parse_moment(text), trigger=trigger)
