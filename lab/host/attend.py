"""Carries inputs from a desk and a world to a task, each at its time."""

from __future__ import annotations

import heapq
import itertools
from datetime import datetime, timedelta

from lab.host.clocks import VirtualClock
from lab.host.inputs import Answer, Card, Input, Listening
from lab.host.ports import Clock, Desk, World
from lab.host.task import Task

_SHORT = timedelta(minutes=5)


def attend(task: Task, desk: Desk, world: World | None, clock: Clock) -> None:
    """Silence runs into the deadlines. On a real clock, a distant one leaves the task waiting."""
    agenda: list[tuple[datetime, int, Input]] = []
    order = itertools.count()
    told: set[tuple[str, str]] = set()
    while not task.ending:
        waits: list[Card | Listening] = [*task.cards, *task.listening]
        for wait in waits:
            # An escalated card is put to its new addressee.
            if (mark := (wait.id, wait.to if isinstance(wait, Card) else "")) not in told:
                told.add(mark)
                coming = (
                    desk.answer(wait)
                    if isinstance(wait, Card)
                    else world.events(wait)
                    if world
                    else ()
                )
                for given in coming:
                    heapq.heappush(agenda, (clock.now() + given.after, next(order), given))
        deadline = task.next_deadline
        if agenda and (deadline is None or agenda[0][0] < deadline):
            moment, _, given = heapq.heappop(agenda)
            clock.wait_until(moment)
            if not isinstance(given, Answer) or any(card.id == given.card for card in task.cards):
                task.send(given)
        elif deadline and (agenda or _is_worth_waiting(deadline, clock)):
            clock.wait_until(deadline)
            task.tick()
        else:
            return


def _is_worth_waiting(deadline: datetime, clock: Clock) -> bool:
    return isinstance(clock, VirtualClock) or deadline - clock.now() <= _SHORT
