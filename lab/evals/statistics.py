"""Pass rates and fair comparisons, where the runs of one group are alike.

Every function takes `runs`: one row a run, with the columns `group` (the underlying task or case)
and `passed`. A null there is a run that nobody could decide, and is neither a pass nor a fail.
Comparisons also need `variant`: whatever is being compared.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, lcm, sqrt
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from lab.workbench.rates import Rate, interval, rate, student

__all__ = [
    *("PairedTest", "PassK", "Rate", "compare", "flips", "holm"),
    *("paired", "pass_k", "pass_ks", "pass_rate"),
]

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
            f"{self.gained:,} and down in {self.lost:,} of {self.groups:,}; p = {self.adjusted:.2g})"
        )


def pass_rate(runs: pl.DataFrame) -> Rate:
    """Of the decided runs."""
    return rate(runs.drop_nulls("passed"), pl.col("passed"))


def pass_k(runs: pl.DataFrame, k: int) -> PassK | None:
    """None if no group has `k` decided runs."""
    groups = _by_group(runs).filter(pl.col("runs") >= k)
    if not groups.height:
        return None
    tallies = groups.select("passes", "runs").iter_rows()
    chances = pl.Series([comb(passes, k) / comb(count, k) for passes, count in tallies])
    low, high = interval(chances, pl.repeat(1, groups.height, eager=True))
    return PassK(k, float(chances.sum()) / groups.height, groups.height, low, high)


def pass_ks(runs: pl.DataFrame, *, most: int = 8) -> list[PassK]:
    """pass^1, pass^2 and so on, for as long as at least half of the groups have that many runs."""
    found = [each for k in range(1, most + 1) if (each := pass_k(runs, k))]
    return [each for each in found if 2 * each.groups >= found[0].groups]


def paired(runs: pl.DataFrame, base: str, other: str) -> PairedTest:
    """An exact sign-flip test of the groups' differences: McNemar's, with one run a group."""
    pairs = _pairs(runs, base, other)
    differences = pairs["difference"].to_numpy()
    grid = min(_FINEST_GRID, lcm(*{*pairs["base_runs"], *pairs["other_runs"]}))
    p = _sign_flip([step for each in differences if (step := round(each * grid))])
    gained, lost = int((differences > 0).sum()), int((differences < 0).sum())
    mean = float(differences.mean()) if pairs.height else 0.0
    low, high = _difference_interval(pairs["difference"])
    return PairedTest(base, other, pairs.height, gained, lost, mean, low, high, p, p)


def compare(runs: pl.DataFrame, *, baseline: str | None = None) -> list[PairedTest]:
    """Each variant against the baseline, or every pair if there is none, corrected together."""
    variants = runs["variant"].unique(maintain_order=True).to_list()
    pairs = (
        list(combinations(variants, 2))
        if baseline is None
        else [(baseline, other) for other in variants if other != baseline]
    )
    tests = [paired(runs, *pair) for pair in pairs]
    made = iter(holm([test.p for test in tests if test.groups]))
    return [replace(test, adjusted=next(made)) if test.groups else test for test in tests]


def flips(runs: pl.DataFrame, base: str, other: str) -> pl.DataFrame:
    """The groups in which the two pass at different rates, the greatest loss first."""
    return _pairs(runs, base, other).filter(pl.col("difference") != 0).sort("difference", "group")


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them stays at the level."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def _by_group(runs: pl.DataFrame) -> pl.DataFrame:
    decided = runs.drop_nulls("passed").group_by("group", maintain_order=True)
    return decided.agg(passes=pl.col("passed").sum().cast(pl.Int64), runs=pl.len().cast(pl.Int64))


def _pairs(runs: pl.DataFrame, base: str, other: str) -> pl.DataFrame:
    left, right = (
        _by_group(runs.filter(pl.col("variant") == variant)).rename(
            {"passes": f"{side}_passes", "runs": f"{side}_runs"}
        )
        for side, variant in (("base", base), ("other", other))
    )
    gain = pl.col("other_passes") * pl.col("base_runs") - pl.col("base_passes") * pl.col(
        "other_runs"
    )
    return left.join(right, on="group", maintain_order="left").with_columns(
        difference=gain / (pl.col("base_runs") * pl.col("other_runs"))
    )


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
