"""Rates with intervals that allow for runs of one underlying task being alike."""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import polars as pl

Z = 1.959963984540054
# Student's 97.5% points where the series below is too rough. scipy is too slow to import here.
_FIRST_T = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912)


@dataclass(frozen=True, slots=True)
class Rate:
    """A share of attempts, with its 95% interval."""

    count: int
    total: int
    groups: int
    low: float
    high: float

    @property
    def share(self) -> float | None:
        return self.count / self.total if self.total else None

    def __str__(self) -> str:
        if not self.total:
            return "0 of 0"
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.count:,} of {self.total:,} ({self.share:.1%}; {interval})"


def rate(attempts: pl.DataFrame, counts: pl.Expr) -> Rate:
    """The share of the rows for which `counts` holds. Rows with the same `group` may be alike."""
    groups = attempts.group_by("group").agg(count=counts.sum(), total=pl.len())
    count, total = groups["count"].cast(pl.Int64), groups["total"].cast(pl.Int64)
    return Rate(int(count.sum()), int(total.sum()), groups.height, *interval(count, total))


def interval(counts: pl.Series, totals: pl.Series) -> tuple[float, float]:
    """Wilson's 95% interval, on the number of independent attempts that the groups are worth."""
    if not totals.sum():
        return 0.0, 1.0
    share = float(counts.sum()) / float(totals.sum())
    worth = _worth(counts.cast(pl.Float64), totals.cast(pl.Float64), share)
    margin = Z * sqrt(share * (1 - share) / worth + Z**2 / (4 * worth**2))
    centre, scale = share + Z**2 / (2 * worth), 1 + Z**2 / worth
    low, high = (min(1.0, max(0.0, (centre + side) / scale)) for side in (-margin, margin))
    return round(low, 6), round(high, 6)


def student(freedom: int) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher series."""
    if freedom <= len(_FIRST_T):
        return _FIRST_T[max(1, freedom) - 1]
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def _worth(counts: pl.Series, totals: pl.Series, share: float) -> float:
    total = float(totals.sum())
    # The least they are worth: the runs of a group are copies of one.
    least = total**2 / float((totals**2).sum())
    if len(totals) == 1 or share in (0, 1) or total == len(totals):
        return least
    # A large group pulls the share toward itself, so its residual understates the spread.
    spread = float(((counts - share * totals) ** 2 / (1 - totals / total)).sum())
    # Where few groups hold the rarer outcome, how alike runs are is barely seen: suppose one
    # more group that went the rare way whole.
    rare = min(share, 1 - share)
    size = total / least
    inflation = (spread * (total - 1) / total + (size * (1 - rare)) ** 2) / (
        total * share * (1 - share) + size * (1 - rare) ** 2
    )
    # Korn and Graubard's correction, as the spread comes from few groups.
    doubt = (student(round(least) - 1) / student(round(total) - 1)) ** 2
    return max(least, total / max(1.0, inflation) / doubt)
