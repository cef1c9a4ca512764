"""Replay, its explanation, and the difference between two activities."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TypeAlias

from lab import workbench
from lab.activity import Activity
from lab.activity import diff as activity_diff
from lab.memory import Dataset
from lab.workbench import Explanation, GatePolicy, Replay, results_folder

FilePath: TypeAlias = str | PathLike[str]


def replay(
    tasks: Dataset | FilePath,
    baseline: Activity | FilePath,
    candidate: Activity | FilePath,
    *,
    gate: GatePolicy | FilePath | None = None,
    cache: bool = True,
) -> Replay:
    """Replays every task against both activities, and decides whether the candidate may ship.

    `cache=False` takes no shortcut. It is much slower, and gives the same result.
    """
    policy = (
        gate
        if isinstance(gate, GatePolicy)
        else GatePolicy()
        if gate is None
        else GatePolicy.load(gate)
    )
    dataset = tasks if isinstance(tasks, Dataset) else Dataset.open(tasks)
    return workbench.replay(dataset, _activity(baseline), _activity(candidate), policy, cache=cache)


def explain(results: FilePath, task: str) -> Explanation:
    """Explains one task of a replay that was saved to the folder `results`."""
    return workbench.explain(*results_folder.read(Path(results)), task)


def diff(old: Activity | FilePath, new: Activity | FilePath) -> list[activity_diff.Difference]:
    """Every difference between two activities, in plain words."""
    return activity_diff.diff(_activity(old), _activity(new))


def _activity(given: Activity | FilePath) -> Activity:
    return given if isinstance(given, Activity) else Activity.load(given)
