"""A bounded memo whose hits cost one dict lookup and no Python call."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")

MAX_REMEMBERED = 20_000


class Memo(dict[Key, Result]):
    __slots__ = ("_work_out",)

    def __init__(self, work_out: Callable[[Key], Result]) -> None:
        self._work_out = work_out

    def __missing__(self, key: Key) -> Result:
        result = self._work_out(key)
        if len(self) < MAX_REMEMBERED:
            self[key] = result
        return result
