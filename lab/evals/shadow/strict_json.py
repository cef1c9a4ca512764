"""JSON in which a key stands once: of two, a reader and a grader might each take another."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from typing import Any

from lab.memory import jsontext

_FENCE = re.compile(r"```[a-zA-Z]*(.*)```", re.DOTALL)
_MAX_DEPTH = 200


def loads(text: str) -> Any:
    """Raises ValueError, and `json.JSONDecodeError` where the place is known."""
    value, end = _next_value(text, 0)
    if text[end:].strip():
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def values_in_reply(text: str) -> list[Any]:
    """The JSON values that make up the whole of a reply, which may stand in one code fence."""
    fenced = _FENCE.fullmatch(text.strip())
    text = (fenced[1] if fenced else text).strip()
    values, at = [], 0
    while at < len(text):
        value, at = _next_value(text, at)
        values.append(value)
    return values


def _next_value(text: str, at: int) -> tuple[Any, int]:
    start = json.decoder.WHITESPACE.match(text, at).end()  # type: ignore[attr-defined]
    try:
        value, end = _DECODER.raw_decode(text, start)
        _limit_depth(value)
        jsontext.encode(value)
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or a number is too large") from None
    except UnicodeEncodeError:
        raise ValueError("a `\\u` escape is half a character") from None
    return value, end


def _limit_depth(value: Any) -> None:
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = [
            item
            for each in level
            if isinstance(each, dict | list)
            for item in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return
    raise RecursionError


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key `{key}` stands twice in one object")
        found[key] = value
    return found


def _no_constant(word: str) -> None:
    raise ValueError(f"`{word}` is not a JSON number")


_DECODER = json.JSONDecoder(
    parse_float=Decimal, parse_constant=_no_constant, object_pairs_hook=_object
)
