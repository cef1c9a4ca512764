"""What an agent can do on its turn."""

from __future__ import annotations

from typing import Any, TypeAlias

from msgspec import Struct

ITEM_VERBS = ("plan", "disable", "reenable")
VERBS = (*ITEM_VERBS, "manualStart", "complete")
"""A stage takes them all. A step starts and completes only by being asked for."""


class _Action(Struct, frozen=True, tag=True, tag_field="action", omit_defaults=True):
    pass


class Write(_Action, frozen=True):
    """Sets fields of a ledger row, or of a single record, in the task's draft."""

    object: str
    patch: dict[str, Any] = {}
    key: dict[str, Any] = {}


class Drop(_Action, frozen=True):
    """Takes a row out of the draft."""

    object: str
    key: dict[str, Any] = {}


class Do(_Action, frozen=True):
    """Asks for a step: a tool, a decision, a call to a person, or the agent's own work."""

    step: str
    args: dict[str, Any] = {}
    """For a call to a person, the context that the card shows."""
    writes: tuple[Write, ...] = ()
    """Made if the step succeeds."""
    output: Any = None
    """The result of the agent's own work. By default, its arguments."""
    enter: Write | None = None
    """Data entry: the person's answer goes straight into this row."""


class Withdraw(_Action, frozen=True):
    """Takes back the intents that a step registered."""

    step: str


class Judge(_Action, frozen=True):
    """Says whether a semantic condition holds."""

    condition: str
    holds: bool
    reason: str = ""


class Listen(_Action, frozen=True):
    """Waits for the event of a declared listener."""

    listener: str


class Command(_Action, frozen=True):
    """`plan`, `disable` or `reenable` an item; `manualStart` or `complete` a stage."""

    verb: str
    item: str


class UseSkill(_Action, frozen=True):
    """Loads a skill's body, or one of its references."""

    name: str
    reference: str = ""


class Show(_Action, frozen=True):
    """Shows one of the activity's views."""

    template: str


class Say(_Action, frozen=True):
    """Reports to the owner."""

    text: str


class Submit(_Action, frozen=True):
    """Hands the work in, with the ports that the model does not choose or compute."""

    ports: dict[str, Any] = {}


class Malformed(_Action, frozen=True):
    """A reply that is none of the other actions."""

    reason: str


Action: TypeAlias = (
    Do | Write | Drop | Withdraw | Judge | Listen | Command | UseSkill | Show | Say | Submit
) | Malformed


class Turn(Struct, frozen=True):
    """One decision of an agent. Its actions run in order, until one is refused or has to wait."""

    actions: tuple[Action, ...] = ()
    thought: str = ""
    tokens: int = 0
