"""Scenario files: commands given to a case, and the instance counts expected after each."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from lab.cmmn.commands import VERBS
from lab.cmmn.lifecycle import ENDED, FILE_EVENTS, OPEN
from lab.cmmn.model import CaseModel, Item
from lab.cmmn.reader import load
from lab.cmmn.simulation import Simulation
from lab.cmmn.timers import parse_duration, parse_moment
from lab.errors import InputError, LabError, Place, UsageError, did_you_mean
from lab.files import FilePath
from lab.paradigm import Refusal
from lab.validation import key_path, main_problem

_COUNTS = (*OPEN, *ENDED, "live")
_ACTIVITY_VERBS = ("request", "force", "succeed", "fail", "submit", "release", "rework")
_NOT_IN_ACTIVITIES = ("fault", "reactivate", "close")


def _checked_duration(text: str) -> str:
    parse_duration(text)
    return text


def _checked_moment(text: str) -> str:
    parse_moment(text)
    return text


class _Step(BaseModel):
    model_config = ConfigDict(extra="forbid")

    do: str
    item: str = "case"
    data: dict[str, Any] = {}
    args: dict[str, Any] = {}
    by: Annotated[str, AfterValidator(_checked_duration)] | None = None
    refused: bool = False
    because: str | None = None
    expect: dict[str, dict[str, NonNegativeInt]] = {}
    note: str = ""


class _Scenario(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str
    steps: list[_Step] = Field(min_length=1)
    case: str | None = None
    activity: bool = False
    data: dict[str, Any] = {}
    now: Annotated[str, AfterValidator(_checked_moment)] = "2000-01-01T00:00:00Z"
    skip: str | None = None
    source: str = ""
    topic: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class ScenarioResult:
    file: str
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


def run_scenarios(paths: Iterable[FilePath]) -> list[ScenarioResult]:
    """Runs scenario files, and those found in folders. A malformed one raises InputError."""
    files = list(dict.fromkeys(file for path in paths for file in _files(Path(path))))
    if not files:
        raise UsageError("there is no scenario to run", help="give .json files, or their folder")
    return [_run(file) for file in files]


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        if file.suffix.lower() == ".json" and not file.name.startswith(".") and file.is_file():
            yield file


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two equal keys, which would drop an expectation unchecked."""
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key `{key}` is given twice")
    return dict(pairs)


def _read(file: Path) -> _Scenario:
    try:
        data = json.loads(file.read_bytes(), parse_float=Decimal, object_pairs_hook=_once_each)
        return _Scenario.model_validate(data)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Place(str(file))) from None
    except ValidationError as error:
        problem = main_problem(error)
        keys = problem["loc"]
        place = Place(str(file), within=key_path(keys))
        if problem["type"] == "extra_forbidden":
            help = did_you_mean(str(keys[-1]), [*_Scenario.model_fields, *_Step.model_fields])
            raise InputError(f"unknown key `{keys[-1]}`", place, help or "remove it") from None
        message = problem["msg"].removeprefix("Value error, ") if keys else "it is not an object"
        help = "a scenario has a `model` and `steps`, each with `do`, `item` and `expect`"
        raise InputError(f"malformed scenario: {message}", place, help) from None
    except (ValueError, RecursionError) as error:
        place = Place(str(file), getattr(error, "lineno", None))
        help = "a scenario is one JSON object, saved as UTF-8"
        raise InputError(f"malformed JSON: {getattr(error, 'msg', error)}", place, help) from None


def _run(file: Path) -> ScenarioResult:
    scenario = _read(file)
    if scenario.skip is not None:
        return ScenarioResult(str(file), "skipped", scenario.skip)
    names = {*scenario.data, *(name for step in scenario.steps for name in step.data)}
    try:
        path = file.parent / scenario.model.replace("\\", "/")
        model = load(path, names=names, case=scenario.case)
        simulation = Simulation(model, parse_moment(scenario.now), activity=scenario.activity)
        simulation.set(scenario.data)
        for index, step in enumerate(scenario.steps):
            player = _Player(simulation, scenario, Place(str(file), within=f"steps[{index}]"))
            if problems := player.play(step):
                heading = f"step {index + 1}, {step.do} {step.item}"
                return ScenarioResult(str(file), "failed", f"{heading}: {'; '.join(problems)}")
    except InputError:
        raise
    except LabError as error:
        return ScenarioResult(str(file), "failed", str(error))
    return ScenarioResult(str(file), "passed")


@dataclass(frozen=True, slots=True)
class _Player:
    simulation: Simulation
    scenario: _Scenario
    place: Place

    def play(self, step: _Step) -> list[str]:
        """What went otherwise than the step expects."""
        refusal = self._do(step)
        if refusal and refusal.cause == "unknown":
            raise InputError(f"cannot {step.do} `{step.item}`: {refusal.message}", self.place)
        if refusal is None and (step.refused or step.because):
            return ["expected a refusal, but it was accepted"]
        if refusal and not (step.refused or step.because):
            return [f"refused: {refusal.message}"]
        if refusal and step.because and step.because not in refusal.message:
            return [f"expected a refusal because {step.because}, but {refusal.message}"]
        return [problem for key in step.expect for problem in self._compare(key, step.expect[key])]

    def _do(self, step: _Step) -> Refusal | None:
        simulation, model = self.simulation, self.simulation.model
        self._check_verb(step.do)
        if step.data:
            simulation.set(step.data)
        if (step.do == "advance") != (step.by is not None):
            raise InputError("`advance` and `by` go together", self.place, 'such as "by": "PT1H"')
        if step.by is not None:
            simulation.advance(parse_duration(step.by))
        if step.do in ("set", "advance"):
            return None
        if step.do in FILE_EVENTS and step.item != "case":
            for identifier, name in model.file_items:
                if step.item in (identifier, name):
                    return simulation.do(step.do, name)
        simulation.pass_arguments(step.args)
        refusals = []
        for item in self._items(model, step.item):
            if (refusal := simulation.do(step.do, item)) is None:
                return None
            refusals.append(refusal)
        return refusals[0]

    def _check_verb(self, verb: str) -> None:
        known = [*VERBS, *FILE_EVENTS, "set", "advance"]
        if self.scenario.activity:
            known = [word for word in (*known, *_ACTIVITY_VERBS) if word not in _NOT_IN_ACTIVITIES]
        if verb not in known:
            help = did_you_mean(verb, known) or f"give one of {', '.join(dict.fromkeys(known))}"
            if verb in _ACTIVITY_VERBS:
                help = 'add "activity": true to the scenario'
            raise InputError(f"unknown command `{verb}`", self.place, help)

    def _items(self, model: CaseModel, key: str) -> list[Item]:
        """Several, if their stage is used twice."""
        if key == "case":
            return [model.root]
        found = [item for item in model.items if item.id == key]
        found = found or [item for item in model.items if item.name == key]
        if len({item.id for item in found}) > 1:
            raise InputError(f"several items are named `{key}`", self.place, "give its id")
        if not found:
            known = [word for item in model.items for word in (item.id, item.name)]
            help = did_you_mean(key, known) or "give a plan item's id or name, or `case`"
            raise InputError(f"the model has no item `{key}`", self.place, help)
        return found

    def _compare(self, key: str, expected: dict[str, int]) -> Iterator[str]:
        counts = self.simulation.counts(self._items(self.simulation.model, key))
        for state, number in expected.items():
            if state not in _COUNTS:
                help = did_you_mean(state, _COUNTS) or f"give one of {', '.join(_COUNTS)}"
                raise InputError(f"unknown state `{state}`", self.place, help)
            if counts[state] != number:
                found = ", ".join(f"{n} {s}" for s, n in counts.items() if s != "live") or "none"
                yield f"expected {number} {state} of `{key}`, found {found}"
