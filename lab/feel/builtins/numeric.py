"""Built-ins on numbers, and the statistics of a list."""

from __future__ import annotations

import decimal
from collections import Counter
from collections.abc import Callable
from functools import partial, reduce

from lab.feel import arithmetic, numbers
from lab.feel.builtins.lists import aggregate
from lab.feel.builtins.registry import builtin
from lab.feel.faults import Fault
from lab.feel.limits import spend
from lab.feel.numbers import DECIMAL128, NUMBERS, Number
from lab.feel.values import Value, expected, unusable


def _round(rounding: str, number: Number, scale: Number = 0) -> Number:
    return numbers.rescale(number, scale, rounding)


builtin("decimal(n: number, scale: number)")(partial(_round, decimal.ROUND_HALF_EVEN))
for _name, _rounding in {
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
    "round up": decimal.ROUND_UP,
    "round down": decimal.ROUND_DOWN,
    "round half up": decimal.ROUND_HALF_UP,
    "round half down": decimal.ROUND_HALF_DOWN,
}.items():
    builtin(f"{_name}(n: number, scale?: number)")(partial(_round, _rounding))

builtin("modulo(dividend: number, divisor: number)")(numbers.modulo)


@builtin("abs(n: number|duration)")
def absolute(value: Value) -> Value:
    size = value if type(value) in NUMBERS else arithmetic.amount(value)
    return arithmetic.negate(value) if size < 0 else value


@builtin("sqrt(number: number)")
def sqrt(number: Number) -> Number:
    if number < 0:
        raise Fault("a negative number has no square root")
    return _series(DECIMAL128.sqrt, number)


@builtin("log(number: number)")
def log(number: Number) -> Number:
    if number <= 0:
        raise Fault("only a positive number has a logarithm")
    return _series(DECIMAL128.ln, number)


@builtin("exp(number: number)")
def exp(number: Number) -> Number:
    return _series(DECIMAL128.exp, number)


@builtin("odd(number: number) -> boolean")
def odd(number: Number) -> bool:
    return numbers.modulo(number, 2) == 1


@builtin("even(number: number) -> boolean")
def even(number: Number) -> bool:
    return numbers.modulo(number, 2) == 0


@aggregate("sum")
def total(items: list[Value]) -> Number:
    return reduce(numbers.add, _numbers(items, at_least=1))


@aggregate("product")
def product(items: list[Value]) -> Number:
    return reduce(numbers.multiply, _numbers(items, at_least=1))


@aggregate("mean")
def mean(items: list[Value]) -> Number:
    return numbers.divide(total(items), len(items))


@aggregate("median")
def median(items: list[Value]) -> Number:
    ordered = sorted(_numbers(items, at_least=1))
    return mean(ordered[(len(items) - 1) // 2 : len(items) // 2 + 1])


@aggregate("stddev")
def stddev(items: list[Value]) -> Number:
    centre = mean(_numbers(items, at_least=2))
    distances = [numbers.subtract(item, centre) for item in items]
    squares = total([numbers.multiply(distance, distance) for distance in distances])
    return sqrt(numbers.divide(squares, len(items) - 1))


@aggregate("mode")
def mode(items: list[Value]) -> list[Number]:
    counts = Counter(_numbers(items, at_least=0))
    most = max(counts.values(), default=0)
    return sorted(number for number, count in counts.items() if count == most)


def _series(operation: Callable[..., decimal.Decimal], number: Number) -> Number:
    spend(numbers.SERIES_STEPS)
    return numbers.tidy(numbers.compute(operation, numbers.compute(DECIMAL128.plus, number)))


def _numbers(items: list[Value], *, at_least: int) -> list[Number]:
    spend(2 * len(items))
    if not NUMBERS.issuperset(map(type, items)):
        wrong = [item for item in items if type(item) not in NUMBERS]
        raise expected("a list of numbers", None if None in wrong else wrong[0])
    if len(items) < at_least:
        # The standard gives null here, and an empty list is no error in the data.
        raise unusable(f"the list has {'only one number' if items else 'no numbers'}", None)
    return items
