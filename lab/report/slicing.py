"""A replay cut by time, by version, or by any field."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from lab.errors import UsageError, did_you_mean
from lab.report.view import View, joined, render
from lab.workbench import Replay
from lab.workbench.rates import rate

_SHOWN = 30
_BANDS = 8
_PERIODS = (
    (timedelta(days=1), "1h", "%Y-%m-%d %H:00 UTC"),
    (timedelta(days=14), "1d", "%Y-%m-%d"),
    (timedelta(weeks=16), "1w", "week of %Y-%m-%d"),
    (timedelta(days=730), "1mo", "%Y-%m"),
    (timedelta.max, "1y", "%Y"),
)
_CHANGE, _LABEL, _VALUE = pl.col("change"), pl.col("label"), pl.col("slice")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Slices:
    by: str
    attempts: pl.DataFrame
    """Each attempt's `slice`, `group`, `label` and `change`, in the order of the slices."""

    @property
    def frame(self) -> pl.DataFrame:
        """One row a slice. Its name is null where the field has no value."""
        return self.attempts.group_by("slice", maintain_order=True).agg(
            attempts=pl.len(),
            wins=(_LABEL == "win").sum(),
            lost=(_CHANGE == "lost").sum(),
            failures=(_LABEL == "failure").sum(),
            caught=(_CHANGE == "caught").sum(),
            unknown=(_CHANGE == "unknown").sum(),
        )

    def view(self) -> View:
        frame = self.frame
        notable = frame.sort("lost", "attempts", descending=True, maintain_order=True).head(_SHOWN)
        shown = frame.join(notable, on="slice", how="semi", nulls_equal=True, maintain_order="left")
        rows = [row | self._rates(row["slice"]) for row in shown.to_dicts()]
        return render("slices.html", f"By {self.by}", by=self.by, rows=rows, total=frame.height)

    def _rates(self, name: str | None) -> dict[str, Any]:
        own = self.attempts.filter(_VALUE.eq_missing(name))
        return {
            "lost": rate(own.filter(label="win"), _CHANGE == "lost"),
            "caught": rate(own.filter(label="failure"), _CHANGE == "caught"),
        }

    def _repr_html_(self) -> str:
        return self.view().html

    def __repr__(self) -> str:
        return f"By {self.by}: {self.frame}"


def slices(result: Replay, *by: str) -> View:
    """By columns of `attempts`. With none: by each of time, version, LLM and source that varies."""
    cuts = [by_column(result, name) for name in by or ("time", "version", "llm", "source")]
    views = [each.view() for each in cuts if by or each.attempts["slice"].n_unique() > 1]
    return render("sliced.html", "Slices", body=joined("", *views))


def by_column(result: Replay, name: str) -> Slices:
    columns = result.attempts.columns
    if name not in columns:
        help = did_you_mean(name, columns) or "`lab.slices` also takes a field of the task"
        raise UsageError(f"the attempts have no column `{name}`", help=help)
    values = result.attempts[name]
    return cut(result, name, values.str.head(12) if name == "version" else values)


def cut(result: Replay, by: str, values: pl.Series) -> Slices:
    """`values` holds one for each attempt. Times go into periods, and many numbers into bands."""
    attempts = result.attempts.select("group", "label", "change", slice=values)
    ordered = attempts.sort("slice", nulls_last=True, maintain_order=True)
    return Slices(by, ordered.with_columns(_names(values).alias("slice")))


def _names(values: pl.Series) -> pl.Expr:
    known = values.drop_nulls().sort()
    if values.dtype == pl.Datetime and len(known):
        span = known[-1] - known[0]
        _, every, form = next(period for period in _PERIODS if span <= period[0])
        return _VALUE.dt.truncate(every).dt.strftime(form)
    if not values.dtype.is_numeric():
        return _VALUE.cast(pl.String)
    if known.n_unique() <= 2 * _BANDS:
        return _plain(_VALUE)
    band = (_VALUE.rank("min").cast(pl.Int64) - 1) * _BANDS // len(known)
    low, high = _plain(_VALUE.min().over(band)), _plain(_VALUE.max().over(band))
    return pl.when(low == high).then(low).otherwise(low + " to " + high)


def _plain(number: pl.Expr) -> pl.Expr:
    return number.cast(pl.String).str.strip_suffix(".0")
