"""The manifest, `activity.toml`: an activity's contract, and all of its authority."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from lab.activity.harness import Harness, Listener

JsonSchema: TypeAlias = dict[str, Any]
ObjectName: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[^.]+\.[^.]+$")]
FieldType: TypeAlias = Literal["string", "number", "boolean", "list", "object", "any"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Tool(_Part):
    """A tool on the whitelist. The step of the same name calls it."""

    effect: Literal["read", "write"]
    description: str = ""
    input: JsonSchema = {}
    output: JsonSchema = {}


class LedgerObject(_Part):
    """A ledger object that the task can see."""

    label: str = ""
    keys: tuple[str, ...] = ()
    """The fields that identify a row. With none, the object is a single record."""
    scope: tuple[str, ...] = ()
    """The fields of the task's `data` that pick which record or rows it sees. With none, all tasks
    see the same."""
    fields: dict[str, FieldType] = {}
    writable: bool = False


class Criterion(_Part):
    """What must hold before the work may be submitted."""

    level: Literal["L1", "L2", "L3", "L4", "L5"]
    text: str = ""
    condition: str | None = None
    """FEEL over the task view (L1, L2), or over the `output` of `tool` as well (L3)."""
    tool: str | None = None
    """The read tool that fetches the evidence (L3)."""
    reviewer: str | None = None
    """The role or model that reviews (L4). Never the author."""

    @property
    def is_computed(self) -> bool:
        return self.level in ("L1", "L2")

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if self.is_computed and not self.condition:
            raise ValueError(f"an {self.level} criterion needs a `condition` in FEEL")
        if self.level in ("L4", "L5") and self.condition:
            raise ValueError(f"an {self.level} criterion is judged, so it takes no `condition`")
        return self


class Port(_Part):
    """An output of the activity, emitted on release."""

    group: str | None = None
    """Exactly one port of each choice group is emitted. A port in no group always is."""
    payload: JsonSchema = {}
    when: str | None = None
    """FEEL that chooses this port within its group. Without it, the agent chooses."""
    value: str | None = None
    """FEEL that gives the payload. Without it, the agent gives it."""


class Card(_Part):
    """The call to a person that the human step of the same name makes."""

    kind: Literal["ask", "decide", "execute"]
    role: str = "owner"
    question: str = ""
    answer: JsonSchema = {}
    decided_by: str | None = None
    """A decision that answers in the person's place, unless it concludes null."""


class Manifest(_Part):
    """The contract of an activity."""

    name: str = Field(min_length=1)
    version: int | str = 1
    description: str = ""
    input: JsonSchema = {}
    """The schema of the task's `data`."""
    tools: dict[str, Tool] = {}
    preauthorised: tuple[str, ...] = ()
    """The write tools that may act before release."""
    ledger: dict[ObjectName, LedgerObject] = {}
    """By `domain.object`."""
    criteria: dict[str, Criterion] = {}
    ports: dict[str, Port] = {}
    cards: dict[str, Card] = {}
    max_calls: int | None = Field(default=None, ge=0)
    """The cap on calls to people in one task."""
    listeners: dict[str, Listener] = {}
    harness: Harness = Harness()
