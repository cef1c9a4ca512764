"""FEEL's types, what conforms to them, and the conversions that DMN makes to reach one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from lab.feel.faults import Fault, Unrecorded
from lab.feel.limits import spend
from lab.feel.temporals import Date
from lab.feel.values import Function, Opaque, Range, Value, brief, describe, kind, unusable


@dataclass(frozen=True, slots=True)
class Simple:
    """`Any`, or every value of one kind."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class ListOf:
    item: Type

    def __str__(self) -> str:
        return f"list<{self.item}>"


@dataclass(frozen=True, slots=True)
class RangeOf:
    item: Type

    def __str__(self) -> str:
        return f"range<{self.item}>"


@dataclass(frozen=True, slots=True)
class ContextOf:
    """Contexts that have at least these fields."""

    fields: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return f"context<{', '.join(f'{name}: {type}' for name, type in self.fields)}>"


@dataclass(frozen=True, slots=True)
class FunctionOf:
    parameters: tuple[Type, ...]
    returns: Type

    def __str__(self) -> str:
        return f"function<{', '.join(map(str, self.parameters))}> -> {self.returns}"


@dataclass(frozen=True, slots=True)
class Defined:
    """An item definition. It is resolved on use, so it may refer to itself."""

    name: str
    resolve: Callable[[], Type] = field(compare=False, repr=False)
    allows: Callable[[Value], bool] | None = field(default=None, compare=False, repr=False)
    """Its allowed values. `instance of` ignores them, as the standard says."""

    def __str__(self) -> str:
        return self.name


Type = Simple | ListOf | RangeOf | ContextOf | FunctionOf | Defined

ANY = Simple("Any")
NUMBER = Simple("number")
STRING = Simple("string")
BOOLEAN = Simple("boolean")
DATE = Simple("date")
TIME = Simple("time")
DATE_TIME = Simple("date and time")
DAYS_DURATION = Simple("days and time duration")
YEARS_DURATION = Simple("years and months duration")

_SIMPLE = (ANY, NUMBER, STRING, BOOLEAN, DATE, TIME, DATE_TIME, DAYS_DURATION, YEARS_DURATION)

BY_NAME: dict[str, Type] = {
    **{simple.name: simple for simple in _SIMPLE},
    **{name: Simple(name) for name in ("context", "range", "function")},
    "list": ListOf(ANY),
    "Null": Simple("null"),
    "dateTime": DATE_TIME,
    "dayTimeDuration": DAYS_DURATION,
    "yearMonthDuration": YEARS_DURATION,
}


def conforms(value: Value, type: Type) -> bool:
    """Whether the value is of the type and among its allowed values. Null always is."""
    try:
        return _fits(value, type, constrained=True)
    except Fault:
        return False


def is_instance(value: Value, type: Type) -> bool:
    if value is None:
        return type == BY_NAME["Null"]
    return _fits(value, type, constrained=False)


def convert(value: Value, type: Type) -> Value:
    """The value as the type wants it: itself, in or out of a list, or a date as a moment."""
    if _fits(value, type, constrained=True):
        return value
    candidates: list[Value] = [[value]]
    if isinstance(value, list) and len(value) == 1:
        candidates.append(value[0])
    elif isinstance(value, Date):
        candidates.append(value.at_utc_midnight())
    for candidate in candidates:
        if _fits(candidate, type, constrained=True):
            return candidate
    raise Fault(_misfit(value, type))


def _fits(value: Value, type: Type, *, constrained: bool) -> bool:
    if value is None:
        return True
    if isinstance(type, Defined):
        if not _fits(value, type.resolve(), constrained=constrained):
            return False
        if not constrained or type.allows is None:
            return True
        if isinstance(value, Opaque):
            raise Unrecorded(f"cannot tell whether `{type}` allows a pseudonym")
        return type.allows(value)
    if isinstance(value, Opaque):
        # It may pass through a declared string unread. It stays opaque to whatever reads it.
        if type == ANY or (constrained and type == STRING):
            return True
        raise unusable(f"cannot tell whether the value is of type `{type}`", value)
    if isinstance(type, Simple):
        return type.name == "Any" or type.name == kind(value)
    parts = _parts(value, type)
    spend(16 + 4 * len(parts or ()))
    return parts is not None and all(_fits(*part, constrained=constrained) for part in parts)


def _parts(value: Value, type: Type) -> list[tuple[Value, Type]] | None:
    """The value's parts, each with the type it must have. None if its shape is another."""
    if isinstance(type, ListOf) and isinstance(value, list):
        return [] if type.item == ANY else [(item, type.item) for item in value]
    if isinstance(type, RangeOf) and isinstance(value, Range):
        return [(value.start, type.item), (value.end, type.item)]
    if isinstance(type, ContextOf) and isinstance(value, dict):
        whole = all(name in value for name, _ in type.fields)
        return [(value[name], wanted) for name, wanted in type.fields] if whole else None
    if isinstance(type, FunctionOf) and isinstance(value, Function):
        return [] if value.overloaded or _has_signature(value, type) else None
    return None


def _has_signature(function: Function, type: FunctionOf) -> bool:
    declared = [*(parameter.type for parameter in function.parameters), function.returns]
    wanted = [*type.parameters, type.returns]
    return len(declared) == len(wanted) and not any(map(_clash, declared, wanted))


def _clash(a: Type | None, b: Type) -> bool:
    return isinstance(a, Simple) and isinstance(b, Simple) and ANY not in (a, b) and a != b


def _misfit(value: Value, type: Type) -> str:
    """Which part of the value keeps it from the type."""
    base = type
    while isinstance(base, Defined):
        base = base.resolve()
    if isinstance(base, ContextOf) and isinstance(value, dict):
        for name, wanted in base.fields:
            if name not in value:
                return f"a context without `{name}` is not of type `{type}`"
            if not conforms(value[name], wanted):
                return f"in `{name}`, {_misfit(value[name], wanted)}"
    if isinstance(base, ListOf) and isinstance(value, list):
        for position, item in enumerate(value, 1):
            if not conforms(item, base.item):
                return f"in item {position}, {_misfit(item, base.item)}"
    if _fits(value, type, constrained=False):
        return f"{brief(value)} is not among the values that `{type}` allows"
    return f"{describe(value)} is not of type `{type}`"
