"""A baseline that allows every step of a dataset, in any order and any number of times."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl
import tomlkit

from lab.activity import manual
from lab.activity.activity import Activity
from lab.activity.folder import MANIFEST, MANUAL
from lab.activity.increments import case_tags
from lab.activity.increments.xmltext import Tag, fresh_id
from lab.activity.logic import VIEW_NAMES, read_logic
from lab.errors import DatasetError, Place
from lab.memory import Dataset, jsontext

MAX_STEPS = 5_000

_CMMN = "http://www.omg.org/spec/CMMN/20151109/MODEL"
_SAMPLE = 5_000
"""How many distinct details of one ledger object are read for its fields."""
_FIELD_TYPES = {
    str: "string",
    int: "number",
    Decimal: "number",
    bool: "boolean",
    list: "list",
    dict: "object",
}
_PROSE = """# {name}

This activity was scaffolded from recorded tasks. It allows each step that they asked for, in any
order and any number of times.

Replace this text with what an agent should know about the work.
"""


@dataclass(frozen=True)
class _Recorded:
    steps: list[str]
    calls: set[str]
    """The steps that were put to a person."""
    most_calls: int
    reads: set[str]
    """The tools that every recording version declared not to write."""
    deferred: set[str]
    """The tools whose action waited for release."""
    listeners: list[str]
    ledger: dict[str, dict[str, Any]]


def scaffold(dataset: Dataset, *, name: str | None = None) -> Activity:
    """The activity is named after the dataset's folder unless `name` is given."""
    recorded = _recorded(dataset.scan(inputs_only=True))
    if not 0 < len(recorded.steps) <= MAX_STEPS:
        raise DatasetError(
            f"the dataset has {len(recorded.steps):,} different steps; "
            f"a scaffold takes 1 to {MAX_STEPS:,}",
            Place(str(dataset.path)),
            "`lab info` lists the steps that were imported",
        )
    name = name or dataset.path.resolve().name
    files = {MANIFEST: _manifest(name, recorded), "case.cmmn": _case(name, recorded).document()}
    files[MANUAL] = manual.updated(_PROSE.format(name=name).encode(), read_logic(files, name))
    return Activity(files, name)


def _recorded(entries: pl.LazyFrame) -> _Recorded:
    kind = pl.col("type")
    uses = entries.select("type", "name", "status").unique().collect()

    def names(*types: str, status: str | None = None) -> set[str]:
        found = uses.filter(kind.is_in(types))
        return set((found.filter(status=status) if status else found)["name"])

    def details(type: str, name: str = "") -> list[Any]:
        found = entries.filter(type=type, name=name).select("detail").unique(maintain_order=True)
        return [jsontext.decode(text) for text in found.head(_SAMPLE).collect()["detail"]]

    declarations = details("declaration")
    declared = {step for each in declarations for step in each.get("steps", ())}
    # A recording that does not say which tools write may have written with any.
    writes = {step for each in declarations for step in each.get("write_tools", declared)}
    calls = entries.filter(type="call").group_by("task").len().select(pl.col("len").max())
    steps = names("request", "call")
    return _Recorded(
        steps=sorted(steps),
        calls=names("call"),
        most_calls=calls.collect().item() or 0,
        reads=declared - writes,
        deferred=names("result", status="intent"),
        listeners=sorted(names("event") - steps),
        ledger={
            name: _ledger_object(details("ledger", name), details("write", name))
            for name in sorted(filter(_can_declare, names("ledger", "write")))
        },
    )


def _can_declare(name: str) -> bool:
    parts = name.split(".")
    return len(parts) == 2 and all(parts) and parts[0] not in VIEW_NAMES


def _ledger_object(seen: list[Any], writes: list[Any]) -> dict[str, Any]:
    rows = [row for each in seen for row in (each if isinstance(each, list) else [each])]
    rows += [{**write["key"], **write["patch"]} for write in writes]
    declared: dict[str, Any] = {}
    if keys := sorted({key for write in writes for key in write["key"]}):
        declared["keys"] = keys
    if writes:
        declared["writable"] = True
    return {**declared, "fields": _field_types(row for row in rows if isinstance(row, dict))}


def _field_types(rows: Iterable[dict[str, Any]]) -> dict[str, str]:
    kinds: dict[str, set[str | None]] = {}
    for row in rows:
        for field, value in row.items():
            kinds.setdefault(field, set()).add(_FIELD_TYPES.get(type(value)))
    known = {field: [kind for kind in found if kind] for field, found in kinds.items()}
    return {field: found[0] if len(found) == 1 else "any" for field, found in known.items()}


def _manifest(name: str, recorded: _Recorded) -> bytes:
    tools = [step for step in recorded.steps if step not in recorded.calls]
    preauthorised = tomlkit.array().multiline(True)
    preauthorised.extend(t for t in tools if t not in recorded.reads and t not in recorded.deferred)
    contract = {
        "name": name,
        "version": 1,
        "description": "Allows every recorded step.",
        "max_calls": recorded.most_calls,
        "preauthorised": preauthorised,
        "tools": {t: {"effect": "read" if t in recorded.reads else "write"} for t in tools},
        "cards": {step: {"kind": "ask", "question": step} for step in sorted(recorded.calls)},
        "ledger": recorded.ledger,
        "listeners": {listener: {"deadline": "P30D"} for listener in recorded.listeners},
        "criteria": {"accepted": {"level": "L5", "text": "The owner accepts the work."}},
    }
    return tomlkit.dumps({key: value for key, value in contract.items() if value}).encode()


def _case(name: str, recorded: _Recorded) -> Tag:
    ids = {"definitions", "case", "plan"}
    file_items, items, sentries, definitions = [], [], [], []
    for step in recorded.steps:
        request, item, asked, task = (
            fresh_id(f"{role}_{step}", ids) for role in ("request", "item", "asked", "task")
        )
        file_items.append(Tag("caseFileItem", {"id": request, "name": step}))
        control = case_tags.item_control(repeats=True, manual=True)
        entry = Tag("entryCriterion", {"sentryRef": asked})
        items.append(Tag("planItem", {"id": item, "definitionRef": task}, [*control, entry]))
        sentries.append(Tag("sentry", {"id": asked}, [case_tags.on_request(request)]))
        kind = "humanTask" if step in recorded.calls else "task"
        definitions.append(Tag(kind, {"id": task, "name": step}))
    for listener in recorded.listeners:
        item, event = (fresh_id(f"{role}_{listener}", ids) for role in ("item", "event"))
        items.append(Tag("planItem", {"id": item, "definitionRef": event}))
        definitions.append(Tag("eventListener", {"id": event, "name": listener}))
    title = name
    while title in recorded.steps or title in recorded.listeners:
        title += " case"
    plan = Tag("casePlanModel", {"id": "plan", "name": title}, items + sentries + definitions)
    case = Tag("case", {"id": "case", "name": title}, [Tag("caseFileModel", {}, file_items), plan])
    header = {"xmlns": _CMMN, "id": "definitions", "targetNamespace": "urn:replay-lab:activity"}
    return Tag("definitions", {**header, "expressionLanguage": case_tags.FEEL}, [case])
