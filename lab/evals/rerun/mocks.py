"""Declared mocks: what a user says that a tool or a person would answer."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from lab.activity import Activity
from lab.errors import InputError, Place, did_you_mean
from lab.evals.rerun.values import gaps
from lab.files import FilePath, reading
from lab.host.rows import as_json
from lab.tomlfile import parse_toml

USER = "say"
"""In place of a step: the user's reply to what the agent says."""


class DeclaredMock(BaseModel):
    """Answers the calls of `step` that have at least these `args`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    step: str
    args: dict[str, Any] = {}
    output: Any = None
    error: str = ""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.output is None) == (not self.error):
            raise ValueError("a mock has either an `output` or an `error`")
        return self

    def answers(self, step: str, args: Any) -> bool:
        return step == self.step and not any(gaps(args, as_json(self.args), "", partly=True))


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    mock: list[DeclaredMock]


def load_mocks(path: FilePath, activity: Activity) -> list[DeclaredMock]:
    with reading("the mocks", path):
        data = Path(path).read_bytes()
    mocks = parse_toml(data, str(path), _File, InputError).mock
    elements = activity.logic.paradigm.elements
    known = {USER, *activity.manifest.tools, *(n for n, e in elements.items() if e.kind == "human")}
    for index, mock in enumerate(mocks):
        place = Place(str(path), within=f"mock[{index}]")
        if mock.step not in known:
            help = did_you_mean(mock.step, known) or f"name one of {', '.join(sorted(known))}"
            raise InputError(f"`{mock.step}` is no tool or call to a person", place, help)
        if mock.step == USER and not isinstance(mock.output, str):
            raise InputError("the user's reply must be text", place, 'write `output = "..."`')
    return mocks
