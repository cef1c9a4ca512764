"""A comparison of activity versions, or of recorded tasks, and its files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from lab.activity import Activity
from lab.display import drawn
from lab.errors import Place, UsageError, did_you_mean
from lab.evals import output
from lab.evals.compare import fields
from lab.evals.compare.standings import Standings, aligned
from lab.files import FilePath
from lab.memory import Dataset
from lab.text import printable
from lab.workbench import GatePolicy, Replay
from lab.workbench.history import real
from lab.workbench.replaying import Screening
from lab.workbench.spreading import Spread

COMPARISON = "comparison.json"
RUNS = "runs.parquet"

TITLES = {
    "wins": "Wins that go through",
    "failures": "Failures that are blocked",
    "tasks": "Tasks won with no failed attempt",
}
_change, _label = pl.col("change"), pl.col("label")
_CHANGES = {
    "kept": _change.is_in(["kept", "regained"]),
    **{change: _change == change for change in ("lost", "caught", "reopened", "loosened")},
    "unknown": _change == "unknown",
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    dataset: Dataset
    by: str | None
    runs: pl.DataFrame
    """One row for each version and labelled attempt; or, of recorded tasks, one row a task."""
    standings: Mapping[str, Standings]
    """Of versions, `wins` and `failures`. Of recorded tasks, `tasks`."""
    replays: Mapping[str, Replay] = field(default_factory=dict)
    """Each version's replay against the first."""

    _repr_html_ = drawn

    @cached_property
    def versions(self) -> pl.DataFrame:
        """One row for each version after the first: its gate, and the changes that it makes."""
        rows = [
            {"variant": name, "hash": replay.candidate.hash, "gate": replay.gate}
            | replay.attempts.select(**_counted()).row(0, named=True)
            for name, replay in self.replays.items()
        ]
        return pl.DataFrame(rows)

    @cached_property
    def slices(self) -> pl.DataFrame:
        """With versions and `by`: each version's changes, for each value of the field."""
        if not (self.replays and self.by):
            return pl.DataFrame()
        changed = self.runs.filter(pl.col("variant").is_in(list(self.replays)))
        totals = {"wins": (_label == "win").sum(), "failures": (_label == "failure").sum()}
        return changed.group_by("variant", "slice", maintain_order=True).agg(**totals | _counted())

    @property
    def metrics(self) -> dict[str, float]:
        return {
            f"{kind}.{name}": value
            for kind, standings in self.standings.items()
            for name, value in standings.metrics.items()
        }

    def to_json(self) -> dict[str, Any]:
        """The content of `comparison.json`."""
        first = next(iter(self.replays.values()), None)
        return {
            "format": "replay-lab/comparison@1",
            "dataset": self.dataset.citation,
            "by": self.by,
            "baseline": None if first is None else first.baseline.hash,
            "versions": [
                row | {"reasons": [str(reason) for reason in self.replays[row["variant"]].reasons]}
                for row in self.versions.to_dicts()
            ],
            "slices": self.slices.to_dicts(),
            **{kind: standings.to_json() for kind, standings in self.standings.items()},
        }

    def save(self, folder: FilePath) -> None:
        output.write(Path(folder), COMPARISON, self.to_json(), {RUNS: self.runs})

    def __repr__(self) -> str:
        return "\n\n".join(self._sections())

    def _sections(self) -> Iterator[str]:
        if self.replays:
            table = _table(self.versions.drop("hash"))
            yield f"Against {self.runs['variant'][0]}, in one replay:\n{table}"
        if self.slices.height:
            yield f"By {self.by}:\n{_table(self.slices)}"
        for kind, standings in self.standings.items():
            if standings.runs.height:
                yield TITLES[kind] + f", by {self.by}" * (kind == "tasks") + f":\n{standings}"


def of_versions(
    dataset: Dataset,
    activities: Mapping[str, Activity],
    policy: GatePolicy,
    by: str | None,
    spread: Spread,
) -> Comparison:
    """The first is the baseline. What history cannot judge is in the total, and never passes."""
    (first, baseline), *others = activities.items()
    screening = Screening(dataset, baseline, list(activities.values()), spread=spread)
    accepted = {acceptance.id for acceptance in policy.accept}
    passed = pl.when(_label == "win").then(pl.col("candidate") == "green").otherwise("blocks")
    runs = pl.concat(
        screening.scores(activity, accepted)
        .attempts.filter(_label != "unlabelled")
        .select(
            pl.lit(name).alias("variant"),
            "task",
            "attempt",
            "group",
            "label",
            "change",
            passed=passed,
        )
        for name, activity in activities.items()
    )
    _need_labels(runs, dataset)
    if by:
        slices = fields.variants(real(dataset), by).rename({"variant": "slice"})
        runs = runs.join(slices, on="task", maintain_order="left")
    standings = {
        kind: Standings(runs.filter(label=label), baseline=first, trials=False)
        for kind, label in (("wins", "win"), ("failures", "failure"))
    }
    replays = {name: screening.gate(activity, policy) for name, activity in others}
    return Comparison(dataset, by, runs, standings, replays)


def of_tasks(dataset: Dataset, by: str, baseline: str | None) -> Comparison:
    """With a `baseline`, each value of the field is tested against it. Without, every pair is."""
    runs = fields.runs(real(dataset), by)
    _need_labels(runs, dataset)
    values = runs["variant"].unique(maintain_order=True).to_list()
    place = Place(str(dataset.path))
    if values == [fields.NONE]:
        help = f"compare by another field: {', '.join(fields.FIELDS)}, or `data.NAME`"
        raise UsageError(f"no task records a `{by}`", place, help)
    if baseline is not None and by == "version":
        baseline = baseline[:12]
    if baseline not in (None, *values):
        help = did_you_mean(str(baseline), values) or f"its values are {', '.join(values)}"
        raise UsageError(f"no task has `{baseline}` as its `{by}`", place, help)
    return Comparison(dataset, by, runs, {"tasks": Standings(runs, baseline=baseline)})


def _need_labels(runs: pl.DataFrame, dataset: Dataset) -> None:
    if not runs["passed"].count():
        help = "label tasks with `lab label`, or choose others"
        raise UsageError("there is no labelled task to compare", Place(str(dataset.path)), help)


def _counted() -> dict[str, pl.Expr]:
    return {name: holds.sum() for name, holds in _CHANGES.items()}


def _table(frame: pl.DataFrame) -> str:
    header = ["" if name in ("variant", "slice") else name for name in frame.columns]
    cells = (
        [f"{v:,}" if isinstance(v, int) else printable(v) for v in row] for row in frame.rows()
    )
    return "\n".join(aligned([header, *cells]))
