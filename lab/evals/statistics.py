"""Pass rates and fair comparisons, where the runs of one group are alike.

Every function takes `runs`: one row a run, with the columns `group` (the underlying task or case)
and `passed`. A null there is a run that nobody could decide, and is neither a pass nor a fail.
Comparisons also need `variant`: whatever is being compared.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import lcm, sqrt
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from lab.workbench.rates import Rate, interval, rate, student

__all__ = ["PairedTest", "PassK", "Rate", "compare", "flips", "holm", "pass_ks", "pass_rate"]

Verdict: TypeAlias = Literal["better", "worse", "alike", "too few cases to tell"]

LEVEL = 0.05
MARGIN = 0.05
"""Two variants are alike if the whole interval of their difference lies within this."""
_FINEST_GRID = 5040
_MOST_EXACT_WORK = 200_000_000


@dataclass(frozen=True, slots=True)
class PassK:
    """The chance that `k` runs of one group all pass, with its 95% interval."""

    k: int
    share: float
    groups: int
    """Those with at least `k` decided runs."""
    low: float
    high: float

    def __str__(self) -> str:
        return f"pass^{self.k} {self.share:.1%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True, slots=True)
class PairedTest:
    """How `other` does against `base`, on the groups that both have decided."""

    base: str
    other: str
    groups: int
    gained: int
    """Groups in which `other` passes more often."""
    lost: int
    difference: float
    """The mean over groups of `other`'s pass rate less `base`'s."""
    low: float
    high: float
    p: float
    adjusted: float
    """`p` after Holm's correction for the tests made with it."""

    @property
    def verdict(self) -> Verdict:
        if self.adjusted < LEVEL:
            return "better" if self.difference > 0 else "worse"
        return "alike" if max(-self.low, self.high) <= MARGIN else "too few cases to tell"

    def __str__(self) -> str:
        lead = f"{self.other} against {self.base}: {self.verdict}"
        if not self.groups:
            return f"{lead} (they share no group)"
        points = [f"{100 * each:+.1f}" for each in (self.difference, self.low, self.high)]
        return (
            f"{lead} ({points[0]} points, 95% interval {points[1]} to {points[2]}; up in "
            f"{self.gained:,} and down in {self.lost:,} of {self.groups:,}; "
            f"p = {self.adjusted:.2g})"
        )


def pass_rate(runs: pl.DataFrame) -> Rate:
    """Of the decided runs."""
    return rate(runs.drop_nulls("passed"), pl.col("passed"))


def pass_ks(runs: pl.DataFrame, *, most: int = 8) -> list[PassK]:
    """pass^1, pass^2 and so on, for as long as at least half of the groups have that many runs.

    Where a column `case` divides the groups, the `k` runs are repeats of one case.
    """
    cases, found = _tallies(runs, *({"group", "case"} & {*runs.columns})), []
    chance = pl.lit(1.0)
    for k in range(1, most + 1):
        # C(passes, k) / C(runs, k), a factor at a time.
        chance *= (pl.col("passes") - k + 1).clip(0) / (pl.col("runs") - k + 1)
        enough = cases.filter(pl.col("runs") >= k).select("group", chance=chance)
        if enough.is_empty() or 2 * enough.height < cases.height:
            break
        groups = enough.group_by("group", maintain_order=True).agg(pl.sum("chance"), pl.len())
        low, high = interval(groups["chance"], groups["len"])
        share = float(enough["chance"].sum()) / enough.height
        found.append(PassK(k, share, groups.height, low, high))
    return found


def compare(runs: pl.DataFrame, *, baseline: str | None = None) -> list[PairedTest]:
    """Each variant against the baseline, or every pair if there is none, corrected together."""
    tests = [_test(*pair) for pair in _pairs(runs, baseline)]
    made = iter(holm([test.p for test in tests if test.groups]))
    return [replace(test, adjusted=next(made)) if test.groups else test for test in tests]


def flips(runs: pl.DataFrame, *, baseline: str | None = None) -> pl.DataFrame:
    """For each pair that `compare` tests, the groups where they differ, the greatest loss first."""
    nothing = _tallies(runs.clear(), "group")
    return pl.concat(
        shared.filter(pl.col("difference") != 0)
        .sort("difference", "group")
        .select(pl.lit(base).alias("base"), pl.lit(other).alias("other"), pl.all())
        for base, other, shared in [*_pairs(runs, baseline)] or [("", "", _join(nothing, nothing))]
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them stays at the level."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def _tallies(runs: pl.DataFrame, *keys: str) -> pl.DataFrame:
    decided = runs.drop_nulls("passed").group_by(keys, maintain_order=True)
    return decided.agg(passes=pl.col("passed").sum().cast(pl.Int64), runs=pl.len().cast(pl.Int64))


def _pairs(runs: pl.DataFrame, baseline: str | None) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """With the tallies of the groups that both have decided."""
    variants = runs["variant"].unique(maintain_order=True).to_list()
    tallies = _tallies(runs, "variant", "group")
    of = {name: tallies.filter(variant=name).drop("variant") for name in variants}
    if baseline is None:
        pairs = list(combinations(variants, 2))
    else:
        pairs = [(baseline, other) for other in variants if baseline in of and other != baseline]
    for base, other in pairs:
        yield base, other, _join(of[base], of[other])


def _join(base: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    left, right = (
        tallies.rename({"passes": f"{side}_passes", "runs": f"{side}_runs"})
        for side, tallies in (("base", base), ("other", other))
    )
    base_runs, other_runs = pl.col("base_runs"), pl.col("other_runs")
    gain = pl.col("other_passes") * base_runs - pl.col("base_passes") * other_runs
    shared = left.join(right, on="group", maintain_order="left")
    return shared.with_columns(difference=gain / (base_runs * other_runs))


def _test(base: str, other: str, shared: pl.DataFrame) -> PairedTest:
    """An exact sign-flip test of the groups' differences: McNemar's, with one run a group."""
    differences = shared["difference"].to_numpy()
    grid = min(_FINEST_GRID, lcm(*shared["base_runs"].unique(), *shared["other_runs"].unique()))
    steps = np.rint(differences * grid).astype(int)
    p = _sign_flip(steps[steps != 0].tolist())
    gained, lost = int((differences > 0).sum()), int((differences < 0).sum())
    mean = float(differences.mean()) if shared.height else 0.0
    low, high = _difference_interval(shared["difference"])
    return PairedTest(base, other, shared.height, gained, lost, mean, low, high, p, p)


def _sign_flip(steps: Sequence[int]) -> float:
    """The chance of a sum at least this far from zero, were each sign tossed for."""
    sizes, observed = sorted(map(abs, steps)), abs(sum(steps))
    if not observed:
        return 1.0
    reach = sum(sizes)
    if len(sizes) * reach > _MOST_EXACT_WORK:
        return 2 * NormalDist().cdf(-(observed - 1) / sqrt(sum(size**2 for size in sizes)))
    # The chance that the steps which point down add up to each amount, as far as the tail goes.
    chances = np.zeros((reach - observed) // 2 + 1)
    chances[0] = 1.0
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def _difference_interval(differences: pl.Series) -> tuple[float, float]:
    """With one group added each way, after Bonett and Price: no flip seen is not none possible."""
    if differences.is_empty():
        return -1.0, 1.0
    padded = np.append(differences.to_numpy(), (-1.0, 1.0))
    centre = float(padded.mean())
    margin = student(len(padded) - 1) * float(padded.std()) / sqrt(len(padded))
    return max(-1.0, centre - margin), min(1.0, centre + margin)
