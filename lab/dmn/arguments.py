"""Inputs as they are typed on a command line, and results as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from lab import feel
from lab.errors import InputError, Place


def read_inputs(arguments: Iterable[str]) -> dict[str, Any]:
    """Each argument is a JSON object, `NAME=VALUE` or a JSON file."""
    inputs: dict[str, Any] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if argument.lstrip().startswith("{"):
            inputs |= _object(argument, "--input")
        elif equals:
            _assign(inputs, name.strip(), _value(value, name))
        else:
            try:
                inputs |= _object(Path(argument).read_bytes(), argument)
            except OSError as error:
                help = "give NAME=VALUE, a JSON object, or a JSON file"
                raise InputError(
                    f"cannot read the file: {error.strerror}", Place(argument), help
                ) from None
    return inputs


def _assign(inputs: dict[str, Any], name: str, value: Any) -> None:
    """`a.b` may be the input `b` of the import `a`, or a field of the input `a`. It sets both."""
    inputs[name] = value
    *outer, last = name.split(".")
    for key in outer:
        if not isinstance(inputs := inputs.setdefault(key, {}), dict):
            raise InputError(f"`{key}` was given a value without fields", Place(f"--input {name}"))
    inputs[last] = value


def to_json(value: object) -> str:
    """Numbers keep every digit."""
    encoder = msgspec.json.Encoder(decimal_format="number")
    return encoder.encode(feel.to_json(feel.to_feel(value))).decode()


def _value(text: str, name: str) -> Any:
    if text.lstrip().startswith(("{", "[", '"')):
        return _json(text, f"--input {name}")
    if text.startswith('@"'):
        if (value := feel.temporal(text[2:].removesuffix('"'))) is None:
            raise InputError(f"`{text}` is no date, time or duration", Place(f"--input {name}"))
        return value
    try:
        return _json(text, name)
    except InputError:
        return text


def _object(text: str | bytes, source: str) -> dict[str, Any]:
    if not isinstance(value := _json(text, source), dict):
        raise InputError("the inputs must be one JSON object", Place(source))
    return value


def _json(text: str | bytes, source: str) -> Any:
    try:
        return json.loads(text, parse_float=Decimal, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"malformed JSON: {error}", Place(source)) from None
