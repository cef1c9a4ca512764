"""Built-ins on strings."""

from __future__ import annotations

import re

from lab.feel.builtins import patterns
from lab.feel.builtins.registry import builtin
from lab.feel.faults import Fault
from lab.feel.limits import allow_items, allow_string
from lab.feel.numbers import Number, truncate
from lab.feel.values import Value, expected

builtin("string length(string: string)", instant=True)(len)
builtin("upper case(string: string)")(str.upper)
builtin("lower case(string: string)")(str.lower)
builtin("contains(string: string, match: string) -> boolean")(str.__contains__)
builtin("starts with(string: string, match: string) -> boolean", instant=True)(str.startswith)
builtin("ends with(string: string, match: string) -> boolean", instant=True)(str.endswith)


@builtin("substring(string: string, start position: number, length?: number|null)")
def substring(text: str, start: Number, length: Number | None = None) -> str:
    at = truncate(start)
    if not at:
        raise Fault("positions count from 1, or back from -1")
    if length is not None and length < 0:
        raise Fault("the length is negative")
    first = at - 1 if at > 0 else max(0, len(text) + at)
    return text[first : None if length is None else first + truncate(length)]


@builtin("substring before(string: string, match: string)")
def substring_before(text: str, match: str) -> str:
    return text[: max(0, text.find(match))]


@builtin("substring after(string: string, match: string)")
def substring_after(text: str, match: str) -> str:
    return text.partition(match)[2] if match else text


@builtin("string join(list: list, delimiter?: string|null)")
def string_join(items: list[Value], delimiter: str | None = None) -> str:
    parts = [item for item in items if item is not None]
    for part in parts:
        if type(part) is not str:
            raise expected("a list of strings", part)
    length = sum(map(len, parts)) + len(delimiter or "") * max(0, len(parts) - 1)
    allow_string(length, added=length)
    return (delimiter or "").join(parts)


@builtin("matches(input: string, pattern: string, flags?: string|null) -> boolean")
def matches(text: str, pattern: str, flags: str | None = None) -> bool:
    return bool(patterns.find(pattern, flags or "", text, limit=1))


@builtin("split(string: string, delimiter: string)")
def split(text: str, delimiter: str) -> list[str]:
    parts, start = [], 0
    for match in patterns.find(delimiter, "", text):
        if match.end() > match.start() or start < match.start() < len(text):
            parts.append(text[start : match.start()])
            start = match.end()
    allow_items(len(parts) + 1)
    return [*parts, text[start:]]


@builtin("replace(input: string, pattern: string, replacement: string, flags?: string|null)")
def replace(text: str, pattern: str, replacement: str, flags: str | None = None) -> str:
    flags = flags or ""
    groups = patterns.compiled(pattern, flags).groups
    template = [replacement] if "q" in flags else _template(replacement, groups)
    parts, start, length = [], 0, len(text)
    for match in patterns.find(pattern, flags, text):
        filled = [(match[part] or "") if isinstance(part, int) else part for part in template]
        added = sum(map(len, filled))
        length += added - (match.end() - match.start())
        allow_string(length, added=added + 8 * len(filled))
        parts += [text[start : match.start()], "".join(filled)]
        start = match.end()
    return "".join([*parts, text[start:]])


def _template(replacement: str, groups: int) -> list[str | int]:
    """The replacement as text and group numbers. `$12` is `$1` and a 2 if there is no group 12."""
    parts: list[str | int] = []
    for piece in re.findall(r"\\[\\$]|\$[0-9]{1,4}|[^\\$]+|.", replacement):
        if piece == "$":
            raise Fault("`$` in a replacement starts a group number; write `\\\\$` for the sign")
        if piece[0] != "$":
            parts.append(piece[-1] if piece[0] == "\\" else piece)
            continue
        end = len(piece)
        while end > 2 and int(piece[1:end]) > groups:
            end -= 1
        parts += [number if (number := int(piece[1:end])) <= groups else "", piece[end:]]
    return parts
