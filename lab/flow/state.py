"""Where a flow stands, and what that means for a host that runs it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from lab.flow.model import Declaration, Step

PENDING = "available"
READY = "enabled"
RUNNING = "active"
WAITING = "waiting"
DONE = "completed"
SKIPPED = "skipped"
FAILED = "failed"
GIVEN_UP = "terminated"
FINISHED = (DONE, SKIPPED, GIVEN_UP)

NEW = "none"
ACTIVE = "active"
SUSPENDED = "suspended"
COMPLETED = "completed"
TERMINATED = "terminated"


class Mark(NamedTuple):
    """Where one step stands. The counts stop at their limits, and end with the step."""

    status: str = PENDING
    failures: int = 0
    deadlines: int = 0
    heard: bool = False
    """Its event has come."""
    unmet: bool = False
    """Its completion condition was false when last asked."""
    before: str = ""
    """While it runs: the status that a failure returns it to."""


class State(NamedTuple):
    phase: str
    marks: tuple[Mark, ...]
    """In the order of the file's steps."""


class Due(NamedTuple):
    step: str
    attempt: int
    """0 for the first. Before a later one, wait for the step's interval."""


class Wait(NamedTuple):
    step: str
    event: str | None
    timer: str
    """The listener that must occur when the deadline passes."""
    deadline: timedelta
    reminders: int
    """How many deadlines have passed. Each is the time for a reminder."""


class Progress(NamedTuple):
    next: tuple[Due, ...]
    running: tuple[str, ...]
    """Asked for, with no result yet."""
    awaited: tuple[Wait, ...]
    blocked: str | None
    """Why a person must step in, if one must."""
    finished: bool


def is_overdue(step: Step, mark: Mark) -> bool:
    return step.listener is not None and mark.deadlines > step.listener.reminders


def is_spent(step: Step, mark: Mark) -> bool:
    return mark.status == READY and mark.failures > step.retries


def hands_over(step: Step, mark: Mark) -> bool:
    """Whether its fallback is due."""
    if step.listener and is_overdue(step, mark):
        return step.listener.then == "fallback"
    return step.fallback is not None and is_spent(step, mark)


def progress_of(flow: Declaration, state: State) -> Progress:
    marks = dict(zip(flow.steps, state.marks, strict=True))
    due, awaited, causes = [], [], []
    for step in _in_hand(flow, marks):
        mark = marks[step.name]
        if is_spent(step, mark):
            times = "once" if mark.failures == 1 else f"{mark.failures} times"
            causes.append(f"`{step.name}` failed {times}, and has no retry left")
        elif is_overdue(step, mark):
            causes.append(f"the deadline of `{step.name}` has passed")
        elif mark.status in (PENDING, READY):
            due.append(Due(step.name, mark.failures))
        elif listener := step.listener:
            event = None if mark.heard else listener.event
            awaited.append(
                Wait(step.name, event, listener.timer, listener.deadline, mark.deadlines)
            )
    running = tuple(name for name, mark in marks.items() if mark.status == RUNNING)
    finished = all(marks[step.name].status in FINISHED for group in flow.groups for step in group)
    if state.phase != ACTIVE:
        due, finished = [], False
    return Progress(tuple(due), running, tuple(awaited), "; ".join(causes) or None, finished)


def _in_hand(flow: Declaration, marks: dict[str, Mark]) -> Iterator[Step]:
    """Each step whose turn it is, or its fallback where that has taken over."""
    for step in (step for group in flow.groups for step in group):
        mark = marks[step.name]
        if mark.status not in (READY, RUNNING, WAITING):
            continue
        if step.fallback and (hands_over(step, mark) or marks[step.fallback].status != PENDING):
            yield flow.steps[step.fallback]
        else:
            yield step
