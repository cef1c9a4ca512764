"""Reads an activity's simulation, and compiles its expressions."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from lab import feel
from lab.activity import Activity
from lab.activity.logic import ITEM_FIELDS
from lab.errors import ExpressionError, InputError, Place, did_you_mean
from lab.files import FilePath, reading
from lab.host.simulation.declared import Simulation, Source
from lab.tomlfile import parse_toml, place_of

FILE = "simulation.toml"
NAMES = (
    *("facts", "serial", "attempt", "corrections", "done", "refused"),
    *("chance", "whole", "uniform", "pick", "weighted"),
)
_MAX_EXTENDS = 8


class Script:
    def __init__(self, activity: Activity, path: FilePath | None = None) -> None:
        """With no `path`, the activity's own `simulation.toml`."""
        self.activity = activity
        self._names = feel.Names(activity.logic.names | set(NAMES))
        self._compiled: dict[int, tuple[feel.Evaluator, Place]] = {}
        self._texts: list[Source] = []
        if path is None and FILE not in activity.files:
            help = f"add a `{FILE}`, or name one with --simulation"
            raise InputError("the activity declares no simulation", Place(activity.origin), help)
        file = Path(path or Path(activity.origin, FILE))
        self.place = Place(file.as_posix())
        self.declared = self._read(_bytes(file) if path else activity.files[FILE], file, 0)
        self.digest = hashlib.sha256(self.declared.model_dump_json().encode()).hexdigest()
        self._check_names()

    def evaluate(self, source: str | None, scope: feel.Scope, default: Any = None) -> Any:
        if source is None:
            return default
        evaluate, place = self._compiled[id(source)]
        try:
            return evaluate(scope)
        except feel.Undecided as undecided:
            raise InputError(f"the simulation cannot go on: {undecided.reason}", place) from None

    def record(self, source: str | None, scope: feel.Scope) -> dict[str, Any]:
        """The value of an expression that has to give a context."""
        value = feel.to_json(self.evaluate(source, scope, {}))
        if not isinstance(value, dict):
            message = f"the expression gives {feel.show(value)[:60]}, where a context is needed"
            raise InputError(message, self.place_of(source), "write it as {name: value}")
        return value

    def place_of(self, source: str | None) -> Place:
        return self.place if source is None else self._compiled[id(source)][1]

    def _read(self, data: bytes, file: Path, depth: int) -> Simulation:
        shown = file.as_posix()
        own = parse_toml(data, shown, Simulation, InputError)
        text = data.decode("utf-8-sig")
        for keys, source in _sources(own, ()):
            self._compile(source, place_of(text, shown, keys))
        if own.extends is None:
            return own
        if depth == _MAX_EXTENDS:
            raise InputError("the simulations extend each other in a circle", Place(shown))
        parent = file.parent / own.extends
        base = self._read(_bytes(parent), parent, depth + 1)
        changed = {key: getattr(own, key) for key in own.model_fields_set - {"extends"}}
        merged = {
            key: getattr(base, key) | new for key, new in changed.items() if isinstance(new, dict)
        }
        return base.model_copy(update=changed | merged)

    def _compile(self, source: Source, place: Place) -> None:
        try:
            expression = feel.parse(str(source), names=self._names)
            expression.check_names(self.activity.logic.names | set(NAMES), item_fields=ITEM_FIELDS)
        except ExpressionError as error:
            raise error.located(place, "the simulation") from None
        # Two expressions with the same text stand in different places.
        self._texts.append(source)
        self._compiled[id(source)] = expression.compile(), place

    def _check_names(self) -> None:
        """A simulation may serve versions that lack some of its steps, but not misspell one."""
        declared, logic = self.declared, self.activity.logic
        played = {play.step for play in declared.agent if play.step}
        for step in sorted(played - set(logic.steps)):
            if hint := did_you_mean(step, set(logic.steps) - played):
                raise InputError(f"the activity has no step `{step}`", self.place, hint)

    def lacks(self, what: str, table: str, name: str) -> InputError:
        known = getattr(self.declared, table)
        help = did_you_mean(name, known) or f"add `[{table}.{name}]`"
        return InputError(f"the simulation has nothing for {what} `{name}`", self.place, help)


def _bytes(file: Path) -> bytes:
    help = "`extends` is relative to the file that has it; --simulation names another file"
    with reading("the simulation", file.as_posix(), help=help):
        return file.read_bytes()


def _sources(
    value: Any, keys: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Source]]:
    if isinstance(value, Source):
        yield keys, value
    elif isinstance(value, BaseModel | dict | tuple):
        inner = enumerate(value) if isinstance(value, tuple) else dict(value).items()
        for key, item in inner:
            yield from _sources(item, (*keys, key))
