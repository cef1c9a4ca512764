"""Which steps of a task left something in what was finally released."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from lab.engine.ledger import row_identity
from lab.memory import jsontext


def surviving_requests(entries: pl.DataFrame) -> dict[int, set[int]]:
    """By task number, the seq of each request whose writes, intents or effects stand at the end."""
    type, status = pl.col("type"), pl.col("status")
    has_detail = type.is_in(["declaration", "write", "drop"])
    telling = entries.filter(has_detail | status.is_in(["allowed", "intent", "failed"])).select(
        "number", "seq", "type", "name", "status", "ref", pl.when(has_detail).then("detail")
    )
    rows = zip(*(column.to_list() for column in telling), strict=True)
    return {number: _standing(task) for number, task in groupby(rows, key=itemgetter(0))}


def _standing(entries: Iterable[tuple[Any, ...]]) -> set[int]:
    writing_steps: list[str] | None = None
    authors: dict[Any, dict[str, int | None]] = {}
    effects: set[int | None] = set()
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
            fields = authors.setdefault((name, row_identity(write["key"])), {})
            for field, value in write["patch"].items():
                # A new row's first write spells out its empty fields, which is not writing them.
                if value is not None or field in fields or not write["key"]:
                    fields[field] = latest if ref is None else ref
        elif type == "drop":
            key = jsontext.decode(detail)["key"]
            authors.pop((name, row_identity(key)), None)
            if name.startswith("intents."):
                effects.discard(key.get("request"))
        elif type == "declaration":
            writing_steps = _writing_steps(detail)
    standing = effects.union(*(fields.values() for fields in authors.values()))
    return {seq for seq in standing if seq is not None}


@lru_cache(maxsize=256)
def _writing_steps(declaration: str) -> list[str] | None:
    steps: list[str] | None = (jsontext.decode(declaration) or {}).get("write_tools")
    return steps
