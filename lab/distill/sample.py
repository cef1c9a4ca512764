"""Splits history by group into what the search may see and what it is tried on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import polars as pl

from lab.memory import Dataset
from lab.workbench import GatePolicy

SEARCHED_ATTEMPTS = 2_500
"""The most that the search reads, from groups with a failure and again from groups without."""
SEARCHED_ENTRIES = 100_000
TRIED_ATTEMPTS = 3_000
"""The most held-out attempts that a proposal is tried on alone. The candidate meets them all."""

_MOST_TURNS = 5
_SHORT = 300


@dataclass(frozen=True, eq=False)
class Split:
    dataset: Dataset
    attempts: pl.DataFrame
    """Task, group and label, and whether it is `fitted` or else `tried`."""

    @cached_property
    def fitted(self) -> Dataset:
        return self._part(pl.col("fitted"), "fitted")

    @cached_property
    def tried(self) -> Dataset:
        """The fitted groups, and enough of the others."""
        return self._part(pl.col("fitted") | pl.col("tried"), "tried")

    @cached_property
    def fitted_tasks(self) -> list[str]:
        return self.attempts.filter("fitted")["task"].unique(maintain_order=True).to_list()

    @cached_property
    def fitted_groups(self) -> set[str]:
        return set(self.attempts.filter("fitted")["group"])

    @cached_property
    def win_weight(self) -> float:
        """How many wins a fitted win stands for, where a fitted failure stands for one."""
        shares = dict(self.attempts.group_by("label").agg(pl.mean("fitted")).iter_rows())
        if self.attempts.height <= SEARCHED_ATTEMPTS or not (
            shares.get("win") and shares.get("failure")
        ):
            return 1.0
        return float(shares["failure"] / shares["win"])

    def _part(self, chosen: pl.Expr, name: str) -> Dataset:
        return self.dataset.restrict(self.attempts.filter(chosen)["task"].unique(), {"part": name})


def splits(dataset: Dataset, *, hold_out: float, seed: int) -> list[Split]:
    """One split; or, of a short history, several that each hold out other groups.

    Each holds out that share of the groups with a failure and of those without, or more if many.
    """
    attempts = dataset.attempts().select("task", "group", "label")
    groups = _groups(dataset, attempts, seed)
    # Where the groups held out are too few to pass a gate, nothing is gained by sparing them.
    is_short = 0 < hold_out * groups.filter("won").height < GatePolicy().min_wins
    turns = min(_MOST_TURNS, int(1 / hold_out)) if is_short and groups.height <= _SHORT else 1
    marked = (_marked(groups, hold_out, turn) for turn in range(turns))
    return [Split(dataset, attempts.join(m, on="group", maintain_order="left")) for m in marked]


def _groups(dataset: Dataset, attempts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """In an order drawn by lot."""
    sizes = dataset.scan(inputs_only=True).group_by("task").agg(entries=pl.len()).collect()
    label = pl.col("label")
    groups = (
        attempts.join(sizes, on="task")
        .group_by("group")
        .agg(
            pl.sum("entries"),
            size=pl.len(),
            failed=(label == "failure").any(),
            won=(label == "win").any(),
        )
    )
    lots = [blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in groups["group"]]
    stratum = pl.col("failed").cast(pl.Int8) + (pl.col("failed") | pl.col("won")).cast(pl.Int8)
    return groups.with_columns(stratum=stratum, lot=pl.Series(lots, dtype=pl.Binary)).sort("lot")


def _marked(groups: pl.DataFrame, hold_out: float, turn: int) -> pl.DataFrame:
    def before(amount: pl.Expr) -> pl.Expr:
        return (amount.cum_sum() - amount).over("stratum")

    place = ((pl.int_range(pl.len()) + 0.5) / pl.len()).over("stratum")
    may_fit = (place + turn * hold_out) % 1 < 1 - hold_out
    fitted = (
        may_fit
        & (before(pl.col("size") * may_fit) < SEARCHED_ATTEMPTS)
        & (before(pl.col("entries") * may_fit) < SEARCHED_ENTRIES)
    )
    left = pl.col("size") * ~pl.col("fitted")
    # The same share of each stratum, so that wins and failures keep their proportion.
    tried = before(left) < left.sum().over("stratum") * (TRIED_ATTEMPTS / left.sum())
    return groups.with_columns(fitted=fitted).select("group", "fitted", tried=tried)
