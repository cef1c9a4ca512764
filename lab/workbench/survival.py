"""Which steps of a task left something in what was finally released."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from lab.coded import indexes
from lab.engine.ledger import Row, row_identity
from lab.memory import jsontext
from lab.memory.shapes import Shapes

_HAS_DETAIL = pl.col("type").is_in(["declaration", "write", "drop", "ledger"])
_IS_TELLING = _HAS_DETAIL | pl.col("status").is_in(["allowed", "intent", "failed"])
_ABSENCE = ""
"""Stands for the field that a step writes by dropping a row."""


class Survivors:
    """The `surviving_requests` of any of some tasks, each worked out once."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._known: dict[int, frozenset[int]] = {}

    def of(self, numbers: pl.Series) -> list[frozenset[int]]:
        wanted = numbers.to_list()
        if new := [number for number in wanted if number not in self._known]:
            self._known.update(surviving_requests(self._entries(indexes(new))))
        return [self._known.get(number, frozenset()) for number in wanted]

    def _entries(self, numbers: pl.Series) -> pl.DataFrame:
        shapes = self._shapes
        spelt = shapes.distinct.hstack(shapes.symbols[shapes.distinct["symbol"]])
        telling = spelt.filter(_IS_TELLING)
        owners, picks = shapes.each(telling["shape"], numbers)
        tasks, read = numbers.gather(owners), telling.select(pl.when(_HAS_DETAIL).then("row"))
        details = shapes.read("detail", tasks, read["row"].gather(picks))
        return telling[picks].with_columns(number=tasks, detail=details)


def surviving_requests(entries: pl.DataFrame) -> dict[int, frozenset[int]]:
    """By task number, the seq of each request whose writes, intents or effects stand at the end."""
    has_rows = (pl.col("type") != "ledger") | pl.col("detail").str.starts_with("[")
    telling = entries.filter(_IS_TELLING, has_rows).select(
        "number", "seq", "type", "name", "status", "ref", pl.when(_HAS_DETAIL).then("detail")
    )
    rows = zip(*(column.to_list() for column in telling), strict=True)
    return {number: _standing(task) for number, task in groupby(rows, key=itemgetter(0))}


def _standing(entries: Iterable[tuple[Any, ...]]) -> frozenset[int]:
    writing_steps: list[str] | None = None
    authors: dict[Any, dict[str, int | None]] = {}
    effects: set[int | None] = set()
    stored: dict[str, str] = {}
    latest = None
    for _, seq, type, name, status, ref, detail in entries:
        if type == "request" or type == "call":
            latest = seq
            # Nothing takes back what reached the world. Undeclared, any step may have.
            if writing_steps is None or name in writing_steps:
                effects.add(seq)
        elif type == "result" or type == "answer":
            (effects.add if status == "intent" else effects.discard)(ref)
        elif type == "write":
            write = jsontext.decode(detail)
            key = write["key"]
            fields = authors.setdefault((name, row_identity(key)), {})
            fields.pop(_ABSENCE, None)
            # Any write makes its row, so the row's key is the latest writer's.
            for field, value in (write["patch"] | key).items():
                # A new row's first write spells out its empty fields, which is not writing them.
                is_written = value is not None or field in fields or not key
                if is_written or _is_stored(stored.get(name), key, field):
                    fields[field] = latest if ref is None else ref
        elif type == "ledger":
            stored[name] = detail
        elif type == "drop":
            key = jsontext.decode(detail)["key"]
            authors[name, row_identity(key)] = {_ABSENCE: ref}
            if name.startswith("intents."):
                effects.discard(key.get("request"))
        elif type == "declaration":
            writing_steps = _writing_steps(detail)
    standing = effects.union(*(fields.values() for fields in authors.values()))
    return frozenset(seq for seq in standing if seq is not None)


def _is_stored(rows: str | None, key: Row, field: str) -> bool:
    return (row_identity(key), field) in _filled(rows or "[]", tuple(key))


@lru_cache(maxsize=16)
def _filled(rows: str, key_fields: tuple[str, ...]) -> set[tuple[Any, str]]:
    """Each stored row's identity, with each field of it that holds a value."""
    return {
        (row_identity({name: row.get(name) for name in key_fields}), field)
        for row in jsontext.decode(rows)
        for field, value in row.items()
        if value is not None
    }


@lru_cache(maxsize=256)
def _writing_steps(declaration: str) -> list[str] | None:
    steps: list[str] | None = (jsontext.decode(declaration) or {}).get("write_tools")
    return steps
