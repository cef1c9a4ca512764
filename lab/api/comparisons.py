"""Comparisons of activity versions, and of recorded tasks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import fspath
from pathlib import Path
from typing import Any, TypeAlias

from lab.activity import Activity
from lab.api.arguments import open_dataset
from lab.api.library import open_activity
from lab.api.replays import open_policy
from lab.errors import UsageError
from lab.evals import output
from lab.evals.compare import comparison, fields
from lab.evals.compare.comparison import COMPARISON, RUNS, Comparison
from lab.files import FilePath, keep_outside
from lab.memory import Dataset
from lab.tracking.runs import log_run
from lab.workbench import GatePolicy
from lab.workbench.spreading import Spread

Given: TypeAlias = Activity | FilePath


def compare(
    tasks: Dataset | FilePath,
    *activities: Given | Sequence[Given] | Mapping[str, Given],
    by: str | None = None,
    baseline: str | None = None,
    gate: GatePolicy | FilePath | None = None,
    out: FilePath | None = None,
    track: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Replays several versions in one pass, against the first; or compares recorded tasks `by`.

    `by` is `llm`, `version`, `source`, `skill` or `data.NAME`, and `baseline` one of its values.
    A dict of activities gives each its name. With `out`, the result is written there and tracked.
    """
    if out is not None:
        clear(Path(out))
    given: list[Any] = []
    titles: dict[int, str] = {}
    for each in activities:
        if isinstance(each, Mapping):
            titles |= enumerate(each, len(given))
            given += each.values()
        else:
            given += each if isinstance(each, list | tuple) else [each]
    field = None if by is None else fields.field_of(by)
    if field and len(given) == 1:
        open_activity(given.pop())  # one version tells no tasks apart, but may be misnamed
    if len(given) == 1 or not (given or field):
        help = "name two or more activities, the baseline first; or `--by llm`, for recorded tasks"
        raise UsageError("there is nothing to compare", help=help)
    if given and baseline is not None:
        help = "among activities, the first is the baseline"
        raise UsageError("`--baseline` is for recorded tasks", help=help)
    if gate is not None and not given:
        raise UsageError("`--gate` is for activities", help="name them, or leave it out")
    dataset = open_dataset(tasks)
    if field and not given:
        compared = comparison.of_tasks(dataset, field, baseline)
    else:
        policy = open_policy(gate)
        named = _named(given, titles)
        keep_outside([each.folder for each in named.values()], out)
        compared = comparison.of_versions(dataset, named, policy, field, Spread(jobs, scheduler))
    if out is not None:
        compared.save(out)
        if track:
            track_comparison(compared, Path(out))
    return compared


def clear(out: Path) -> None:
    output.retract(out, out / COMPARISON)


def track_comparison(compared: Comparison, out: Path) -> str:
    document = compared.to_json()
    names = compared.runs["variant"].unique(maintain_order=True).to_list()
    what = "versions" if compared.replays else f"tasks by {compared.by}"
    return log_run(
        "comparisons",
        f"{what} in {compared.dataset.path.name}",
        out=out,
        artifacts=[COMPARISON, RUNS],
        params={
            "variants": names,
            "candidates": [replay.candidate.hash for replay in compared.replays.values()] or None,
            **{name: document[name] for name in ("by", "baseline", "dataset")},
        },
        metrics=compared.metrics,
    )


def _named(given: Sequence[Given], titles: Mapping[int, str]) -> dict[str, Activity]:
    """By the shortest kind of name that tells them all apart."""
    activities = [open_activity(each) for each in given]
    choices = [
        (f"{opened.name} {opened.manifest.version}", f"{opened.name} {opened.hash[:12]}")
        if isinstance(each, Activity)
        else (Path(each).resolve().name, fspath(each))
        for each, opened in zip(given, activities, strict=True)
    ]
    choices = [
        (titles.get(n, short), titles.get(n, long)) for n, (short, long) in enumerate(choices)
    ]
    for names in zip(*choices, strict=True):
        if len(set(names)) == len(names):
            return dict(zip(names, activities, strict=True))
    return {f"{names[0]} #{n}": activities[n - 1] for n, names in enumerate(choices, 1)}
