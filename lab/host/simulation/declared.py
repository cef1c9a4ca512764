"""The format of `simulation.toml`. Its expressions are FEEL."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator


class Source(str):
    """The text of a FEEL expression."""


Feel: TypeAlias = Annotated[str, AfterValidator(Source)]
Span: TypeAlias = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=3660))]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class _Response(_Part):
    when: Feel | None = None
    takes: Span = timedelta(0)
    """On average: each one takes from half to one and a half times as long."""


class Mocked(_Part):
    """A tool, or an LLM that does a step or a review."""

    output: Feel | None = None
    fails: Feel | None = None
    error: str = "the service is unavailable"
    takes: Span = timedelta(0)


class Person(_Response):
    """Answers a card, or stays silent where `when` is false."""

    answer: Feel


class Happening(_Response):
    """The event of a listener, which never comes where `when` is false."""

    data: Feel | None = None


class Drafted(_Part):
    object: str
    patch: Feel
    key: Feel | None = None


class Play(_Part):
    """One thing that the scripted agent does, once it may. With none left, it submits."""

    step: str | None = None
    listen: str | None = None
    skill: str | None = None
    judge: str | None = None
    """A semantic condition, which it judges to be `holds`."""
    when: Feel | None = None
    redo: bool = False
    """Do it again after each rejection, stop or refused submission, withdrawing its intents."""
    args: Feel | None = None
    output: Feel | None = None
    writes: tuple[Drafted, ...] = ()
    holds: Feel | None = None

    @property
    def name(self) -> str:
        return self.step or self.listen or self.skill or self.judge or ""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.step, self.listen, self.skill, self.judge))) != 1:
            raise ValueError("give exactly one of `step`, `listen`, `skill` and `judge`")
        return self


class Verdict(_Response):
    """The first whose `when` holds answers the release card. With none, the owner releases."""

    verdict: Literal["release", "reject", "stop", "terminate"]
    """After a `stop` the owner resumes the task. A `terminate` is a stop that ends it."""
    comment: str = ""
    corrections: Feel | None = None
    redo_from: str | None = None


class Complaint(_Response):
    """The first whose `when` holds disputes a released task."""

    reason: str
    by: str | None = None
    corrections: Feel | None = None


class Simulation(_Part):
    extends: str | None = None
    """Another simulation file, whose keys this one's replace. Tables merge by name."""
    start: AwareDatetime = datetime(2026, 1, 5, 9, tzinfo=UTC)
    every: Span = timedelta(minutes=20)
    facts: dict[str, Feel] = {}
    """Drawn once a task, in order. The activity never sees them."""
    data: Feel | None = None
    message: Feel | None = None
    ledger: dict[str, Feel] = {}
    tools: dict[str, Mocked] = {}
    llm: dict[str, Mocked] = {}
    people: dict[str, Person] = {}
    events: dict[str, Happening] = {}
    agent: tuple[Play, ...] = ()
    ports: dict[str, Feel] = {}
    """What the scripted agent submits. Null leaves a port out."""
    owner: tuple[Verdict, ...] = ()
    complaints: tuple[Complaint, ...] = ()
