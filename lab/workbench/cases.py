"""Puts two models' findings with the attempts that they count against."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import polars as pl

from lab.coded import Coded, distinct_rows, mapped
from lab.engine.payloads import read_payload
from lab.memory.attempts import label_entries
from lab.workbench.changes import Attempt
from lab.workbench.findings import Finding
from lab.workbench.footage import Footage
from lab.workbench.player import Played

_Findings = tuple[Finding, ...]


class Case(NamedTuple):
    attempt: Attempt
    baseline: list[Finding]
    candidate: list[Finding]


def cases(footage: Footage, rows: pl.Series, baseline: Played, candidate: Played) -> Coded[Case]:
    """For these rows of the footage's attempts."""
    shapes = footage.shapes
    end = pl.when(~pl.col("is_last")).then(pl.col("first").shift(-1))
    columns = "number", "attempt", "label", "first", "verdict", "signal"
    attempts = shapes.attempts.select(*columns, end=end)[rows]
    numbers = attempts["number"]
    old, new = baseline.findings.gather(numbers), candidate.findings.gather(numbers)
    said = [shapes.read("detail", numbers, attempts[column]) for column in ("verdict", "signal")]
    diverges = old.where(_diverges) | new.where(_diverges)
    about = attempts.select("first", "end", "label", label_entry=label_entries(said[1]))
    # Only a divergence is set against a person's corrections, so other attempts stay alike.
    about = about.with_columns(
        pl.when(diverges).then(details).alias(f"{n}") for n, details in enumerate(said)
    )
    codes, firsts = distinct_rows(about.get_columns(), about.height)
    survivors = _survivors(footage, attempts, old, new)
    return mapped(_case, Coded(codes, about[firsts].rows()), survivors, old, new)


def _survivors(
    footage: Footage, attempts: pl.DataFrame, *sides: Coded[_Findings]
) -> Coded[frozenset[int] | None]:
    """For the last attempt of a task that was reworked into a win, if it has earlier findings."""
    reworked = footage.shapes.attempts.filter(pl.col("attempt") > 1, label="win")["number"]
    earliest = (_earliest(side.values).gather(side.codes) for side in sides)
    is_wanted = attempts.select(
        pl.col("end").is_null()
        & pl.col("number").is_in(reworked.implode())
        & pl.any_horizontal(pl.col("first") > at for at in earliest)
    )
    rows = is_wanted.to_series().arg_true()
    none: Coded[frozenset[int] | None] = Coded(
        pl.zeros(attempts.height, pl.UInt32, eager=True), [None]
    )
    return none.scatter(rows, Coded.of(footage.survivors.of(attempts["number"].gather(rows))))


def _earliest(runs: list[_Findings]) -> pl.Series:
    return pl.Series([findings[0].at if findings else None for findings in runs], dtype=pl.Int32)


def _diverges(findings: _Findings) -> bool:
    return any(finding.kind == "diverged" for finding in findings)


def _case(
    about: tuple[Any, ...], survivors: frozenset[int] | None, old: _Findings, new: _Findings
) -> Case:
    first, end, label, label_entry, *details = about
    attempt = Attempt(label, label_entry, partial(_corrections, details))
    return Case(attempt, _within(old, first, end, survivors), _within(new, first, end, survivors))


def _within(
    findings: _Findings, first: int, end: int | None, survivors: frozenset[int] | None
) -> list[Finding]:
    start = bisect_left(findings, first, key=itemgetter(0)) if first else 0
    stop = None if end is None else bisect_left(findings, end, key=itemgetter(0))
    carried = []
    for finding in findings[:start] if survivors is not None else ():
        if finding.at in (survivors or ()) or finding.lingers:
            carried.append(finding)
        elif finding.forces:
            reason = f"the rework went on in a stage that it had not opened: {finding.reason}"
            carried.append(finding._replace(kind="undecided", reason=reason))
    return [*carried, *findings[start:stop]]


def _corrections(details: list[str | None]) -> Mapping[str, Any]:
    corrections: dict[str, Any] = {}
    for detail in details:
        corrections |= (read_payload(detail or "null") or {}).get("corrections") or {}
    return corrections
