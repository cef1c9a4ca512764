"""Increments: small typed edits of an activity, each of which gives a minimal file diff."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from lab.activity.increments.base import Increment, suggestion
from lab.activity.increments.criteria import AddCriterion, ChangeCriterion, RemoveCriterion
from lab.activity.increments.flow_steps import AddStep, ChangeStep, RemoveStep
from lab.activity.increments.parameters import SetParameter
from lab.activity.increments.plan_items import AddPlanItem, ChangePlanItem, RemovePlanItem
from lab.activity.increments.preconditions import ChangePrecondition, RemovePrecondition, Require
from lab.activity.increments.skills import RemoveSkill, SetSkill
from lab.activity.increments.tables import (
    AddColumn,
    AddRule,
    AddTable,
    ChangeRule,
    RemoveRule,
    RemoveTable,
    SetCell,
)
from lab.errors import InputError, LabError, Place

__all__ = [
    "KINDS",
    "AddColumn",
    "AddCriterion",
    "AddPlanItem",
    "AddRule",
    "AddStep",
    "AddTable",
    "ChangeCriterion",
    "ChangePlanItem",
    "ChangePrecondition",
    "ChangeRule",
    "ChangeStep",
    "Increment",
    "RemoveCriterion",
    "RemovePlanItem",
    "RemovePrecondition",
    "RemoveRule",
    "RemoveSkill",
    "RemoveStep",
    "RemoveTable",
    "Require",
    "SetCell",
    "SetParameter",
    "SetSkill",
    "dumps",
    "loads",
]

KINDS: dict[str, type[Increment]] = {
    kind.model_fields["kind"].default: kind
    for kind in (
        *(Require, ChangePrecondition, RemovePrecondition),
        *(AddCriterion, ChangeCriterion, RemoveCriterion),
        *(AddTable, RemoveTable, AddColumn, AddRule, ChangeRule, RemoveRule, SetCell),
        *(AddPlanItem, ChangePlanItem, RemovePlanItem, AddStep, ChangeStep, RemoveStep),
        *(SetParameter, SetSkill, RemoveSkill),
    )
}


def dumps(increments: Iterable[Increment]) -> str:
    """A JSON list, with one object an increment."""
    objects = [
        {"kind": type(each).model_fields["kind"].default}
        | each.model_dump(mode="json", exclude_defaults=True)
        for each in increments
    ]
    return json.dumps(objects, ensure_ascii=False, indent=2)


def loads(text: str | bytes, *, file: str | None = None) -> list[Increment]:
    """What `dumps` wrote. `file` is for errors."""
    try:
        objects = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", None))
        raise InputError(f"malformed JSON: {getattr(error, 'msg', error)}", place) from None
    found = objects if isinstance(objects, list) else [objects]
    return [_increment(fields, Place(file, within=f"[{n}]")) for n, fields in enumerate(found)]


def _increment(fields: Any, place: Place) -> Increment:
    kind = str(fields.get("kind")) if isinstance(fields, dict) else ""
    if kind not in KINDS:
        raise InputError(
            "an increment is an object with a known `kind`", place, suggestion(kind, KINDS)
        )
    try:
        return KINDS[kind](**fields)
    except LabError as error:
        raise InputError(error.message, place, error.help) from None
