"""What the engine asks of a paradigm: a case model and a flow both answer to this.

A paradigm is a pure step function over hashable states. It never sees data: it asks the engine
whether a condition holds. That is what lets the engine remember each answer path and skip the
function the next time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from lab.errors import Place

if TYPE_CHECKING:
    from lab.feel import Expression


ItemRule: TypeAlias = Literal["activation", "required", "repetition", "applicability"]
Role: TypeAlias = Literal["precondition", "entry", "exit", "route", "completion", ItemRule]


@dataclass(frozen=True, slots=True, eq=False)
class Condition:
    """A question that a model asks about the task. Compared by identity."""

    id: str
    """Unique in the model, and unchanged when the expression is edited."""
    owner: str
    """The name of the step, stage, milestone or listener that it belongs to."""
    role: Role
    """Only a `precondition` is judged when its step is asked for, and may read `args`."""
    expression: Expression | None
    """None for a semantic condition, which an agent judges on record."""
    text: str
    place: Place


Ask: TypeAlias = Callable[[Condition], bool]


class Command(NamedTuple):
    """One thing that happens to a task.

    | Verb | Target | Meaning |
    |---|---|---|
    | `begin` | | The task starts. |
    | `request` | step | Start the step if the model allows it now. |
    | `force` | step | Start it whatever the model says, because the recording did. |
    | `succeed` | step | Its work is done. |
    | `fail` | step | It failed and changed nothing; it may be asked for again. |
    | `recheck` | | Data changed: ask again those of `stale` that are waiting to hold. |
    | `occur` | listener | Its event or deadline came. |
    | `submit` | | Would the model let the task complete now? The state stays. |
    | `release` | | The owner released the task: complete it, whatever is still open. |
    | `rework` | step or none | The owner rejected the work. |
    | `suspend`, `resume`, `terminate` | | Control of the whole task. |

    A paradigm may know more verbs, such as CMMN's `disable` and `plan`.
    """

    verb: str
    target: str = ""
    stale: frozenset[Condition] = frozenset()


class Transition(NamedTuple):
    element: str
    """A key of `Paradigm.elements`."""
    event: str
    source: str
    target: str


class Refusal(NamedTuple):
    cause: Literal["condition", "order", "route", "unknown"]
    """A condition is false; it is not that step's turn; a flow chose another path; no such name."""
    message: str
    """Reads after "refuses it; ", such as "the stage `Pricing` has not started"."""
    conditions: tuple[Condition, ...] = ()
    """The conditions whose being false caused it."""
    awaited: frozenset[str] = frozenset()
    """The steps and listeners that it is waiting for, directly or through stages and milestones."""


class Move(NamedTuple):
    state: Hashable
    """The state that was given, if the command is refused."""
    transitions: tuple[Transition, ...] = ()
    refusal: Refusal | None = None


@dataclass(frozen=True, slots=True)
class ModelElement:
    """A named part of a model, as the engine, the review and the diff see it."""

    name: str
    kind: Literal["task", "human", "decision", "stage", "milestone", "listener", "root"]
    place: Place
    decision: str | None = None
    """The decision that a `decision` step evaluates."""
    structure: Hashable = ()
    """All that decides when it runs, by name and not by id, less the text of its conditions and
    whether it has preconditions. Two versions of an element differ here if their order does."""
    settings: tuple[tuple[str, Hashable], ...] = ()
    """All that matters live and that replay cannot judge: mappings, prompts, timers, retries."""
    triggers: frozenset[tuple[str, str]] = frozenset()
    """Each listener that bears on it, and each element that ends it, with what it does."""
    ways_in: int = 1
    """With more than one, a step may start without one of its preconditions being judged."""

    @property
    def is_step(self) -> bool:
        return self.kind in ("task", "human", "decision")


class Paradigm(Protocol):
    @property
    def initial(self) -> Hashable:
        """The state before `begin`."""

    @property
    def elements(self) -> Mapping[str, ModelElement]:
        """Every element by its name, which is unique."""

    @property
    def conditions(self) -> Sequence[Condition]: ...

    def step(self, state: Any, command: Command, ask: Ask) -> Move:
        """The same state, command and answers always give the same questions and the same move."""

    def askable(self, state: Any) -> Sequence[str]:
        """The steps that may be asked for now, their preconditions permitting."""

    def states(self, state: Any) -> Mapping[str, str]:
        """The lifecycle state of each element's newest instance."""
