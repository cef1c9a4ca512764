"""A finding: a place where a model parts from the recording."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from lab.activity import Rule
from lab.paradigm import ItemRule

FindingKind: TypeAlias = Literal["blocked", "diverged", "loosened", "undecided"]

SUBMISSION = "(submission)"
"""Stands for the step in a finding about a submission."""


class Finding(NamedTuple):
    at: int
    """The entry's place among those fed; once placed in its task, its seq."""
    kind: FindingKind
    step: str
    reason: str
    rule: Rule | None = None
    about: str = ""
    """Tells apart findings that the rule does not: what is awaited, or what is concluded."""
    value: Any = None
    """What a diverging model concludes."""
    forces: bool = False
    """To follow the recording, replay opened a stage that the model had not."""

    def __hash__(self) -> int:
        # A concluded value may be a list or a context, and `about` spells it out.
        return hash(self[:6])

    @property
    def lingers(self) -> bool:
        """The model's state is a guess from here on, whichever step came next."""
        return (
            self.rule is not None
            and self.rule.role in ("entry", "exit", "route", "completion", *get_args(ItemRule))
            and self.kind == "undecided"
        )
