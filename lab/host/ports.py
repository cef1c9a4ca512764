"""What the host needs from outside. Each port has a local implementation in this package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from lab.host.actions import Action, Turn
from lab.host.inputs import Card, Input, Listening
from lab.memory import Entry

if TYPE_CHECKING:
    from lab.host.context import Context


class Clock(Protocol):
    def now(self) -> datetime: ...

    def wait_until(self, moment: datetime) -> None: ...


class Agent(Protocol):
    @property
    def name(self) -> str | None:
        """Its LLM, which envelopes record and which may not review its work."""

    def decide(self, context: Context) -> Turn | Action:
        """One turn. The host drives the loop, and holds the budgets."""


class Reply(Struct, frozen=True):
    value: Any
    tokens: int = 0
    error: str = ""


class Model(Protocol):
    """An LLM called as a tool: by a flow's LLM step, or to review an L4 criterion."""

    @property
    def name(self) -> str | None: ...

    def reply(self, about: str, prompt: str, schema: Mapping[str, Any]) -> Reply:
        """`about` is the name of the step or the criterion."""


class ToolCall(NamedTuple):
    task: str
    tool: str
    args: dict[str, Any]
    key: str | None = None
    """The idempotency key of a write."""


class Outcome(Struct, frozen=True):
    status: Literal["ok", "failed", "uncertain"]
    """`failed` promises that nothing changed."""
    output: Any = None
    error: str = ""


class Tools(Protocol):
    def has(self, tool: str) -> bool:
        """If not, a person does its work."""

    def unready(self, tool: str) -> str | None:
        """Why a call would not get through now. The precheck asks."""

    def honours_keys(self, tool: str) -> bool:
        """Whether a second call with the same idempotency key changes nothing."""

    def invoke(self, call: ToolCall) -> Outcome: ...


class Change(NamedTuple):
    object: str
    scope: Mapping[str, Any]
    key: Mapping[str, Any]
    patch: Mapping[str, Any]
    base: Mapping[str, Any] | None
    """The stored row as the owner saw it."""


class Ledger(Protocol):
    def read(self, object: str, scope: Mapping[str, Any]) -> list[dict[str, Any]]: ...

    def put(
        self, object: str, scope: Mapping[str, Any], key: Mapping[str, Any], row: Mapping[str, Any]
    ) -> None: ...

    def land(self, key: str, changes: Sequence[Change], *, overwrite: bool) -> list[str]:
        """Makes all the changes, once for each key; or none, and names the rows in conflict."""


class Item(NamedTuple):
    """One thing that a task learned from outside."""

    tag: str
    entries: int
    """How many entries the task had by then."""
    time: datetime
    text: str


class Store(Protocol):
    """Keeps what running tasks need to resume."""

    def open(self, task: str, version: str, files: Mapping[str, bytes]) -> bool:
        """False if the id is taken."""

    def append(self, task: str, number: int, item: Item) -> bool:
        """Durably. False if the task has an item of that number: someone else is running it."""

    def load(self, task: str) -> tuple[Mapping[str, bytes], list[Item]] | None:
        """The files of the version that a running task started under, and its items."""

    def seal(self, task: str) -> None: ...

    def running(self) -> list[str]: ...


class Desk(Protocol):
    """The people."""

    def answer(self, card: Card) -> Sequence[Input]:
        """What they do about a card. Nothing leaves it open."""


@runtime_checkable
class World(Protocol):
    def events(self, listening: Listening) -> Sequence[Input]:
        """What comes while a task listens."""


class Screen(Protocol):
    def show(self, task: str, template: str, html: str) -> None: ...


class Lesson(NamedTuple):
    layer: str
    statement: str


class ActivityMemory(Protocol):
    def lessons(self, activity: str, position: str | None, limit: int) -> Sequence[Lesson]:
        """For the agent to read. The engine never sees them."""

    def distill(self, entries: Sequence[Entry]) -> None:
        """Called when a task reaches a milestone, and when it is sealed."""
