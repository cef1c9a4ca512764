"""Task memories as exchanges: each request with what came of it, and how long that took."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from lab.memory import Dataset, jsontext

_TYPES = ("request", "call", "result", "answer", "event", "verdict", "control", "signal")
UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


class Line(NamedTuple):
    """An entry, with its detail still as text."""

    task: str
    seq: int
    id: str
    type: str
    name: str
    status: str
    ref: int | None
    time: datetime | None
    detail: str

    @property
    def value(self) -> Any:
        return jsontext.decode(self.detail)

    @property
    def fields(self) -> dict[str, Any]:
        return value if isinstance(value := self.value, dict) else {}


@dataclass(slots=True)
class Exchange:
    request: Line
    reply: Line | None = None

    @property
    def step(self) -> str:
        return self.request.name

    @property
    def has_failed(self) -> bool:
        return self.reply is not None and self.reply.status == "failed"

    @property
    def seconds(self) -> float:
        """Zero where it is not known."""
        if self.reply is None or not (self.reply.time and self.request.time):
            return 0.0
        return max(0.0, (self.reply.time - self.request.time).total_seconds())


@dataclass(slots=True)
class History:
    task: str
    group: str
    label: str
    """That of its last attempt."""
    exchanges: list[Exchange] = field(default_factory=list)
    events: list[Line] = field(default_factory=list)
    verdicts: list[Line] = field(default_factory=list)

    def recoveries(self) -> Iterator[tuple[Exchange, Exchange]]:
        """Each request that failed or was refused, where the very next one did the step."""
        for one, after in zip(self.exchanges, self.exchanges[1:], strict=False):
            went_wrong = one.has_failed or one.request.status == "refused"
            if went_wrong and one.step == after.step and after.reply and not after.has_failed:
                yield one, after


def histories(dataset: Dataset) -> list[History]:
    attempts = dataset.attempts().select("task", "group", "label")
    found = {row[0]: History(*row) for row in attempts.iter_rows()}
    entries = dataset.scan(True).filter(pl.col("type").is_in(_TYPES)).select(Line._fields)
    asked: dict[tuple[str, int | None], Exchange] = {}
    for line in map(Line._make, entries.sort("seq", maintain_order=True).collect().iter_rows()):
        history = found[line.task]
        if line.type in ("request", "call"):
            history.exchanges.append(exchange := Exchange(line))
            asked[line.task, line.seq] = exchange
        elif line.type in ("result", "answer"):
            if (line.task, line.ref) in asked:
                asked[line.task, line.ref].reply = line
        else:
            (history.events if line.type == "event" else history.verdicts).append(line)
    return list(found.values())


def unit_of(seconds: float) -> str:
    return next((unit for unit, size in UNITS.items() if seconds >= size), "second")


def spoken(seconds: float) -> str:
    """Roughly, so that a few more tasks seldom change it."""
    unit = unit_of(seconds)
    count = float(f"{seconds / UNITS[unit]:.1g}")
    return f"{count:g} {unit}{'s' * (count != 1)}"
