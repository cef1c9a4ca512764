"""The outcome of a re-run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from lab.display import drawn
from lab.errors import UsageError, did_you_mean
from lab.evals import output
from lab.evals.compare.standings import Standings
from lab.evals.rerun.summary import summarise
from lab.host import Timeline
from lab.memory import Dataset
from lab.workbench.evidence import RERUN, Named, RerunRecord, Run
from lab.workbench.gate import EXIT_CODES, Gate
from lab.workbench.rates import Rate, rate

if TYPE_CHECKING:
    from lab.evals.rerun.choosing import Plan

RUNS = "runs.parquet"

_UNJUDGED = ("undecided", "error", "skipped")
_COLUMNS = {
    "task": pl.String,
    "attempt": pl.Int32,
    **dict.fromkeys(("group", "label", "model"), pl.String),
    "repeat": pl.Int32,
    **dict.fromkeys(("outcome", "reason"), pl.String),
    "fork": pl.Int32,
    "counterfactual": pl.String,
    **dict.fromkeys(("mocked", "calls", "cached", "tokens"), pl.Int64),
    **dict.fromkeys(("cost", "seconds"), pl.Float64),
}


class Trial(Run, frozen=True):
    """Tokens, cost and seconds are the tested model's, whether or not the cache answered."""

    group: str
    model: str
    repeat: int
    fork: int | None
    """The recorded entry from which it was on its own."""
    counterfactual: str | None
    """The id of the task that it made."""
    calls: int
    cached: int
    tokens: int | None
    cost: float | None
    seconds: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Rerun:
    plan: Plan
    models: tuple[str, ...]
    trials: tuple[Trial, ...]
    dataset: Dataset
    """The counterfactual tasks, with those of earlier re-runs into the same folder."""
    folder: Path

    _repr_html_ = drawn

    @cached_property
    def runs(self) -> pl.DataFrame:
        """One row for each attempt, model and repeat."""
        rows = [[getattr(trial, name) for name in _COLUMNS] for trial in self.trials]
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    @property
    def wins(self) -> dict[str, int]:
        """The `total` of runs of recorded wins, and a count for each outcome."""
        return self._counts("win", "kept", "broke")

    @property
    def failures(self) -> dict[str, int]:
        """The `total` of runs of recorded failures, and a count for each outcome."""
        return self._counts("failure", "fixed", "failing")

    @property
    def rates(self) -> dict[str, Rate]:
        """Of all the runs that were not skipped: an undecided one is never dropped."""
        outcome = pl.col("outcome")
        wins, failures = (
            self.runs.filter(outcome != "skipped", label=label) for label in ("win", "failure")
        )
        return {
            "wins_kept": rate(wins, outcome == "kept"),
            "wins_broken": rate(wins, outcome == "broke"),
            "failures_fixed": rate(failures, outcome == "fixed"),
        }

    @cached_property
    def standings(self) -> Standings:
        """The models side by side. Were undecided runs left out, straying would flatter a model."""
        outcome = pl.col("outcome")
        passed = pl.when(outcome != "error").then(outcome.is_in(["kept", "fixed"]))
        runs = self.runs.filter(outcome != "skipped")
        case = pl.format("{} {}", "task", "attempt")
        return Standings(runs.with_columns(variant="model", passed=passed, case=case))

    @property
    def gate(self) -> Gate:
        """Of these runs alone. Whether they are enough to ship on is for `lab gate` to say."""
        wins, failures = self.wins, self.failures
        if wins["broke"]:
            return "fail"
        is_open = wins["undecided"] or wins["error"] or failures["error"]
        is_judged = wins["kept"] or failures["fixed"] or failures["failing"]
        return "pass" if is_judged and not is_open else "inconclusive"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.gate]

    def timeline(self, task: str) -> Timeline:
        """What happened in a counterfactual task; given a recorded one, in its first run."""
        made = {t.counterfactual: t.counterfactual for t in self.trials if t.counterfactual}
        made |= {t.task: t.counterfactual for t in reversed(self.trials) if t.counterfactual}
        if task not in made:
            raise UsageError(f"this re-run made no task of `{task}`", help=did_you_mean(task, made))
        return Timeline(self.dataset.entries(made[task]))

    def to_json(self) -> dict[str, Any]:
        """The content of `rerun.json`."""
        plan = self.plan
        activity = Named(plan.activity.name, plan.activity.hash)
        free_text = tuple(plan.free_text)
        record = RerunRecord(
            "replay-lab/rerun@1", activity, self.models, plan.start, free_text, self.trials
        )
        return {
            **{name: getattr(self, name) for name in ("gate", "wins", "failures", "rates")},
            "dataset": plan.dataset.citation,
            "skills": {
                name: {"version": skill.version, "hash": skill.hash}
                for name, skill in plan.activity.skills.items()
            },
            "repeats": plan.repeats,
            "sample": plan.sample,
            "standings": self.standings.to_json(),
            **msgspec.to_builtins(record),
        }

    def save(self) -> None:
        output.write(self.folder, RERUN, self.to_json(), {RUNS: self.runs})

    def __bool__(self) -> bool:
        """`assert lab.rerun(...)` must not hold where a win broke."""
        return self.gate == "pass"

    def __fspath__(self) -> str:
        """So that it can be given to a gate as `evidence`."""
        return str(self.folder)

    def __repr__(self) -> str:
        return summarise(self)

    def _counts(self, label: str, *judged: str) -> dict[str, int]:
        found: Counter[str] = Counter(t.outcome for t in self.trials if t.label == label)
        return {"total": found.total()} | {name: found[name] for name in (*judged, *_UNJUDGED)}
