"""Ledger rows: how they are told apart, found and merged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from lab import feel
from lab.engine.ledger import row_identity
from lab.memory import jsontext
from lab.memory.checks import MAX_DEPTH, is_too_deep

if TYPE_CHECKING:
    from lab.host.ports import Change, Ledger

OUTSIDE_DEPTH = MAX_DEPTH - 20
"""For a value from outside: cards and landings wrap it in a few more levels."""


def as_json(value: Any) -> Any:
    """The value as it comes back from a task memory, with exact numbers."""
    return jsontext.decode(jsontext.encode(value))


def storable(value: Any, depth: int = MAX_DEPTH) -> str:
    """Its JSON text. Raises now what the dataset would refuse later, with the whole task."""
    text = jsontext.encode(value)
    if len(text) > 2 * depth and is_too_deep(text, depth):
        raise ValueError(f"it is nested more than {depth} deep")
    return text


def same(one: Any, other: Any) -> bool:
    return feel.key(as_json(one)) == feel.key(as_json(other))


def find_row(value: Any, key: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """A copy of the row with that key, or of a single record."""
    if not isinstance(value, list):
        return None if value is None else dict(value)
    wanted = row_identity(dict(key))
    rows = (row for row in value if row_identity({f: row.get(f) for f in key}) == wanted)
    return next(map(dict, rows), None)


def identity(fields: Mapping[str, Any]) -> str:
    """The same text for equal keys: 2, 2.0 and 2.00 are one row."""
    return jsontext.encode({name: _plain(value) for name, value in sorted(fields.items())})


def merge(ledger: Ledger, changes: Sequence[Change], *, overwrite: bool) -> list[str]:
    """Makes all the changes; or none, and names the rows that are not as the owner saw them."""
    stored: dict[str, dict[str, dict[str, Any]]] = {}
    found = []
    for change in changes:
        if change.object not in stored:
            rows = ledger.read(change.object, change.scope)
            stored[change.object] = {identity({f: r.get(f) for f in change.key}): r for r in rows}
        found.append((change, stored[change.object].get(identity(change.key))))
    moved = [change for change, row in found if not same(row, change.base)]
    if moved and not overwrite:
        return [f"{change.object} {jsontext.encode(change.key)}" for change in moved]
    for change, row in found:
        ledger.put(change.object, change.scope, change.key, {**(row or {}), **change.patch})
    return []


def _plain(value: Any) -> Any:
    if not isinstance(value, Decimal | float):
        return value
    return int(value) if value == int(value) else Decimal(str(value)).normalize()
