"""Increments on the steps of a flow."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal

import tomlkit
from pydantic import JsonValue, field_validator
from pydantic_core import to_jsonable_python

from lab import feel
from lab.activity.folder import FLOW
from lab.activity.increments.base import Edits, Increment, must_be_new, must_exist
from lab.activity.increments.operands import Operands, first_operand, trees
from lab.activity.increments.tomltext import TomlText, item
from lab.activity.package import Package
from lab.errors import Place, UsageError
from lab.flow.format import FailureTable, ListenerTable, StepTable

_EMPTY: dict[str, Any] = {"input": {}, "output": {}, "on_failure": {"retries": 0}}
_PARAMETERS = {
    **{key: (key,) for key in StepTable.model_fields if key != "name"},
    **{key: ("on_failure", key) for key in FailureTable.model_fields},
    **{key: ("listener", key) for key in ListenerTable.model_fields},
}


class FlowFile:
    """An activity's flow, open for editing."""

    def __init__(self, package: Package) -> None:
        if package.logic.paradigm_file != FLOW:
            message = "the activity is a case, which has plan items and no flow"
            raise UsageError(
                message, Place(package.origin), "add, change or remove an item instead"
            )
        self.package = package
        self.toml = TomlText(package.files[FLOW])
        self.steps = self.toml.document["steps"]
        self.names = [str(step["name"]) for step in self.steps]

    @property
    def edits(self) -> Edits:
        return {FLOW: self.toml.data}

    def index(self, step: str) -> int:
        must_exist("step", step, self.names, self.package)
        return self.names.index(step)

    def require(self, step: str, new: feel.Expression) -> None:
        table, names = self.steps[self.index(step)], self.package.logic.names
        held = {tree for text in _texts(table) for tree in Operands(text, names).trees}
        if held.issuperset(trees(new)):
            return
        text = first_operand(new, names)
        if isinstance(table.get("require"), list):
            table["require"].append(item(text))
        else:
            self.toml.put(["require"], [*_texts(table), text], within=table)

    def revise(self, step: str, edit: Callable[[Operands], str]) -> None:
        """Rewrites each precondition. Empty text removes one."""
        table = self.steps[self.index(step)]
        for number, old in reversed(list(enumerate(_texts(table)))):
            operands = Operands(old, self.package.logic.names)
            if (new := edit(operands)) == operands.text:
                continue
            if not isinstance(table["require"], list) or (len(table["require"]), new) == (1, ""):
                self.toml.put(["require"], new or None, within=table)
            elif new:
                table["require"][number] = item(new)
            else:
                del table["require"][number]

    def set_parameter(self, name: str, value: Any) -> None:
        known = {
            f"steps.{step}.{key}": (index, keys)
            for index, step in enumerate(self.names)
            for key, keys in _PARAMETERS.items()
        }
        must_exist("parameter", name, known, self.package)
        index, keys = known[name]
        self.assign(self.steps[index], keys, value)

    def assign(self, step: Any, keys: tuple[str, ...], value: Any) -> None:
        """A table is replaced key by key, so that the lines of those that stay are untouched."""
        old = step
        for key in keys:
            old = old.get(key) if isinstance(old, Mapping) else None
        if isinstance(old, Mapping) and isinstance(value, Mapping) and old.keys() & value.keys():
            for key in list(dict.fromkeys([*value, *old])):
                self.assign(step, (*keys, key), value.get(key))
        else:
            self.toml.put(keys, value, within=step)


def _texts(step: Any) -> list[str]:
    found = step.unwrap().get("require", [])
    texts = found if isinstance(found, list) else [found]
    return [text if isinstance(text, str) else str(text).lower() for text in texts]


class _StepEdit(Increment):
    name: str
    fields: dict[str, JsonValue]
    """Keys of a step in `flow.toml`."""

    @field_validator("fields", mode="before")
    @classmethod
    def _as_json(cls, value: Any) -> Any:
        return to_jsonable_python(value)

    def _check_keys(self, package: Package) -> None:
        for key in self.fields:
            must_exist("step key", key, StepTable.model_fields.keys() - {"name"}, package)


class AddStep(_StepEdit):
    """Adds a step. What a complete step declares and `fields` leave out is written as empty."""

    kind: Literal["add_step"] = "add_step"
    before: str | None = None
    """By default it comes last."""

    def edits(self, package: Package) -> Edits:
        flow = FlowFile(package)
        must_be_new("step", self.name, package.logic.paradigm.elements, package)
        self._check_keys(package)
        given = {key: value for key, value in self.fields.items() if value is not None}
        fields: dict[str, Any] = {"name": self.name, **_EMPTY, **given}
        is_listed = isinstance(flow.steps, tomlkit.items.Array)
        table = tomlkit.inline_table() if is_listed else tomlkit.table()
        for key in filter(fields.__contains__, StepTable.model_fields):
            table[key] = item(fields[key], inline=True)
        if self.before is None:
            flow.steps.append(table)
        else:
            if not is_listed:
                table.add(tomlkit.nl())
            flow.steps.insert(flow.index(self.before), table)
        return flow.edits

    def __str__(self) -> str:
        return f"add the step `{self.name}`" + (f" before `{self.before}`" if self.before else "")


class ChangeStep(_StepEdit):
    """Replaces the keys that are given. None removes one."""

    kind: Literal["change_step"] = "change_step"

    def edits(self, package: Package) -> Edits:
        flow = FlowFile(package)
        step = flow.steps[flow.index(self.name)]
        self._check_keys(package)
        for key, value in self.fields.items():
            flow.assign(step, (key,), value)
        return flow.edits

    def __str__(self) -> str:
        return f"change {', '.join(f'`{key}`' for key in self.fields)} of the step `{self.name}`"


class RemoveStep(Increment):
    kind: Literal["remove_step"] = "remove_step"
    name: str

    def edits(self, package: Package) -> Edits:
        flow = FlowFile(package)
        del flow.steps[flow.index(self.name)]
        return flow.edits

    def __str__(self) -> str:
        return f"remove the step `{self.name}`"
