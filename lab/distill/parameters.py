"""Retry counts and deadlines that would have suited what happened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from math import ceil, log
from typing import NamedTuple

from lab import flow
from lab.activity import Activity
from lab.activity.increments import SetParameter
from lab.distill.drafts import Draft
from lab.distill.histories import UNITS, Exchange, History, Line, unit_of
from lab.text import counted

_COVERED = 0.95
_HOPELESS = 0.02
_MOST_RETRIES = 5
_AMPLE = 20
_SLACK = 1.5
_IDLE = 3
"""A deadline this many times what anything has needed only keeps hopeless tasks waiting."""


class _Run(NamedTuple):
    """Tries of a step, in a row, that began with a failure."""

    group: str
    last: Line
    retries: int
    recovered: bool


class _Wait(NamedTuple):
    group: str
    entry: Line
    seconds: float | None
    """None if nothing ever came."""


def parameters(
    activity: Activity, fitted: Sequence[History], held_out: Sequence[History], support: int
) -> Iterator[Draft]:
    paradigm = activity.logic.paradigm
    if isinstance(paradigm, flow.Flow):
        runs, other_runs = _runs(fitted), _runs(held_out)
        for name, step in paradigm.steps.items():
            if step.kind != "human":
                yield from _retries(name, step.retries, runs[name], other_runs[name], support)
    for name, deadline, step_name, event in _deadlines(activity):
        waits, others = _waits(fitted, step_name, event), _waits(held_out, step_name, event)
        yield from _deadline(name, deadline, step_name or event or "", waits, others, support)


def _runs(recorded: Sequence[History]) -> dict[str, list[_Run]]:
    runs: dict[str, list[_Run]] = defaultdict(list)
    for history in recorded:
        failing: dict[str, _Run] = {}
        for exchange in history.exchanges:
            step, reply = exchange.step, exchange.reply
            if reply is not None and (exchange.has_failed or step in failing):
                retries = failing[step].retries + 1 if step in failing else 0
                failing[step] = _Run(history.group, reply, retries, not exchange.has_failed)
                if not exchange.has_failed:
                    runs[step].append(failing.pop(step))
        for step, run in failing.items():
            runs[step].append(run)
    return runs


def _retries(
    step: str, allowed: int, runs: Sequence[_Run], others: Sequence[_Run], support: int
) -> Iterator[Draft]:
    spent = [run for run in runs if not run.recovered]
    tries, worked = sum(run.retries for run in runs), len(runs) - len(spent)
    if len({run.group for run in spent}) < support or not tries:
        return
    if (chance := worked / tries) <= _HOPELESS and tries >= _AMPLE:
        better, why = 0, "a retry hardly ever works"
    elif worked >= support:
        needed = ceil(log(1 - _COVERED) / log(1 - min(chance, _COVERED)))
        better = max(allowed, min(needed, _MOST_RETRIES))
        why = "tasks run out of retries, though a retry often works"
    else:
        return
    if better != allowed:
        recovered = sum(run.recovered for run in others)
        yield Draft(
            "parameter",
            f"Give `{step}` {better} retries, not {allowed}: {why}.",
            (SetParameter(name=f"steps.{step}.retries", value=better),),
            scope=(step,),
            topic=f"retries of {step}",
            evidence=tuple((run.last.task, run.last.seq) for run in spent),
            measured=f"{recovered:,} of {sum(run.retries for run in others):,} retries worked, "
            f"and {counted(len(others) - recovered, 'task')} ran out of them",
        )


def _deadlines(activity: Activity) -> Iterator[tuple[str, timedelta, str | None, str | None]]:
    """Each parameter and its value, the step that starts the wait, and the event that ends it."""
    manifest, paradigm = activity.manifest, activity.logic.paradigm
    if isinstance(paradigm, flow.Flow):
        for name, step in paradigm.steps.items():
            if (listener := step.listener) and (listener.event or step.kind == "human"):
                yield f"steps.{name}.deadline", listener.deadline, name, listener.event
        return
    for name, declared in manifest.listeners.items():
        if declared.deadline and declared.event != "time":
            card, event = (name, None) if name in manifest.cards else (None, name)
            yield f"listeners.{name}.deadline", declared.deadline, card, event
    if deadline := manifest.harness.cards.deadline:
        shared = [name for name in manifest.cards if name not in manifest.listeners]
        # One card's answers say nothing about a deadline that other cards share.
        if len(shared) == 1:
            yield "harness.cards.deadline", deadline, shared[0], None


def _waits(recorded: Sequence[History], step: str | None, event: str | None) -> list[_Wait]:
    waits = []
    for history in recorded:
        asked = [e for e in history.exchanges if e.request.status == "allowed"]
        came = next((line for line in history.events if line.name == event), None)
        before = [
            exchange
            for exchange in asked
            if step in (None, exchange.step) and (came is None or exchange.request.seq < came.seq)
        ]
        if event is None:
            waits += [_wait(history, each, each.reply) for each in before if each.reply]
        elif before and (came or (step and history.label != "unlabelled")):
            waits.append(_wait(history, before[-1], came))
    return waits


def _wait(history: History, start: Exchange, end: Line | None) -> _Wait:
    if end is None or end.status == "failed":
        return _Wait(history.group, start.request, None)
    return _Wait(history.group, end, Exchange(start.request, end).seconds)


def _deadline(
    name: str,
    deadline: timedelta,
    about: str,
    waits: Sequence[_Wait],
    others: Sequence[_Wait],
    support: int,
) -> Iterator[Draft]:
    old = deadline.total_seconds()
    times = sorted(wait.seconds for wait in waits if wait.seconds)
    late = [wait for wait in waits if (wait.seconds or 0) > old]
    vain = [wait for wait in waits if wait.seconds is None]
    if len({wait.group for wait in late}) >= support and len(late) > (1 - _COVERED) * len(times):
        cited, wanted = late, times[ceil(_COVERED * len(times)) - 1]
        why = "replies often come after it"
    elif (
        len({w.group for w in vain}) >= support and len(times) >= _AMPLE and times[-1] * _IDLE < old
    ):
        cited, wanted = vain, times[-1] * _SLACK
        why = "what has not come by then never does"
    else:
        return
    unit = unit_of(wanted)
    count = ceil(wanted / UNITS[unit])
    new = count * UNITS[unit]
    came = [wait.seconds for wait in others if wait.seconds]
    yield Draft(
        "parameter",
        f"Make the deadline of `{about}` {counted(count, unit)}: {why}.",
        (SetParameter(name=name, value=timedelta(seconds=new)),),
        scope=(about,),
        topic=f"deadline of {about}",
        evidence=tuple((wait.entry.task, wait.entry.seq) for wait in cited),
        measured=f"of {len(came):,} replies, {sum(each <= new for each in came):,} came within "
        f"it, and {sum(each <= old for each in came):,} within the deadline as it is",
    )
