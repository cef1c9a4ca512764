"""Calling a function value: matching arguments to parameters, and converting both ways."""

from __future__ import annotations

from collections.abc import Sequence

from lab.errors import did_you_mean
from lab.feel import limits
from lab.feel.faults import Fault
from lab.feel.types import Type, convert
from lab.feel.values import Function, Value, expected

_CALL_STEPS = 20


def invoke(
    function: Value, arguments: Sequence[Value], names: Sequence[str] | None = None
) -> Value:
    if type(function) is not Function:
        raise expected("a function", function)
    limits.spend(_CALL_STEPS)
    if function.overloaded:
        return function.run(arguments, names)
    ordered = _in_order(function, arguments, names)
    meter = limits.local.meter
    if meter.calls >= limits.SHALLOW:
        limits.deepen_stack()
        if meter.calls >= limits.MAX_CALL_DEPTH:
            raise limits.Exceeded(f"calls nest beyond the limit of {limits.MAX_CALL_DEPTH}")
    meter.calls += 1
    try:
        result = function.run(*ordered)
    finally:
        meter.calls -= 1
    return _converted(result, function.returns, "the result") if function.returns else result


def _in_order(
    function: Function, arguments: Sequence[Value], names: Sequence[str] | None
) -> list[Value]:
    parameters = function.parameters
    if names is not None:
        known = [parameter.name for parameter in parameters]
        given = dict(zip(names, arguments, strict=True))
        for name in given:
            if name not in known:
                hint = did_you_mean(name, known)
                raise Fault(f"the function has no parameter `{name}`{f'; {hint}' if hint else ''}")
        arguments = [given.get(name) for name in known]
    elif len(arguments) != len(parameters):
        listed = ", ".join(parameter.name for parameter in parameters)
        raise Fault(f"the function takes ({listed}), but was given {len(arguments)} arguments")
    return [
        _converted(value, parameter.type, f"`{parameter.name}`") if parameter.type else value
        for parameter, value in zip(parameters, arguments, strict=True)
    ]


def _converted(value: Value, type_: Type, what: str) -> Value:
    try:
        return convert(value, type_)
    except Fault as fault:
        raise type(fault)(f"for {what}, {fault}") from None
