"""A re-run in a few lines of text: the wins that broke, the failures fixed, and what is open."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from lab.text import clipped, counted, printable

if TYPE_CHECKING:
    from lab.evals.rerun.result import Rerun

_SHOWN, _CAUSES_SHOWN = 5, 3


def summarise(rerun: Rerun) -> str:
    sections = _answer, _wins, _failures, _left_open, _spending
    texts = ("\n".join(map(printable, section(rerun))) for section in sections)
    return "\n\n".join(filter(None, [*texts, *_standings(rerun)]))


def _answer(rerun: Rerun) -> Iterator[str]:
    plan, wins = rerun.plan, rerun.wins
    if wins["broke"]:
        meaning = f"a win broke in {counted(wins['broke'], 'run')}"
    elif errors := wins["error"] + rerun.failures["error"]:
        meaning = f"the provider failed in {counted(errors, 'run')}; the same command retries those"
    elif wins["undecided"]:
        meaning = f"a win is undecided in {counted(wins['undecided'], 'run')}"
    elif rerun.gate == "pass":
        meaning = "no win broke" if wins["kept"] else "no win was re-run, so none broke"
    elif plan.start == "refusal" and not rerun.trials:
        meaning = "the activity refuses nothing in these tasks, so nothing was re-run"
    else:
        meaning = "no run could be judged"
    yield f"{rerun.gate.upper()}: {meaning}"
    attempts = counted(len({(trial.task, trial.attempt) for trial in rerun.trials}), "attempt")
    start = f"the {plan.start}" if isinstance(plan.start, str) else f"entry {plan.start}"
    yield (
        f"Re-ran {attempts} from {start}{f', {plan.repeats} times each' * (plan.repeats > 1)}, "
        f"with {plan.activity.name} {plan.activity.hash[:12]} on {', '.join(rerun.models)}"
    )


def _wins(rerun: Rerun) -> Iterator[str]:
    if (rates := rerun.rates)["wins_kept"].total:
        yield f"Wins broken: {rates['wins_broken']}"
        yield from _listed(rerun, "broke")
        effects = [tool.effect for tool in rerun.plan.activity.manifest.tools.values()]
        if rerun.wins["broke"] and len(effects) > 1 and "read" not in effects:
            yield (
                "  Every tool is declared to write, so even another look-up breaks a win. To "
                "declare a read: lab amend ACTIVITY --set tools.NAME.effect read --out ACTIVITY"
            )
        yield f"Wins kept: {rates['wins_kept']}{_rest(rerun.wins, 'undecided', 'error')}"


def _failures(rerun: Rerun) -> Iterator[str]:
    if (fixed := rerun.rates["failures_fixed"]).total:
        rest = _rest(rerun.failures, "failing", "undecided", "error")
        yield f"Failures that now succeed: {fixed}{rest}"
        yield from _listed(rerun, "fixed")


def _left_open(rerun: Rerun) -> Iterator[str]:
    if undecided := rerun.wins["undecided"] + rerun.failures["undecided"]:
        yield f"Undecided: {counted(undecided, 'run')}"
        yield from _listed(rerun, "undecided")
    for outcome in ("error", "skipped"):
        causes = Counter(trial.reason for trial in rerun.trials if trial.outcome == outcome)
        for cause, count in causes.most_common(_CAUSES_SHOWN):
            yield f"{outcome.capitalize()}: {counted(count, 'run')}, as {clipped(cause, 300)}"


def _spending(rerun: Rerun) -> Iterator[str]:
    runs = rerun.runs
    if idle := sum(trial.outcome == "kept" and trial.fork is None for trial in rerun.trials):
        yield f"No model had a turn in {counted(idle, 'run')} that kept a win"
    if mocked := (runs["mocked"] > 0).sum():
        yield f"Mocks answered in {counted(int(mocked), 'run')}"
    if calls := runs["calls"].sum():
        is_priced = not runs.filter(runs["calls"] > 0)["cost"].has_nulls()
        cost = f"${runs['cost'].sum():,.4f}" if is_priced else "price unknown"
        yield (
            f"Calls: {calls:,} ({runs['cached'].sum():,} from the cache), {runs['tokens'].sum():,} "
            f"tokens, {cost}, {float(runs['seconds'].sum()) / float(calls):.2f} s a reply"
        )


def _standings(rerun: Rerun) -> Iterator[str]:
    if (len(rerun.models) > 1 or rerun.plan.repeats > 1) and rerun.standings.runs.height:
        yield f"Runs shown to keep a win or fix a failure:\n{rerun.standings}"


def _listed(rerun: Rerun, outcome: str) -> Iterator[str]:
    """Wins first, since they decide."""
    runs = rerun.runs.filter(outcome=outcome).sort("label", descending=True, maintain_order=True)
    for run in runs.head(_SHOWN).iter_rows(named=True):
        model = f"  {run['model']}" * (len(rerun.models) > 1)
        fork = f"  from entry {run['fork']}" * (run["fork"] is not None)
        name = run["counterfactual"] or run["task"]
        yield f"  {name}  {run['label']}, attempt {run['attempt']}{fork}{model}"
        yield f"    {clipped(run['reason'], 300)}"
    if (left := runs.height - _SHOWN) > 0:
        yield f"  and {left:,} more, in runs.parquet"


def _rest(counts: Mapping[str, int], *outcomes: str) -> str:
    rest = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in outcomes if counts[outcome])
    return f"; {rest}" * bool(rest)
