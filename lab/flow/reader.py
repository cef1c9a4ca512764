"""Reads `flow.toml` into a declaration."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from lab import feel
from lab.errors import ExpressionError, ModelError, Place
from lab.flow.checks import check_order, check_tables
from lab.flow.format import FlowFile, StepTable
from lab.flow.model import Declaration, Formula, Listener, Step
from lab.flow.places import Places
from lab.paradigm import Condition
from lab.tomlfile import parse_toml

_NOUNS = {"precondition": "precondition", "route": "route", "completion": "completion condition"}


def read(data: bytes, file: str, names: Iterable[str]) -> Declaration:
    tables = parse_toml(data, file, FlowFile, ModelError)
    places = Places(data.decode("utf-8-sig"), file)
    check_tables(tables, places)
    declaration = _Reader(tables, places, names).declaration()
    check_order(declaration)
    return declaration


class _Reader:
    def __init__(self, tables: FlowFile, places: Places, names: Iterable[str]) -> None:
        self.tables = tables
        self.places = places
        self.names = feel.Names(names)
        self.formulas: list[Formula] = []
        self.owners = {step.on_failure.fallback: step.name for step in tables.steps}

    def declaration(self) -> Declaration:
        tables = self.tables
        steps = [self._step(index, table) for index, table in enumerate(tables.steps)]
        ordered = [step for step in steps if step.stands_in_for is None]
        groups = itertools.groupby(ordered, key=lambda step: step.parallel or step)
        ports = {
            name: self._formula(text, self.places.of("ports", name), f"the port `{name}`")
            for name, text in tables.ports.items()
        }
        name = tables.name
        while any(name in (step.name, step.listener and step.listener.event) for step in steps):
            name += " (flow)"
        return Declaration(
            name=name,
            place=Place(self.places.file, 1),
            description=tables.description,
            steps={step.name: step for step in steps},
            groups=tuple(tuple(group) for _, group in groups),
            ports=ports,
            rework_from=tables.rework_from,
            expressions=tuple(self.formulas),
        )

    def _step(self, index: int, table: StepTable) -> Step:
        name, policy = table.name, table.on_failure
        route_key = "run_if" if table.skip_if is None else "skip_if"
        needed = ["input", "output", "on_failure", *(["listener"] if table.kind == "human" else [])]
        calls_tool = table.kind in ("pure", "system") and table.decision is None
        return Step(
            name=name,
            kind=table.kind,
            place=self.places.of("steps", index, "name"),
            description=table.description,
            tool=(table.tool or name) if calls_tool else None,
            decision=table.decision,
            inputs={
                key: self._formula(
                    text,
                    self.places.of("steps", index, "input", key),
                    f"the input `{key}` of `{name}`",
                )
                for key, text in table.input.items()
            },
            outputs=dict(self._output(index, name, *pair) for pair in table.output.items()),
            requires=tuple(
                self._condition(index, text, "precondition", "require", number)
                for number, text in enumerate(table.require)
            ),
            route=self._optional(index, getattr(table, route_key), "route", route_key),
            runs_if=route_key == "run_if",
            parallel=table.parallel,
            done_when=self._optional(index, table.done_when, "completion", "done_when"),
            listener=self._listener(index, table),
            retries=policy.retries,
            interval=policy.interval,
            fallback=policy.fallback,
            stands_in_for=self.owners.get(name),
            template=table.template,
            output_schema=self._schema(index, table),
            card=(table.card or "ask") if table.kind == "human" else None,
            role=table.role,
            undeclared=tuple(key for key in needed if key not in table.model_fields_set),
        )

    def _formula(
        self, text: str, place: Place, description: str, locals: tuple[str, ...] = ()
    ) -> Formula:
        place = replace(place, text=text.strip())
        try:
            expression = feel.parse(text.strip(), names=self.names)
        except ExpressionError as error:
            raise error.located(place, description) from None
        self.formulas.append(Formula(expression, place, description, locals))
        return self.formulas[-1]

    def _output(
        self, index: int, step: str, key: str, text: str
    ) -> tuple[tuple[str, str, str], Formula]:
        place = self.places.of("steps", index, "output", key)
        parts = [part.strip() for part in key.split(".")]
        if len(parts) != 3 or not all(parts):
            help = "write it as `domain.object.field`"
            raise ModelError(f"`{step}` writes to `{key}`, which is not a field", place, help)
        formula = self._formula(text, place, f"the output `{key}` of `{step}`", ("args", "output"))
        return (parts[0], parts[1], parts[2]), formula

    def _optional(
        self, index: int, text: str | None, role: Literal["route", "completion"], key: str
    ) -> Condition | None:
        return None if text is None else self._condition(index, text, role, key)

    def _condition(
        self,
        index: int,
        text: str,
        role: Literal["precondition", "route", "completion"],
        key: str,
        number: int | None = None,
    ) -> Condition:
        owner = self.tables.steps[index].name
        formula = self._formula(
            text,
            self.places.of_value(text, "steps", index, key),
            f"the {_NOUNS[role]} of `{owner}`",
            ("args",) if role == "precondition" else (),
        )
        identifier = f"{owner}.{key}" + ("" if number is None else f"[{number}]")
        return Condition(identifier, owner, role, formula.expression, text.strip(), formula.place)

    def _listener(self, index: int, table: StepTable) -> Listener | None:
        if (found := table.listener) is None:
            return None
        timer, place = f"{table.name}.deadline", self.places.of("steps", index, "listener")
        return Listener(found.event, found.deadline, timer, found.reminders, found.then, place)

    def _schema(self, index: int, table: StepTable) -> dict[str, Any] | None:
        if table.output_schema is None:
            return None
        import jsonschema  # slow to import, and most flows have no schema

        try:
            schema: dict[str, Any] = json.loads(json.dumps(table.output_schema, default=float))
            jsonschema.Draft202012Validator.check_schema(schema)
        except (TypeError, jsonschema.SchemaError) as error:
            cause = getattr(error, "message", "it holds a date, which JSON has not")
            raise ModelError(
                f"the output schema of `{table.name}` is not a JSON Schema: {cause}",
                self.places.of("steps", index, "output_schema"),
                'write it as in `{ type = "object", required = ["total"] }`',
            ) from None
        return schema
