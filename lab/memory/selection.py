"""Chooses whole tasks by what was recorded about them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import polars as pl

from lab.errors import UsageError, did_you_mean

Moment: TypeAlias = datetime | date | str
Several: TypeAlias = str | Iterable[str]

_LABELS = ("win", "failure", "unlabelled")


def listed(values: Several) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def moment(value: Moment, *, end_of_day: bool = False) -> datetime:
    """A date stands for its first or last instant, and a time without a zone is UTC."""
    if isinstance(value, str):
        try:
            value = (date if len(value) <= 10 else datetime).fromisoformat(value)
        except ValueError:
            help = "write it as in 2024-05-15 or 2024-05-15T15:00+08:00"
            raise UsageError(f"`{value}` is not an ISO 8601 date or time", help=help) from None
    if not isinstance(value, datetime):
        value = datetime.combine(value, time.max if end_of_day else time.min)
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def describe(
    since: Moment | None,
    until: Moment | None,
    wanted: Mapping[str, Several],
    learnable: bool | None,
) -> dict[str, Any]:
    """The conditions that were given, as JSON values."""
    choice = {
        "since": since and moment(since).isoformat(),
        "until": until and moment(until, end_of_day=True).isoformat(),
        **{name: listed(values) or None for name, values in wanted.items()},
        "learnable": learnable,
    }
    return {name: value for name, value in choice.items() if value is not None}


def choose(attempts: pl.DataFrame, entries: pl.LazyFrame, choice: Mapping[str, Any]) -> pl.Series:
    conditions = [
        pl.col(name).is_in(_matching(name, choice[name], attempts[name]))
        for name in ("version", "label", "source", "llm", "task")
        if name in choice
    ]
    if "since" in choice:
        conditions.append(pl.col("time") >= moment(choice["since"]).astimezone(UTC))
    if "until" in choice:
        conditions.append(pl.col("time") <= moment(choice["until"]).astimezone(UTC))
    if "learnable" in choice:
        withheld = entries.filter(~pl.col("learnable")).select("task").unique().collect()
        conditions.append(pl.col("task").is_in(withheld["task"].implode()) != choice["learnable"])
    return attempts.filter(conditions)["task"].unique(maintain_order=True)


def _matching(name: str, wanted: list[str], column: pl.Series) -> list[str]:
    """A value that matches nothing is refused: a misspelling must not quietly drop tasks."""
    known = set(_LABELS if name == "label" else column.drop_nulls().unique())
    matched: list[str] = []
    for value in wanted:
        pattern = value + "*" if name == "version" else value
        found = [value] if value in known else [k for k in known if fnmatchcase(k, pattern)]
        if not found:
            some = ", ".join(sorted(known)[:8]) or "none"
            help = did_you_mean(value, sorted(known)[:10_000]) or f"the dataset has: {some}"
            what = "id" if name == "task" else name
            raise UsageError(f"no task has the {what} `{value}`", help=help)
        matched += found
    return matched
