"""Built-ins that make and read dates, times and durations."""

from __future__ import annotations

from lab.feel import iso8601, numbers
from lab.feel.builtins.registry import builtin
from lab.feel.faults import Fault
from lab.feel.numbers import Number, whole
from lab.feel.temporals import SECOND, Date, DateTime, DaysDuration, Time, YearsDuration

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAY = "date|date and time"


@builtin(f"date(from: string|{_DAY})")
def date(value: str | Date | DateTime) -> Date:
    if isinstance(value, str):
        return iso8601.read_date(value)
    return value.date if isinstance(value, DateTime) else value


@builtin("date(year: number, month: number, day: number)")
def date_from_parts(year: Number, month: Number, day: Number) -> Date:
    return Date(whole(year), whole(month), whole(day))


@builtin("time(from: string|time|date and time)")
def time(value: str | Time | DateTime) -> Time:
    if isinstance(value, str):
        return iso8601.read_time(value)
    return value.time if isinstance(value, DateTime) else value


@builtin("time(hour: number, minute: number, second: number, offset?: days and time duration|null)")
def time_from_parts(
    hour: Number, minute: Number, second: Number, offset: DaysDuration | None = None
) -> Time:
    if offset and offset.nanos % SECOND:
        raise Fault("an offset is a whole number of seconds")
    seconds, nanos = divmod(numbers.truncate(numbers.multiply(second, SECOND)), SECOND)
    return Time(
        whole(hour), whole(minute), seconds, nanos, offset.nanos // SECOND if offset else None
    )


@builtin("date and time(from: string|date and time)")
def date_and_time(value: str | DateTime) -> DateTime:
    return iso8601.read_date_time(value) if isinstance(value, str) else value


@builtin(f"date and time(date: {_DAY}, time: time)")
def date_and_time_from_parts(day: Date | DateTime, clock: Time) -> DateTime:
    return DateTime(date(day), clock)


@builtin("duration(from: string|duration)")
def duration(value: str | DaysDuration | YearsDuration) -> DaysDuration | YearsDuration:
    return iso8601.read_duration(value) if isinstance(value, str) else value


@builtin(f"years and months duration(from: {_DAY}, to: {_DAY})")
def whole_months(start: Date | DateTime, end: Date | DateTime) -> YearsDuration:
    first, last = date(start), date(end)
    months = (last.year - first.year) * 12 + last.month - first.month
    if months > 0 and last.day < first.day:
        months -= 1
    elif months < 0 and last.day > first.day:
        months += 1
    return YearsDuration(months)


@builtin(f"day of year(date: {_DAY})")
def day_of_year(day: Date | DateTime) -> int:
    return date(day).twin.timetuple().tm_yday


@builtin(f"day of week(date: {_DAY})")
def day_of_week(day: Date | DateTime) -> str:
    return _WEEKDAYS[date(day).twin.weekday()]


@builtin(f"month of year(date: {_DAY})")
def month_of_year(day: Date | DateTime) -> str:
    return _MONTHS[date(day).month - 1]


@builtin(f"week of year(date: {_DAY})")
def week_of_year(day: Date | DateTime) -> int:
    return date(day).twin.isocalendar().week


@builtin("now()", clock=True)
def now(moment: DateTime) -> DateTime:
    return moment


@builtin("today()", clock=True)
def today(moment: DateTime) -> Date:
    return moment.date
