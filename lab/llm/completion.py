"""What a call to a model ends in: a completion, or an error that says nothing about the work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lab.errors import LabError


class LlmError(LabError):
    """The provider gave no answer. That is neither a pass nor a fail."""


class CapReached(LlmError):
    """The call was not made, because it could have passed the spending cap."""


class NotCached(LlmError):
    """The call was not made, because only the cache may answer and it cannot."""


class ToolUse(NamedTuple):
    name: str
    arguments: str
    """JSON text, as the model wrote it."""


@dataclass(frozen=True, slots=True)
class Completion:
    """A cached one keeps the tokens, cost and seconds of the call that made it."""

    text: str
    tool_uses: tuple[ToolUse, ...]
    input_tokens: int
    output_tokens: int
    cost: float | None = None
    """In US dollars. None where the model's price is unknown."""
    seconds: float = 0
    """Of the request that succeeded, without retries and waits."""
    cut_off: bool = False
    """The reply ended at a limit on its length."""
    cached: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens
