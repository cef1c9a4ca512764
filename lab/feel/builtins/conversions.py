"""Built-ins that turn a value into another kind, and the tests of a single value."""

from __future__ import annotations

import re

from lab.feel import numbers
from lab.feel.builtins.registry import builtin
from lab.feel.comparison import same
from lab.feel.faults import Fault
from lab.feel.numbers import Number
from lab.feel.temporals import DateTime, Time
from lab.feel.values import Value, brief, expected, to_string

_NUMERAL = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


@builtin("string(from: any)")
def string(value: Value) -> str:
    if value is None:
        raise expected("a value to make a string of", value)
    return to_string(value)


@builtin("number(from: string, grouping separator: string|null, decimal separator: string|null)")
@builtin("number(from: string)")
def number(text: str, grouping: str | None = None, point: str | None = None) -> Number:
    if grouping not in (" ", ",", ".", None) or point not in (",", ".", None):
        raise Fault("digits are grouped by a space, comma or period; the point is `,` or `.`")
    if grouping and grouping == point:
        raise Fault("the two separators must differ")
    plain = text.replace(grouping, "") if grouping else text
    if point == ",":
        plain = plain.translate({ord(","): ".", ord("."): ","})
    if not re.fullmatch(f"-?{_NUMERAL}", plain):
        raise Fault(f"{brief(text)} is not a number")
    magnitude = numbers.from_text(plain.removeprefix("-"))
    return numbers.negate(magnitude) if plain[0] == "-" else magnitude


@builtin("not(negand: boolean) -> boolean", instant=True)
def not_(value: bool) -> bool:
    return not value


@builtin("is(value1?: any, value2?: any) -> boolean")
def is_(a: Value = None, b: Value = None) -> bool:
    # Unlike `=`, this tells apart two spellings of one instant.
    if isinstance(a, Time | DateTime) and type(a) is type(b):
        return bool(a == b)
    return same(a, b)
