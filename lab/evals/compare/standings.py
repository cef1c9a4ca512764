"""Variants side by side: pass rates, pass^k, paired tests, flips and what they spent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import polars as pl
from rich.cells import cell_len

from lab.display import drawn
from lab.evals import statistics
from lab.evals.statistics import PairedTest, PassK, Rate
from lab.text import printable

SPEND = {"cost": "${:,.4f}", "tokens": "{:,.0f}", "seconds": "{:,.1f}"}
_FIGURES = {"undecided": "{:,}", **SPEND}
_TESTS_SHOWN, _FLIPS_SHOWN = 28, 5


class Standings:
    """`runs` has `variant`, `group` and `passed`, and may have `cost`, `tokens` and `seconds`.

    With a `baseline`, each variant is tested against it. Without one, every pair is.
    Only where the runs of a group are `trials` of the variant does pass^k mean anything.
    """

    _repr_html_ = drawn

    def __init__(
        self, runs: pl.DataFrame, *, baseline: str | None = None, trials: bool = True
    ) -> None:
        self._trials = trials
        absent = [pl.lit(None, pl.Float64).alias(name) for name in SPEND if name not in runs]
        self.runs = runs.with_columns(absent)
        self.baseline = baseline
        parts = self.runs.partition_by("variant", as_dict=True, maintain_order=True)
        self._runs_of = {str(variant): part for (variant,), part in parts.items()}

    @cached_property
    def rates(self) -> dict[str, Rate]:
        return {variant: statistics.pass_rate(runs) for variant, runs in self._runs_of.items()}

    @cached_property
    def pass_ks(self) -> dict[str, list[PassK]]:
        return {
            variant: statistics.pass_ks(runs) if self._trials else []
            for variant, runs in self._runs_of.items()
        }

    @cached_property
    def tests(self) -> list[PairedTest]:
        return statistics.compare(self.runs, baseline=self.baseline)

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row a variant. Cost, tokens and seconds are means over the runs that have them."""
        rows = [
            {
                "variant": variant,
                "runs": runs.height,
                "undecided": runs.height - (rate := self.rates[variant]).total,
                "passed": rate.count,
                "groups": rate.groups,
                "rate": rate.share,
                "low": rate.low,
                "high": rate.high,
                **{name: runs[name].cast(pl.Float64).mean() for name in SPEND},
            }
            for variant, runs in self._runs_of.items()
        ]
        return pl.DataFrame(rows, schema_overrides=dict.fromkeys(("rate", *SPEND), pl.Float64))

    @cached_property
    def flips(self) -> pl.DataFrame:
        """For each pair that was tested, the groups in which the two differ."""
        return statistics.flips(self.runs, baseline=self.baseline)

    @property
    def metrics(self) -> dict[str, float]:
        """Flat, under names that MLflow takes. A variant's number keeps like names apart."""
        found: dict[str, float] = {}
        for number, row in enumerate(self.table.iter_rows(named=True), 1):
            variant = row.pop("variant")
            name = f"{number}_" + re.sub(r"[^\w-]+", "_", variant)[:100]
            row |= {f"pass_{each.k}": each.share for each in self.pass_ks[variant]}
            found |= {f"{name}.{key}": float(v) for key, v in row.items() if v is not None}
        return found

    def to_json(self) -> dict[str, Any]:
        return {
            "variants": [
                row | {"pass_k": [asdict(each) for each in self.pass_ks[row["variant"]]]}
                for row in self.table.iter_rows(named=True)
            ],
            "tests": [asdict(test) | {"verdict": test.verdict} for test in self.tests],
            "flips": self.flips.to_dicts(),
        }

    def __repr__(self) -> str:
        sections = self._table_lines(), self._pass_k_lines(), self._test_lines()
        return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections)))

    def _table_lines(self) -> Iterator[str]:
        shown = [n for n in _FIGURES if self.table.height and self.table[n].abs().sum()]
        rows = [["", "passed", "rate", "95% interval", *map(_heading, shown)]]
        for row in self.table.iter_rows(named=True):
            is_decided = row["rate"] is not None
            rows.append(
                [
                    row["variant"],
                    f"{row['passed']:,} of {row['runs'] - row['undecided']:,}",
                    f"{row['rate']:.1%}" if is_decided else "-",
                    f"{row['low']:.1%} to {row['high']:.1%}" if is_decided else "-",
                    *("-" if row[n] is None else _FIGURES[n].format(row[n]) for n in shown),
                ]
            )
        return aligned(rows)

    def _pass_k_lines(self) -> Iterator[str]:
        for variant, found in self.pass_ks.items():
            if len(found) > 1:
                yield f"{variant}: {', '.join(map(str, found))}"

    def _test_lines(self) -> Iterator[str]:
        made = [test for test in self.tests if test.groups]
        if made:
            yield "Paired by group" + f", p corrected for {len(made)} tests" * (len(made) > 1) + ":"
        for test in sorted(made, key=lambda test: (test.adjusted, test.p))[:_TESTS_SHOWN]:
            yield f"  {test}"
            # Among many pairs, the flips of those that do not differ would bury the rest.
            if self.baseline or len(made) <= 3 or test.verdict in ("better", "worse"):
                yield from self._flip_lines(test)
        if (left := len(made) - _TESTS_SHOWN) > 0:
            yield f"  and {left:,} more"
        if len(made) < len(self.tests):
            tested = {variant for test in made for variant in (test.base, test.other)}
            alone = [variant for variant in self._runs_of if variant not in tested]
            pairs = [f"{t.base} and {t.other}" for t in self.tests if not t.groups]
            named = alone if len(alone) == 1 else pairs
            rest = f"; and {len(named) - 3:,} more" * (len(named) > 3)
            listed = "; ".join(named[:3])
            yield f"Too few cases to tell, as no decided group is shared: {listed}{rest}"

    def _flip_lines(self, test: PairedTest) -> Iterator[str]:
        flips, change = self.flips.filter(base=test.base, other=test.other), pl.col("difference")
        for word, some in (("down", flips.filter(change < 0)), ("up", flips.filter(change > 0))):
            if groups := [str(group) for group in some["group"].head(_FLIPS_SHOWN)]:
                left = some.height - len(groups)
                yield f"    {word}: {', '.join(groups)}" + f" and {left:,} more" * bool(left)


def _heading(figure: str) -> str:
    return f"{figure}/run" if figure in SPEND else "left out"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A table as lines: the first column to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        cells = (
            " " * (w - cell_len(cell)) + cell for cell, w in zip(rest, widths[1:], strict=True)
        )
        yield "  ".join((first + " " * (widths[0] - cell_len(first)), *cells))
