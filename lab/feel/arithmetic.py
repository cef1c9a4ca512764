"""`+ - * / **` and negation, for every pair of kinds that has them."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal

from lab.feel import numbers
from lab.feel.comparison import positions
from lab.feel.limits import allow_string, spend
from lab.feel.numbers import DECIMAL128, NUMBERS, Number
from lab.feel.temporals import DAY, Date, DateTime, DaysDuration, Time, YearsDuration
from lab.feel.values import Value, describe, unusable

Operation = Callable[[Value, Value], Value]
_Table = dict[tuple[type, type], Operation]
_Duration = DaysDuration | YearsDuration

_DURATIONS = (DaysDuration, YearsDuration)
_TEMPORAL_STEPS = 40


def negate(value: Value) -> Value:
    if type(value) in NUMBERS:
        return numbers.negate(value)
    if type(value) in _DURATIONS:
        return type(value)(-amount(value))
    raise unusable(f"cannot negate {describe(value)}", value)


def amount(duration: _Duration) -> int:
    return duration.nanos if isinstance(duration, DaysDuration) else duration.months


def _concatenate(a: str, b: str) -> str:
    allow_string(len(a) + len(b), added=len(a) + len(b))
    return a + b


def _scaled(scale: Callable[[Number, Number], Number]) -> Operation:
    return lambda length, by: type(length)(numbers.truncate(scale(amount(length), by)))


def _elapsed(a: Date | DateTime | Time, b: Date | DateTime | Time) -> DaysDuration:
    end, start = positions(*(x.at_utc_midnight() if isinstance(x, Date) else x for x in (a, b)))
    return DaysDuration(end - start)


def _either_way(table: _Table) -> _Table:
    def flipped(operation: Operation) -> Operation:
        return lambda a, b: operation(b, a)

    return {(b, a): flipped(operation) for (a, b), operation in table.items()} | table


def _backwards(shift: Operation) -> Operation:
    return lambda value, duration: shift(value, negate(duration))


def _operator(
    on_numbers: Operation, others: _Table, action: str, on_decimals: Operation | None = None
) -> Operation:
    """`on_decimals` is what `on_numbers` comes to for a decimal operand, where nothing fails."""

    def apply(a: Value, b: Value) -> Value:
        if type(a) in NUMBERS and type(b) in NUMBERS:
            if on_decimals and (type(a) is Decimal or type(b) is Decimal):
                try:
                    return on_decimals(a, b)
                except ArithmeticError:
                    pass
            return on_numbers(a, b)
        if operation := others.get((type(a), type(b))):
            spend(0 if type(a) is str else _TEMPORAL_STEPS)
            return operation(a, b)
        raise unusable("cannot " + action.format(a=describe(a), b=describe(b)), a, b)

    return apply


_SHIFTS: _Table = {
    (DaysDuration, DaysDuration): lambda a, b: DaysDuration(a.nanos + b.nanos),
    (YearsDuration, YearsDuration): lambda a, b: YearsDuration(a.months + b.months),
    (Date, DaysDuration): lambda a, b: Date.from_ordinal(a.ordinal + b.nanos // DAY),
    (Date, YearsDuration): lambda a, b: a.plus_months(b.months),
    (Time, DaysDuration): lambda a, b: Time.from_clock(a.clock + b.nanos, a.zone),
    (DateTime, DaysDuration): lambda a, b: a.plus_nanos(b.nanos),
    (DateTime, YearsDuration): lambda a, b: DateTime(a.date.plus_months(b.months), a.time),
}
_SUMS: _Table = _either_way(_SHIFTS) | {(str, str): _concatenate}
_DIFFERENCES: _Table = {
    **{kinds: _backwards(shift) for kinds, shift in _SHIFTS.items()},
    **{(a, b): _elapsed for a in (Date, DateTime) for b in (Date, DateTime)},
    (Time, Time): _elapsed,
}
_PRODUCTS = _either_way(
    {(a, b): _scaled(numbers.multiply) for a in _DURATIONS for b in (int, Decimal)}
)
_QUOTIENTS: _Table = {
    **{(a, b): _scaled(numbers.divide) for a in _DURATIONS for b in (int, Decimal)},
    **{(a, a): lambda a, b: numbers.divide(amount(a), amount(b)) for a in _DURATIONS},
}

OPERATORS: dict[str, Operation] = {
    "+": _operator(numbers.add, _SUMS, "add {a} and {b}", DECIMAL128.add),
    "-": _operator(numbers.subtract, _DIFFERENCES, "subtract {b} from {a}", DECIMAL128.subtract),
    "*": _operator(numbers.multiply, _PRODUCTS, "multiply {a} by {b}", DECIMAL128.multiply),
    "/": _operator(numbers.divide, _QUOTIENTS, "divide {a} by {b}", DECIMAL128.divide),
    "%": _operator(numbers.remainder, {}, "divide {a} by {b}"),
    "**": _operator(numbers.power, {}, "raise {a} to {b}"),
}
