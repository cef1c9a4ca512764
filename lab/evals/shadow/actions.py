"""The ActionRequest contract: what a model may answer, and whether an answer keeps to it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from lab.host.schemas import Schema

SCHEMA_VERSION = "dingtalk-agent/action-request@1"
SILENCE_REASONS = (
    *("unmentioned", "already_answered", "no_value"),
    *("policy_denied", "unsupported", "heartbeat_noop"),
)
READ = "read_skill_file"
"""Asks the harness for a reference. It is no action of the run."""


class Invalid(Exception):
    """The answer is no ActionRequest that the run may take."""


@dataclass(frozen=True, slots=True)
class Action:
    payload: Schema
    description: str = ""
    final: bool = True
    """It ends the run. Any other action may be taken once before that."""
    sends: bool = True
    waits: bool = False
    """The next event resumes the session."""


class Request(NamedTuple):
    action: str
    payload: dict[str, Any]

    @property
    def reason(self) -> str:
        return str(self.payload.get("reason") or "")

    @property
    def text(self) -> str:
        """All the words of the payload, but for its reason."""
        return "\n".join(_words({k: v for k, v in self.payload.items() if k != "reason"}))


class ActionSet:
    def __init__(self, actions: Mapping[str, Action], schema_version: str = SCHEMA_VERSION) -> None:
        self.actions = dict(actions)
        self.schema_version = schema_version
        fields = {
            "schemaVersion": {"const": schema_version},
            "runId": {"type": "string"},
            "action": {"enum": list(actions)},
            "payload": {"type": "object"},
            "rationale": {"type": "string"},
            "confidence": {"type": "number", "minimum": 0, "maximum": 1},
            "evidence": {"type": "array", "items": {"type": "string"}},
        }
        self._envelope = Schema(closed(fields) | {"required": ["action", "payload"]})

    def __getitem__(self, name: str) -> Action:
        return self.actions[name]

    def request(self, answer: Any, allowed: Collection[str]) -> Request:
        if problem := self._envelope.misfit(answer):
            raise Invalid(problem)
        request = Request(answer["action"], answer["payload"])
        if problem := self[request.action].payload.misfit(request.payload):
            raise Invalid(f"the payload does not fit `{request.action}`: {problem}")
        if request.action not in allowed:
            listed = ", ".join(allowed) or "none"
            raise Invalid(f"`{request.action}` is not among the allowed actions ({listed})")
        if "text" in request.payload and not request.text.strip():
            raise Invalid(f"the text of the `{request.action}` is blank")
        return request

    def reply_schema(self, references: Collection[str]) -> dict[str, Any]:
        """For a server that can hold a model to one. It leaves every wrong choice open."""
        payloads = {name: action.payload.json for name, action in self.actions.items()}
        if references:
            payloads[READ] = closed({"path": {"enum": list(references)}})
        distinct = list({repr(each): each for each in payloads.values()}.values())
        return closed({"action": {"enum": list(payloads)}, "payload": {"anyOf": distinct}})


def closed(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of an object with exactly these fields."""
    shape = {"type": "object", "properties": dict(fields), "required": list(fields)}
    return shape | {"additionalProperties": False}


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None:
        yield str(value)


_TEXT = Schema(closed({"text": {"type": "string"}}))
STANDARD = ActionSet(
    {
        "ack": Action(Schema(closed({"emoji": {"const": "收到"}})), "Seen.", final=False),
        "reply": Action(_TEXT, "Answer where the event came from."),
        "ask": Action(_TEXT, "Put a question there, and wait.", waits=True),
        "silence": Action(
            Schema(closed({"reason": {"enum": list(SILENCE_REASONS)}})),
            "Send nothing.",
            sends=False,
        ),
    }
)
