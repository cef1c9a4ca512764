"""Which steps of a task left something in what was finally released."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lab.engine.ledger import row_identity
from lab.memory import jsontext

SURVIVAL_COLUMNS = ("seq", "type", "name", "status", "ref", "detail")


def surviving_requests(entries: Iterable[tuple[Any, ...]]) -> set[int]:
    """The seq of each request whose writes, intents or effects stand at the task's end."""
    write_tools: list[str] | None = None
    authors: dict[Any, dict[str, int | None]] = {}
    effects: set[int | None] = set()
    latest = None
    for seq, type, name, status, ref, detail in entries:
        if type == "declaration":
            write_tools = (jsontext.decode(detail) or {}).get("write_tools")
        elif type in ("request", "call") and status == "allowed":
            latest = seq
            # Nothing takes back what reached the world. Undeclared, any step may have.
            if write_tools is None or name in write_tools:
                effects.add(seq)
        elif type in ("result", "answer") and status in ("intent", "failed"):
            (effects.add if status == "intent" else effects.discard)(ref)
        elif type == "write":
            write = jsontext.decode(detail)
            fields = authors.setdefault((name, row_identity(write["key"])), {})
            for field, value in write["patch"].items():
                if value is not None or field in fields or not write["key"]:
                    fields[field] = latest if ref is None else ref
        elif type == "drop":
            key = jsontext.decode(detail)["key"]
            authors.pop((name, row_identity(key)), None)
            if name.startswith("intents."):
                effects.discard(key.get("request"))
    standing = effects.union(*(fields.values() for fields in authors.values()))
    return {seq for seq in standing if seq is not None}
