"""Comparisons, skill evals and re-runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lab.evals.compare.comparison import TITLES, Comparison
from lab.evals.compare.standings import SPEND, Standings
from lab.report.view import View, render

if TYPE_CHECKING:
    from lab.evals.rerun.result import Rerun
    from lab.evals.shadow.comparison import SkillComparison
    from lab.evals.shadow.results import EvalResult

_SHOWN = 100
_TESTS = 30
_VERDICT_TONES = {"better": "good", "worse": "bad", "alike": "plain"}
_GRAVITY = ("fail", "broke", "error", "undecided", "ungraded", "failing", "fixed", "skipped")


def standings(found: Standings, title: str = "Standings") -> View:
    """Each variant's pass rate, and the paired tests between them."""
    table = found.table
    tests = sorted((t for t in found.tests if t.groups), key=lambda t: (t.adjusted, t.p))
    return render(
        "standings.html",
        title,
        standings=found,
        rows=table.head(_SHOWN).to_dicts(),
        spend={name: form for name, form in SPEND.items() if table.height and table[name].sum()},
        has_repeats=any(len(each) > 1 for each in found.pass_ks.values()),
        tests=[(test, _VERDICT_TONES.get(test.verdict, "doubt")) for test in tests[:_TESTS]],
        made=len(tests),
    )


def comparison(compared: Comparison) -> View:
    return render(
        "comparison.html",
        "Comparison",
        compared=compared,
        versions=compared.versions.to_dicts(),
        slices=compared.slices.head(_SHOWN).to_dicts(),
        standings=[
            standings(each, TITLES[kind])
            for kind, each in compared.standings.items()
            if each.runs.height
        ],
    )


def skill_eval(result: EvalResult) -> View:
    trials = sorted(result.trials, key=lambda trial: _gravity(trial.outcome))
    return render(
        "eval.html", f"Eval of {result.skill.name}", result=result, trials=trials[:_SHOWN]
    )


def skill_comparison(compared: SkillComparison) -> View:
    arms = compared.arms
    outcomes = {
        case: [arm.outcomes.get(case, ()) for arm in arms.values()]
        for case in next(iter(arms.values())).outcomes
    }
    differing = [(case, row) for case, row in outcomes.items() if len(set(row)) > 1]
    return render(
        "skills.html",
        "Skills and models compared",
        compared=compared,
        standings=standings(compared.standings, "Trials passed"),
        cases=differing[:_SHOWN],
        differing=len(differing),
    )


def rerun(result: Rerun) -> View:
    notable = [trial for trial in result.trials if trial.outcome != "kept"]
    notable.sort(key=lambda trial: _gravity(trial.outcome))
    is_compared = len(result.models) > 1 or result.plan.repeats > 1
    return render(
        "rerun.html",
        f"Re-run of {result.plan.activity.name}",
        result=result,
        trials=notable[:_SHOWN],
        notable=len(notable),
        standings=standings(result.standings, "Runs that keep or fix") if is_compared else "",
    )


def _gravity(outcome: str) -> int:
    return _GRAVITY.index(outcome) if outcome in _GRAVITY else len(_GRAVITY)
