"""Evals and comparisons of skills."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from lab.activity import Activity
from lab.activity.skills import Skill
from lab.api.library import open_activity
from lab.errors import UsageError
from lab.evals import shadow, statistics
from lab.evals.shadow import EvalResult, SkillComparison, comparison, results, skills
from lab.files import FilePath, keep_outside
from lab.llm import Door
from lab.progress import Progress
from lab.tracking.runs import log_run
from lab.workbench.evidence import EVAL

GivenSkill: TypeAlias = Skill | Activity | FilePath


def eval_skill(
    evals: FilePath,
    skill: GivenSkill,
    model: str,
    *,
    out: FilePath | None = None,
    judge: str | None = None,
    repeats: int = 1,
    cases: Iterable[str | int] = (),
    constrain: bool = False,
    door: Door | None = None,
    track: bool = True,
    progress: Progress | None = None,
) -> EvalResult:
    """With `out`, replies are cached there, and the result is written there and tracked."""
    (result,) = _evaluate(
        evals, [skill], [model], out, judge, repeats, cases, constrain, door, progress
    )
    if out is not None:
        result = replace(result, folder=Path(out))
        result.save(out)
        if track:
            track_eval(result, Path(out))
    return result


def compare_skills(
    evals: FilePath,
    skills: GivenSkill | Sequence[GivenSkill],
    models: str | Sequence[str],
    *,
    out: FilePath | None = None,
    judge: str | None = None,
    repeats: int = 1,
    cases: Iterable[str | int] = (),
    constrain: bool = False,
    door: Door | None = None,
    track: bool = True,
    progress: Progress | None = None,
) -> SkillComparison:
    """Every skill on every model. The first skill is the baseline, or else the first model."""
    given = list(skills) if isinstance(skills, list | tuple) else [skills]
    names = [models] if isinstance(models, str) else list(models)
    if len(given) * len(names) < 2:
        raise UsageError("there is nothing to compare", help="name a second skill or model")
    found = _evaluate(evals, given, names, out, judge, repeats, cases, constrain, door, progress)
    compared = SkillComparison(found, len(names))
    if out is not None:
        compared.save(out)
        if track:
            track_comparison(compared, Path(out))
    return compared


def open_skill(given: GivenSkill, name: str = "") -> Skill:
    """A skill as it is, or from its folder, or from an activity, which `NAME@live` may name."""
    if isinstance(given, Skill):
        return given
    if not isinstance(given, Activity) and (Path(given).exists() or "@" not in str(given)):
        return shadow.open_skill(Path(given), name)
    activity = open_activity(given)
    return activity.skills[skills.chosen(activity.skills, name, activity.origin)]


def track_eval(result: EvalResult, out: Path, *, parent: str | None = None) -> str:
    frame = result.frame
    rate = statistics.pass_rate(frame)
    metrics: dict[str, Any] = {**result.counts, "not_graded": result.not_graded}
    metrics |= {"rate": rate.share, "low": rate.low, "high": rate.high}
    metrics |= {f"pass_{each.k}": each.share for each in statistics.pass_ks(frame)}
    metrics |= {name: frame[name].sum() for name in ("tokens", "cost") if frame[name].count()}
    metrics["seconds_per_trial"] = frame["seconds"].mean()
    document = result.to_json()
    stamps = ("skill", "model", "judge", "evals")
    params = {f"{part}.{k}": v for part in stamps for k, v in (document[part] or {}).items()}
    return log_run(
        "evals",
        f"{result.skill.name} {result.skill.version} on {result.model.name}",
        out=out,
        artifacts=[EVAL, results.TRIALS],
        params=params | {"repeats": result.repeats, "gate": result.gate},
        metrics=metrics,
        tags={"gate": result.gate},
        parent=parent,
    )


def track_comparison(compared: SkillComparison, out: Path) -> str:
    first = next(iter(compared.arms.values()))
    run = log_run(
        "comparisons",
        f"skills on {first.evals.path}",
        out=out,
        artifacts=[comparison.COMPARISON, results.TRIALS],
        params={"arms": list(compared.arms), "evals": first.evals.hash, "repeats": first.repeats},
        metrics=compared.standings.metrics,
        tags={"gate": compared.gate},
    )
    for name, arm in compared.arms.items():
        track_eval(arm, out / compared.folder_of(name), parent=run)
    return run


def _evaluate(
    evals: FilePath,
    given: Sequence[Any],
    models: Sequence[str],
    out: FilePath | None,
    judge: str | None,
    repeats: int,
    cases: Iterable[str | int],
    constrain: bool,
    door: Door | None,
    progress: Progress | None,
) -> list[EvalResult]:
    if out is not None:
        comparison.retract(Path(out))
    suite = shadow.read_suite(
        Path(evals), map(str, [cases] if isinstance(cases, str | int) else cases)
    )
    opened = [open_skill(each, suite.skill_name) for each in given]
    door = (door or Door()).caching_in(out)
    keep_outside([skill.folder for skill in opened], out, door.cache)
    return shadow.evaluate(
        suite,
        opened,
        [door.client(model) for model in models],
        judge_client=door.client(judge) if judge is not None else None,
        repeats=repeats,
        constrain=constrain,
        concurrency=door.concurrency,
        progress=progress,
    )
