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
_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode


def encode(value: Any) -> str:
    """Compact JSON text. Raises ValueError for NaN and infinities, TypeError for other objects."""
    if value is None:
        return "null"
    text = encode_decoded(value).decode()
    if "null" in text:  # msgspec refuses a Decimal NaN, but writes a float one as null
        _refuse_non_finite(value)
    return text


def same(first: str, second: str) -> bool:
    """Whether two texts differ at most in the order of their objects' keys."""
    return _encode_sorted(decode(first)) == _encode_sorted(decode(second))


def _refuse_non_finite(value: Any) -> None:
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            if item is not None and not isinstance(item, str | int):
                _refuse_non_finite(item)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a JSON number")
