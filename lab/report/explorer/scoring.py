"""Scores an edited candidate: at once where that is quick, and else by way of a sample."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from lab.activity import Activity
from lab.workbench import Replay, replay
from lab.workbench.replaying import Screening
from lab.workbench.spreading import Spread

Tell: TypeAlias = Callable[["FullReplay", Replay | Exception], None]

_WORTH_A_SAMPLE = 3
"""How many times larger than the sample a dataset must be."""


def rescored(original: Replay, candidate: Activity) -> Replay:
    """Under the same gate file. Re-runs and evals were of another candidate, so they lapse."""
    arguments = (original.dataset, original.baseline, candidate, original.policy)
    return replay(*arguments, spread=Spread(jobs=1), keep=True)


def is_quick(original: Replay, candidate: Activity) -> bool:
    """Whether the dataset remembers enough to score all its tasks at once."""
    return Screening(original.dataset, original.baseline, [candidate]).is_quick


def sampled(original: Replay, size: int) -> Replay:
    """Its tasks and attempts, cut to about `size` tasks in whole groups drawn at random.

    The gate of a sample means nothing. A small replay is given back as it is.
    """
    tasks = original.attempts.select("task", "group").unique("task", maintain_order=True)
    if tasks.height <= _WORTH_A_SAMPLE * size:
        return original
    groups = tasks.group_by("group", maintain_order=True).len()
    drawn = groups.sample(fraction=1, shuffle=True, seed=0).filter(
        pl.col("len").cum_sum() - pl.col("len") < size
    )
    chosen = tasks.join(drawn, on="group", how="semi")["task"]
    return replace(
        original,
        attempts=original.attempts.filter(pl.col("task").is_in(chosen.implode())),
        dataset=original.dataset.restrict(chosen, {"sample": size}),
    )


class FullReplay:
    """In a process of its own, so that the kernel stays free and a later edit can end it."""

    def __init__(self, original: Replay, candidate: Activity, tell: Tell) -> None:
        import loky  # type: ignore[import-untyped]

        self._pool = loky.ProcessPoolExecutor(
            1,
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            # A kernel forces colour on its children, and the progress bar would land in a cell.
            env={"TTY_COMPATIBLE": "0"},
        )
        self._future = self._pool.submit(
            replay, original.dataset, original.baseline, candidate, original.policy
        )
        self._waiter = threading.Thread(target=self._await, args=(candidate, tell), daemon=True)
        self._waiter.start()

    def wait(self) -> None:
        """Returns once the outcome has been told."""
        self._waiter.join()

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _await(self, candidate: Activity, tell: Tell) -> None:
        try:
            # The copy that comes back has lost its increments.
            outcome = replace(self._future.result(), candidate=candidate)
        except Exception as error:
            outcome = error
        self.stop()
        tell(self, outcome)
