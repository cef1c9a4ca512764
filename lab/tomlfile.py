"""Reads a TOML file into a pydantic model, with errors that name the file, the line and the key."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from decimal import Decimal
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from lab.errors import LabError, Place, did_you_mean
from lab.validation import key_path, main_problem

Shape = TypeVar("Shape", bound=BaseModel)


def parse_toml(data: bytes, file: str, shape: type[Shape], error_type: type[LabError]) -> Shape:
    try:
        text = data.decode("utf-8-sig")
        return shape.model_validate(tomllib.loads(text, parse_float=Decimal))
    except UnicodeDecodeError:
        raise error_type("the file is not UTF-8 text", Place(file), "save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        place = Place(file, int(line[1]) if line else None)
        raise error_type(f"malformed TOML: {error}", place) from None
    except ValidationError as error:
        problem = main_problem(error)
        keys = problem["loc"]
        place = place_of(text, file, keys)
        if problem["type"] == "extra_forbidden":
            help = did_you_mean(str(keys[-1]), _field_names(shape)) or "remove it"
            raise error_type(f"unknown key `{keys[-1]}`", place, help) from None
        if problem["type"] == "missing":
            raise error_type(f"the key `{keys[-1]}` is missing", place, "add it") from None
        if problem["type"] == "tuple_type":
            help = "write `[...]` around its values, or `[[...]]` above each of its tables"
            raise error_type(f"`{keys[-1]}` must be a list", place, help) from None
        raise error_type(problem["msg"].removeprefix("Value error, "), place) from None


def place_of(text: str, file: str, keys: Sequence[str | int]) -> Place:
    """Where a key path stands. TOML parsers keep no lines, so this looks for each key in turn."""
    position = 0
    for index, key in enumerate(keys):
        if isinstance(key, int):
            continue
        name = rf"""["']?{re.escape(key)}["']?"""
        pattern = re.compile(rf"(?m)(?:^[ \t]*|[\[.{{,][ \t]*){name}(?=[ \t]*[=.\]])")
        following = keys[index + 1] if index + 1 < len(keys) else None
        if isinstance(following, int):
            headers = list(re.compile(rf"\[\[(?:.*\.)?{name}\]\]").finditer(text, position))
            if following < len(headers):
                position = headers[following].end()
                continue
        if found := pattern.search(text, position):
            position = found.end()
    return Place(file, text.count("\n", 0, position) + 1, key_path(keys))


def _field_names(shape: type[BaseModel]) -> set[str]:
    schema = shape.model_json_schema()
    parts = [schema, *schema.get("$defs", {}).values()]
    return {name for part in parts for name in part.get("properties", {})}
