"""What every increment is, and the checks that several of them share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict, ValidationError

from lab import feel
from lab.activity.logic import ITEM_FIELDS
from lab.activity.package import Package
from lab.activity.review.names import undeclared_objects
from lab.errors import ExpressionError, Place, UsageError, did_you_mean

Edits: TypeAlias = Mapping[str, bytes | None]
"""The new content of each file that changes. None deletes the file."""

_LISTED = 12


class Increment(BaseModel):
    """A small typed edit of an activity. `str()` says it in words."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"][:2]))
            if key == "kind" or (problem["type"] == "extra_forbidden" and "." not in key):
                known = sorted(type(self).model_fields.keys() - {"kind"})
                raise UsageError(f"unknown key `{key}`", help=suggestion(key, known)) from None
            cause = problem["msg"].removeprefix("Value error, ")
            raise UsageError(f"cannot use `{key}`: {cause}" if key else cause) from None

    @abstractmethod
    def edits(self, package: Package) -> Edits: ...

    @abstractmethod
    def __str__(self) -> str: ...


def suggestion(name: str, known: Collection[str]) -> str:
    if not known:
        return "there are none"
    listed = ", ".join(f"`{each}`" for each in list(known)[:_LISTED])
    return did_you_mean(name, known) or f"there are {listed}{', ...' * (len(known) > _LISTED)}"


def must_exist(noun: str, name: str, known: Collection[str], package: Package) -> None:
    if name not in known:
        message = f"the activity has no {noun} `{name}`"
        raise UsageError(message, Place(package.origin), suggestion(name, known))


def must_be_new(noun: str, name: str, known: Collection[str], package: Package) -> None:
    if not name.strip():
        raise UsageError(f"a {noun} needs a name")
    if name in known:
        message = f"the activity already has the name `{name}`"
        raise UsageError(message, Place(package.origin), f"give the {noun} another, or change it")


def checked(text: str, context: str, package: Package, *extra_names: str) -> feel.Expression:
    """Reads FEEL on its own, so that an error points into what the user typed."""
    names = package.logic.names.union(extra_names)
    try:
        expression = feel.parse(text.strip().replace("\r\n", "\n"), names=names)
        expression.check_names(names, item_fields=ITEM_FIELDS)
    except ExpressionError as error:
        raise error.located(Place(), context) from None
    for name, help in undeclared_objects(expression.reads, package.manifest):
        message = f"unknown ledger object `{name}` in {context}"
        raise ExpressionError(message, Place(text=expression.text), help)
    return expression
