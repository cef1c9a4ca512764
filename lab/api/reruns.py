"""Counterfactual re-runs: what an agent does with another skill, activity or LLM."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

from lab import flow
from lab.activity import Activity
from lab.api.arguments import open_dataset
from lab.api.library import open_activity
from lab.errors import Place, UsageError, did_you_mean
from lab.evals import output
from lab.evals.rerun import Plan, Rerun, players, run
from lab.evals.rerun.mocks import load_mocks
from lab.evals.rerun.result import RUNS
from lab.files import FilePath, keep_outside
from lab.host import Context, ScriptedAgent, ports
from lab.llm import Door
from lab.memory import Dataset
from lab.progress import Progress
from lab.tracking.runs import log_run
from lab.workbench.evidence import RERUN

Model: TypeAlias = str | ports.Agent | ports.Model | Callable[[Context], Any]

MOST_REPEATS = 1000
_STARTS = ("start", "refusal")


def rerun(
    tasks: Dataset | FilePath,
    activity: Activity | FilePath,
    model: Model | Sequence[Model] = (),
    *,
    out: FilePath,
    start: str | int = "start",
    skill: FilePath | Iterable[FilePath] = (),
    sample: int | None = None,
    repeats: int = 1,
    mocks: FilePath | None = None,
    free_text: str | Iterable[str] = (),
    reviewer: Model | None = None,
    door: Door | None = None,
    track: bool = True,
    progress: Progress | None = None,
) -> Rerun:
    """Follows each labelled attempt to `start`, and lets each `model` go on under `activity`.

    `start` is `start`, `refusal` or an entry's number. Each `skill` folder is set in the activity
    first. A `model` is a name, a function of the agent's `Context`, or the host's `Agent` or
    `Model` port.
    """
    out = Path(out)
    clear(out)
    dataset = open_dataset(tasks)
    opened = open_activity(activity)
    door = (door or Door()).caching_in(out)
    for folder in (skills := _several(skill)):
        opened = opened.set_skill(folder)

    keep_outside([dataset.path, opened.folder, *skills], out, door.cache)
    plan = Plan(
        dataset=dataset,
        activity=opened,
        start=_start(start),
        sample=sample if sample is None else _count("sample", sample),
        repeats=_count("repeats", repeats, MOST_REPEATS),
        mocks=() if mocks is None else load_mocks(mocks, opened),
        free_text=_several(free_text),
    )
    seats = players.named([_player(each, door) for each in _several(model)] or [None])
    if not isinstance(opened.logic.paradigm, flow.Flow) and None in seats.values():
        raise UsageError("a case needs an agent", Place(opened.origin), "name one with `--model`")
    judge = _player(reviewer, door)
    if judge is not None and players.name_of(judge) in map(players.name_of, seats.values()):
        raise UsageError("a model cannot review its own work", help="name another `--reviewer`")
    result = run(plan, seats, out, reviewer=judge, concurrency=door.concurrency, progress=progress)
    result.save()
    if track:
        track_rerun(result)
    return result


def clear(out: Path) -> None:
    """Removes an earlier result, so that a gate cannot take it for that of this re-run."""
    output.retract(out, out / RERUN, out / RUNS)


def track_rerun(result: Rerun) -> str:
    plan, document = result.plan, result.to_json()
    metrics: dict[str, float | None] = {
        f"{label}.{outcome}": count
        for label in ("wins", "failures")
        for outcome, count in document[label].items()
    }
    for name, rate in result.rates.items():
        metrics |= {f"{name}.{key}": getattr(rate, key) for key in ("share", "low", "high")}
    settings = ("gate", "models", "start", "sample", "repeats", "skills", "dataset")
    return log_run(
        "reruns",
        f"{plan.activity.name} {plan.activity.hash[:12]} on {', '.join(result.models)}",
        out=result.folder,
        artifacts=[RERUN, RUNS],
        params={"activity": plan.activity.hash} | {name: document[name] for name in settings},
        metrics=metrics | result.standings.metrics,
    )


def _several(given: Any) -> list[Any]:
    is_one = isinstance(given, str | PathLike) or not isinstance(given, Iterable)
    return [] if given is None else [given] if is_one else list(given)


def _player(model: Model | None, door: Door) -> players.Player:
    if model is None or hasattr(model, "decide") or hasattr(model, "reply"):
        return cast(players.Player, model)
    if callable(model):
        return ScriptedAgent(model, name=getattr(model, "__name__", None))
    if not isinstance(model, str):
        help = "give a model's name, a function of the agent's context, or an agent"
        raise UsageError(f"{model!r} is not a model", help=help)
    client = door.client(model)
    if client.cache and not client.cache.only:
        client.cache.prepare()
    return client


def _start(given: str | int) -> str | int:
    if (text := str(given).strip().lower()) in _STARTS:
        return text
    if text.isdecimal() and len(text) < 10:
        return int(text)
    help = did_you_mean(text, _STARTS) or "use `start`, `refusal`, or the number of an entry"
    raise UsageError(f"a re-run cannot start from `{given}`", help=help)


def _count(option: str, given: int, most: int | None = None) -> int:
    if not isinstance(given, int) or not 1 <= given <= (most or given):
        limit = f"from 1 to {most:,}" if most else "at least 1"
        raise UsageError(f"`--{option}` must be {limit}, not {given}")
    return given
