"""An agent's context as a prompt, and its possible actions as functions to call."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from lab.host import actions
from lab.host.context import Context, Step
from lab.host.timeline import moment_of
from lab.memory import jsontext

_ROLE = (
    "You work on one task for its owner. On each turn, call a function. Steps that write to the "
    "world only take effect once the owner releases the work. When the criteria hold, submit."
)
_LONGEST_ENTRY = 8_000
_TEXT, _OBJECT = {"type": "string"}, {"type": "object"}


class Offer(NamedTuple):
    description: str
    parameters: Mapping[str, Any]
    action: Callable[[dict[str, Any]], actions.Action]


def messages(context: Context) -> list[dict[str, str]]:
    """What stays the same from turn to turn comes first, so that a provider can cache it."""
    writable = {
        name: {"keys": each.keys, "fields": each.fields} for name, each in context.writable.items()
    }
    standing = {
        "Manual": context.manual,
        "Tools": _listed({n: f"{t.description} ({t.effect}s)" for n, t in context.tools.items()}),
        "You may write": writable and jsontext.encode(writable),
        "Skills, to load when they apply": _listed(context.skills),
    }
    outlook = context.outlook
    present = {
        "Lessons from earlier tasks, as advice": "\n".join(
            f"- {each.statement}" for each in context.lessons
        ),
        **{f"Skill {name}": text for name, text in context.loaded.items()},
        "Task": jsontext.encode(context.data),
        "Latest entries": "\n".join(
            moment_of(entry, _LONGEST_ENTRY).text for entry in context.window
        ),
        "Waiting for release": ", ".join(context.intents),
        "Criteria": _listed(
            {n: against.reason if against else "green" for n, against in outlook.lights.items()}
        ),
        "You may ask for": ", ".join(context.enabled),
        "Worth starting": _listed(outlook.worth_starting),
        "Still empty": ", ".join(outlook.missing),
        # Without it, a small model goes on writing the briefing.
        "Your turn": "Call one of the functions now, and write nothing else.",
    }
    return [
        {"role": "system", "content": f"{_ROLE}\n\n{_sections(standing)}"},
        {"role": "user", "content": _sections(present)},
    ]


def offers(context: Context) -> dict[str, Offer]:
    """By function name. Providers take only short ASCII names, so a step may go under another."""
    own = dict(_own_offers(context))
    found: dict[str, Offer] = {}
    for step in context.steps:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", step.name)[:56]
        while name in found or name in own:
            name += f"_{len(found)}"
        found[name] = _step_offer(step, context)
    return found | own


def _step_offer(step: Step, context: Context) -> Offer:
    name = step.name
    if step.tool:
        schema = {"type": "object", "properties": {}, **step.tool.input}
        return Offer(
            f"{name}: {step.tool.description}", schema, lambda args: actions.Do(name, args)
        )
    if step.kind == "decision":
        return Offer(
            f"{name}: the model decides it.", _shape({}), lambda args: actions.Do(name, args)
        )
    fields: dict[str, Any] = {"args": _OBJECT}
    if step.kind == "human":
        about = f"asks a person, who sees only `args`. {step.card.question if step.card else ''}"
        extra = {
            "enter": _shape({"object": {"enum": list(context.writable)}, "key": _OBJECT}, "object")
        }
    else:
        about = "your own work, with its `args` and what it `writes` to the draft."
        extra = {"writes": {"type": "array", "items": _write_shape(context)}}
    schema = _shape(fields | (extra if context.writable else {}), "args")
    return Offer(f"{name}: {about}", schema, lambda given: _as(actions.Do)(given | {"step": name}))


def _own_offers(context: Context) -> Iterator[tuple[str, Offer]]:
    contract = context.contract
    ports = {
        n: p.payload or _OBJECT
        for n, p in contract.ports.items()
        if not p.value or (p.group and not p.when)
    }
    submission = _shape({"ports": _shape(ports)}, "ports") if ports else _shape({})
    yield "submit", Offer("Hands the work in to the owner.", submission, _as(actions.Submit))
    items = [name for name, state in context.states.items() if state in ("enabled", "disabled")]
    choices: list[tuple[str, type, str, str, Any, dict[str, Any]]] = [
        ("drop", actions.Drop, "", "object", context.writable, {"key": _OBJECT}),
        ("withdraw", actions.Withdraw, "", "step", dict.fromkeys(context.intents), {}),
        (
            "judge",
            actions.Judge,
            _listed(context.to_judge),
            "condition",
            context.to_judge,
            {"reason": _TEXT, "holds": {"type": "boolean"}},
        ),
        ("listen", actions.Listen, "", "listener", context.listeners, {}),
        ("use_skill", actions.UseSkill, "", "name", context.skills, {"reference": _TEXT}),
        ("show", actions.Show, "", "template", context.views[1:], {}),
        (
            "command",
            actions.Command,
            "",
            "item",
            items + context.plannable,
            {"verb": {"enum": actions.VERBS}},
        ),
    ]
    if context.writable:
        yield "write", Offer(actions.Write.__doc__ or "", _write_shape(context), _as(actions.Write))
    for name, kind, more, field, values, others in choices:
        if values:
            required = [field, *(others.keys() & {"holds", "verb"})]
            schema = _shape({field: {"enum": list(values)}, **others}, *required)
            yield name, Offer(f"{kind.__doc__}\n{more}".strip(), schema, _as(kind))
    yield "say", Offer(actions.Say.__doc__ or "", _shape({"text": _TEXT}, "text"), _as(actions.Say))


def _as(kind: type[Any]) -> Callable[[dict[str, Any]], actions.Action]:
    return lambda given: msgspec.convert(given, kind)


def _write_shape(context: Context) -> dict[str, Any]:
    fields = {"object": {"enum": list(context.writable)}, "key": _OBJECT, "patch": _OBJECT}
    return _shape(fields, "object", "patch")


def _shape(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _listed(items: Mapping[str, str]) -> str:
    return "\n".join(f"- {name}: {text}" for name, text in items.items())


def _sections(sections: Mapping[str, Any]) -> str:
    return "\n\n".join(f"# {title}\n{text}" for title, text in sections.items() if text)
