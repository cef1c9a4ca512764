"""A task being recorded: each input goes to the engine, and is followed by what that put out."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

from lab.activity import Activity
from lab.engine import TaskRun, TaskView
from lab.errors import Place, UsageError, did_you_mean
from lab.files import FilePath
from lab.host.terms import Terms, loaded, terms_of
from lab.host.transcript import Payload, Transcript, entry_of
from lab.memory import Dataset, Entry, Envelope, Governance, Row
from lab.memory.entry import TYPES
from lab.memory.governance import Policy

Record: TypeAlias = Mapping[str, Any]
Stored: TypeAlias = Record | Sequence[Record] | None
"""What a task sees of a ledger object: a single record, or its rows if it has keys."""
_Known = TypeVar("_Known")


def task_id(given: object) -> str:
    """A new one, if none is given."""
    if given is not None and not isinstance(given, str):
        raise UsageError(f"a task's id is text, not `{given!r}`")
    return given or uuid.uuid4().hex


class Recording:
    def __init__(
        self,
        activity: Activity | None = None,
        *,
        task: str | None = None,
        data: Record | None = None,
        message: str = "",
        ledger: Mapping[str, Stored] | None = None,
        group: str | None = None,
        llm: str | None = None,
        source: str | None = None,
        clock: Callable[[], datetime] | None = None,
        policy: Policy | None = None,
        marks: Governance | None = None,
        on_entry: Callable[[Row], None] | None = None,
    ) -> None:
        """`ledger` holds what the task sees of each `domain.object` as it starts.

        Give the `policy` of a dataset that has sensitive fields, so that the engine rules on what
        a replay will see.
        """
        self.task = task_id(task)
        self.terms: Terms | None = terms_of(loaded(activity)) if activity else None
        self.run: TaskRun | None = None
        self.skills: dict[str, str] = {}
        """The skills in use and their versions, which each later entry is stamped with."""
        self.running: dict[str, Row] = {}
        """The request of each step that has started and not finished."""
        self.intents: dict[int, str] = {}
        """The step of each intent that stands, by the seq of its request."""
        self.ending: str | None = None
        self._clock = clock or partial(datetime.now, UTC)
        self._requests: dict[str, int] = {}
        self._events: set[str] = set()
        self._conclusions: dict[str, tuple[str, Any]] = {}
        name, version = (activity.name, activity.hash) if activity else (None, None)
        envelope = Envelope(activity=name, version=version, llm=llm, source=source)
        self.transcript = Transcript(
            self.task, envelope, policy or Policy(), marks or Governance(), on_entry
        )
        self._open(self._record_of(data, "the task's data"), message, ledger or {}, group)

    @property
    def rows(self) -> Sequence[Row]:
        """The entries in the form that `Dataset.append` takes fastest."""
        return self.transcript.rows

    @property
    def entries(self) -> list[Entry]:
        return [entry_of(row) for row in self.rows]

    @property
    def view(self) -> TaskView:
        """The task view, with nothing masked."""
        if self.run and not self.transcript.hid:
            return self.run.view
        return self.transcript.plain_view(self.run.engine.decisions if self.run else {})

    def save(self, dataset: Dataset | FilePath) -> Dataset:
        """Appends to a dataset, which is made if need be. Saving again adds only what is new."""
        dataset = dataset if isinstance(dataset, Dataset) else Dataset.writer(dataset)
        dataset.append(self.rows)
        return dataset

    def see(self, name: str, stored: Stored) -> None:
        """The ledger object `name` holds this from now on, under the task's draft."""
        if self.terms:
            declared = self._declared(name, self.terms.manifest.ledger, "ledger object")
            filled = self.terms.rows[name].filled
            if isinstance(stored, Mapping) or (stored is None and not declared.keys):
                stored = filled(dict(stored or {}))
            else:
                stored = [filled(dict(row)) for row in stored or ()]
        self._change("ledger", name, stored, None)

    def note(
        self,
        type: Literal["thought", "message", "narration"],
        name: str,
        detail: Any,
        *,
        ref: int | None = None,
    ) -> int:
        """An entry that is there for people, and is never replayed."""
        transcript = self.transcript
        transcript.time = self._clock()
        transcript.stamp(transcript.envelope.position, self.skills)
        return transcript.add(type, name, "", transcript.payload(detail), ref)

    def forget_outputs(self) -> None:
        """Looking at the engine evaluates rules too, which is no part of the task's history."""
        if self.run and self.run.trace:
            self.run.trace.evaluations.clear()

    def _open(
        self, data: dict[str, Any], message: str, ledger: Mapping[str, Stored], group: str | None
    ) -> None:
        terms = self.terms
        start = {"data": terms.input.filled(data) if terms else data, "message": message}
        payload = self._prepare(start, "the task's data")
        if terms:
            self.run = TaskRun(terms.engine, payload.text, trace=terms.outputs.trace())
        self._record("start", "", "", payload, group=group)
        for name in {**(terms.manifest.ledger if terms else {}), **ledger}:
            self.see(name, ledger.get(name))
        if terms and self.run:
            self._prepare(None)
            self.run.declare(terms.declaration)
            self.run.begin()
            self._record("declaration", "", "", Payload(terms.declaration, terms.declaration))
            self._record("narration", "contract", "", Payload(terms.contract, terms.contract))

    def _change(self, type: str, name: str, detail: Any, ref: int | None) -> None:
        if name.count(".") != 1 or not all(name.split(".")):
            raise self._misuse(f"a ledger object is named `domain.object`, not `{name}`")
        payload = self._prepare(detail, f"`{name}`")
        if self.run:
            self.run.change(type, name, payload.text)
        self._record(type, name, "", payload, ref)

    def _prepare(self, detail: Any, what: str = "") -> Payload:
        """Readies an input. Whatever can go wrong does so here, before the engine has moved."""
        if self.ending:
            raise self._misuse("the task has ended", "only a `signal` can follow its end")
        payload = self.transcript.payload(detail, what)
        if (time := self._clock()).tzinfo is None:
            raise self._misuse("the clock's time has no zone", "use `datetime.now(UTC)`")
        self.transcript.time = time
        if self.run:
            self.run.at(time)
        return payload

    def _record(
        self,
        type: str,
        name: str,
        status: str,
        payload: Payload,
        ref: int | None = None,
        **more: Any,
    ) -> int:
        transcript, run, terms = self.transcript, self.run, self.terms
        transcript.stamp(transcript.envelope.position, self.skills)
        seq = transcript.add(type, name, status, payload, ref, **more)
        if run and terms and run.trace and (run.trace.transitions or run.trace.evaluations):
            transcript.stamp(terms.position(run.position.state), self.skills)
            for output, element, event, text in terms.outputs.take(run.trace):
                transcript.add(output, element, event, Payload(text, text), seq)
        return seq

    def _record_of(self, given: object, what: str) -> dict[str, Any]:
        if not isinstance(given, Mapping | None):
            raise self._misuse(f"{what} must be a dict, not a {type(given).__name__}")
        return dict(given or {})

    def _declared(self, name: str, known: Mapping[str, _Known], what: str) -> _Known:
        if name not in known:
            help = did_you_mean(name, known) or f"it has {', '.join(known) or 'none'}"
            raise self._misuse(f"the activity has no {what} `{name}`", help)
        return known[name]

    def _expect_status(self, type: str, status: str) -> None:
        if status not in (statuses := TYPES[type].statuses):
            raise self._misuse(f"`{status}` is no status of `{type}`", f"use {', '.join(statuses)}")

    def _misuse(self, message: str, help: str | None = None) -> UsageError:
        return UsageError(message, Place(within=f"task `{self.task}`"), help)
