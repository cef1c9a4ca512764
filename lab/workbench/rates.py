"""Rates with intervals that allow for runs of one underlying task being alike."""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import polars as pl

_Z = 1.959964


@dataclass(frozen=True, slots=True)
class Rate:
    """A share of attempts, with its 95% interval."""

    count: int
    total: int
    groups: int
    low: float
    high: float

    def __str__(self) -> str:
        if not self.total:
            return "0 of 0"
        share = self.count / self.total
        return f"{self.count:,} of {self.total:,} ({share:.1%}; 95% interval {self.low:.1%} to {self.high:.1%})"


def rate(attempts: pl.DataFrame, counts: pl.Expr) -> Rate:
    """Wilson's interval, on the number of independent attempts that the groups are worth."""
    groups = attempts.group_by("group").agg(
        count=counts.sum().cast(pl.Int64), total=pl.len().cast(pl.Int64)
    )
    count, total, size = int(groups["count"].sum()), int(groups["total"].sum()), groups.height
    if not total:
        return Rate(0, 0, 0, 0.0, 1.0)
    share = count / total
    spread = float(((groups["count"] - share * groups["total"]) ** 2).sum())
    if size > 1 and spread > 1e-9:
        variance = spread / total**2 * size / (size - 1)
        worth = min(total, share * (1 - share) / variance)
    else:
        # With no variation to measure, the runs of a group are taken to be copies of one.
        worth = total**2 / float((groups["total"] ** 2).sum())
    margin = _Z * sqrt(share * (1 - share) / worth + _Z**2 / (4 * worth**2))
    centre, scale = share + _Z**2 / (2 * worth), 1 + _Z**2 / worth
    low, high = (
        round(min(1.0, max(0.0, (centre + side) / scale)), 6) for side in (-margin, margin)
    )
    return Rate(count, total, size, low, high)
