"""The public activity: a package, and the increments that lead to its next version."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, TypeAlias

from lab.activity import increments as edit
from lab.activity import manual
from lab.activity.folder import MANUAL
from lab.activity.increments.derive import derive
from lab.activity.package import Package
from lab.activity.review import Problem, review
from lab.activity.skills import Skill, read_skills
from lab.display import drawn
from lab.files import FilePath

_Cell: TypeAlias = str | float | bool


class Activity(Package):
    """An activity: a contract, a case model or a flow, decisions, a manual and skills.

    Each increment gives a new activity, and nothing is written until `save`.
    """

    increments: tuple[edit.Increment, ...] = ()
    """Those that led to it from the activity that was loaded."""

    _repr_html_ = drawn

    @cached_property
    def skills(self) -> Mapping[str, Skill]:
        """By name. A malformed skill raises a `LabError` that names the place."""
        return read_skills(self.files, self.origin)

    def check(self) -> list[Problem]:
        """The static review, errors first."""
        return review(self)

    def amend(self, *increments: edit.Increment) -> Self:
        """Applies the increments in order. The version rises once, however many follow."""
        activity = self
        for increment in increments:
            derived = derive(activity, increment, new_version=not activity.increments)
            if derived is not activity:
                activity = derived._completed((*activity.increments, increment))
        return activity

    def refresh_manual(self) -> Self:
        """Rewrites the manual's block from the model, as is needed after an edit by hand."""
        return self.with_files(self.files)._completed(self.increments)

    def _completed(self, increments: tuple[edit.Increment, ...]) -> Self:
        """For an activity that nobody holds yet. The manual has no bearing on its logic."""
        updated = manual.updated(self.files.get(MANUAL, b""), self.logic)
        self.files = MappingProxyType({**self.files, MANUAL: updated})
        self.increments = increments
        return self

    def require(self, step: str, condition: str) -> Self:
        """Adds a precondition, in FEEL, to those that the step has."""
        return self.amend(edit.Require(step=step, condition=condition))

    def change_precondition(self, step: str, old: str, new: str) -> Self:
        return self.amend(edit.ChangePrecondition(step=step, old=old, new=new))

    def remove_precondition(self, step: str, condition: str) -> Self:
        return self.amend(edit.RemovePrecondition(step=step, condition=condition))

    def add_criterion(self, name: str, condition: str | None = None, **fields: Any) -> Self:
        """`fields` are `level` (L2 by default), `text`, `tool` and `reviewer`."""
        return self.amend(edit.AddCriterion(name=name, condition=condition, **fields))

    def change_criterion(self, name: str, condition: str | None = None, **fields: Any) -> Self:
        return self.amend(edit.ChangeCriterion(name=name, condition=condition, **fields))

    def remove_criterion(self, name: str) -> Self:
        return self.amend(edit.RemoveCriterion(name=name))

    def add_table(
        self, name: str, inputs: Sequence[str], rules: Sequence[Sequence[_Cell]] = (), **fields: Any
    ) -> Self:
        """`fields` are `hit_policy` (UNIQUE by default) and, if there are several, `outputs`."""
        return self._amend(edit.AddTable, name=name, inputs=inputs, rules=rules, **fields)

    def remove_table(self, name: str) -> Self:
        return self.amend(edit.RemoveTable(name=name))

    def add_column(self, table: str, expression: str) -> Self:
        return self.amend(edit.AddColumn(table=table, expression=expression))

    def add_rule(
        self, table: str, cells: Sequence[_Cell], *, at: int | None = None, note: str = ""
    ) -> Self:
        """`cells` are the FEEL of its tests, then of its results. Rules are counted from 1."""
        return self._amend(edit.AddRule, table=table, cells=cells, at=at, note=note)

    def change_rule(self, table: str, rule: int, cells: Sequence[_Cell]) -> Self:
        return self._amend(edit.ChangeRule, table=table, rule=rule, cells=cells)

    def remove_rule(self, table: str, rule: int) -> Self:
        return self.amend(edit.RemoveRule(table=table, rule=rule))

    def set_cell(self, table: str, rule: int, column: str | int, text: _Cell) -> Self:
        """`column` is its label, its expression, or its number from 1."""
        return self._amend(edit.SetCell, table=table, rule=rule, column=column, text=text)

    def add_item(self, name: str, **fields: Any) -> Self:
        """Adds a plan item to a case. `fields` are those of `AddPlanItem`."""
        return self.amend(edit.AddPlanItem(name=name, **fields))

    def change_item(self, name: str, **fields: Any) -> Self:
        """`fields` are those of `ChangePlanItem`."""
        return self.amend(edit.ChangePlanItem(name=name, **fields))

    def remove_item(self, name: str) -> Self:
        return self.amend(edit.RemovePlanItem(name=name))

    def add_step(self, name: str, *, before: str | None = None, **fields: Any) -> Self:
        """Adds a step to a flow, last by default. `fields` are its keys in `flow.toml`."""
        return self.amend(edit.AddStep(name=name, before=before, fields=fields))

    def change_step(self, name: str, **fields: Any) -> Self:
        """Sets keys of a flow's step. None removes one."""
        return self.amend(edit.ChangeStep(name=name, fields=fields))

    def remove_step(self, name: str) -> Self:
        return self.amend(edit.RemoveStep(name=name))

    def set_parameter(self, name: str, value: Any) -> Self:
        """`name` is such as `harness.max_turns` or `listeners.reply.deadline`. None resets it."""
        return self.amend(edit.SetParameter(name=name, value=value))

    def set_skill(self, folder: FilePath) -> Self:
        """Adds the skill in that folder, or replaces the one of its name."""
        return self.amend(edit.SetSkill.from_folder(folder))

    def remove_skill(self, name: str) -> Self:
        return self.amend(edit.RemoveSkill(name=name))

    def _amend(self, kind: type[edit.Increment], /, **fields: Any) -> Self:
        """For fields that the increment converts, such as a list to a tuple."""
        return self.amend(kind(**fields))
