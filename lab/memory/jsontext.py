"""JSON text with exact numbers: an integer of any size is an `int`, anything else a `Decimal`."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import msgspec

UNREADABLE = (ValueError, ArithmeticError, RecursionError)
"""What `decode` raises for text that is not JSON, or whose numbers or nesting are beyond reason."""

decode: Callable[[str | bytes], Any] = msgspec.json.Decoder(float_hook=Decimal).decode

encode_decoded: Callable[[Any], bytes] = msgspec.json.Encoder(decimal_format="number").encode
"""The quick way back for what `decode` gave, which cannot hold a NaN."""


def encode(value: Any) -> str:
    """Compact JSON text. Raises ValueError for NaN and infinities, TypeError for other objects."""
    if value is None:
        return "null"
    text = encode_decoded(value).decode()
    # msgspec writes a float NaN as null, and a Decimal one by its name.
    if "null" in text or "NaN" in text or "Infinity" in text:
        _refuse_non_finite(value)
    return text


def _refuse_non_finite(value: Any) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            if item is not None and not isinstance(item, str | int):
                _refuse_non_finite(item)
    elif (isinstance(value, float) and not math.isfinite(value)) or (
        isinstance(value, Decimal) and not value.is_finite()
    ):
        raise ValueError(f"{value} is not a JSON number")
