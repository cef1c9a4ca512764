"""The demonstration: synthetic quotes, the rules distilled from them, and two gates."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from lab.activity import Activity
from lab.api.distilling import distill
from lab.api.examples import example
from lab.api.gates import Tell, gate
from lab.api.runs import simulate
from lab.distill.summary import told
from lab.errors import Place, UsageError
from lab.memory import Dataset
from lab.report.package.folder import PAGE
from lab.tracking.address import VARIABLE, sqlite_uri
from lab.workbench import Explanation, Replay

_TASKS = 400
_FOLDERS = ("tasks", "distilled", "candidate", "overreach")
_MARK = ".lab-demo"


def demo(out: Path, tell: Tell) -> None:
    """`tell` gets each passage of the story as soon as it is known. All files go under `out`."""
    _claim(out)
    store = sqlite_uri(out.resolve() / "tracking" / "mlflow.db")
    baseline = Activity.load(example("quotation/baseline"))
    tell(
        "An agent drafts sales quotes under a model of rules, the baseline, and an account owner\n"
        "releases or rejects each one. If we change the model, do the old wins stay green, and\n"
        "are the old failures blocked? The tasks are synthetic, and no LLM is called."
    )
    with _tracking_in(store):
        tell("== 1. Record some history ==")
        simulate(baseline, tasks=_TASKS, seed=1, into=out / "tasks")
        tasks = Dataset.open(out / "tasks")
        info = tasks.info()
        tell(
            f"{info['tasks']:,} tasks ran under the baseline. {info['wins']:,} attempts were "
            f"released and stood: the wins.\n{info['failures']:,} were rejected, stopped or "
            "disputed later: the failures."
        )

        tell("== 2. Distil a candidate from it ==")
        found = distill(tasks, baseline, out=out / "distilled")
        lines = [f"  * {proposal.statement}" for proposal in found.recommended]
        if found.held_out:
            lines.append(f"On tasks that the search never saw, it {told(found.held_out)}.")
        tell("\n".join(["The candidate is the baseline with these changes:", *lines]))

        tell("== 3. Gate the distilled candidate ==")
        good = gate(tasks, baseline, found.candidate, out=out / "candidate", gate=found.policy)
        tell(_verdict(good))

        tell("== 4. Gate one that overreaches: it cuts every discount cap ==")
        bad = gate(tasks, baseline, example("quotation/overreach"), out=out / "overreach")
        tell(_verdict(bad))

    tell("== 5. Explain a win that it loses ==")
    alone = bad.attempts.filter(pl.col("task").is_unique(), change="lost")
    tell(_first_finding(bad.explain(task := alone["task"][0])))
    tell("== What to open next ==")
    tell(
        f"  {good.gate:<7} {(out / 'candidate' / PAGE).resolve()}\n"
        f"  {bad.gate:<7} {(out / 'overreach' / PAGE).resolve()}\n\n"
        f"  One task in full:   lab explain {shlex.quote(str(out / 'overreach'))} {task} --trace\n"
        f"  What was tracked:   {VARIABLE}={shlex.quote(store)} lab ui\n"
        "  Try it yourself:    lab notebook"
    )


def _claim(out: Path) -> None:
    """Synthetic tasks must not join a dataset of the user's that happens to have the same name."""
    help = "name a new folder with `--out`"
    try:
        for name in () if (out / _MARK).exists() else _FOLDERS:
            if (out / name).exists():
                message = "the demo would write here, and did not make this"
                raise UsageError(message, Place(str(out / name)), help)
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARK).touch()
    except OSError as error:
        raise UsageError(f"cannot write here: {error.strerror}", Place(str(out)), help) from None


def _verdict(result: Replay) -> str:
    """The summary's answer and its two rates. The report lists the attempts."""
    answer, rates = str(result).partition("\n\n")[0], result.rates
    return (
        f"{answer}\n"
        f"  Wins lost:       {rates['wins_lost']}\n"
        f"  Failures caught: {rates['failures_caught']}"
    )


def _first_finding(explanation: Explanation) -> str:
    attempts = tuple(replace(a, candidate=a.candidate[:1]) for a in explanation.attempts)
    return str(replace(explanation, attempts=attempts))


@contextmanager
def _tracking_in(store: str) -> Iterator[None]:
    """Synthetic lessons and gates have no place in the user's own store."""
    own = os.environ.get(VARIABLE)
    os.environ[VARIABLE] = store
    try:
        yield
    finally:
        del os.environ[VARIABLE]
        if own is not None:
            os.environ[VARIABLE] = own
