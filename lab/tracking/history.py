"""What has happened to one activity in the library. Its state follows from that alone."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from lab.errors import UsageError
from lab.tracking.address import ReleaseError

_MAX_NAME, _MAX_REASON = 200, 2000


class Stored(BaseModel):
    """Where a version's files are, and what they must hash to."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    run: str
    hash: str
    """The activity's content hash."""
    files: str
    parts: str
    label: str
    """The version that its manifest states."""


class Event(BaseModel):
    """One decision of a named person."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    action: Literal["install", "release", "reject", "activate", "rollback", "retire"]
    by: str
    reason: str = ""
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    version: int = 0
    """The version that it adds or acts on. A rejection has none."""
    parent: int | None = None
    """The version that was live, or last live, when it was decided."""
    goes_live: bool = False
    proposal: str | None = None
    gate: str | None = None
    """The run of the gate that allowed it."""
    waived: tuple[str, ...] = ()
    """The reservations about that gate which the person answered for."""
    stored: Stored | None = None


class History:
    def __init__(self, name: str, events: Sequence[Event] = ()) -> None:
        self.name = name
        self.events = tuple(events)
        self.stored = {event.version: event.stored for event in events if event.stored}
        self.origins = {event.version: event for event in events if event.stored}
        self.decisions = {event.proposal: event for event in events if event.proposal}
        self.retired: set[int] = set()
        self.trail: list[int] = []
        """The versions that went live and were not rolled back, in order."""
        for event in events:
            self._follow(event)

    @property
    def current(self) -> int | None:
        """The live version or, once that is retired, still the one that a gate must start from."""
        return self.trail[-1] if self.trail else None

    @property
    def live(self) -> int | None:
        return None if self.current in self.retired else self.current

    @property
    def earlier(self) -> list[int]:
        """Where a rollback can go, oldest first."""
        return [n for n in self.trail if n != self.current and n not in self.retired]

    def needs_live(self) -> int:
        if self.current is None:
            raise ReleaseError(
                f"the library has no version of `{self.name}`",
                help="install the version in use: lab activity install FOLDER --by NAME",
            )
        if self.live is None:
            raise ReleaseError(
                f"`{self.name}` is retired: no version is live",
                help=f"lab activity activate {self.name}@{self.current} --by NAME",
            )
        return self.live

    def needs(self, number: int) -> Stored:
        if number not in self.stored:
            help = f"its versions are 1 to {len(self.stored)}"
            raise UsageError(f"`{self.name}` has no version {number}", help=help)
        return self.stored[number]

    def _follow(self, event: Event) -> None:
        if event.action == "retire":
            self.retired.add(event.version)
        elif event.action == "rollback":
            while self.trail[-1] != event.version:
                self.trail.pop()
        elif event.goes_live:
            self.retired.discard(event.version)
            if self.current != event.version:
                self.trail.append(event.version)


def signed(by: str, reason: str = "") -> tuple[str, str]:
    """Who decides, and why, each on one line."""
    by, reason = (" ".join((text or "").split()) for text in (by, reason))
    if not any(char.isalnum() for char in by):
        raise UsageError("this needs a named person", help="say who decides, with `--by NAME`")
    for what, text, limit in (("name", by, _MAX_NAME), ("reason", reason, _MAX_REASON)):
        if len(text) > limit or not text.replace("\u200d", "").isprintable():
            raise UsageError(f"a {what} holds at most {limit:,} characters, all printable")
    return by, reason
