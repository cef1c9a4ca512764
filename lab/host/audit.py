"""Checks task memories against the compliance criteria that only a run can break."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from lab.host.compliance import CHECKS, Line, Memory
from lab.memory import Dataset
from lab.text import printable

_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Breach:
    code: str
    task: str
    seq: int
    message: str


@dataclass(frozen=True, slots=True)
class Audit:
    tasks: int
    checked: dict[str, int]
    """For each code, how many tasks recorded enough to be checked against it."""
    breaches: list[Breach]

    @property
    def passed(self) -> bool:
        """Something was checked, and nothing was wrong."""
        return any(self.checked.values()) and not self.breaches

    def to_json(self) -> dict[str, Any]:
        breaches = [
            {name: getattr(each, name) for name in Breach.__slots__} for each in self.breaches
        ]
        return {
            "passed": self.passed,
            "tasks": self.tasks,
            "checked": self.checked,
            "breaches": breaches,
        }

    def __repr__(self) -> str:
        broken = len({breach.task for breach in self.breaches})
        lines = [
            f"Tasks in breach: {broken:,} of {self.tasks:,}",
            "",
            f"{'':<5}{'Breaches':<14}{'Tasks':>9}",
        ]
        for check in CHECKS:
            found = [breach for breach in self.breaches if breach.code == check.code]
            count = self.checked[check.code]
            state = f"{len(found):,}" if count else "not checked"
            lines.append(f"{check.code}  {state:<14}{count:>9,}  {check.title}")
            lines += [
                printable(f"       {b.task}  entry {b.seq}  {b.message}") for b in found[:_SHOWN]
            ]
            if len(found) > _SHOWN:
                lines.append(f"       and {len(found) - _SHOWN:,} more")
        return "\n".join(lines)


def audit(dataset: Dataset) -> Audit:
    tasks, checked, breaches = 0, Counter[str](), []
    for frame in dataset.batches():
        rows = frame.select("task", *Line._fields).iter_rows()
        for task, own in groupby(rows, key=lambda row: row[0]):
            tasks += 1
            memory = Memory([Line._make(row[1:]) for row in own])
            for check in CHECKS:
                if check.needs in memory.traits:
                    checked[check.code] += 1
                    breaches += [
                        Breach(check.code, task, line.seq, why) for line, why in check.find(memory)
                    ]
    return Audit(tasks, {check.code: checked[check.code] for check in CHECKS}, breaches)
