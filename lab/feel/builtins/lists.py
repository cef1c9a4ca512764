"""Built-ins on lists."""

from __future__ import annotations

from collections.abc import Callable
from functools import cmp_to_key
from typing import TypeVar

from lab.feel import comparison
from lab.feel.builtins.registry import builtin
from lab.feel.calls import invoke
from lab.feel.faults import Fault
from lab.feel.limits import allow_items, spend
from lab.feel.numbers import Number, truncate
from lab.feel.values import Function, Value, expected, unusable

_Aggregate = TypeVar("_Aggregate", bound=Callable[[list[Value]], Value])

builtin("count(list: list)", instant=True)(len)
builtin("list contains(list: list, element: any) -> boolean")(comparison.contains)
builtin("distinct values(list: list)")(comparison.distinct)


def aggregate(name: str, result: str = "") -> Callable[[_Aggregate], _Aggregate]:
    """Register a function of one list, whose items may also be given one by one."""

    def register(run: _Aggregate) -> _Aggregate:
        builtin(f"{name}(list: list){result}")(run)
        builtin(f"{name}(item...: any){result}")(lambda *items: run(list(items)))
        return run

    return register


@aggregate("min")
def least(items: list[Value]) -> Value:
    return min(_ordered(items), key=lambda item: comparison.positions(item, item)[0])


@aggregate("max")
def greatest(items: list[Value]) -> Value:
    return max(_ordered(items), key=lambda item: comparison.positions(item, item)[0])


@aggregate("all", " -> boolean")
def all_(items: list[Value]) -> bool:
    return not _holds(items, False)


@aggregate("any", " -> boolean")
def any_(items: list[Value]) -> bool:
    return _holds(items, True)


@builtin("sublist(list: list, start position: number, length?: number|null)")
def sublist(items: list[Value], start: Number, length: Number | None = None) -> list[Value]:
    first = _index(items, start)
    if length is not None and length < 0:
        raise Fault("the length is negative")
    return items[first : None if length is None else first + truncate(length)]


@builtin("append(list: list, item...: any)")
def append(items: list[Value], *more: Value) -> list[Value]:
    return concatenate(items, list(more))


@builtin("concatenate(list...: list)")
def concatenate(*lists: list[Value]) -> list[Value]:
    allow_items(sum(map(len, lists)))
    return [item for items in lists for item in items]


@builtin("insert before(list: list, position: number, newItem: any)")
def insert_before(items: list[Value], position: Number, new: Value) -> list[Value]:
    at = _index(items, position)
    return concatenate(items[:at], [new], items[at:])


@builtin("remove(list: list, position: number)")
def remove(items: list[Value], position: Number) -> list[Value]:
    at = _index(items, position)
    return items[:at] + items[at + 1 :]


@builtin("list replace(list: list, match: function, newItem: any)")
@builtin("list replace(list: list, position: number|function, newItem: any)")
def list_replace(items: list[Value], which: Number | Function, new: Value) -> list[Value]:
    if isinstance(which, Function):
        return [new if _verdict(which, item, new) else item for item in items]
    at = _index(items, which)
    return [*items[:at], new, *items[at + 1 :]]


@builtin("reverse(list: list)")
def reverse(items: list[Value]) -> list[Value]:
    return items[::-1]


@builtin("index of(list: list, match: any)")
def index_of(items: list[Value], match: Value) -> list[int]:
    return [position for position, item in enumerate(items, 1) if comparison.same(item, match)]


@builtin("union(list...: list)")
def union(*lists: list[Value]) -> list[Value]:
    return comparison.distinct(concatenate(*lists))


@builtin("flatten(list: list)")
def flatten(items: list[Value]) -> list[Value]:
    flat: list[Value] = []
    pending = items[::-1]
    while pending:
        if type(item := pending.pop()) is list:
            spend(4 + len(item))
            pending += reversed(item)
            allow_items(len(flat) + len(pending))
        else:
            flat.append(item)
    return flat


@builtin("sort(list: list, precedes?: function)")
def sort(items: list[Value], precedes: Function | None = None) -> list[Value]:
    if precedes is None:
        ordered = _ordered(items) if items else items
        return sorted(ordered, key=lambda item: comparison.positions(item, item)[0])
    # Python's sort only ever asks whether one item is less than another.
    return sorted(items, key=cmp_to_key(lambda a, b: -_verdict(precedes, a, b)))


def _verdict(function: Function, *arguments: Value) -> bool:
    if type(result := invoke(function, arguments)) is not bool:
        raise expected("the function to give a boolean", result)
    return result


def _holds(items: list[Value], wanted: bool) -> bool:
    """Whether `wanted` is among the items, which must otherwise all be booleans."""
    if any(item is wanted for item in items):
        return True
    if wrong := [item for item in items if type(item) is not bool]:
        raise expected("a list of booleans", next((x for x in wrong if x is not None), None))
    return False


def _ordered(items: list[Value]) -> list[Value]:
    """The items, once they are known to lie on one scale."""
    if not items or None in items:
        raise unusable("the list holds a null" if items else "the list is empty", None)
    spend(4 * len(items))
    for item in items:
        comparison.positions(items[0], item)
    return items


def _index(items: list[Value], position: Number) -> int:
    at = truncate(position)
    if not 0 < abs(at) <= len(items):
        raise Fault(f"a list of {len(items)} has no position {at}")
    return at - 1 if at > 0 else len(items) + at
