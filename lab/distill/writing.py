"""Writes what the search found as FEEL: as a demand, and as a table's cells."""

from __future__ import annotations

from collections.abc import Sequence

from lab.distill.conditions import Condition


def demand(conditions: Sequence[Condition]) -> str:
    """FEEL that holds unless all of the conditions do."""
    parts = [part for each in conditions for part in (*each.excuses, _plain(each.denial))]
    return " or ".join(dict.fromkeys(parts))


def situation(conditions: Sequence[Condition]) -> str:
    return " and ".join(_plain(str(condition)) for condition in conditions)


def column(condition: Condition) -> str:
    """The input column that tests it: its term, or else the whole condition."""
    return condition.left if _fits_a_cell(condition) else f"not({demand([condition])})"


def cells(conditions: Sequence[Condition], columns: Sequence[str]) -> list[str]:
    """The tests of a table's rule that matches where all of the conditions hold."""
    tests: dict[str, list[Condition]] = {}
    for condition in conditions:
        tests.setdefault(column(condition), []).append(condition)
    return [_cell(tests[name]) if name in tests else "-" for name in columns]


def _fits_a_cell(condition: Condition) -> bool:
    return condition.is_a_cell and not condition.excuses and condition.right != "null"


def _cell(conditions: Sequence[Condition]) -> str:
    first = conditions[0]
    if not _fits_a_cell(first):
        return "true"
    if len(conditions) > 1:
        return " and ".join(f"? {each.comparison} {each.right}" for each in conditions)
    forms = {"=": first.right, "!=": f"not({first.right})"}
    return forms.get(first.comparison, f"{first.comparison} {first.right}")


def _plain(test: str) -> str:
    if test.startswith("count(") and test.endswith(") != 0"):
        return test.removesuffix("!= 0") + "> 0"
    if not test.startswith("list contains("):
        return test
    call, comparison, truth = test.rsplit(" ", 2)
    return call if (comparison == "=") == (truth == "true") else f"not({call})"
