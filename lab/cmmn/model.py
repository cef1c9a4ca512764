"""A case model as read from its file: a tree of plan items with their rules and criteria."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lab.cmmn.timers import Timer
from lab.display import drawn
from lab.errors import Place
from lab.paradigm import Condition

Rule: TypeAlias = bool | Condition
"""A rule that is absent, empty or a literal needs no question."""
Family: TypeAlias = Literal["case", "stage", "task", "milestone", "listener"]
Settings: TypeAlias = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class OnPart:
    index: int
    """Unique in the model."""
    source: str
    """The name of the plan item or the case file item."""
    event: str
    items: tuple[int, ...]
    """The plan items it listens to: none for a case file item, several if a stage is used twice."""
    exit_criterion: int | None = None
    """Set if only an exit by this one of the source's `exits` counts."""


@dataclass(frozen=True, slots=True, eq=False)
class Criterion:
    """One item's use of a sentry."""

    sentry: str
    """The sentry's id."""
    parts: tuple[OnPart, ...]
    condition: Condition | None
    place: Place
    request: OnPart | None = None
    """The one of `parts` that listens to updates of the case file item named like the task."""


@dataclass(frozen=True, slots=True)
class Planning:
    """What it takes to plan a discretionary item."""

    group: str
    """The discretionary item's id. The items of one plan fragment share it."""
    rules: tuple[Condition, ...]
    task: int | None
    """The human task whose planning table holds it, if not its stage's."""


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A plan item joined with its definition, or the case plan model."""

    index: int
    id: str
    name: str
    tag: str
    """Its definition's element name, such as `humanTask`."""
    family: Family
    place: Place
    path: tuple[int, ...]
    """From the case plan model down to this item."""
    position: int
    """Among the children of its stage."""
    children: tuple[int, ...]
    entries: tuple[Criterion, ...]
    exits: tuple[Criterion, ...]
    manual: Rule
    required: Rule
    repetition: Rule
    auto_complete: bool
    blocking: bool
    planning: Planning | None
    timer: Timer | None
    decision: str | None
    settings: Settings

    @property
    def is_stage(self) -> bool:
        return self.family in ("case", "stage")

    @property
    def enters_on_events(self) -> bool:
        """Whether its entry criteria, and not its own end, make it repeat."""
        return any(criterion.parts for criterion in self.entries)

    @property
    def conditions(self) -> list[Condition]:
        found = [criterion.condition for criterion in (*self.entries, *self.exits)]
        planning = self.planning.rules if self.planning else ()
        rules = (*found, self.manual, self.required, self.repetition, *planning)
        return [rule for rule in rules if isinstance(rule, Condition)]

    def __str__(self) -> str:
        return "the case" if self.family == "case" else f"the {self.family} `{self.name}`"


@dataclass(frozen=True, slots=True, eq=False)
class CaseModel:
    file: str
    items: tuple[Item, ...]
    """Each stage before its children, and those by name: the order in the file means nothing."""
    file_items: tuple[tuple[str, str], ...]
    """The id and the name of each case file item."""
    source: bytes = field(repr=False)
    """The file, which may also hold a diagram."""

    _repr_html_ = drawn

    @property
    def root(self) -> Item:
        return self.items[0]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(condition for item in self.items for condition in item.conditions)
