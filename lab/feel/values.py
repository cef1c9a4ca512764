"""FEEL's values, their kinds, and how they are written.

Null, booleans, strings, lists and contexts are `None`, `bool`, `str`, `list` and `dict`. A number
is an `int` or a `Decimal`. Nothing here changes a value in place, and results may share parts.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Final, Protocol, TypeAlias

from lab.feel import numbers
from lab.feel.faults import Fault, NullOperand, Unrecorded
from lab.feel.limits import allow_string
from lab.feel.temporals import Date, DateTime, DaysDuration, Time, YearsDuration

if TYPE_CHECKING:
    from lab.feel.types import Type

Value: TypeAlias = Any
Path = tuple[str, ...]

NOW: Final = "now()"
"""The key under which a scope holds the current time, as an aware `datetime`."""


class Scope(Protocol):
    """The names that an expression reads. `KeyError` means that a name is absent."""

    def __getitem__(self, name: str, /) -> Value: ...


Evaluator = Callable[[Scope], Value]


class Marker(enum.Enum):
    VARIABLE = enum.auto()
    ABSENT = enum.auto()


VARIABLE: Final = Marker.VARIABLE
"""In place of a value that is not known before evaluation."""
ABSENT: Final = Marker.ABSENT
"""In place of a name or field that is not there."""


@dataclass(frozen=True, slots=True)
class Opaque:
    """A pseudonym. It can be compared with another, and tested for presence, and nothing else."""

    token: str | None
    """None for a masked value, which cannot even be compared."""


@dataclass(frozen=True, slots=True)
class Range:
    start: Value
    end: Value
    start_included: bool
    end_included: bool
    operator: str | None = None
    """Set for a range written as a comparison, such as `< 3`. An end it lacks is None."""

    @classmethod
    def bounded(cls, operator: str, endpoint: Value) -> Range:
        start = None if operator[0] == "<" else endpoint
        end = None if operator[0] == ">" else endpoint
        return cls(start, end, operator in ("=", ">="), operator in ("=", "<="), operator)

    @property
    def endpoint(self) -> Value:
        """What `operator` compares with."""
        return self.end if self.start is None else self.start


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: Type | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """A function value. `run` takes one argument for each parameter, by position."""

    parameters: tuple[Parameter, ...]
    run: Callable[..., Value]
    returns: Type | None = None
    overloaded: bool = False
    """A built-in: `run` takes the arguments and their names, and sorts them out itself."""


KINDS: Final[dict[type, str]] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    Decimal: "number",
    str: "string",
    list: "list",
    dict: "context",
    Date: "date",
    Time: "time",
    DateTime: "date and time",
    DaysDuration: "days and time duration",
    YearsDuration: "years and months duration",
    Range: "range",
    Function: "function",
    Opaque: "pseudonym",
}

_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_BRIEF = 40


def kind(value: Value) -> str:
    """The name of the value's type, such as `number` or `date and time`."""
    return KINDS.get(type(value)) or f"Python {type(value).__name__}"


def show(value: Value) -> str:
    """The value as FEEL text."""
    return "".join(_pieces(value, _shown_pseudonym))


def to_string(value: Value) -> str:
    """The value as FEEL's `string()` gives it."""
    if isinstance(value, str | Date | Time | DateTime | DaysDuration | YearsDuration):
        return str(value)
    pieces, length = [], 0
    for piece in _pieces(value, _hidden_pseudonym):
        pieces.append(piece)
        length += len(piece)
        allow_string(length, added=len(piece) + 64)
    return "".join(pieces)


def brief(value: Value) -> str:
    """The start of the value's text, for a message."""
    text = ""
    for piece in _pieces(value[: _BRIEF + 1] if type(value) is str else value, _shown_pseudonym):
        if len(text := text + piece) > _BRIEF:
            return text[:_BRIEF] + "..."
    return text


def describe(value: Value) -> str:
    """The value with its kind, for a message: `the string "a"`."""
    if type(value) in (list, dict, Function, Opaque) or type(value) not in KINDS:
        return f"a {kind(value)}"
    return "null" if value is None else f"the {kind(value)} {brief(value)}"


def unusable(reason: str, *operands: Value) -> Fault:
    """The fault for operands of the wrong kind. Null and pseudonyms are not errors."""
    if any(operand is None for operand in operands):
        return NullOperand(reason)
    if any(type(operand) is Opaque for operand in operands):
        return Unrecorded(f"{reason}: a pseudonym can only be compared with another")
    return Fault(reason)


def expected(wanted: str, value: Value) -> Fault:
    return unusable(f"expected {wanted}, not {describe(value)}", value)


def _shown_pseudonym(value: Opaque) -> str:
    return "<masked>" if value.token is None else f"<pseudonym {value.token}>"


def _hidden_pseudonym(value: Opaque) -> str:
    raise unusable("cannot make a string", value)


def _pieces(value: Value, pseudonym: Callable[[Opaque], str]) -> Iterator[str]:
    if isinstance(value, list):
        yield "["
        for position, item in enumerate(value):
            yield ", " if position else ""
            yield from _pieces(item, pseudonym)
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            yield f"{', ' if position else ''}{key if key.isidentifier() else _scalar(key)}: "
            yield from _pieces(item, pseudonym)
        yield "}"
    elif isinstance(value, Range) and value.operator:
        yield f"({value.operator} "
        yield from _pieces(value.endpoint, pseudonym)
        yield ")"
    elif isinstance(value, Range):
        opening, closing = "(["[value.start_included], ")]"[value.end_included]
        yield f"{opening}{_scalar(value.start)}..{_scalar(value.end)}{closing}"
    else:
        yield pseudonym(value) if isinstance(value, Opaque) else _scalar(value)


def _scalar(value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPES)}"'
    if isinstance(value, int | Decimal):
        return numbers.to_text(value)
    if isinstance(value, Function):
        return f"function({', '.join(parameter.name for parameter in value.parameters)})"
    return f'@"{value}"' if type(value) in KINDS else repr(value)
