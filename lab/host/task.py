"""A running task: it takes inputs from outside, and goes on until it has to wait."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

from lab import flow
from lab.errors import Place, UsageError, did_you_mean
from lab.host.flows import FlowDriver
from lab.host.inputs import Answer, Card, Control, Event, Input, Listening, Message, Tick
from lab.host.loop import Loop
from lab.host.parts import Parts
from lab.host.recorder import Recorder
from lab.host.rows import as_json
from lab.host.session import Ended, Session
from lab.host.timeline import Timeline
from lab.memory import Entry, Row


class Task:
    """Each method that gives it an input also runs it, until it waits or ends."""

    def __init__(self, session: Session, save: Callable[[Sequence[Row]], None]) -> None:
        self.id = session.task
        self._session = session
        self._save = save
        self._parts = parts = Parts(session)
        paradigm = session.activity.logic.paradigm
        self._driver = (
            FlowDriver(parts, paradigm) if isinstance(paradigm, flow.Flow) else Loop(parts)
        )
        self._inbox: deque[Input] = deque()
        self._held: list[Answer | Event] = []
        self._event_ids: set[str] = set()
        self._suspended_at: datetime | None = None
        self._running = threading.Lock()
        self._broken = self._is_idle = False
        self._distilled = 0

    @property
    def ending(self) -> str | None:
        """released, blocked, stalled, exhausted or terminated; None while it has not ended."""
        return self._session.recorder.ending

    @property
    def is_suspended(self) -> bool:
        return self._suspended_at is not None and not self.ending

    @property
    def cards(self) -> list[Card]:
        """The cards that await an answer."""
        answered = {held.card for held in self._held if isinstance(held, Answer)}
        return [] if self.ending else [c for c in self._parts.waits.cards if c.id not in answered]

    @property
    def listening(self) -> list[Listening]:
        return [] if self.ending else self._parts.waits.listening

    @property
    def next_deadline(self) -> datetime | None:
        """When time alone would next move it."""
        if self.ending or self._suspended_at:
            return None
        session = self._session
        moments = self._parts.waits.next_due, None if session.released else session.time_up
        return min(filter(None, moments), default=None)

    @property
    def ports(self) -> Mapping[str, Any]:
        """What it emitted: nothing, until it is released and all has landed."""
        return self._session.emitted

    @property
    def recorder(self) -> Recorder:
        return self._session.recorder

    @property
    def entries(self) -> list[Entry]:
        return self._session.recorder.entries

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.entries)

    @property
    def state(self) -> str:
        """In words: its ending, or what it is waiting for."""
        waits = [card.name for card in self.cards] + [each.listener for each in self.listening]
        return self.ending or (
            "suspended" if self.is_suspended else f"waiting for {', '.join(waits)}"
        )

    def __repr__(self) -> str:
        return f"<Task {self.id}: {self.state}>"

    def answer(
        self, card: Card | str, value: Any, *, by: str | None = None, reason: str = ""
    ) -> None:
        """Answers a card, given as itself or by its id or name.

        Raises `UsageError`, and the card stays open, if the answer does not fit it.
        """
        if isinstance(card, str):
            ids = {key: each.id for each in self.cards for key in (each.name, each.id)}
            id = ids.get(card, card)
        elif card.task != self.id:
            raise UsageError(f"the card belongs to the task `{card.task}`", self._place)
        else:
            id = card.id
        self.send(Answer(id, value, by, reason))

    def release(self, comment: str = "") -> None:
        self.answer(self._release_card(), {"verdict": "release", "comment": comment})

    def reject(
        self,
        comment: str = "",
        *,
        corrections: Mapping[str, Any] | None = None,
        redo_from: str | None = None,
    ) -> None:
        """The task goes on, with the comment in its memory."""
        verdict = {"comment": comment, "corrections": corrections, "redo_from": redo_from}
        self.answer(self._release_card(), {"verdict": "reject", **verdict})

    def deliver(self, listener: str, id: str, data: Any = None) -> None:
        self.send(Event(listener, id, data))

    def say(self, text: str) -> None:
        self.send(Message(text))

    def pause(self, comment: str = "") -> None:
        self.send(Control("pause", comment))

    def stop(self, comment: str = "") -> None:
        self.send(Control("stop", comment))

    def resume(self, comment: str = "") -> None:
        self.send(Control("resume", comment))

    def terminate(self, comment: str = "") -> None:
        self.send(Control("terminate", comment))

    def tick(self) -> None:
        """Looks at the clock and the ledger, and acts on each deadline that has passed."""
        self.send(Tick())

    def send(self, given: Input) -> None:
        """While the task is running, as from a tool or another thread, it waits for its turn."""
        if isinstance(given, Event | Tick) and self.ending:
            return
        self._vet(given)
        self._inbox.append(given)
        while self._inbox and not self.ending and not self._running.locked():
            self.run()

    def run(self) -> None:
        self._check_unbroken()
        if self.ending or not self._running.acquire(blocking=False):
            return
        session = self._session
        try:
            self._broken = True
            try:
                while self._advance():
                    self._distill(at_milestone=True)
            except Ended:
                pass
            if not session.journal.is_live and not self.ending:
                raise session.journal.astray()
            self._broken = False
            self._save(session.recorder.rows)
            if self.ending:
                self._distill(at_milestone=False)
                session.ports.store.seal(self.id)
        finally:
            self._running.release()

    def _advance(self) -> bool:
        # A resumed task has to take each input at the very point where it first did.
        tag = "input" if self._is_idle else "interruption"
        if (given := self._session.journal.next_input(tag, self._inbox)) is not None:
            self._is_idle = False
            self._take(given)
        elif self._is_idle:
            return False
        else:
            self._is_idle = not self._work()
        return True

    def _work(self) -> bool:
        session = self._session
        if self._suspended_at:
            return False
        if self._redeliver() or self._parts.waits.expire():
            return True
        session.check_time()
        return not session.released and self._driver.advance()

    def _take(self, given: Input) -> None:
        session = self._session
        # What fell due before it came happens first.
        while not self._suspended_at and self._parts.waits.expire():
            pass
        if not self._suspended_at:
            session.check_time()
        if isinstance(given, Control):
            self._control(given)
        elif isinstance(given, Message):
            session.recorder.note("message", "", {"by": session.owner, "text": given.text})
        elif isinstance(given, Answer):
            self._held.append(given)
        elif isinstance(given, Event) and given.id not in self._event_ids:
            self._event_ids.add(given.id)
            self._held.append(given)
        if not self._suspended_at and not self._redeliver() and isinstance(given, Tick):
            self._refresh_ledger()

    def _refresh_ledger(self) -> None:
        """While the owner decides, the task goes on seeing what the card shows."""
        if not self._session.released and not self._parts.gate.is_waiting:
            self._session.refresh_ledger()

    def _redeliver(self) -> bool:
        """Acts on the first answer or event that the task is ready for."""
        session, parts = self._session, self._parts
        for index, held in enumerate(self._held):
            if isinstance(held, Event) and (session.released or not parts.can_hear(held.listener)):
                continue
            del self._held[index]
            self._refresh_ledger()
            if isinstance(held, Answer):
                parts.waits.answer(held)
            else:
                parts.hear(held.listener, held.id, held.data)
            return True
        return False

    def _control(self, control: Control) -> None:
        session, recorder, now = self._session, self._session.recorder, self._session.journal.now
        if control.action == "terminate":
            session.end("terminated", control.comment)
        if session.released:
            return
        if control.action == "resume" and self._suspended_at:
            self._parts.waits.postpone(now - self._suspended_at)
            session.time_up += now - self._suspended_at
            self._suspended_at = None
            recorder.resume(control.comment, by=session.owner)
            self._refresh_ledger()
        elif control.action == "stop":
            self._suspended_at = self._suspended_at or now
            recorder.stop(control.comment, by=session.owner)
            self._parts.gate.withdraw()
            session.start_afresh({"comment": control.comment})
        elif control.action == "pause" and not self._suspended_at:
            self._suspended_at = now
            recorder.pause(control.comment, by=session.owner)

    def _vet(self, given: Input) -> None:
        session = self._session
        self._check_unbroken()
        session.journal.vet("the input", given, Input)
        if self.ending:
            raise UsageError(f"the task has ended as {self.ending}", self._place)
        if isinstance(given, Answer):
            self._parts.waits.vet(Answer(given.card, as_json(given.value), given.by))
        elif isinstance(given, Event):
            self._vet_event(given)
        elif isinstance(given, Control) and given.action != "terminate" and session.released:
            raise UsageError("the task is released, and is landing", self._place, "answer its card")

    def _vet_event(self, event: Event) -> None:
        terms = self._session.terms
        if event.listener not in terms.hearable:
            help = did_you_mean(event.listener, terms.hearable) or "declare it under `listeners`"
            raise UsageError(f"no listener `{event.listener}` takes events", self._place, help)
        schema = terms.result(event.listener)
        if misfit := schema.misfit(schema.bare(as_json({} if event.data is None else event.data))):
            raise UsageError(f"the event does not fit `{event.listener}`: {misfit}", self._place)

    def _distill(self, *, at_milestone: bool) -> None:
        session = self._session
        if session.ports.memory is None:
            return
        rows, elements = session.recorder.rows, session.terms.elements
        fresh, self._distilled = rows[self._distilled :], len(rows)
        reached = (row.name for row in fresh if (row.type, row.status) == ("transition", "occur"))
        if not at_milestone or (
            session.journal.is_live and any(elements[name].kind == "milestone" for name in reached)
        ):
            # A lesson's evidence has to be in the dataset before the lesson can cite it.
            self._save(rows)
            session.ports.memory.distill(self.entries)

    def _release_card(self) -> Card:
        for card in self.cards:
            if card.kind == "release":
                return card
        raise UsageError("no release card is open", self._place, f"the task is {self.state}")

    def _check_unbroken(self) -> None:
        if self._broken and not self._running.locked():
            help = f"go on with `host.resume({self.id!r})`"
            raise UsageError("an error interrupted the task", self._place, help)

    @property
    def _place(self) -> Place:
        return Place(within=f"task `{self.id}`")
