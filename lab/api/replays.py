"""Replay, its explanation, and the difference between two activities."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from lab import workbench
from lab.activity import Activity
from lab.activity import diff as activity_diff
from lab.api.arguments import Evidence, open_dataset, paths_of
from lab.api.library import open_activity
from lab.errors import Place, UsageError
from lab.files import FilePath
from lab.memory import Dataset
from lab.report.package import folder as package_folder
from lab.workbench import Explanation, GatePolicy, Replay, results_folder
from lab.workbench.evidence import read_evidence
from lab.workbench.spreading import Spread


def replay(
    tasks: Dataset | FilePath,
    baseline: Activity | FilePath,
    candidate: Activity | FilePath,
    *,
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    cache: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep: bool = True,
) -> Replay:
    """Replays every task against both activities, and decides whether the candidate may ship.

    `evidence` names the folders of re-runs and skill evals, or is what `lab.rerun` gave.
    `cache=False` takes no shortcut. It is much slower, and gives the same result. So does any
    number of processes (`jobs`), or a Dask cluster (`scheduler`, its address).
    An open `Dataset` remembers what its replays found, so that the next judges only the rules
    that changed. With `keep=False`, or with a path, nothing is remembered.
    """
    spread = Spread(jobs, scheduler)
    policy = open_policy(gate)
    dataset = open_dataset(tasks)
    old, new = open_activity(baseline), open_activity(candidate)
    exhibits = read_evidence(map(Path, paths_of(evidence)), dataset, new)
    keep = keep and dataset is tasks
    return workbench.replay(
        dataset, old, new, policy, exhibits=exhibits, cache=cache, spread=spread, keep=keep
    )


def open_policy(gate: GatePolicy | FilePath | None) -> GatePolicy:
    if gate is None:
        return GatePolicy()
    return gate if isinstance(gate, GatePolicy) else GatePolicy.load(gate)


def clear(out: Path, evidence: Iterable[FilePath] = ()) -> None:
    """Removes an earlier verdict from `out`, which must not be evidence for this replay."""
    if any(Path(folder).resolve() == out.resolve() for folder in evidence):
        message = "the results would overwrite the evidence"
        raise UsageError(message, Place(str(out)), "give `--out` a folder of its own")
    results_folder.retract(out)
    package_folder.retract(out)


def explain(results: FilePath, task: str) -> Explanation:
    """Explains one task of a replay that was saved to the folder `results`."""
    return workbench.explain(*results_folder.read(Path(results)), task)


def diff(old: Activity | FilePath, new: Activity | FilePath) -> list[activity_diff.Difference]:
    """Every difference between two activities, in plain words."""
    return activity_diff.diff(open_activity(old), open_activity(new))
