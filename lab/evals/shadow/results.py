"""The result of one skill and one model on a suite, and its file."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import msgspec
import polars as pl

from lab.activity.skills import SKILL_FILE
from lab.display import drawn
from lab.errors import UsageError
from lab.evals import output
from lab.evals.shadow import summary
from lab.files import FilePath
from lab.workbench.evidence import EVAL
from lab.workbench.gate import EXIT_CODES, Gate

Status: TypeAlias = Literal["pass", "fail", "error", "not graded"]
Outcome: TypeAlias = Literal["pass", "fail", "error", "ungraded"]

TRIALS = "trials.parquet"
KIND = "skill-eval"
FORMAT = "replay-lab/eval@1"
EXPECTATION = "expectation"

_TALLIES: dict[Outcome, str] = {
    "fail": "failed",
    "error": "errors",
    "ungraded": "ungraded",
    "pass": "passed",
}
_COLUMNS = {
    **dict.fromkeys(("case", "name", "group"), pl.String),
    "repeat": pl.Int64,
    "outcome": pl.String,
    "passed": pl.Boolean,
    **dict.fromkeys(("why", "answer"), pl.String),
    "tokens": pl.Int64,
    **dict.fromkeys(("cost", "seconds"), pl.Float64),
}


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    detail: str = ""
    turn: int | None = None
    """From 1, in a case that has turns."""

    @classmethod
    def of(cls, name: str, holds: bool, problem: str) -> Self:
        return cls(name, "pass") if holds else cls(name, "fail", problem)

    def __str__(self) -> str:
        return f"turn {self.turn}, " * bool(self.turn) + f"{self.name}: {self.detail}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    """One repeat of one case. Tokens, cost and seconds are the tested model's, cached or not."""

    case: str
    name: str
    group: str
    stimulus: str
    """The same for cases that ask the model the same."""
    repeat: int
    outcome: Outcome
    error: str | None
    checks: tuple[Check, ...]
    answers: tuple[str, ...]
    references: tuple[str, ...]
    """The skill's files that the model asked to read."""
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float
    calls: int
    cached: int

    @property
    def why(self) -> str | None:
        """Why it did not pass."""
        if self.outcome == "fail":
            return "; ".join(str(check) for check in self.checks if check.status == "fail")
        if self.outcome == "ungraded":
            unsure = (c for c in self.checks if c.status == "not graded")
            return next((f"not graded: {c.detail}" for c in unsure), "the case checks nothing")
        return self.error


@dataclass(frozen=True, slots=True)
class SkillStamp:
    name: str
    version: str
    hash: str
    path: str


@dataclass(frozen=True, slots=True)
class ModelStamp:
    name: str
    server: str | None
    temperature: float | None
    max_reply_tokens: int | None
    constrained: bool


@dataclass(frozen=True, slots=True)
class EvalsStamp:
    path: str
    hash: str
    """Of the cases that ran, with their fixtures."""
    skill_name: str
    cases: int
    left_out: int


@dataclass(frozen=True, kw_only=True, repr=False)
class EvalResult:
    skill: SkillStamp
    model: ModelStamp
    judge: ModelStamp | None
    evals: EvalsStamp
    repeats: int
    trials: tuple[Trial, ...]
    folder: Path | None = None
    """The `out` that it was written to."""

    _repr_html_ = drawn

    @cached_property
    def counts(self) -> dict[str, int]:
        found = Counter(trial.outcome for trial in self.trials)
        return {outcome: found[outcome] for outcome in get_args(Outcome)}

    @property
    def gate(self) -> Gate:
        if self.counts["fail"]:
            return "fail"
        return "pass" if 0 < self.counts["pass"] == len(self.trials) else "inconclusive"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.gate]

    @property
    def reasons(self) -> list[str]:
        return list(summary.reasons(self))

    @cached_property
    def outcomes(self) -> dict[str, tuple[Outcome, ...]]:
        """Each case's, by repeat."""
        found: dict[str, list[Outcome]] = {}
        for trial in self.trials:
            found.setdefault(trial.case, []).append(trial.outcome)
        return {case: tuple(outcomes) for case, outcomes in found.items()}

    @property
    def not_graded(self) -> int:
        """Free-text expectations that nobody graded, counted once a case."""
        return len(
            {(t.case, c.detail) for t in self.trials for c in t.checks if c.status == "not graded"}
        )

    @property
    def cases(self) -> dict[str, int]:
        """Each case counts once, by its worst repeat."""
        worst = Counter(min(found, key=list(_TALLIES).index) for found in self.outcomes.values())
        return {"total": len(self.outcomes)} | {_TALLIES[each]: worst[each] for each in _TALLIES}

    @property
    def loaded(self) -> dict[str, int]:
        """For each file of the skill, the different cases that always passed with it shown."""
        wins = set(self.wins)
        shown = {
            (path, trial.stimulus)
            for trial in self.trials
            if trial.case in wins
            for path in (SKILL_FILE, *trial.references)
        }
        return dict(sorted(Counter(path for path, _ in shown).items()))

    @property
    def wins(self) -> list[str]:
        """The cases that passed in every repeat."""
        return [case for case, found in self.outcomes.items() if set(found) == {"pass"}]

    @property
    def partial(self) -> bool:
        return self.evals.left_out > 0

    @cached_property
    def frame(self) -> pl.DataFrame:
        """One row a trial. `passed` is null for an error and for an ungraded trial."""
        return pl.DataFrame(list(map(_row, self.trials)), _COLUMNS, orient="row")

    def to_json(self) -> dict[str, Any]:
        derived = ("gate", "reasons", "cases", "counts", "not_graded", "loaded", "partial")
        head = {"kind": KIND, "format": FORMAT} | {name: getattr(self, name) for name in derived}
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        del stored["folder"]
        return head | dict(msgspec.to_builtins(stored))

    def save(self, folder: FilePath) -> None:
        output.write(Path(folder), EVAL, self.to_json(), {TRIALS: self.frame})

    def __fspath__(self) -> str:
        """So that it can be given to a gate as `evidence`."""
        if self.folder is None:
            help = "give `lab.eval_skill` an `out`, or `save` this result and name that folder"
            raise UsageError("a gate reads an eval from its folder, and this has none", help=help)
        return str(self.folder)

    def __repr__(self) -> str:
        return "\n".join(summary.lines(self))


def _row(trial: Trial) -> tuple[Any, ...]:
    passed = {"pass": True, "fail": False}.get(trial.outcome)
    spent = trial.input_tokens + trial.output_tokens, trial.cost, trial.seconds
    return (
        *(trial.case, trial.name, trial.group, trial.repeat, trial.outcome, passed, trial.why),
        "\n".join(trial.answers),
        *(spent if trial.calls else (None, None, None)),
    )
