"""The contract's JSON Schemas at run time: what a value lacks, and its declared empty fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from lab.errors import ModelError

_COMBINED = ("allOf", "anyOf", "oneOf")


class Schema:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        self.json = schema
        # An empty registry, or a `$ref` would be fetched from the network.
        self._validator = Draft202012Validator(schema, registry=Registry())
        self._shape = _Shape.of([schema], schema, {})

    def misfit(self, value: Any) -> str | None:
        """What is wrong with the value, if anything."""
        if not self.json:
            return None
        try:
            error = best_match(self._validator.iter_errors(value))
        except Unresolvable as unresolved:
            help = "a schema can refer only to its own parts, as in `#/$defs/name`"
            raise ModelError(f"cannot resolve `{unresolved.ref}`", help=help) from None
        if error is None:
            return None
        where = error.json_path.removeprefix("$").removeprefix(".")
        return f"`{where}`: {error.message[:300]}" if where else str(error.message[:300])

    def filled(self, value: Any) -> Any:
        """With a null for each declared field that is absent, so history knows it was empty."""
        return self._shape.filled(value)

    def bare(self, value: Any) -> Any:
        """Without the nulls that only say that a field is empty."""
        return self._shape.bare(value)


class _Shape:
    """The fields that a schema declares, however it combines and refers to its parts."""

    __slots__ = ("fields", "items", "nullable")

    def __init__(self) -> None:
        self.fields: dict[str, _Shape] = {}
        self.items: _Shape | None = None
        self.nullable = False

    @classmethod
    def of(cls, schemas: list[Any], root: Any, known: dict[frozenset[int], _Shape]) -> _Shape:
        parts = _parts(schemas, root)
        if (shape := known.get(identity := frozenset(map(id, parts)))) is not None:
            return shape
        shape = known[identity] = cls()
        shape.nullable = any("null" in part.get("type", ()) for part in parts)
        declared: dict[str, list[Any]] = {}
        for part in parts:
            for name, schema in part.get("properties", {}).items():
                declared.setdefault(name, []).append(schema)
        shape.fields = {name: cls.of(each, root, known) for name, each in declared.items()}
        if items := [part["items"] for part in parts if "items" in part]:
            shape.items = cls.of(items, root, known)
        return shape

    def filled(self, value: Any) -> Any:
        if self.fields and isinstance(value, dict):
            return value | {name: f.filled(value.get(name)) for name, f in self.fields.items()}
        if self.items and isinstance(value, list):
            return [self.items.filled(item) for item in value]
        return value

    def bare(self, value: Any) -> Any:
        if self.fields and isinstance(value, dict):
            return {
                name: field.bare(item) if field else item
                for name, item in value.items()
                if (field := self.fields.get(name)) is None or item is not None or field.nullable
            }
        if self.items and isinstance(value, list):
            return [self.items.bare(item) for item in value]
        return value


def _parts(schemas: list[Any], root: Any) -> list[Mapping[str, Any]]:
    parts: dict[int, Mapping[str, Any]] = {}
    pending = list(schemas)
    for schema in pending:
        if not isinstance(schema, Mapping) or id(schema) in parts:
            continue
        parts[id(schema)] = schema
        pending += [part for keyword in _COMBINED for part in schema.get(keyword, ())]
        if (reference := schema.get("$ref", "")).startswith("#"):
            target = root
            for name in reference.split("/")[1:]:
                target = target.get(name) if isinstance(target, Mapping) else None
            pending.append(target)
    return list(parts.values())


ANYTHING = Schema({})
