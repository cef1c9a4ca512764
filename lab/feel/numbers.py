"""Numbers: an `int` or a `Decimal`, computed as decimal128 whatever the thread's context says."""

from __future__ import annotations

import decimal
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from lab.feel.faults import Fault
from lab.feel.limits import spend

Number = int | Decimal

NUMBERS = frozenset({int, Decimal})
DIGITS = 34
MIN_SCALE, MAX_SCALE = -6111, 6176
EXACT = 10**DIGITS
"""Whole numbers below this stay an `int`."""

DECIMAL128 = decimal.Context(
    prec=DIGITS,
    rounding=decimal.ROUND_HALF_EVEN,
    Emin=-6143,
    Emax=6144,
    traps=[decimal.Overflow, decimal.DivisionByZero, decimal.InvalidOperation],
)
# Holds the quotient of any two decimal128 numbers, so that a remainder is exact.
_WIDE = decimal.Context(prec=12_400, Emin=-20_000, Emax=20_000, traps=[decimal.InvalidOperation])
_WIDE_STEPS = 30

SERIES_STEPS = 1_000
"""What a power, logarithm or exponential costs, in steps."""


def compute(operation: Callable[..., Decimal], *operands: Number | str) -> Decimal:
    """Apply a method of a decimal context."""
    try:
        return operation(*operands)
    except decimal.Overflow:
        raise Fault("the result exceeds the largest number, about 1e6145") from None
    except decimal.DecimalException:
        raise Fault("the result is not a number") from None


def from_text(text: str) -> Number:
    """The number that these digits spell. The caller has checked their form."""
    if len(text) <= DIGITS and text.isdigit():
        return int(text)
    return compute(DECIMAL128.create_decimal, text)


def to_text(number: Number) -> str:
    exact = Decimal(number)
    if not exact:
        exact = exact.copy_abs()
    return format(exact, "f" if abs(exact.adjusted()) <= MAX_SCALE else "e")


def add(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int and -EXACT < (total := a + b) < EXACT:
        return total
    return compute(DECIMAL128.add, a, b)


def subtract(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int and -EXACT < (difference := a - b) < EXACT:
        return difference
    return compute(DECIMAL128.subtract, a, b)


def multiply(a: Number, b: Number) -> Number:
    if type(a) is int and type(b) is int and -EXACT < (product := a * b) < EXACT:
        return product
    return compute(DECIMAL128.multiply, a, b)


def divide(a: Number, b: Number) -> Number:
    if not b:
        raise Fault("division by zero")
    if type(a) is int and type(b) is int and not a % b and -EXACT < a < EXACT:
        return a // b
    return compute(DECIMAL128.divide, a, b)


def negate(a: Number) -> Number:
    return -a if isinstance(a, int) else compute(DECIMAL128.minus, a)


def power(base: Number, exponent: Number) -> Number:
    if not exponent:
        return 1
    if not base and exponent < 0:
        raise Fault("division by zero")
    spend(10 if type(exponent) is int else SERIES_STEPS)
    result = compute(DECIMAL128.power, _rounded(base), _rounded(exponent))
    return tidy(result) if type(base) is int and type(exponent) is int else result


def remainder(a: Number, b: Number) -> Number:
    """What is left of `a`, with the sign of `a`."""
    if not b:
        raise Fault("division by zero")
    spend(_WIDE_STEPS)
    return tidy(_rounded(compute(_WIDE.remainder, a, b)))


def modulo(a: Number, b: Number) -> Number:
    """What is left of `a`, with the sign of `b`."""
    if type(a) is int and type(b) is int and b:
        return a % b
    left = remainder(a, b)
    return add(left, b) if left and (left < 0) != (b < 0) else left


def rescale(number: Number, scale: Number, rounding: str) -> Number:
    if not MIN_SCALE <= scale <= MAX_SCALE:
        raise Fault(f"the scale must lie between {MIN_SCALE} and {MAX_SCALE}")
    spend(_WIDE_STEPS)
    exact, places = _rounded(number), int(scale)
    if exact.adjusted() + places >= DIGITS:
        return number
    result = _rounded(exact.quantize(_unit(places), rounding, _WIDE))
    return result if places > 0 and result.adjusted() < DIGITS - 1 else tidy(result)


@lru_cache(maxsize=64)
def _unit(places: int) -> Decimal:
    return Decimal((0, (1,), -places))


def tidy(number: Decimal) -> Number:
    """An `int` where the number has no decimal places and fits."""
    exponent = number.as_tuple().exponent
    fits = isinstance(exponent, int) and exponent >= 0 and number.adjusted() < DIGITS
    return int(number) if fits else number


def truncate(number: Number) -> int:
    """The whole part of a position, count or length."""
    if not -EXACT < number < EXACT:
        raise Fault(f"the number has more than {DIGITS} digits")
    return int(number)


def whole(number: Number) -> int:
    if (result := truncate(number)) != number:
        raise Fault(f"{to_text(number)} is not a whole number")
    return result


def _rounded(number: Number) -> Decimal:
    return compute(DECIMAL128.plus, number)
