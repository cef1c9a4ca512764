"""The outcome of a distillation."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import polars as pl
from pydantic import BaseModel, ConfigDict

from lab.activity import Activity
from lab.display import drawn
from lab.distill.lessons import Lesson
from lab.distill.summary import summarise
from lab.memory import Dataset
from lab.workbench import GatePolicy

Kind: TypeAlias = Literal[
    "precondition", "criterion", "threshold", "table", "answer", "parameter", "llm"
]


class Figures(BaseModel):
    """What a replay showed on some attempts."""

    model_config = ConfigDict(frozen=True)

    groups: int
    wins: int
    lost: int
    unknown: int
    """Wins that history cannot judge under it."""
    failures: int
    caught: int
    saved: int
    """Breakpoints saved."""


class Proposal(BaseModel):
    """One change that stands or falls by itself."""

    model_config = ConfigDict(frozen=True)

    id: str
    """A digest of the baseline's hash and the increments."""
    kind: Kind
    statement: str
    increments: tuple[dict[str, Any], ...]
    """As `increments.loads` reads them. They apply to the baseline."""
    recommended: bool
    """Whether the candidate holds it."""
    objections: tuple[str, ...] = ()
    """Why it is not recommended."""
    fitted: Figures | None = None
    """On the groups that the search saw."""
    held_out: Figures | None = None
    """On those that it did not."""
    measured: str = ""
    """For a parameter, which replay cannot judge: what the held-out groups recorded."""
    cites: tuple[str, ...] = ()
    """The tasks whose failures it blocks, which the gate must see caught."""
    lesson: str | None = None
    """The id of the lesson that carries it."""

    _repr_html_ = drawn


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Distillation:
    dataset: Dataset
    """The learnable tasks that it read."""
    baseline: Activity
    candidate: Activity
    """The baseline with every recommended proposal; unchanged if there is none."""
    proposals: tuple[Proposal, ...]
    lessons: tuple[Lesson, ...]
    policy: GatePolicy = field(default_factory=GatePolicy)
    """For the candidate's gate: `must_catch` holds what the recommended proposals cite."""
    fitted: Figures | None = None
    held_out: Figures | None = None
    """The whole candidate's figures."""
    notes: tuple[str, ...] = ()
    """What was left out, and why."""

    _repr_html_ = drawn

    @property
    def recommended(self) -> tuple[Proposal, ...]:
        return tuple(proposal for proposal in self.proposals if proposal.recommended)

    @property
    def frame(self) -> pl.DataFrame:
        """One row a proposal, with its figures on the held-out groups."""
        schema = {"id": pl.String, "kind": pl.String, "statement": pl.String}
        rows = [
            proposal.model_dump(include={*schema, "recommended"})
            | {"objections": "; ".join(proposal.objections)}
            | (proposal.held_out.model_dump() if proposal.held_out else {})
            for proposal in self.proposals
        ]
        verdict = {"recommended": pl.Boolean, "objections": pl.String}
        return pl.DataFrame(rows, schema | verdict | dict.fromkeys(Figures.model_fields, pl.Int64))

    def __repr__(self) -> str:
        return summarise(self)
