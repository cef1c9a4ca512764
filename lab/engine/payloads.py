"""Between an entry's JSON text and FEEL values."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from lab import feel
from lab.memory import jsontext
from lab.memory.governance import MASK, PSEUDONYM_PREFIX

_PLAIN = frozenset([type(None), bool, int, Decimal, str])


def read_payload(text: str) -> Any:
    """What governance hid stays hidden: a rule cannot take a pseudonym for the real value."""
    if text.isascii() or (PSEUDONYM_PREFIX not in text and MASK not in text):
        return jsontext.decode(text)
    return _hide(jsontext.decode(text))


def as_recorded(value: Any) -> Any:
    """A computed value as it would come back from a task memory, where a date is text."""
    if type(value) in _PLAIN:
        return value
    return read_payload(jsontext.encode(feel.to_json(value)))


def _hide(value: Any) -> Any:
    if isinstance(value, str):
        if MASK in value:
            return feel.Opaque(None)
        return feel.Opaque(value) if PSEUDONYM_PREFIX in value else value
    if isinstance(value, list):
        return [_hide(item) for item in value]
    if isinstance(value, dict):
        return {name: _hide(item) for name, item in value.items()}
    return value
