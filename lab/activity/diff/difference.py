"""One difference between two activities."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from lab.activity.rules import digest_of


@dataclass(frozen=True, slots=True)
class Difference:
    sort: Literal["guard", "decision", "unjudged", "cosmetic"]
    """Replay judges a `guard` if a win reaches it, and a `decision` if an attempt hits it."""
    text: str
    content: object = field(default=None, repr=False)
    """What exactly changed, where `text` does not say it all."""
    probe: Hashable = field(default=None, repr=False)
    """The engine's coverage key for what changed."""
    in_old: bool = field(default=False, repr=False)
    """Whether the probe is the old activity's, because the new one has nothing in its place."""

    @property
    def id(self) -> str:
        """Changes whenever the difference does, so that an acceptance of it lapses."""
        return "D-" + digest_of(self.text, self.content)

    def __str__(self) -> str:
        return self.text
