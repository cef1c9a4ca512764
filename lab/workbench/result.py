"""The outcome of a replay."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from lab.activity import Activity
from lab.display import drawn, explored
from lab.files import FilePath, keep_outside
from lab.memory import Dataset
from lab.workbench import results_folder
from lab.workbench.changes import FAILURE_CHANGES, WIN_CHANGES
from lab.workbench.explanation import Explanation, explain
from lab.workbench.gate import EXIT_CODES, Gate, Reason, Setback, SortedDifference
from lab.workbench.policy import GatePolicy
from lab.workbench.rates import Rate, rate
from lab.workbench.summary import summarise
from lab.workbench.weighing import Weighed


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Replay:
    gate: Gate
    """`pass`, `fail` or `inconclusive`."""
    reasons: tuple[Reason, ...]
    """Why the gate does not pass, each with what would settle it."""
    attempts: pl.DataFrame
    """One row an attempt."""
    concerns: pl.DataFrame
    """The findings that count against the candidate, and those accepted, each with its id."""
    differences: tuple[SortedDifference, ...]
    """Every difference between the two activities, and what the replay showed of it."""
    coverage: pl.DataFrame
    """How many wins reached each of the candidate's rules, and attempts hit each table row."""
    dataset: Dataset
    baseline: Activity
    candidate: Activity
    policy: GatePolicy
    evidence: tuple[Weighed, ...] = ()
    """The re-runs and evals that the gate was given."""
    setbacks: tuple[Setback, ...] = ()
    """The wins that those re-runs lost or left undecided, each with its id."""

    _repr_html_ = drawn
    explore = explored

    @property
    def passed(self) -> bool:
        return self.gate == "pass"

    def __bool__(self) -> bool:
        """`assert lab.replay(...)` must not hold for a gate that does not pass."""
        return self.passed

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.gate]

    @property
    def wins(self) -> dict[str, int]:
        """The `total`, and a count for each change."""
        return self._counts("win", WIN_CHANGES)

    @property
    def failures(self) -> dict[str, int]:
        """The `total`, and a count for each change."""
        return self._counts("failure", FAILURE_CHANGES)

    @property
    def rates(self) -> dict[str, Rate]:
        wins, failures = self.attempts.filter(label="win"), self.attempts.filter(label="failure")
        change = pl.col("change")
        return {
            "wins_kept": rate(wins, change.is_in(["kept", "regained"])),
            "wins_lost": rate(wins, change == "lost"),
            "failures_caught": rate(failures, change == "caught"),
        }

    @property
    def by_rule(self) -> pl.DataFrame:
        """The failures that each rule caught first, and the wins that it lost."""
        change = pl.col("change")
        return (
            self.attempts.filter(change.is_in(["caught", "lost"]))
            .group_by("rule")
            .agg(caught=(change == "caught").sum(), lost=(change == "lost").sum())
            .sort("caught", "lost", "rule", descending=[True, True, False])
        )

    @property
    def lapsed(self) -> list[str]:
        """The ids in the gate file that no finding or difference has any longer."""
        known = {*self.concerns.filter("accepted")["id"], *(d.id for d in self.differences)}
        known |= {setback.id for setback in self.setbacks}
        return [acceptance.id for acceptance in self.policy.accept if acceptance.id not in known]

    @property
    def verdict(self) -> dict[str, Any]:
        """The content of `verdict.json`."""
        lapsed = set(self.lapsed)
        return {
            "gate": self.gate,
            "reasons": [str(reason) for reason in self.reasons],
            "reason_codes": [reason.code for reason in self.reasons],
            "reason_details": [asdict(reason) for reason in self.reasons],
            "wins": self.wins,
            "failures": self.failures,
            "unlabelled": self.attempts.filter(label="unlabelled").height,
            "breakpoints_saved": self.attempts["breakpoints_saved"].sum(),
            "errors_prevented": self.attempts["errors_prevented"].sum(),
            "rates": {name: asdict(value) for name, value in self.rates.items()},
            "rules": self.by_rule.to_dicts(),
            "differences": [asdict(difference) for difference in self.differences],
            "evidence": [asdict(weighed) for weighed in self.evidence],
            "setbacks": [asdict(setback) for setback in self.setbacks],
            "accepted": [a.model_dump() for a in self.policy.accept if a.id not in lapsed],
            "lapsed": sorted(lapsed),
            "lapsed_details": [a.model_dump() for a in self.policy.accept if a.id in lapsed],
            "policy": self.policy.model_dump(mode="json", exclude={"accept"}),
            **results_folder.sources(self.dataset, self.baseline, self.candidate),
        }

    def explain(self, task: str) -> Explanation:
        """Replays one task again, uncached, and tells each finding with the values behind it."""
        return explain(self.dataset, self.baseline, self.candidate, task)

    def save(self, folder: FilePath) -> None:
        """Writes `verdict.json`, the frames as Parquet, and the two models for `lab explain`."""
        keep_outside([self.baseline.folder, self.candidate.folder], folder)
        frames = (self.attempts, self.concerns, self.coverage)
        results_folder.write(Path(folder), self.verdict, frames, (self.baseline, self.candidate))

    def __repr__(self) -> str:
        return summarise(self)

    def _counts(self, label: str, changes: tuple[str, ...]) -> dict[str, int]:
        counts = dict(self.attempts.filter(label=label)["change"].value_counts().iter_rows())
        return {"total": sum(counts.values())} | {
            change: counts.get(change, 0) for change in changes
        }
