"""Result files of tau-bench and tau2-bench."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec

from lab.errors import InputError, Place
from lab.importers.messages import Conversation
from lab.importers.reading import Documents, Reading
from lab.importers.shapes import at, digest, fit, listed, moment, placed, total
from lab.importers.trace import Said, Step, Trace

_MARKS = {"traj", "reward", "simulations"}
_TOKENS = ("prompt_tokens", "completion_tokens")
_TOLERANCE = Decimal("1e-6")  # both benchmarks count a reward this close to 1 as a success


class _Run(msgspec.Struct):
    task_id: int | str
    traj: list[Any]
    reward: Decimal | None = None
    trial: int | None = None


class _Reward(msgspec.Struct):
    reward: Decimal | None = None


class _Simulation(msgspec.Struct):
    id: str | int
    messages: list[Any]
    task_id: str | int | None = None
    reward_info: _Reward | None = None
    termination_reason: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    agent_cost: Decimal | None = None
    duration: Decimal | None = None


class _Agent(msgspec.Struct):
    llm: str | None = None


class _Info(msgspec.Struct):
    agent_info: _Agent | None = None


class _Results(msgspec.Struct):
    simulations: list[_Simulation]
    info: _Info | None = None


def recognises(document: Any) -> bool:
    return any(isinstance(d, dict) and d.keys() & _MARKS for d in listed(document)[:1])


def traces(documents: Documents, reading: Reading) -> Iterator[Trace]:
    for document, place in documents:
        yield from _traces(document, place, reading)


def _traces(document: Any, place: Place, reading: Reading) -> Iterator[Trace]:
    if isinstance(document, list):
        yield from (_run(run, within, reading) for run, within in placed(document, place))
    elif isinstance(document, dict) and "traj" in document:
        yield _run(document, place, reading)
    else:
        results = fit(document, _Results, place, "a tau results file")
        llm = results.info.agent_info.llm if results.info and results.info.agent_info else None
        for index, simulation in enumerate(results.simulations):
            yield _simulation(simulation, llm, at(place, f".simulations[{index}]"), reading)


def _run(raw: Any, place: Place, reading: Reading) -> Trace:
    run = fit(raw, _Run, place, "a tau-bench run")
    items = _items(run.traj, at(place, ".traj"), reading)
    name = f"{run.task_id}-{run.trial or 0}-{digest(raw)}"
    return _scored(Trace(name, place, items, group=str(run.task_id)), run.reward, None)


def _simulation(run: _Simulation, llm: str | None, place: Place, reading: Reading) -> Trace:
    trace = Trace(
        str(run.id),
        place,
        _items(run.messages, at(place, ".messages"), reading),
        group=None if run.task_id is None else str(run.task_id),
        llm=llm,
        started=moment(run.start_time, at(place, ".start_time")),
        ended=moment(run.end_time, at(place, ".end_time")),
    )
    usages = (m.get("usage") for m in run.messages if m.get("role") == "assistant")
    tokens = total(u.get(name) for u in usages if isinstance(u, dict) for name in _TOKENS)
    spend = {"cost": run.agent_cost, "seconds": run.duration}
    trace.ending = {name: n for name, n in spend.items() if n is not None and n.is_finite()}
    trace.ending["tokens"] = tokens
    reward = run.reward_info.reward if run.reward_info else None
    return _scored(trace, reward, run.termination_reason)


def _items(messages: list[Any], place: Place, reading: Reading) -> list[Said | Step]:
    items = Conversation(reading.passed_over).read(messages, place)
    # The environment answers every call that it carries out, so the others changed nothing.
    for item in items:
        if isinstance(item, Step) and not item.answered:
            item.finish("Error: the environment never carried out this call")
    return items


def _scored(trace: Trace, reward: Decimal | None, stopped: str | None) -> Trace:
    if reward is not None:
        if not reward.is_finite():
            raise InputError(f"the reward is {reward}, which is not a number", trace.place)
        trace.label = "win" if abs(reward - 1) <= _TOLERANCE else "failure"
        trace.reason = f"reward {reward.normalize():f}"
    trace.ending |= {"reason": stopped, "score": trace.reason}
    return trace
