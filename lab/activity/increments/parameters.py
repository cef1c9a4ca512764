"""Increments on the numbers and deadlines that an activity runs within."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import JsonValue, field_validator
from pydantic_core import to_jsonable_python

from lab.activity.folder import MANIFEST
from lab.activity.harness import Harness, Listener, Patience
from lab.activity.increments.base import Edits, Increment, must_exist
from lab.activity.increments.flow_steps import FlowFile
from lab.activity.increments.tomltext import TomlText
from lab.activity.manifest import Card
from lab.activity.package import Package
from lab.errors import Place, UsageError

_AUTHORITY = ("tools", "preauthorised", "ledger")


class SetParameter(Increment):
    """Sets a harness limit, a deadline, a card's field, `max_calls`, or a flow step's setting."""

    kind: Literal["set_parameter"] = "set_parameter"
    name: str
    """Such as `harness.max_turns`, `listeners.reply.deadline` or `steps.fetch.retries`."""
    value: JsonValue = None
    """None returns it to its default."""

    @field_validator("value", mode="before")
    @classmethod
    def _as_json(cls, value: Any) -> Any:
        return to_jsonable_python(value)

    def edits(self, package: Package) -> Edits:
        if self.name.partition(".")[0] in _AUTHORITY:
            raise UsageError(
                f"`{self.name}` is the activity's authority, which no increment may widen",
                Place(package.origin),
                f"edit `{MANIFEST}` by hand; the gate then asks a person to accept that",
            )
        if self.name.startswith("steps."):
            flow = FlowFile(package)
            flow.set_parameter(self.name, self.value)
            return flow.edits
        known = {".".join(keys): keys for keys in _manifest_parameters(package)}
        must_exist("parameter", self.name, known, package)
        toml = TomlText(package.files[MANIFEST])
        keys = known[self.name]
        toml.put(keys, self.value)
        if keys[:2] == ("harness", "cards") and self.value is not None:
            # Once the table is written, the default for the whole of it no longer applies.
            deadline = package.manifest.harness.cards.deadline
            if "deadline" not in toml.document["harness"]["cards"]:
                toml.put(("harness", "cards", "deadline"), deadline)
        return {MANIFEST: toml.data}

    def __str__(self) -> str:
        return (
            f"reset `{self.name}`" if self.value is None else f"set `{self.name}` to {self.value}"
        )


def _manifest_parameters(package: Package) -> Iterator[tuple[str, ...]]:
    yield ("max_calls",)
    yield from (("harness", key) for key in Harness.model_fields if key != "cards")
    yield from (("harness", "cards", key) for key in Patience.model_fields)
    for name in package.manifest.listeners:
        yield from (("listeners", name, key) for key in Listener.model_fields)
    for name in package.manifest.cards:
        yield from (("cards", name, key) for key in Card.model_fields)
