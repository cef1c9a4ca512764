"""The release gate: criteria, precheck, reviews, and then the owner's card."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from lab import feel
from lab.host import precheck
from lab.host.draft import Draft
from lab.host.inputs import Answer, Card
from lab.host.landing import Landing
from lab.host.reviews import Reviews
from lab.host.session import Session
from lab.host.steps import Steps
from lab.host.waits import Waits


class ReleaseGate:
    def __init__(self, session: Session, waits: Waits, draft: Draft, steps: Steps) -> None:
        self._session = session
        self._waits = waits
        self._draft = draft
        self._steps = steps
        self.on_setback: Callable[[str], None] = lambda reason: None
        """The submission did not reach the owner."""
        self.on_rejection: Callable[[], None] = lambda: None

    @property
    def is_waiting(self) -> bool:
        return bool(self._cards())

    def submit(self, given: dict[str, Any]) -> None:
        session = self._session
        session.refresh_ledger()
        if self._is_objected_to():
            self._hand_in({})
        elif (ports := self._prechecked(given)) is not None:
            hand_in = partial(self._hand_in, given)
            Reviews(session, self._waits, self._steps, self._work(ports), hand_in).go_on()

    def withdraw(self) -> None:
        """What was handed in is no longer up for a verdict."""
        for card in self._cards():
            self._waits.withdraw(card)

    def reconsider(self) -> None:
        """After an event: nobody is left to release what the model no longer allows."""
        if self.is_waiting and not self._session.released and self._is_objected_to():
            self.withdraw()

    def _cards(self) -> list[Card]:
        """Those of reviewers and of the owner. They open only when no step is running."""
        return [] if self._session.recorder.running else self._waits.cards

    def _is_objected_to(self) -> bool:
        """By anything but the judgements, which are yet to be made."""
        objections = self._session.run.weigh_submission()
        self._session.recorder.forget_outputs()
        return any(
            not (each.rule and each.rule.role == "criterion" and each.rule.judgement)
            for each in objections
        )

    def _prechecked(self, given: dict[str, Any]) -> dict[str, Any] | None:
        """The ports that would be emitted, if the work could land."""
        session = self._session
        try:
            ports = precheck.for_the_caller(session, session.terms.emitted(session.run, given))
            faults = list(precheck.port_faults(session, given, ports))
        except feel.Undecided as undecided:
            ports, faults = {}, [f"a port cannot be computed: {undecided.reason}"]
        session.recorder.forget_outputs()
        faults += self._draft.conflicts() + precheck.unreachable_tools(
            session, self._steps.intents()
        )
        session.tell("precheck", passed=not faults, faults=faults)
        if not faults:
            return ports
        session.hit(reason := f"the precheck: {'; '.join(faults)}")
        self.on_setback(reason)
        return None

    def _hand_in(self, given: dict[str, Any]) -> None:
        session = self._session
        ruling = session.recorder.submit(given)
        if not ruling:
            session.refused("the submission", ruling.seq, ruling.reason)
            self.on_setback(ruling.reason)
            return
        ports = precheck.for_the_caller(session, ruling.value)
        states = session.terms.states(session.state)
        context = self._work(ports)
        context["criteria"] = {
            name: f"{each.level}: {'yours to judge' if each.level == 'L5' else 'holds'}"
            for name, each in session.manifest.criteria.items()
        }
        context["milestones"] = [
            name
            for name, state in states.items()
            if state == "completed" and session.terms.elements[name].kind == "milestone"
        ]
        landing = Landing(session, self._waits, self._steps, list(self._draft.changes()), ports)
        question, answered = "Release this work?", partial(self._take_verdict, landing)
        self._waits.issue(
            "release", "release", "owner", question, context, session.terms.verdict, answered
        )

    def _take_verdict(self, landing: Landing, answer: Answer) -> None:
        session, verdict = self._session, answer.value
        comment, corrections = verdict.get("comment", answer.reason), verdict.get("corrections")
        if verdict["verdict"] == "release":
            session.recorder.release(by=session.owner, comment=comment)
            session.released = True
            landing.start()
            return
        redo_from = verdict.get("redo_from", "")
        session.recorder.reject(
            comment, corrections=corrections, redo_from=redo_from, by=session.owner
        )
        session.start_afresh({"comment": comment, "corrections": corrections})
        self.on_rejection()

    def _work(self, ports: Mapping[str, Any]) -> dict[str, Any]:
        opening, changes = self._session.opening, self._draft.changes()
        return {
            "task": opening.data,
            "message": opening.message,
            "ports": ports,
            "draft": [{"object": c.object, "key": c.key, "patch": c.patch} for c in changes],
            "intents": [{"tool": tool, "args": args} for _, tool, args in self._steps.intents()],
        }
