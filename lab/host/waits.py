"""A task's open cards and listeners, with their deadlines and escalation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal

from lab.activity.harness import Patience
from lab.errors import Place, UsageError
from lab.host.inputs import Answer, Card, Listening
from lab.host.rows import as_json
from lab.host.schemas import Schema
from lab.host.session import Session


@dataclass(slots=True)
class _Wait:
    subject: Card | Listening
    patience: Patience
    due: datetime | None
    on_reply: Callable[[Answer], None] | None
    on_silence: Callable[[], None]
    holds_up: bool = True
    """Whether the agent waits for it. It does not for a timer that the model set."""
    rung: int = 0
    asked: set[str] = field(default_factory=set)


class Waits:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._open: dict[str, _Wait] = {}
        self._issued = 0

    @property
    def cards(self) -> list[Card]:
        return [w.subject for w in self._open.values() if isinstance(w.subject, Card)]

    @property
    def listening(self) -> list[Listening]:
        return [w.subject for w in self._open.values() if isinstance(w.subject, Listening)]

    @property
    def hold_up(self) -> bool:
        return any(wait.holds_up for wait in self._open.values())

    @property
    def next_due(self) -> datetime | None:
        return min((wait.due for wait in self._open.values() if wait.due), default=None)

    def issue(
        self,
        kind: Literal["ask", "decide", "execute", "release"],
        name: str,
        role: str,
        question: str,
        context: Mapping[str, Any],
        schema: Schema,
        on_answer: Callable[[Answer], None],
        patience: Patience | None = None,
    ) -> None:
        """After the last deadline, the task is blocked."""
        session = self._session
        to = session.opening.people.get(role, role)
        own = as_json(context)  # so that nothing done to a card changes what lands
        card = Card(self._next_id(), session.task, kind, name, role, to, question, own, schema)
        patience = patience or session.manifest.listeners.get(name) or session.harness.cards
        wait = self._add(card, patience, on_answer, None, f"nobody answered `{name}`")
        wait.asked.add(to)
        shown = {"kind": kind, "about": name, "to": to, "question": question, "context": context}
        session.tell("card", card=card.id, **shown, due=wait.due)

    def listen(
        self,
        listener: str,
        patience: Patience,
        on_silence: Callable[[], None] | None = None,
        *,
        due: datetime | None = None,
        holds_up: bool = True,
    ) -> str:
        """`on_silence` follows the last deadline. Without it, the task is then blocked."""
        session = self._session
        schema = session.terms.result(listener) if listener in session.terms.hearable else None
        listening = Listening(self._next_id(), session.task, listener, schema)
        wait = self._add(listening, patience, None, on_silence, f"`{listener}` never came")
        wait.due, wait.holds_up = due or wait.due, holds_up
        session.tell("listening", listener=listener, due=wait.due)
        return listening.id

    def is_open(self, id: str) -> bool:
        return id in self._open

    def cancel(self, id: str) -> None:
        self._open.pop(id, None)

    def wait_for_timer(self, listener: str) -> bool:
        """Makes the agent wait for a timer that is running. False if it is not."""
        for wait in self._on(listener):
            wait.holds_up = True
        return bool(self._on(listener))

    def is_listening(self, listener: str) -> bool:
        return bool(self._on(listener))

    def vet(self, answer: Answer) -> None:
        """Raises unless the card is open, the answer fits it, and it comes from an addressee."""
        place = Place(within=f"task `{self._session.task}`, card `{answer.card}`")
        wait = self._open.get(answer.card)
        if wait is None or not isinstance(card := wait.subject, Card):
            still = ", ".join(f"{card.id} ({card.name})" for card in self.cards) or "none"
            raise UsageError("the card is not open", place, f"open cards: {still}")
        if answer.by is not None and answer.by not in wait.asked:
            raise UsageError(f"the card is for `{card.to}`, not for `{answer.by}`", place)
        if misfit := card.schema.misfit(card.schema.bare(answer.value)):
            raise UsageError(f"the answer does not fit the card: {misfit}", place, "answer again")

    def answer(self, answer: Answer) -> None:
        wait = self._open.get(answer.card)
        if wait is None or not isinstance(card := wait.subject, Card):
            self._session.tell("late answer", card=answer.card)
            return
        del self._open[answer.card]
        by = answer.by or card.to
        self._session.recorder.note(
            "message", "reply", {"card": card.id, "by": by, "reason": answer.reason}
        )
        if wait.on_reply:
            wait.on_reply(Answer(card.id, card.schema.bare(answer.value), by, answer.reason))

    def stop_listening(self, listener: str) -> bool:
        """False if the task was not waiting on it."""
        return bool([self._open.pop(wait.subject.id) for wait in self._on(listener)])

    def withdraw(self, card: Card) -> None:
        del self._open[card.id]
        self._session.tell("card withdrawn", card=card.id)

    def postpone(self, by: timedelta) -> None:
        for wait in self._open.values():
            wait.due = wait.due and wait.due + by

    def expire(self) -> bool:
        """Deals with the earliest deadline that has passed. False if none has."""
        session = self._session
        due = self.next_due
        if due is None or due > session.journal.now:
            return False
        if due >= session.time_up:
            session.check_time()
        wait = next(wait for wait in self._open.values() if wait.due == due)
        subject, ladder = wait.subject, wait.patience.escalate
        name = subject.name if isinstance(subject, Card) else subject.listener
        del self._open[subject.id]
        if wait.rung == len(ladder) or wait.patience.deadline is None:
            session.tell("deadline", about=name)
            wait.on_silence()
            return True
        role = ladder[wait.rung]
        to = session.opening.people.get(role, role)
        wait.rung, wait.due = wait.rung + 1, due + wait.patience.deadline
        # Others can be told of a release that is overdue, but only the owner can give it.
        if isinstance(subject, Card) and subject.kind != "release":
            wait.subject = replace(subject, role=role, to=to)
            wait.asked.add(to)
        self._open[subject.id] = wait
        session.tell("escalated", about=name, to=to, due=wait.due)
        return True

    def _add(
        self,
        subject: Card | Listening,
        patience: Patience,
        on_reply: Callable[[Answer], None] | None,
        on_silence: Callable[[], None] | None,
        blocked_by: str,
    ) -> _Wait:
        session = self._session
        due = session.journal.now + patience.deadline if patience.deadline else None
        on_silence = on_silence or (lambda: session.end("blocked", blocked_by))
        wait = self._open[subject.id] = _Wait(subject, patience, due, on_reply, on_silence)
        return wait

    def _on(self, listener: str) -> list[_Wait]:
        return [
            wait
            for wait in self._open.values()
            if isinstance(wait.subject, Listening) and wait.subject.listener == listener
        ]

    def _next_id(self) -> str:
        self._issued += 1
        return str(self._issued)
