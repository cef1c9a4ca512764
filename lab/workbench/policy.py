"""The gate file: a team's thresholds, and what named people have accepted."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from lab.errors import InputError
from lab.files import FilePath, reading
from lab.tomlfile import parse_toml

_Words: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Count: TypeAlias = Annotated[int, Field(ge=0, strict=True)]


class Acceptance(BaseModel):
    """One finding or one difference that a person takes responsibility for."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: _Words
    by: _Words
    reason: _Words


class GatePolicy(BaseModel):
    """What the gate demands of a replay."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    min_wins: _Count = 20
    """The fewest judged wins that can show anything. One is needed even if this is 0."""
    max_lost: _Count = 0
    min_caught: _Count = 0
    must_catch: tuple[_Words, ...] = ()
    """The ids of tasks whose every failure the candidate must block."""
    accept: tuple[Acceptance, ...] = ()

    @classmethod
    def load(cls, path: FilePath) -> Self:
        with reading("the gate file", path):
            data = Path(path).read_bytes()
        return parse_toml(data, str(path), cls, InputError)
