"""Reads foreign JSON through declared shapes, so that a misfit is named with its place."""

from __future__ import annotations

import ast
import hashlib
import json
import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from lab.errors import InputError, Place
from lab.memory import jsontext

T = TypeVar("T")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def fit(value: Any, shape: type[T], place: Place, what: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        help = "check the FORMAT given to `lab import`"
        raise InputError(f"this is not {what}: {cause}", at(place, path[:-1]), help) from None


def at(place: Place, step: str) -> Place:
    """A place further inside, by `.name` or `[index]`."""
    return Place(place.file, place.line, ((place.within or "") + step).removeprefix(".") or None)


def parsed(value: Any) -> Any:
    """JSON text as its value. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        return jsontext.decode(value)
    except jsontext.UNREADABLE:
        return value


def literal(value: Any) -> Any:
    """The same, for a tool's input or output, which some programs write as a Python dict."""
    value = parsed(value)
    if not (isinstance(value, str) and value.startswith(("{'", "[{'"))):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return jsontext.decode(jsontext.encode(ast.literal_eval(value)))
    except (SyntaxError, TypeError, MemoryError, *jsontext.UNREADABLE):
        return value


def total(counts: Iterable[Any]) -> int | None:
    """The sum of those that are whole numbers, if any is."""
    found = [count for count in counts if type(count) is int]
    return sum(found) if found else None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def placed(value: Any, place: Place) -> Iterable[tuple[Any, Place]]:
    """The items of a list, or else the value itself, each with its place."""
    if not isinstance(value, list):
        return [(value, place)]
    return ((item, at(place, f"[{index}]")) for index, item in enumerate(value))


def snake_keys(value: Any) -> Any:
    """An object's own keys in snake case, for formats that are written both ways."""
    return {_snake(key): item for key, item in value.items()} if isinstance(value, dict) else value


@lru_cache(maxsize=1024)
def _snake(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()


def stamp(written: Any, place: Place, per_second: int | None = None) -> datetime | None:
    """ISO 8601 text, or Unix time. Its size shows its unit, for any time from 1973 to 5138."""
    if isinstance(written, str) and not written.isdecimal():
        return moment(written, place)
    if type(written) not in (str, int, Decimal):
        return None
    try:
        count = Decimal(written)
        unit = per_second or next((n for n in (1, 10**3, 10**6) if count < n * 10**11), 10**9)
        return _EPOCH + timedelta(microseconds=int(count * 10**6 // unit)) if count else None
    except (ArithmeticError, ValueError):
        raise InputError(f"`{written}` is not a Unix time", place) from None


def moment(text: str | None, place: Place) -> datetime | None:
    """An ISO 8601 time. One without a zone is taken as UTC."""
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"`{text}` is not an ISO 8601 time", place) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def digest(value: Any) -> str:
    """An id for a trace that has none, the same however the file is named or laid out."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]
