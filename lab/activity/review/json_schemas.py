"""The JSON Schemas that an activity carries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from lab.activity.folder import MANIFEST
from lab.activity.review.problem import Problem, error
from lab.activity.review.subject import Subject
from lab.errors import did_you_mean

_DATA = ("const", "default", "enum", "examples")
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")


def check_schemas(subject: Subject) -> Iterator[Problem]:
    manifest = subject.manifest
    yield from check_schema("G01", manifest.input, subject, "input")
    for table, fields in (
        ("tools", ("input", "output")),
        ("ports", ("payload",)),
        ("cards", ("answer",)),
        ("listeners", ("payload",)),
    ):
        for name, declared in getattr(manifest, table).items():
            for field in fields:
                yield from check_schema(
                    "G01", getattr(declared, field), subject, table, name, field
                )


def check_schema(
    code: str, schema: Mapping[str, Any], subject: Subject, *keys: str | int, file: str = MANIFEST
) -> Iterator[Problem]:
    if not schema:
        return
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if fault := best_match(_meta_validator().iter_errors(schema)):
        place = subject.at(*keys, *fault.absolute_path, file=file)
        help = did_you_mean(str(fault.instance), _TYPES) if "type" in fault.absolute_path else None
        yield error(code, f"not a JSON Schema: {fault.message[:200]}", place, help)
        return
    resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema))
    for path, reference in _references(schema, ()):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            help = "a schema can refer only to its own parts, as in `#/$defs/name`"
            place = subject.at(*keys, *path, file=file)
            yield error(code, f"the schema refers to `{reference}`, which it lacks", place, help)


@lru_cache(maxsize=1)
def _meta_validator() -> Any:
    from jsonschema import Draft202012Validator as Validator

    return Validator(Validator.META_SCHEMA, format_checker=Validator.FORMAT_CHECKER)


def _references(part: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(part, list):
        for inner in part:
            yield from _references(inner, path)
    elif isinstance(part, Mapping):
        for key, inner in part.items():
            if key == "$ref" and isinstance(inner, str):
                yield (*path, key), inner
            elif key not in _DATA:
                yield from _references(inner, (*path, key))
