"""The parts that a loop and a flow both work with, wired together for one task."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from lab import flow
from lab.activity.harness import Listener
from lab.host.draft import Draft
from lab.host.release import ReleaseGate
from lab.host.session import Session
from lab.host.steps import Steps
from lab.host.views import frame_of
from lab.host.waits import Waits


class Parts:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.waits = Waits(session)
        self.draft = Draft(session)
        self.steps = Steps(session, self.waits, self.draft)
        self.gate = ReleaseGate(session, self.waits, self.draft, self.steps)
        self.unheeded: set[str] = set()
        """The listeners whose event came while nobody was waiting for it."""
        self._view_faults: set[str] = set()

    def can_hear(self, listener: str) -> bool:
        """An event that the model is not yet listening for would be lost on it."""
        session = self.session
        if listener not in session.terms.engine.listeners:
            return True
        paradigm, state = session.activity.logic.paradigm, session.state
        if isinstance(paradigm, flow.Flow):
            return any(wait.event == listener for wait in paradigm.progress(state).awaited)
        return session.terms.states(state).get(listener) == "available"

    def hear(self, listener: str, id: str | None, data: Any) -> None:
        self.session.recorder.event(listener, data, id=id)
        if not self.waits.stop_listening(listener):
            self.unheeded.add(listener)
        self.gate.reconsider()

    def listen(self, name: str, listener: Listener) -> None:
        on_silence: Callable[[], Any] | None = None
        if listener.event == "time":
            on_silence = partial(self.session.recorder.event, name, {})
        elif listener.then == "continue":
            on_silence = self.session.refresh_ledger
        self.waits.listen(name, listener, on_silence)

    def show(self, template: str, *, asked: bool = False) -> bool:
        """Puts a view on the screen. If it cannot be shown, the memory says why."""
        session = self.session

        def push() -> str | None:
            views, screen = session.terms.views, session.ports.screen
            if fault := views.fault(template):
                return fault
            if screen is None:
                return "the host has no screen" if asked else None
            html, fault = views.render(template, frame_of(session.recorder))
            session.recorder.forget_outputs()
            if fault is None:
                try:
                    screen.show(session.task, template, html)
                except OSError as error:
                    return f"the screen did not take it: {error}"
            return fault

        fault = session.journal.once("view", push)
        if fault and asked:
            session.turn_down(f"the view `{template}`", fault)
        elif fault and fault not in self._view_faults:
            self._view_faults.add(fault)
            session.tell("view not shown", template=template, reason=fault)
        return not fault
