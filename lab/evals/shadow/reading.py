"""Reads an evals file. Whatever is wrong with it is found before any model is called."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from pydantic import ValidationError

from lab.errors import InputError, Place, UsageError, did_you_mean
from lab.evals.shadow import strict_json
from lab.evals.shadow.actions import READ, SCHEMA_VERSION, STANDARD, Action, ActionSet
from lab.evals.shadow.cases import Case, Rubric, Suite, Turn
from lab.evals.shadow.format import KEYS, ActionShape, CaseShape, Checks, SuiteShape, TurnShape
from lab.evals.shadow.patterns import Pattern
from lab.host.schemas import Schema
from lab.memory import jsontext
from lab.validation import key_path, main_problem

MAX_BYTES = 64 * 2**20

_PATTERNS = ("text_pattern", "forbidden_text_pattern", "reason_pattern")
_ALLOWED = ("allowedActions", "allowed_actions", "allowed-actions")
_NEED_A_FIXTURE = (
    *("expected_action", "expected_payload", "reason_pattern", "allowed_actions", "actions"),
)


def read_suite(path: Path, only: Iterable[str] = ()) -> Suite:
    """`only` names the cases to keep, by id."""
    suite = suite_of(read_json(path), path)
    ids = [case.id for case in suite.cases]
    if not (wanted := set(only)):
        return suite
    for missing in sorted(wanted.difference(ids)):
        message = f"there is no case `{missing}`"
        raise UsageError(message, Place(str(path)), did_you_mean(missing, ids))
    kept = tuple(case for case in suite.cases if case.id in wanted)
    return replace(suite, cases=kept, left_out=len(ids) - len(kept))


def suite_of(document: Any, path: Path) -> Suite:
    """`path` is where the document stands, or will."""
    return _Reader(_shaped(document, path), path).suite()


def read_json(path: Path) -> Any:
    text = _read_text(path)
    try:
        return strict_json.loads(text)
    except json.JSONDecodeError as error:
        place = Place(str(path), 1, None, text, (error.pos, error.pos + 1))
        raise InputError(f"the file is not valid JSON: {error.msg}", place) from None
    except ValueError as error:
        raise InputError(f"the file is not valid JSON: {error}", Place(str(path))) from None


def _read_text(path: Path) -> str:
    place = Place(str(path))
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is larger than {MAX_BYTES >> 20} MiB", place)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}", place) from None
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text", place, "save it as UTF-8") from None


def _shaped(document: Any, path: Path) -> SuiteShape:
    if not isinstance(document, dict):
        help = 'write it as {"skill_name": "...", "evals": [...]}'
        raise InputError("this is not an evals file", Place(str(path)), help)
    try:
        return SuiteShape.model_validate(document)
    except ValidationError as error:
        problem = main_problem(error)
    keys = problem["loc"]
    place = Place(str(path), within=key_path(keys))
    match problem["type"]:
        case "extra_forbidden":
            help = did_you_mean(str(keys[-1]), KEYS - {keys[-1]}) or "move it under `metadata`"
            raise InputError(f"unknown key `{keys[-1]}`", place, help)
        case "missing":
            raise InputError(f"the key `{keys[-1]}` is missing", place, "add it")
        case "string_pattern_mismatch" | "string_too_short" | "too_short":
            raise InputError("the value is empty", place, "fill it in, or remove it")
        case "model_type":
            raise InputError("the value should be an object", place)
    raise InputError(problem["msg"].replace("Input", "the value", 1), place)


class _Reader:
    def __init__(self, shape: SuiteShape, path: Path) -> None:
        self._shape, self._path = shape, path
        # In the common layout the file is SKILL/evals/evals.json, and its paths start at SKILL.
        folder = path.absolute().parent
        self._roots = [folder, folder.parent] if folder.name == "evals" else [folder]
        self._fixtures: dict[str, Any] = {}
        self._actions = self._action_set(shape.actions, "actions")

    def suite(self) -> Suite:
        if not self._shape.evals:
            raise InputError("there are no cases", self._at("evals"), "add at least one")
        cases: dict[str, Case] = {}
        for index, shape in enumerate(self._shape.evals):
            if shape.id in cases:
                raise InputError(f"two cases have the id `{shape.id}`", self._at(f"evals[{index}]"))
            cases[shape.id] = self._case(shape, f"evals[{index}]")
        return Suite(str(self._path), self._shape.skill_name, tuple(cases.values()))

    def _case(self, shape: CaseShape, where: str) -> Case:
        actions = self._actions
        if shape.actions:
            actions = self._action_set(shape.actions, f"{where}.actions")
        own = {key: getattr(shape, key) for key in Checks.model_fields}
        task = self._task(shape, where)
        turns: list[Turn] = []
        if shape.turns is None:
            turns.append(self._turn(TurnShape(**own), shape.id, [], actions, where))
        for key in (key for key, value in own.items() if shape.turns and value is not None):
            message = f"`{key}` stands beside `turns`"
            raise InputError(message, self._at(where), "move it into the turn that it is about")
        for index, declared in enumerate(shape.turns or ()):
            self._check_turn(declared, turns, actions, at := f"{where}.turns[{index}]")
            turns.append(self._turn(declared, shape.id, turns, actions, at))
        claim = shape.claim_pattern or self._shape.claim_pattern
        shared = self._shape.model_dump(exclude={"evals"})
        return Case(
            shape.id,
            shape.name,
            shape.group or shape.id,
            tuple(turns),
            shape.turns is not None,
            task,
            actions,
            self._pattern(claim, f"{where}.claim_pattern") if claim else None,
            Rubric(shape.prompt, shape.expected_output, tuple(shape.expectations)),
            _digest(shared, shape.model_dump(), task, [turn.event for turn in turns]),
            _digest(task, [_shown_in(turn) for turn in turns])[:16],
        )

    def _task(self, shape: CaseShape, where: str) -> str | None:
        if shape.fixture is not None or shape.turns:
            if shape.files:
                help = "the model sees only the fixture: put their text into it"
                raise InputError("a shadow case cannot have `files`", self._at(where), help)
            return None
        for key in (key for key in _NEED_A_FIXTURE if getattr(shape, key) is not None):
            help = "add the `fixture` that the model is to answer; it never sees the `prompt`"
            raise InputError(f"the case has `{key}` and no fixture", self._at(where), help)
        if not shape.prompt.strip():
            raise InputError("the case has no `fixture`, `turns` or `prompt`", self._at(where))
        texts = ((name, _read_text(self._file(name, f"{where}.files"))) for name in shape.files)
        attached = (f"<file path={jsontext.encode(name)}>\n{text}\n</file>" for name, text in texts)
        return "\n\n".join((shape.prompt, *attached))

    def _check_turn(
        self, turn: TurnShape, earlier: list[Turn], actions: ActionSet, where: str
    ) -> None:
        place = self._at(where)
        if not earlier and turn.duplicate:
            raise InputError("the first turn cannot be a duplicate", place)
        if turn.duplicate == (turn.fixture is not None):
            raise InputError("a turn has either a `fixture` or `duplicate: true`", place)
        for name in turn.expected_action or ():
            if name in actions.actions and not actions[name].final:
                message = f"a turn's `expected_action` ends the run, and `{name}` does not"
                raise InputError(message, place, "use `expected_ack: true`")

    def _turn(
        self, declared: TurnShape, case: str, earlier: list[Turn], actions: ActionSet, where: str
    ) -> Turn:
        for key in ("expected_action", "allowed_actions"):
            for name in getattr(declared, key) or ():
                if name not in actions.actions:
                    help = did_you_mean(name, actions.actions) or "declare it under `actions`"
                    raise InputError(f"unknown action `{name}`", self._at(f"{where}.{key}"), help)
        # Ids that are the same in every run keep the cache valid, and tell the model nothing.
        token = _digest(case, len(earlier))[:10]
        if declared.duplicate:
            event, event_id = earlier[-1].event, earlier[-1].event_id
        else:
            event = self._fixture(declared.fixture, f"{where}.fixture")
            event_id = str(_field(event, "eventId", "event_id") or f"evt_{token}")
        allowed = declared.allowed_actions or _allowed_by(event)
        sources = {key: source for key in _PATTERNS if (source := getattr(declared, key))}
        return Turn(
            event,
            event_id,
            f"run_{token}",
            any(turn.event_id == event_id for turn in earlier),
            tuple(name for name in actions.actions if allowed is None or name in allowed),
            {key: self._pattern(source, f"{where}.{key}") for key, source in sources.items()},
            declared,
        )

    def _fixture(self, given: Any, where: str) -> Any:
        if not isinstance(given, str):
            return given
        if given not in self._fixtures:
            self._fixtures[given] = read_json(self._file(given, where))
        return self._fixtures[given]

    def _file(self, name: str, where: str) -> Path:
        relative = name.replace("\\", "/")
        try:
            found = next((p for root in self._roots if (p := root / relative).is_file()), None)
        except OSError:
            found = None
        if found is None:
            help = "a path starts at the folder of the evals file"
            raise InputError(f"there is no file `{name[:200]}`", self._at(where), help)
        if not any(found.resolve().is_relative_to(root.resolve()) for root in self._roots):
            message = f"`{name}` lies outside the folder of the evals file"
            raise InputError(message, self._at(where), "its text goes to the model: copy it in")
        return found

    def _pattern(self, source: str, where: str) -> Pattern:
        try:
            return Pattern(source)
        except InputError as error:
            raise error.located(self._at(where)) from None

    def _action_set(self, shapes: Mapping[str, ActionShape] | None, where: str) -> ActionSet:
        version = self._shape.schema_version or SCHEMA_VERSION
        if shapes is None:
            return ActionSet(STANDARD.actions, version)
        actions = {}
        for name, shape in shapes.items():
            if name == READ:
                raise InputError(f"the name `{READ}` is taken", self._at(where), "rename it")
            payload = {"type": "object", "additionalProperties": False} | shape.payload
            try:
                Draft202012Validator.check_schema(payload)
            except SchemaError as error:
                message = f"the payload is not a JSON Schema: {error.message[:200]}"
                raise InputError(message, self._at(f"{where}.{name}.payload")) from None
            actions[name] = Action(
                Schema(payload), shape.description, shape.final, shape.sends, shape.waits
            )
        return ActionSet(actions, version)

    def _at(self, within: str) -> Place:
        return Place(str(self._path), within=within)


def _shown_in(turn: Turn) -> list[Any]:
    told = turn.declared.model_dump(include={"mode", "receipts", "receipts_after_ack"})
    return [turn.event, turn.allowed, told]


def _field(value: Any, *names: str) -> Any:
    found = (value[name] for name in names if isinstance(value, dict) and name in value)
    return next(found, None)


def _allowed_by(event: Any) -> list[Any] | None:
    """The list nearest to the fixture's top. One within a list, as in a history, is another's."""
    holders = [event] if isinstance(event, dict) else []
    while holders:
        for holder in holders:
            if isinstance(names := _field(holder, *_ALLOWED), list | str):
                return [names] if isinstance(names, str) else names
        holders = [each for holder in holders for each in holder.values() if isinstance(each, dict)]
    return None


def _digest(*values: Any) -> str:
    return hashlib.sha256(jsontext.encode(values).encode()).hexdigest()
