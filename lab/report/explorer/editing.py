"""What can be edited in the explorer, and the increment that each edit is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from lab import dmn
from lab.activity import Activity, Rule
from lab.activity import increments as edit
from lab.activity.rules import digest_of

MOST_ROWS = 200
"""Of one table."""


class Target(NamedTuple):
    group: str
    title: str
    fields: Sequence[tuple[str, str]]
    """The label and the present text of each."""
    increment: Callable[..., edit.Increment]
    """Takes the new text of each field."""
    is_removable: bool = False

    @property
    def key(self) -> str:
        return digest_of(self.group, self.title)


def targets(activity: Activity) -> list[Target]:
    found = [*_preconditions(activity), *_criteria(activity), *_rows(activity), *_new(activity)]
    return list({target.key: target for target in found}.values())


def _preconditions(activity: Activity) -> Iterator[Target]:
    for rule in activity.logic.rules:
        if rule.role == "precondition" and rule.expression:
            title, fields = f"{rule.owner}: {rule.text}", [("Condition", rule.text)]
            yield Target("Preconditions", title, fields, partial(_revised, rule), True)


def _revised(rule: Rule, text: str) -> edit.Increment:
    if not text.strip():
        return edit.RemovePrecondition(step=rule.owner, condition=rule.text)
    return edit.ChangePrecondition(step=rule.owner, old=rule.text, new=text)


def _criteria(activity: Activity) -> Iterator[Target]:
    for name, criterion in activity.manifest.criteria.items():
        if criterion.level in ("L1", "L2") and criterion.condition:
            title = f"{name}: {activity.logic.criteria[name].text}"
            fields = [("Condition", criterion.condition.strip())]
            yield Target("Criteria", title, fields, partial(_criterion, name), True)


def _criterion(name: str, text: str) -> edit.Increment:
    if not text.strip():
        return edit.RemoveCriterion(name=name)
    return edit.ChangeCriterion(name=name, condition=text)


def _rows(activity: Activity) -> Iterator[Target]:
    for table in activity.logic.tables:
        labels = [f"When {column.label or column.text}" for column in table.inputs]
        labels += [f"Then {column.name or table.name}" for column in table.outputs]
        cut = f" (the first {MOST_ROWS} rules)" if len(table.rules) > MOST_ROWS else ""
        for row in table.rules[:MOST_ROWS]:
            yield Target(
                f"Table {table.name}{cut}",
                f"{table.name}, rule {row.number}: {row}",
                list(zip(labels, row.inputs + row.outputs, strict=True)),
                partial(_row, table, row),
            )


def _row(table: dmn.Table, row: dmn.Rule, *cells: str) -> edit.Increment:
    return edit.ChangeRule(table=table.name, rule=row.number, cells=cells)


def _new(activity: Activity) -> Iterator[Target]:
    blank = [("Condition", "")]
    for step in activity.logic.steps:
        yield Target("New", f"A new precondition of {step}", blank, partial(_required, step))
    names = (f"criterion_{number}" for number in count(1))
    free = next(name for name in names if name not in activity.manifest.criteria)
    yield Target("New", "A new criterion", [("Name", free), *blank], _added)


def _required(step: str, text: str) -> edit.Increment:
    return edit.Require(step=step, condition=text)


def _added(name: str, text: str) -> edit.Increment:
    return edit.AddCriterion(name=name.strip(), condition=text)
