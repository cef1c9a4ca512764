"""Turns a person's correction in a task memory into a case of a skill's evals."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from lab.api.arguments import open_dataset
from lab.evals.shadow import regression
from lab.files import FilePath
from lab.memory import Dataset


class AddedCases(NamedTuple):
    added: list[str]
    present: list[str]
    """Those that the file had already."""
    need_a_judge: list[str]
    """Those whose correction no pattern can check."""


def add_regression_case(
    dataset: Dataset | FilePath,
    task: str,
    into: FilePath,
    *,
    entry: int | None = None,
    expected_action: str | None = None,
    text_pattern: str | None = None,
    forbidden_text_pattern: str | None = None,
) -> AddedCases:
    """Adds the task's last correction, or the one at `entry`, to the evals file `into`."""
    opened = open_dataset(dataset)
    begun = [each for each in opened.task_ids() if each.startswith(task)]
    entries = opened.entries(begun[0] if len(begun) == 1 else task)
    given = {"expected_action": expected_action, "text_pattern": text_pattern}
    given["forbidden_text_pattern"] = forbidden_text_pattern
    checks = {key: value for key, value in given.items() if value is not None}
    cases = regression.cases_from(entries, entry=entry, checks=checks)
    added = regression.add_cases(Path(into), cases)
    return AddedCases(
        added,
        [case["id"] for case in cases if case["id"] not in added],
        [case["id"] for case in cases if case.keys().isdisjoint((*given, "expected_payload"))],
    )
