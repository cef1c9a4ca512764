"""Increments on the contract's criteria."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from pydantic import ValidationError

from lab.activity.folder import MANIFEST
from lab.activity.increments.base import (
    Edits,
    Increment,
    checked,
    must_be_new,
    must_exist,
)
from lab.activity.increments.tomltext import TomlText
from lab.activity.manifest import Criterion
from lab.activity.package import Package
from lab.activity.rules import describe
from lab.errors import UsageError
from lab.text import one_line

Level: TypeAlias = Literal["L1", "L2", "L3", "L4", "L5"]


class _CriterionEdit(Increment):
    name: str
    condition: str | None = None
    level: Level | None = None
    text: str | None = None
    tool: str | None = None
    reviewer: str | None = None

    def _given(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in Criterion.model_fields}
        return {key: value for key, value in fields.items() if value is not None}

    def _check(self, fields: dict[str, Any], package: Package) -> None:
        context = describe("criterion", self.name)
        try:
            criterion = Criterion.model_validate({key: v for key, v in fields.items() if v})
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(f"cannot write {context}: {cause}") from None
        if criterion.condition:
            checked(criterion.condition, context, package, *["output"] * (criterion.level == "L3"))

    def _terms(self) -> str:
        given = self._given().items()
        return ", ".join(f"{key} {one_line(value) or 'none'}" for key, value in given)


class AddCriterion(_CriterionEdit):
    """Adds a criterion, at level L2 unless another is given."""

    kind: Literal["add_criterion"] = "add_criterion"

    def edits(self, package: Package) -> Edits:
        must_be_new("criterion", self.name, package.manifest.criteria, package)
        fields = {"level": "L2"} | {key: value for key, value in self._given().items() if value}
        self._check(fields, package)
        toml = TomlText(package.files[MANIFEST])
        toml.put(("criteria", self.name), fields)
        return {MANIFEST: toml.data}

    def __str__(self) -> str:
        return f"add the criterion `{self.name}`: {self._terms()}"


class ChangeCriterion(_CriterionEdit):
    """Changes the fields that are given. Empty text removes one."""

    kind: Literal["change_criterion"] = "change_criterion"

    def edits(self, package: Package) -> Edits:
        must_exist("criterion", self.name, package.manifest.criteria, package)
        self._check(package.manifest.criteria[self.name].model_dump() | self._given(), package)
        toml = TomlText(package.files[MANIFEST])
        for key, value in self._given().items():
            toml.put(("criteria", self.name, key), value or None)
        return {MANIFEST: toml.data}

    def __str__(self) -> str:
        return f"change the criterion `{self.name}`: {self._terms()}"


class RemoveCriterion(Increment):
    kind: Literal["remove_criterion"] = "remove_criterion"
    name: str

    def edits(self, package: Package) -> Edits:
        must_exist("criterion", self.name, package.manifest.criteria, package)
        toml = TomlText(package.files[MANIFEST])
        toml.put(("criteria", self.name), None)
        return {MANIFEST: toml.data}

    def __str__(self) -> str:
        return f"remove the criterion `{self.name}`"
