"""One task's entries as they are written: governed first, then stamped and numbered."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Raw

from lab import feel
from lab.engine import TaskView, observe
from lab.errors import Place, UsageError
from lab.host.rows import storable
from lab.memory import Entry, Envelope, Governance, Row, jsontext
from lab.memory.governance import Policy

_SEEN = frozenset(("request", "call", "result", "answer", "event", "ledger", "write", "drop"))


class Payload(NamedTuple):
    text: str
    """What is stored, and what the engine sees."""
    plain: str
    """Before governance."""


class Transcript:
    def __init__(
        self,
        task: str,
        envelope: Envelope,
        policy: Policy,
        marks: Governance,
        on_entry: Callable[[Row], None] | None,
    ) -> None:
        self.task = task
        self.rows: list[Row] = []
        self.time: datetime | None = None
        self.envelope = envelope
        self.hid = False
        """Whether governance has hidden anything that a rule can read."""
        self._protector = policy.protector()
        self._marks = marks, marks.model_copy(update={"masked": True})
        self._on_entry = on_entry
        self._unseen: list[tuple[str, str, str, str]] = []
        self._plain: TaskView | None = None
        self._hidden: dict[int | None, str] = {}

    def payload(self, value: Any, what: str = "") -> Payload:
        plain = self.encode(value, what)
        return Payload(self._protector.text(plain), plain)

    def encode(self, value: Any, what: str) -> str:
        try:
            return storable(value)
        except (TypeError, *jsontext.UNREADABLE) as error:
            raise UsageError(
                f"{what or 'the value'} cannot be recorded as JSON: {error}",
                Place(within=f"task `{self.task}`"),
                "give objects, lists, text, numbers, booleans and None",
            ) from None

    def add(
        self,
        type: str,
        name: str,
        status: str,
        payload: Payload,
        ref: int | None = None,
        group: str | None = None,
        id: str = "",
        side: str | None = None,
    ) -> int:
        text, plain = payload
        hidden, seq = text != plain, len(self.rows)
        if hidden:
            self._hidden[seq] = plain
        if type in _SEEN or type == "start":
            self.hid |= hidden
            self._unseen.append((type, name, status, plain))
        stamps = self.time, group, self.envelope, self._marks[hidden], id, side
        row = Row(self.task, seq, type, name, status, Raw(text), ref, *stamps)
        self.rows.append(row)
        if self._on_entry:
            self._on_entry(row)
        return seq

    def stamp(self, position: str | None, skills: Mapping[str, str]) -> None:
        was = self.envelope
        if position != was.position or skills != was.skills:
            origin = was.activity, was.version, was.llm, was.source
            self.envelope = _envelope(*origin, position, tuple(skills.items()))

    def credit(self, llm: str | None) -> None:
        """Later entries are this LLM's work."""
        if llm != self.envelope.llm:
            self.envelope = self.envelope.model_copy(update={"llm": llm})

    def plain_detail(self, row: Row) -> Any:
        return jsontext.decode(self._hidden.get(row.seq) or row.detail)

    def plain_view(self, decisions: Mapping[str, feel.Evaluator]) -> TaskView:
        """The task view before governance: what tools, people and ports are given."""
        if self._plain is None:
            self._plain = TaskView(decisions, self._unseen.pop(0)[3])
        for entry in self._unseen:
            observe(self._plain, *entry)
        self._unseen.clear()
        self._plain.set_time(self.time)
        return self._plain


def entry_of(row: Row) -> Entry:
    fields = {name: value for name, value in row._asdict().items() if value not in (None, "")}
    return Entry.model_validate(fields | {"detail": jsontext.decode(row.detail)})


@lru_cache(maxsize=1024)
def _envelope(
    activity: str | None,
    version: str | None,
    llm: str | None,
    source: str | None,
    position: str | None,
    skills: tuple[tuple[str, str], ...],
) -> Envelope:
    return Envelope(
        activity=activity,
        version=version,
        llm=llm,
        source=source,
        position=position,
        skills=dict(skills),
    )
