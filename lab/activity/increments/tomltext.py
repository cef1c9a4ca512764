"""Edits TOML with tomlkit, then puts back what tomlkit does not keep."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

import tomlkit
from pydantic_core import to_jsonable_python
from tomlkit.items import InlineTable

from lab.activity.increments.xmltext import shared_start

_BOM = "\ufeff"
_MARGIN = 30


class TomlText:
    """Edit `document`; `data` then gives the file with its other lines as they were."""

    def __init__(self, data: bytes) -> None:
        text = data.decode()
        self._mark = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._lines = _lines(text.removeprefix(_BOM))
        self.document: Any = tomlkit.parse("".join(map(_with_plain_end, self._lines)))

    def put(self, keys: Sequence[str], value: Any, *, within: Any = None) -> None:
        """Sets a value, making the tables on the way to it. None removes it."""
        table = self.document if within is None else within
        for depth, key in enumerate(keys[:-1]):
            if key not in table:
                if value is not None:
                    for inner in reversed(keys[depth + 1 :]):
                        value = {inner: value}
                    table[key] = item(value, inline=within is not None or _is_inline(table))
                return
            table = table[key]
        if value is None:
            table.pop(keys[-1], None)
        elif keys[-1] not in table or table[keys[-1]] != value:
            table[keys[-1]] = item(value, inline=within is not None or _is_inline(table))

    @property
    def data(self) -> bytes:
        dumped = tomlkit.dumps(self.document)
        text = self._merged(dumped, tidy=True)
        if _values(text) != _values(dumped):  # what looked like a comment stood in a string
            text = self._merged(dumped, tidy=False)
        return (self._mark + text).encode()

    def _merged(self, dumped: str, *, tidy: bool) -> str:
        old = list(map(_with_plain_end, self._lines))
        new, lines = _lines(dumped), list[str]()
        for verb, a, b, c, d in _changes(old, new):
            if verb == "equal":
                lines += self._lines[a:b]
                continue
            if lines and not lines[-1].endswith("\n"):
                lines[-1] += self._newline
            added = [line.replace("\n", self._newline) for line in new[c:d]]
            # tomlkit counts the comments above a header as part of the table before it.
            if tidy and b < len(old) and old[b].lstrip().startswith("["):
                if verb != "insert":
                    added += _take_last(self._lines[a:b], "#")
                elif heading := _take_last(lines, "#"):
                    _take_last(added, "\r\n")
                    gap = _take_last(lines, "\r\n")
                    added = gap * "".join(added).startswith("[") + added + gap + heading
            lines += added
        return "".join(lines)


def item(value: Any, *, inline: bool = False) -> Any:
    """A value as TOML. FEEL is full of double quotes, so such text goes in single ones."""
    if isinstance(value, timedelta):
        return to_jsonable_python(value)
    if isinstance(value, Decimal):
        return tomlkit.value(str(value))
    if isinstance(value, str):
        plain = value.replace("\n", "").isprintable()
        if plain and "\n" in value and "'''" not in value and value[0] != "\n":
            return tomlkit.string(value, literal=True, multiline=True)
        return tomlkit.string(
            value, literal=value.isprintable() and '"' in value and "'" not in value
        )
    if isinstance(value, Mapping):
        table = tomlkit.inline_table() if inline else tomlkit.table()
        is_leaf = not all(isinstance(inner, Mapping) for inner in value.values())
        for key, inner in value.items():
            table[key] = item(inner, inline=inline or is_leaf)
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(item(inner, inline=True) for inner in value)
        return array
    return value


def _is_inline(table: Any) -> bool:
    return isinstance(table, InlineTable)


def _lines(text: str) -> list[str]:
    lines = [f"{line}\n" for line in text.split("\n")]
    lines[-1] = lines[-1][:-1]
    return lines if lines[-1] else lines[:-1]


def _with_plain_end(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r") + "\n"


def _changes(old: list[str], new: list[str]) -> Iterator[tuple[str, int, int, int, int]]:
    """As difflib's opcodes. Each `[[header]]` is told from the others by the line after it."""
    before, after = (
        [
            line + "".join(lines[n + 1 : n + 2]) * line.startswith("[[")
            for n, line in enumerate(lines)
        ]
        for lines in (old, new)
    )
    # Only the middle is compared, since difflib is quadratic in lines that repeat.
    head = max(0, shared_start(before, after) - _MARGIN)
    tail = max(0, shared_start(before[head:][::-1], after[head:][::-1]) - _MARGIN)
    old_end, new_end = len(old) - tail, len(new) - tail
    matcher = difflib.SequenceMatcher(None, before[head:old_end], after[head:new_end], False)
    yield "equal", 0, head, 0, head
    for verb, a, b, c, d in matcher.get_opcodes():
        yield verb, head + a, head + b, head + c, head + d
    yield "equal", old_end, len(old), new_end, len(new)


def _take_last(lines: list[str], starts: str) -> list[str]:
    """Takes off the end the lines that begin with one of these characters."""
    count = next((n for n, line in enumerate(lines[::-1]) if line[0] not in starts), len(lines))
    taken = lines[len(lines) - count :]
    del lines[len(lines) - count :]
    return taken


def _values(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=str)
