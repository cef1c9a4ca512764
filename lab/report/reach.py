"""How much of the candidate history reached."""

from __future__ import annotations

from itertools import islice

import polars as pl

from lab import dmn
from lab.report import tables
from lab.report.view import View, render
from lab.workbench import Replay

_RULES = 150
_TABLES = 20


def coverage(result: Replay) -> View:
    """The wins that reached each rule, and the attempts that hit each row of each table."""
    rules = result.coverage.filter(pl.col("kind") != "row")
    hits = table_hits(result)
    return render(
        "coverage.html",
        "Coverage",
        rules=rules.sort(pl.col("count") > 0, maintain_order=True).head(_RULES).rows(),
        total=rules.height,
        reached=rules.filter(pl.col("count") > 0).height,
        wins=result.wins["total"],
        tables=[tables.table(*pair, limit=50) for pair in islice(hits.items(), _TABLES)],
        all_tables=len(hits),
    )


def table_hits(result: Replay) -> dict[dmn.Table, dict[int, int]]:
    """For each of the candidate's tables, the attempts that hit each rule, by its number."""
    counts = iter(result.coverage.filter(kind="row")["count"])
    return {
        table: {rule.number: next(counts) for rule in table.rules}
        for table in result.candidate.logic.tables
    }
