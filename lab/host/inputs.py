"""What a task waits for, and what reaches it from outside."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from lab.host.schemas import Schema


class _Input(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    after: timedelta = timedelta(0)
    """From a desk or a world: how long it takes to arrive."""


class Answer(_Input, frozen=True):
    card: str
    value: Any
    by: str | None = None
    """By default, the card's addressee."""
    reason: str = ""


class Event(_Input, frozen=True):
    listener: str
    id: str
    """An event whose id has come before changes nothing."""
    data: Any = None


class Control(_Input, frozen=True):
    """A stop is a pause that also counts the work so far as a failure."""

    action: Literal["pause", "stop", "resume", "terminate"]
    comment: str = ""


class Message(_Input, frozen=True):
    """The owner's free words. The agent reads them; they move nothing."""

    text: str


class Tick(_Input, frozen=True):
    """Time has passed."""


Input: TypeAlias = Answer | Event | Control | Message | Tick


@dataclass(frozen=True, slots=True)
class Card:
    """A call to a person, with all that they need to answer it."""

    id: str
    task: str
    kind: Literal["ask", "decide", "execute", "release"]
    name: str
    """The step or L4 criterion that it is for, or `release`, or `landing`."""
    role: str
    to: str
    question: str
    context: Mapping[str, Any]
    schema: Schema

    def reply(self, value: Any, *, reason: str = "", after: timedelta = timedelta(0)) -> Answer:
        return Answer(self.id, value, self.to, reason, after=after)


@dataclass(frozen=True, slots=True)
class Listening:
    """A listener that a task is waiting on."""

    id: str
    task: str
    listener: str
    schema: Schema | None
    """Of its event. None if only time can end the wait."""
