"""Skills by models on one suite. Each pairing is an arm."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from lab.display import drawn
from lab.evals import output, statistics
from lab.evals.compare.standings import Standings
from lab.evals.shadow import summary
from lab.evals.shadow.results import TRIALS, EvalResult
from lab.files import FilePath
from lab.text import counted
from lab.workbench.evidence import EVAL
from lab.workbench.gate import EXIT_CODES, Gate

COMPARISON = "comparison.json"
ARMS = "arms"
FORMAT = "replay-lab/skill-comparison@1"


class SkillComparison:
    """The first skill is the baseline, on each model. With one skill, the first model is."""

    _repr_html_ = drawn

    def __init__(self, found: Sequence[EvalResult], models: int) -> None:
        """`found` holds each skill's results on all the `models`, skill after skill."""
        skills = _distinct([_skill_names(result) for result in found[::models]])
        llms = _distinct([_model_names(result) for result in found[:models]])
        parts = [names for names in (skills, llms) if len(names) > 1] or [skills]
        self.arms = dict(zip(map(" on ".join, product(*parts)), found, strict=True))
        names, width = list(self.arms), models if len(skills) > 1 else 1
        self._baselines = {name: names[at % width] for at, name in enumerate(names) if at >= width}
        self._sole_baseline = names[0] if len(skills) > 1 and models == 1 else None

    @cached_property
    def frame(self) -> pl.DataFrame:
        """One row a trial."""
        return pl.concat(
            arm.frame.select(
                pl.lit(name).alias("variant"),
                pl.lit(arm.skill.hash).alias("skill"),
                pl.lit(arm.model.name).alias("model"),
                pl.all(),
            )
            for name, arm in self.arms.items()
        )

    @cached_property
    def standings(self) -> Standings:
        return Standings(self.frame, baseline=self._sole_baseline)

    @cached_property
    def broken(self) -> dict[str, list[str]]:
        """For each arm, the cases that it fails and its baseline passed in every repeat."""
        found = {
            name: [c for c in self.arms[base].wins if "fail" in self.arms[name].outcomes[c]]
            for name, base in self._baselines.items()
        }
        return {name: cases for name, cases in found.items() if cases}

    @cached_property
    def flips(self) -> pl.DataFrame:
        """The cases that an arm passes more or less often than its baseline."""
        by_case = self.frame.with_columns(group="case")
        return pl.concat(
            statistics.flips(by_case.filter(pl.col("variant").is_in([base, name])), baseline=base)
            for name, base in self._baselines.items()
        ).rename({"group": "case"})

    @property
    def gate(self) -> Gate:
        return "fail" if self.broken else "inconclusive" if self.reasons else "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.gate]

    @cached_property
    def reasons(self) -> list[str]:
        return list(self._reasons())

    def folder_of(self, name: str) -> Path:
        """Where an arm's own result goes, within the comparison's folder."""
        number = list(self.arms).index(name) + 1
        return Path(ARMS, f"{number}-" + re.sub(r"[^\w.]+", "-", name)[:60].strip("-."))

    def to_json(self) -> dict[str, Any]:
        arms = [
            {
                "variant": name,
                "folder": self.folder_of(name).as_posix(),
                "gate": arm.gate,
                "skill": arm.skill,
                "model": arm.model,
                "baseline": self._baselines.get(name),
            }
            for name, arm in self.arms.items()
        ]
        first = next(iter(self.arms.values()))
        return {
            "format": FORMAT,
            "gate": self.gate,
            "reasons": self.reasons,
            "broken": self.broken,
            "evals": first.evals,
            "judge": first.judge,
            "repeats": first.repeats,
            "arms": arms,
            "case_flips": self.flips.to_dicts(),
            **self.standings.to_json(),
        }

    def save(self, folder: FilePath) -> None:
        retract(Path(folder))
        for name, arm in self.arms.items():
            arm.save(Path(folder, self.folder_of(name)))
        output.write(Path(folder), COMPARISON, self.to_json(), {TRIALS: self.frame})

    def __repr__(self) -> str:
        first = next(iter(self.arms.values()))
        repeats = f", {first.repeats} times each" * (first.repeats > 1)
        head = f"{counted(first.evals.cases, 'case')} of {first.evals.path}{repeats}"
        remarks = [
            *summary.errors(trial for arm in self.arms.values() for trial in arm.trials),
            *summary.notes(first),
        ]
        verdict = [f"Comparison: {self.gate}", *(f"  {reason}" for reason in self.reasons)]
        sections = [head], [str(self.standings)], self._flip_lines(), remarks, verdict
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _flip_lines(self) -> Iterator[str]:
        change = pl.col("difference")
        for name, base in self._baselines.items():
            for word, moved in (("worse", change < 0), ("better", change > 0)):
                if cases := self.flips.filter(moved, other=name)["case"].to_list():
                    yield f"Cases in which {name} does {word} than {base}: {summary.some(cases)}"

    def _reasons(self) -> Iterator[str]:
        for name, cases in self.broken.items():
            lost = f"{counted(len(cases), 'case')} that {self._baselines[name]} passes"
            yield f"{name} fails {lost} ({summary.some(cases)})"
        rates = self.standings.rates
        for name, base in self._baselines.items():
            is_whole = rates[name].total == len(self.arms[name].trials)
            if not self.arms[base].wins:
                yield f"{base} passes no case every time, so {name} has no win to keep"
            elif is_whole and name not in self.broken and rates[name].count < rates[base].count:
                yield f"{name} passes fewer trials than {base}; more `--repeats` may tell why"
        for name, arm in self.arms.items():
            if undecided := arm.counts["error"] + arm.counts["ungraded"]:
                yield f"{name} has {counted(undecided, 'trial')} in error or ungraded"


def retract(folder: Path) -> None:
    """Removes the results of any earlier eval or comparison, and leaves the cache."""
    arms = (path for name in (EVAL, TRIALS) for path in folder.glob(f"{ARMS}/*/{name}"))
    output.retract(folder, folder / COMPARISON, folder / EVAL, folder / TRIALS, *arms)


def _skill_names(result: EvalResult) -> tuple[str, ...]:
    skill = result.skill
    return skill.name, f"{skill.name} {skill.version}", skill.path


def _model_names(result: EvalResult) -> tuple[str, ...]:
    return result.model.name, f"{result.model.name}@{result.model.server}"


def _distinct(choices: Sequence[tuple[str, ...]]) -> list[str]:
    """The shortest kind of name that tells them all apart."""
    for names in zip(*choices, strict=True):
        if len(set(names)) == len(names):
            return list(names)
    return [f"{names[0]} #{number}" for number, names in enumerate(choices, 1)]
