"""Built-ins on contexts."""

from __future__ import annotations

from lab.feel.builtins.registry import builtin
from lab.feel.faults import Fault, Unrecorded
from lab.feel.limits import spend
from lab.feel.values import Value, brief, expected

_Context = dict[str, Value]


@builtin("get value(m: context, key: string)", instant=True)
def get_value(context: _Context, key: str) -> Value:
    try:
        return context[key]
    except KeyError:
        raise Unrecorded(f"the context has no key {brief(key)}") from None


@builtin("get entries(m: context)")
def get_entries(context: _Context) -> list[_Context]:
    spend(8 * len(context))
    return [{"key": key, "value": value} for key, value in context.items()]


@builtin("context(entries: list)")
def from_entries(entries: list[Value]) -> _Context:
    context: _Context = {}
    for entry in entries:
        if not _context(entry).keys() >= {"key", "value"}:
            raise Fault("each entry needs a `key` and a `value`")
        if _key(entry["key"]) in context:
            raise Fault(f"the key {brief(entry['key'])} appears twice")
        context[entry["key"]] = entry["value"]
    return context


@builtin("context put(context: context, keys: list, value: any)")
def put_at(context: _Context, keys: list[Value], value: Value) -> _Context:
    if not keys:
        raise Fault("the list of keys is empty")
    spend(len(context) + len(keys))
    key, *deeper = keys
    if deeper:
        value = put_at(_context(get_value(context, _key(key))), deeper, value)
    return {**context, _key(key): value}


@builtin("context put(context: context, key: string, value: any)")
def put(context: _Context, key: str, value: Value) -> _Context:
    return put_at(context, [key], value)


@builtin("context merge(contexts: list)")
def merge(contexts: list[Value]) -> _Context:
    merged: _Context = {}
    for context in contexts:
        spend(len(_context(context)))
        merged |= context
    return merged


def _context(value: Value) -> _Context:
    if type(value) is not dict:
        raise expected("a context", value)
    return value


def _key(value: Value) -> str:
    if type(value) is not str:
        raise expected("a string as the key", value)
    return value
