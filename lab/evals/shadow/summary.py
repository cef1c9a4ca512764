"""An eval's result in words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from lab.evals import statistics
from lab.text import counted, first_few

if TYPE_CHECKING:
    from lab.evals.shadow.results import EvalResult, Trial

_CASES_SHOWN, _ERRORS_SHOWN, _IDS_SHOWN = 20, 3, 5


def some(ids: Iterable[str]) -> str:
    return first_few(dict.fromkeys(ids), _IDS_SHOWN)


def one_line(text: str) -> str:
    """A model's words must not move the cursor, or pass for a line of the summary."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)[:400]


def reasons(result: EvalResult) -> Iterator[str]:
    told = {
        "fail": "failed ({})",
        "error": "met an error ({}); run the same command again to retry only those",
        "ungraded": "went ungraded ({}); add a check, or name a `--judge` that can tell",
    }
    for outcome, text in told.items():
        if cases := [case for case, found in result.outcomes.items() if outcome in found]:
            yield f"{counted(len(cases), 'case')} {text.format(some(cases))}"


def lines(result: EvalResult) -> Iterator[str]:
    skill, repeats = result.skill, f", {result.repeats} times each" * (result.repeats > 1)
    yield f"{skill.name} {skill.version} ({skill.hash[:12]}) on {result.model.name}"
    yield f"{counted(result.evals.cases, 'case')} of {result.evals.path}{repeats}"
    if shown := [*_setbacks(result), *errors(result.trials)]:
        yield from ("", *shown)
    yield ""
    yield f"Passed: {statistics.pass_rate(result.frame)}"
    if len(found := statistics.pass_ks(result.frame)) > 1:
        yield ", ".join(map(str, found[1:]))
    yield from _spending(result)
    yield from notes(result)
    yield f"\nEval: {result.gate}"
    yield from (f"  {reason}" for reason in reasons(result))


def errors(trials: Iterable[Trial]) -> Iterator[str]:
    causes = Counter(one_line(trial.error) for trial in trials if trial.error)
    for cause, count in causes.most_common(_ERRORS_SHOWN):
        yield f"error     {counted(count, 'trial')}: {cause}"
    if (left := len(causes) - _ERRORS_SHOWN) > 0:
        yield f"error     and {counted(left, 'other cause')}"


def notes(result: EvalResult) -> Iterator[str]:
    if result.not_graded:
        why = "" if result.judge else "; a `--judge` can grade them"
        yield f"Not graded: {counted(result.not_graded, 'free-text expectation')}{why}"
    if result.partial:
        yield f"Not run: {counted(result.evals.left_out, 'other case')} of the file"
    if result.evals.skill_name not in ("", result.skill.name):
        yield f"The cases were written for another skill, `{result.evals.skill_name}`"


def _setbacks(result: EvalResult) -> Iterator[str]:
    worst: dict[str, Trial] = {}
    for outcome in ("fail", "ungraded"):
        for trial in result.trials:
            if trial.outcome == outcome:
                worst.setdefault(trial.case, trial)
    for case, trial in list(worst.items())[:_CASES_SHOWN]:
        times = result.outcomes[case].count(trial.outcome)
        share = f"  ({times} of {result.repeats})" * (result.repeats > 1)
        yield f"{trial.outcome:<8}  {one_line(case)}  {one_line(trial.name)}".rstrip() + share
        yield f"          {one_line(trial.why or '')}"
    if (left := len(worst) - _CASES_SHOWN) > 0:
        yield f"and {counted(left, 'more case')}"


def _spending(result: EvalResult) -> Iterator[str]:
    answered = [trial for trial in result.trials if trial.calls]
    if not answered:
        return
    calls, cached = sum(t.calls for t in answered), sum(t.cached for t in answered)
    tokens = sum(t.input_tokens + t.output_tokens for t in answered)
    costs = [trial.cost for trial in answered]
    cost = "price unknown" if None in costs else f"${sum(each or 0 for each in costs):,.4f}"
    seconds = sum(trial.seconds for trial in answered) / calls
    yield (
        f"Calls: {calls:,} ({cached:,} from the cache), {counted(tokens, 'token')}, {cost}, "
        f"{seconds:.2f} s a reply"
    )
