"""A change that someone has thought of, before replay has tried it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from lab.activity import increments
from lab.activity.increments import Increment
from lab.distill.result import Kind


@dataclass(frozen=True, slots=True, eq=False)
class Draft:
    kind: Kind
    statement: str
    increments: tuple[Increment, ...]
    scope: tuple[str, ...] = ()
    """The steps that it bears on."""
    topic: str = ""
    """What a later draft would supersede it on. By default only its own like does."""
    evidence: tuple[tuple[str, int], ...] = ()
    """The task and seq of the entries behind it. By default, those that it blocks."""
    measured: str = ""
    objections: tuple[str, ...] = ()
    is_thin: bool = False
    """Whether its rule was found on less evidence than would prove it."""

    @property
    def edits(self) -> tuple[dict[str, Any], ...]:
        return tuple(json.loads(increments.dumps(self.increments)))
