"""A threshold sweep: failures caught against wins lost, for each value tried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import polars as pl

from lab.activity import Activity
from lab.report.diagrams.shapes import Box, Line
from lab.report.view import View, render
from lab.report.wording import clip
from lab.workbench.gate import Gate
from lab.workbench.rates import Rate

_PLOT = Box(64, 34, 800, 270)


class Trial(NamedTuple):
    value: Any
    candidate: Activity
    gate: Gate
    rates: Mapping[str, Rate]
    unknown: int
    """Wins that history cannot judge."""

    @property
    def caught(self) -> int:
        return self.rates["failures_caught"].count

    @property
    def lost(self) -> int:
        return self.rates["wins_lost"].count


class _Dot(NamedTuple):
    x: float
    y: float
    trials: list[Trial]
    text: str
    label: Box | None


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Sweep:
    name: str
    trials: tuple[Trial, ...]

    @property
    def frame(self) -> pl.DataFrame:
        """One row a value: `value`, `caught`, `lost`, `unknown` and `gate`."""
        columns = ("value", "caught", "lost", "unknown", "gate")
        return pl.DataFrame(
            {name: [getattr(trial, name) for trial in self.trials] for name in columns},
            strict=False,
        )

    @property
    def best(self) -> Trial | None:
        """The first of those that pass the gate and catch the most, if any catches a failure."""
        passing = (trial for trial in self.trials if trial.gate == "pass" and trial.caught)
        return max(passing, key=lambda trial: (trial.caught, -trial.lost), default=None)

    def view(self) -> View:
        across = _ticks(max(trial.lost for trial in self.trials))
        up = _ticks(max(trial.caught for trial in self.trials))
        return render(
            "sweep.html",
            f"Sweep of {self.name}",
            sweep=self,
            best=self.best,
            plot=_PLOT,
            across=[(tick, _x(tick, across)) for tick in across],
            up=[(tick, _y(tick, up)) for tick in up],
            path=[(_x(trial.lost, across), _y(trial.caught, up)) for trial in self.trials],
            dots=self._dots(across, up),
        )

    def _dots(self, across: Sequence[int], up: Sequence[int]) -> list[_Dot]:
        """Values with the same score share a dot. A label that has no room is left to the table."""
        alike: dict[tuple[float, float], list[Trial]] = {}
        best = self.best
        for trial in sorted(self.trials, key=lambda trial: trial is not best):
            alike.setdefault((_x(trial.lost, across), _y(trial.caught, up)), []).append(trial)
        taken, dots = [Box(x, y, 0, 0).grown(6) for x, y in alike], []
        for (x, y), trials in alike.items():
            text = ", ".join(clip(trial.value, 16) for trial in trials[:3])
            text += ", …" if trials[3:] else ""
            width = Line(text).width
            places = (Box(x + 9, y + 4, width, 15), Box(x + 9, y - 19, width, 15))
            free = (box for box in places if box.bottom < _PLOT.bottom and box.right < 1000)
            label = next((box for box in free if not any(map(box.meets, taken))), None)
            taken += [label] if label else []
            dots.append(_Dot(x, y, trials, text, label))
        return dots

    def _repr_html_(self) -> str:
        return self.view().html

    def __repr__(self) -> str:
        return f"Sweep of {self.name}: {self.frame}"


def _ticks(most: int) -> range:
    steps = (base * 10**power for power in count() for base in (1, 2, 5))
    step = next(step for step in steps if step * 6 >= most)
    return range(0, max(most, 1) + step, step)


def _x(lost: int, ticks: Sequence[int]) -> float:
    return round(_PLOT.x + _PLOT.width * lost / ticks[-1], 1)


def _y(caught: int, ticks: Sequence[int]) -> float:
    return round(_PLOT.bottom - _PLOT.height * caught / ticks[-1], 1)
