"""Runs the timers of a case's listeners on the host's clock."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from functools import partial

from lab import cmmn
from lab.activity.harness import Patience
from lab.cmmn.timers import Duration, Timer
from lab.host.parts import Parts
from lab.memory import Row


class Timers:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        session = parts.session
        paradigm = session.activity.logic.paradigm
        self._timers = dict(paradigm.timers) if isinstance(paradigm, cmmn.ActivityCase) else {}
        for name, listener in session.manifest.listeners.items():
            if (
                listener.event == "time"
                and listener.deadline
                and name in session.terms.engine.listeners
            ):
                self._timers.setdefault(name, Timer(name, period=Duration(0, listener.deadline)))
        self._started: dict[str, datetime] = {}
        self._occurred: Counter[str] = Counter()
        self._read = 0

    def keep_up(self) -> None:
        """Sets each timer that the model is listening for, and stops the others."""
        if not self._timers:
            return
        parts, session = self._parts, self._parts.session
        fresh = session.recorder.rows[self._read :]
        self._read += len(fresh)
        for name, timer in self._timers.items():
            if not parts.can_hear(name):
                parts.waits.stop_listening(name)
                self._started.pop(name, None)
                del self._occurred[name]
            elif name in self._started or any(_starts(timer, row) for row in fresh):
                started = self._started.setdefault(name, session.journal.now)
                if not parts.waits.is_listening(name):
                    due, ring = timer.due(started, self._occurred[name]), partial(self._ring, name)
                    parts.waits.listen(name, Patience(), ring, due=due, holds_up=False)

    def _ring(self, name: str) -> None:
        session = self._parts.session
        self._occurred[name] += 1
        if self._timers[name].period is None:
            session.hit(f"the timer `{name}` is due for ever")
        session.recorder.event(name, {})
        self._parts.gate.reconsider()


def _starts(timer: Timer, row: Row) -> bool:
    if (trigger := timer.trigger) is None:
        return True
    if trigger.is_file_item:
        return row.type in ("request", "call") and (row.name, row.status) == (
            trigger.source,
            "allowed",
        )
    return row.type == "transition" and (row.name, row.status) == (trigger.source, trigger.event)
