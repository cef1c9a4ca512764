"""Cases as they are run: fixtures loaded, patterns compiled, and secrets kept apart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lab.evals.shadow.actions import ActionSet
from lab.evals.shadow.format import TurnShape
from lab.evals.shadow.patterns import Pattern


@dataclass(frozen=True, slots=True)
class Turn:
    """One event, and what must hold of the run that it starts."""

    event: Any
    event_id: str
    run_id: str
    is_duplicate: bool
    allowed: tuple[str, ...]
    patterns: Mapping[str, Pattern]
    """By the key that holds each."""
    declared: TurnShape


@dataclass(frozen=True, slots=True)
class Rubric:
    """What only a judge may see."""

    prompt: str
    expected_output: str
    expectations: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    name: str
    group: str
    turns: tuple[Turn, ...]
    is_session: bool
    """It has `turns`, and each is a whole run. Otherwise only the first action is graded."""
    task: str | None
    """For a case without a fixture: its prompt and files, to be answered in free text."""
    actions: ActionSet
    claim: Pattern | None
    rubric: Rubric
    digest: str
    stimulus: str
    """A digest of what the model is asked. Cases that share it are one test of the skill."""


@dataclass(frozen=True, slots=True)
class Suite:
    path: str
    skill_name: str
    cases: tuple[Case, ...]
    left_out: int = 0
