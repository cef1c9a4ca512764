"""Python values on their way into FEEL, and FEEL values on their way out."""

from __future__ import annotations

import datetime as dt
import enum
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from numbers import Rational
from typing import Any

from lab.errors import UsageError
from lab.feel import numbers
from lab.feel.faults import Fault
from lab.feel.temporals import (
    SECOND,
    Date,
    DateTime,
    DaysDuration,
    Temporal,
    Time,
    Zone,
    zone_rules,
)
from lab.feel.values import KINDS, Opaque, Value, show

_READY = frozenset(KINDS) - {list, dict, Decimal}
_MICROSECOND = dt.timedelta(microseconds=1)
_MISSING = ("NAType", "NaTType")


def to_feel(value: object) -> Value:
    """A Python value as FEEL holds it. A float enters through its decimal text; NaN is null."""
    if type(value) in _READY:
        return value
    try:
        return _inward(value)
    except RecursionError:
        raise UsageError("a value is nested too deeply, or contains itself") from None
    except Fault as fault:
        raise UsageError(f"FEEL cannot hold this value: {fault}") from None


def to_python(value: Value, *, floats: bool = False) -> Any:
    """A copy of a FEEL value in Python's own types, wherever they can hold it exactly.

    Fractions stay `Decimal` unless `floats` is set.
    """
    cls = type(value)
    if cls is list:
        return [to_python(item, floats=floats) for item in value]
    if cls is dict:
        return {name: to_python(item, floats=floats) for name, item in value.items()}
    if cls is Decimal:
        number = numbers.tidy(value)
        return float(number) if floats and type(number) is Decimal else number
    if cls not in (Date, Time, DateTime, DaysDuration):
        return value
    try:
        return _temporal_outward(value)
    except (ValueError, OverflowError):
        return value


def to_json(value: Value) -> Any:
    """A FEEL value as JSON holds it. What JSON lacks becomes text; numbers stay as they are."""
    if type(value) is list:
        return [to_json(item) for item in value]
    if type(value) is dict:
        return {name: to_json(item) for name, item in value.items()}
    if type(value) is Opaque:
        return "<masked>" if value.token is None else value.token
    if value is None or isinstance(value, str | int | Decimal):
        return value
    return str(value) if isinstance(value, Temporal) else show(value)


def _inward(value: Any) -> Value:
    if type(value) in _READY:
        return value
    if isinstance(value, float):
        return _from_float(value)
    if isinstance(value, dict | Mapping):
        return {str(name): _inward(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        named = getattr(value, "_asdict", None)
        return _inward(named()) if named else [_inward(item) for item in value]
    if isinstance(value, Decimal):
        return value if value.is_finite() else None
    if type(value).__name__ in _MISSING:
        return None
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _temporal_inward(value)
    if type(value).__module__ == "numpy":
        return _from_numpy(value)
    return _from_object(value)


def _from_float(value: float) -> Value:
    if not math.isfinite(value):
        return None
    return (
        int(value) if value.is_integer() and abs(value) < 1e15 else Decimal(float.__repr__(value))
    )


def _from_numpy(value: Any) -> Value:
    if value.ndim:
        return [_inward(item) for item in value]
    if value.dtype.kind == "f":
        # Its own text, so that a float32 of 0.1 is 0.1.
        return _from_float(float(str(value)))
    if value.dtype.kind in "mM" and value.dtype.name.endswith("[ns]") and value == value:
        nanos = int(value.astype("int64"))
        epoch = DateTime(Date(1970, 1, 1), Time(0, 0, 0))
        return DaysDuration(nanos) if value.dtype.kind == "m" else epoch.plus_nanos(nanos)
    return _inward(value.item())


def _from_object(value: Any) -> Value:
    if isinstance(value, enum.Enum):
        return _inward(value.value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Rational):
        return numbers.divide(int(value.numerator), int(value.denominator))
    if isinstance(value, set | frozenset):
        return [_inward(item) for item in sorted(value, key=repr)]
    if is_dataclass(value) and not isinstance(value, type):
        return {part.name: _inward(getattr(value, part.name)) for part in fields(value)}
    for method in ("model_dump", "to_list"):
        if hasattr(value, method) and not isinstance(value, type):
            return _inward(getattr(value, method)())
    raise UsageError(
        f"FEEL has no value for a Python `{type(value).__name__}`",
        help="pass numbers, strings, booleans, dates, times, durations, lists and dicts",
    )


def _temporal_inward(value: dt.date | dt.time | dt.timedelta) -> Value:
    if isinstance(value, dt.timedelta):
        micros = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return DaysDuration(micros * 1000 + getattr(value, "nanoseconds", 0))
    if isinstance(value, dt.datetime):
        return DateTime(Date(value.year, value.month, value.day), _clock(value), value.fold)
    return _clock(value) if isinstance(value, dt.time) else Date(value.year, value.month, value.day)


def _clock(value: dt.time | dt.datetime) -> Time:
    zone: Zone = getattr(value.tzinfo, "key", None)
    if zone is None and (offset := value.utcoffset()) is not None:
        zone = int(offset.total_seconds())
    nanos = value.microsecond * 1000 + getattr(value, "nanosecond", 0)
    return Time(value.hour, value.minute, value.second, nanos, zone)


def _temporal_outward(value: Date | Time | DateTime | DaysDuration) -> Any:
    if isinstance(value, Date):
        return dt.date(value.year, value.month, value.day)
    if isinstance(value, DateTime):
        clock = _temporal_outward(value.time).replace(fold=value.fold)
        return dt.datetime.combine(_temporal_outward(value.date), clock)
    micros, rest = divmod(value.nanos, SECOND // 10**6)
    if rest:
        raise ValueError("finer than a microsecond")
    if isinstance(value, DaysDuration):
        return micros * _MICROSECOND
    return dt.time(value.hour, value.minute, value.second, micros, _tzinfo(value.zone))


def _tzinfo(zone: Zone) -> dt.tzinfo | None:
    if zone is None:
        return None
    return zone_rules(zone) if isinstance(zone, str) else dt.timezone(dt.timedelta(seconds=zone))
