"""Some tasks as they were recorded, before any model has a say."""

from __future__ import annotations

from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import NamedTuple

import polars as pl

from lab.coded import Coded, combined, up_to
from lab.memory.attempts import stands_for_submission
from lab.memory.shapes import Shapes
from lab.workbench.survival import Survivors

_OUTCOMES = ("failed", "unanswered", "awaited", "unsubmitted", "declared")


class Symbol(NamedTuple):
    """An entry without its payload.

    A request's status also tells what came of it: `failed`, or `unanswered` if nothing did.
    A call that nobody answered is `awaited`. A release or an end that stands for the submission is
    `unsubmitted`. A start's status is `declared` if the recording version left a declaration.
    """

    type: str
    name: str
    status: str

    @property
    def is_fed(self) -> bool:
        """How a task went is for scoring. A model never sees it."""
        return self.type not in ("signal", "end") or self.status == "unsubmitted"


class Footage:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self.symbols = combined(
            lambda words, outcome: Symbol(words[0], words[1], outcome or words[2]),
            Coded(shapes.distinct["symbol"], shapes.symbols.rows()),
            Coded(_outcomes(shapes.spelt), [*_OUTCOMES, None]),
        )
        """Of the entries of each shape."""
        self.survivors = Survivors(shapes)

    def steps_given(self, fields: Collection[str]) -> set[str]:
        """The steps whose arguments may ever have had one of these fields."""
        shapes, is_asked = self.shapes, self.symbols.where(lambda s: s.type in ("request", "call"))
        asked = shapes.distinct.filter(is_asked)
        numbers, picks = shapes.each(asked["shape"], up_to(shapes.tasks))
        args = shapes.read("detail", numbers, asked["row"].gather(picks))
        # A key may be spelt with an escape.
        signs = ["\\", *(f'"{field}"' for field in fields)]
        may_have = reduce(or_, (args.str.contains(sign, literal=True) for sign in signs))
        symbols = asked["symbol"].gather(picks.filter(may_have).unique())
        return set(shapes.symbols["name"].gather(symbols).to_list())


def _outcomes(entries: pl.DataFrame) -> pl.Series:
    """Each entry's index in `_OUTCOMES`, or one past them where its own status says it all."""
    type, status, number = pl.col("type"), pl.col("status"), pl.col("number")
    task = number.cast(pl.Int64) * 2**32
    results = entries.select("type", "status", at=task + pl.col("ref")).filter(
        type.is_in(["result", "answer"])
    )
    failed = results.filter(status == "failed")["at"].implode()
    declared = entries.select("type", "number").filter(type == "declaration")["number"].implode()
    at = task + pl.col("seq")
    is_open = (status == "allowed") & ~at.is_in(results["at"].implode())
    index = _OUTCOMES.index
    return entries.select(
        pl.when(at.is_in(failed))
        .then(index("failed"))
        .when((type == "request") & is_open)
        .then(index("unanswered"))
        .when((type == "call") & is_open)
        .then(index("awaited"))
        .when(stands_for_submission())
        .then(index("unsubmitted"))
        .when((type == "start") & number.is_in(declared))
        .then(index("declared"))
        .otherwise(len(_OUTCOMES))
        .cast(pl.UInt32)
    ).to_series()
