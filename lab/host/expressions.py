"""FEEL that the host evaluates for itself, over the task view and a few more names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lab import feel


class Overlay(dict[str, Any]):
    def __init__(self, under: feel.Scope, names: Mapping[str, Any]) -> None:
        super().__init__(names)
        self._under = under

    def __missing__(self, name: str) -> Any:
        return self._under[name]
