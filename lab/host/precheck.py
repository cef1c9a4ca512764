"""The precheck: whether the work could land, asked before anyone is shown it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lab import feel
from lab.host.session import Session
from lab.host.steps import Intent


def unreachable_tools(session: Session, intents: Sequence[Intent]) -> list[str]:
    tools, needed = session.ports.tools, sorted({intent.tool for intent in intents})

    def ask() -> list[str]:
        reasons = {tool: tools.unready(tool) for tool in needed if tools.has(tool)}
        return [f"`{tool}` cannot be reached: {why}" for tool, why in reasons.items() if why]

    return session.journal.once("precheck", ask) if needed else []


def port_faults(
    session: Session, given: Mapping[str, Any], ports: Mapping[str, Any]
) -> Iterator[str]:
    declared = session.manifest.ports
    for name, payload in given.items():
        if name not in declared:
            yield f"there is no port `{name}`"
        elif name not in ports:
            yield f"the model does not choose the port `{name}`"
        elif declared[name].value and payload and payload != ports[name]:
            yield f"the model computes the port `{name}`: leave its payload out"
    for group in dict.fromkeys(port.group for port in declared.values() if port.group):
        members = [name for name, port in declared.items() if port.group == group]
        if (count := len(ports.keys() & set(members))) != 1:
            yield f"exactly one of the ports {', '.join(members)} is emitted, not {count}"
    for name, payload in ports.items():
        if misfit := session.terms.ports[name].misfit(payload):
            yield f"the port `{name}`: {misfit}"


def for_the_caller(session: Session, recorded: Mapping[str, Any]) -> dict[str, Any]:
    """The ports with nothing masked, and no nulls for what is empty."""
    ports = dict(recorded)
    if session.recorder.transcript.hid:
        for name, guard in session.terms.engine.payloads.items():
            if name in ports and guard.evaluate:
                ports[name] = feel.to_json(guard.evaluate(session.recorder.view))
    return {name: session.terms.ports[name].bare(payload) for name, payload in ports.items()}
