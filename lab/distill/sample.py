"""Splits history by group into what the search may see and what it is tried on."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import polars as pl

from lab.memory import Dataset

SEARCHED_ATTEMPTS = 2_500
"""The most that the search reads, from groups with a failure and again from groups without."""
SEARCHED_ENTRIES = 100_000
TRIED_ATTEMPTS = 3_000
"""The most held-out attempts that a proposal is tried on alone. The candidate meets them all."""


@dataclass(frozen=True, slots=True)
class Split:
    dataset: Dataset
    attempts: pl.DataFrame
    """Task, group and label, and whether it is `fitted` or else `tried`."""

    @property
    def fitted(self) -> Dataset:
        return self._part(pl.col("fitted"), "fitted")

    @property
    def tried(self) -> Dataset:
        """The fitted groups, and enough of the others."""
        return self._part(pl.col("fitted") | pl.col("tried"), "tried")

    @property
    def fitted_tasks(self) -> list[str]:
        return self.attempts.filter("fitted")["task"].unique(maintain_order=True).to_list()

    @property
    def fitted_groups(self) -> set[str]:
        return set(self.attempts.filter("fitted")["group"])

    @property
    def is_all_tried(self) -> bool:
        return bool((self.attempts["fitted"] | self.attempts["tried"]).all())

    @property
    def win_weight(self) -> float:
        """How many wins a fitted win stands for, where a fitted failure stands for one."""
        shares = dict(self.attempts.group_by("label").agg(pl.mean("fitted")).iter_rows())
        if self.is_all_tried or not (shares.get("win") and shares.get("failure")):
            return 1.0
        return float(shares["failure"] / shares["win"])

    def _part(self, chosen: pl.Expr, name: str) -> Dataset:
        return self.dataset.restrict(self.attempts.filter(chosen)["task"].unique(), {"part": name})


def split(dataset: Dataset, *, hold_out: float, seed: int) -> Split:
    """Holds out that share of the groups with a failure and of those without, or more if many."""
    sizes = dataset.scan(inputs_only=True).group_by("task").agg(entries=pl.len()).collect()
    attempts = dataset.attempts().select("task", "group", "label")
    groups = (
        attempts.join(sizes, on="task")
        .group_by("group")
        .agg(
            pl.sum("entries"),
            size=pl.len(),
            failed=(pl.col("label") == "failure").any(),
            won=(pl.col("label") == "win").any(),
        )
    )
    lots = [
        hashlib.blake2b(f"{seed}:{g}".encode(), digest_size=8).digest() for g in groups["group"]
    ]
    stratum = pl.col("failed").cast(pl.Int8) + (pl.col("failed") | pl.col("won")).cast(pl.Int8)

    def before(amount: pl.Expr) -> pl.Expr:
        return (amount.cum_sum() - amount).over(stratum)

    fitted = (
        ((pl.int_range(pl.len()) + 0.5) / pl.len() < 1 - hold_out).over(stratum)
        & (before(pl.col("size")) < SEARCHED_ATTEMPTS)
        & (before(pl.col("entries")) < SEARCHED_ENTRIES)
    )
    groups = (
        groups.with_columns(lot=pl.Series(lots, dtype=pl.Binary))
        .sort("lot")
        .with_columns(fitted=fitted)
        .with_columns(left=pl.when("fitted").then(0).otherwise("size"))
        .select("group", "fitted", tried=pl.col("left").cum_sum() - pl.col("left") < TRIED_ATTEMPTS)
    )
    return Split(dataset, attempts.join(groups, on="group", maintain_order="left"))
