"""Evaluating from Python in one call: an expression, a function value, a conversion."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lab.errors import Place, UsageError, did_you_mean
from lab.feel import iso8601, limits, types
from lab.feel.boundary import to_feel, to_python
from lab.feel.builtins import BUILTINS
from lab.feel.calls import invoke
from lab.feel.compiler.runtime import Site
from lab.feel.expression import parse
from lab.feel.faults import Fault, Null, watch
from lab.feel.names import Names
from lab.feel.temporals import Temporal
from lab.feel.values import Evaluator, Function, Value, show


@dataclass(frozen=True, slots=True)
class Explanation:
    value: Any
    """What `evaluate` gives."""
    nulls: tuple[Null, ...]
    """Each null that arose on the way, first cause first."""

    def __str__(self) -> str:
        lines = [show(to_feel(self.value))]
        for null in self.nulls:
            lines.append(f"null: {null.reason}")
            lines += [f"    {line}" for line in Place(text=null.text, span=null.span).excerpt()]
        return "\n".join(lines)


def evaluate(text: str, variables: Mapping[str, object] | None = None) -> Any:
    """The value of a FEEL expression, in Python's own types wherever they can hold it.

    A syntax error raises `ExpressionError`. Any other error gives None, as the standard says;
    `explain` tells why.
    """
    if not isinstance(variables, Mapping | None):
        raise UsageError("the variables must be a mapping", help='pass a dict, such as {"x": 1}')
    scope = to_feel(variables or {})
    run = _compiled(text, frozenset(scope), frozenset(_unusual_keys(scope)))
    return to_python(run(scope))


def explain(text: str, variables: Mapping[str, object] | None = None) -> Explanation:
    """The value of a FEEL expression, with the reason and the position of each null."""
    with watch() as nulls:
        value = evaluate(text, variables)
    return Explanation(value, tuple(nulls))


def call(
    function: Value, arguments: Sequence[Value] | Mapping[str, Value], *, strict: bool = False
) -> Value:
    """Call a function value by position or by name, converting as its types ask."""
    if isinstance(arguments, Mapping):
        return _guarded(lambda: invoke(function, [*arguments.values()], [*arguments]), strict)
    return _guarded(lambda: invoke(function, arguments), strict)


def coerce(value: Value, type: types.Type, *, strict: bool = False) -> Value:
    """The value converted to the type as DMN allows; else null with a reason, or `Failed`."""
    try:
        return types.convert(value, type)
    except Fault as fault:
        Site(strict, None, None).fault(fault)
    except (limits.Exceeded, RecursionError) as error:
        Site(strict, None, None).limit(error)
    return None


def builtin(name: str) -> Function:
    """A built-in as a function value."""
    if name not in BUILTINS:
        raise UsageError(f"FEEL has no function `{name}`", help=did_you_mean(name, BUILTINS))
    return BUILTINS[name].as_value()


def temporal(text: str) -> Temporal | None:
    """The date, time or duration that the text spells, as in `@"..."`, or None."""
    try:
        return iso8601.read_temporal(text)
    except Fault:
        return None


def _guarded(run: Callable[[], Value], strict: bool) -> Value:
    meter = limits.start()
    try:
        return run()
    except Fault as fault:
        Site(strict, None, None).fault(fault)
    except (limits.Exceeded, RecursionError) as error:
        Site(strict, None, None).limit(error)
    finally:
        if meter:
            meter.running = False
    return None


@lru_cache(maxsize=256)
def _compiled(text: str, names: frozenset[str], fields: frozenset[str]) -> Evaluator:
    return parse(text, names=Names(names, fields=fields)).compile()


def _unusual_keys(value: Value) -> Iterator[str]:
    """The keys, at any depth, that the parser could not tell from an expression unaided."""
    pending = [value]
    while pending:
        if type(value := pending.pop()) is dict:
            yield from [key for key in value if not key.isidentifier()]
            pending += value.values()
        elif type(value) is list:
            pending += value
