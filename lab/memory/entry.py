"""The entry: one record in a task memory."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

Kind: TypeAlias = Literal[
    "engine-transition", "evaluation", "thought", "action", "result", "observation", "narration"
]
Side: TypeAlias = Literal["machine", "human", "verdict", "world"]


class EntryType(NamedTuple):
    kind: Kind
    side: Side
    is_input: bool
    """Replay reads it. The rest is the engine's output, or there for people."""
    named: bool = False
    statuses: tuple[str, ...] = ()


_ASKED = ("allowed", "refused")
_DONE = ("ok", "failed", "uncertain", "intent")
ENDINGS = ("released", "blocked", "stalled", "exhausted", "terminated")

TYPES: dict[str, EntryType] = {
    # detail {data, message}: the task view's `input`
    "start": EntryType("observation", "world", True),
    # detail {steps, rules}: the names and rule digests that the recording version had
    "declaration": EntryType("observation", "machine", True),
    # name domain.object; detail: the record, or the list of rows, that the task sees from now on
    "ledger": EntryType("observation", "world", True, True),
    # name: the step; detail: its arguments. A `call` is a request put to a person.
    "request": EntryType("action", "machine", True, True, _ASKED),
    "call": EntryType("action", "machine", True, True, _ASKED),
    # name: the step; ref: its request; detail: its output. An `intent` lands only on release.
    "result": EntryType("result", "machine", True, True, _DONE),
    "answer": EntryType("result", "human", True, True, _DONE),
    # name domain.object; ref: the request it belongs to; detail {key, patch} or {key}
    "write": EntryType("action", "machine", True, True),
    "drop": EntryType("action", "machine", True, True),
    # name: the listener; detail: the event
    "event": EntryType("observation", "world", True, True),
    # name: a plan item; status: the lifecycle command that the agent gave it
    "command": EntryType(
        "action", "machine", True, True, ("manualStart", "complete", "disable", "reenable", "plan")
    ),
    # name: an L3 or L4 criterion, or a semantic condition; detail {digest, by, reason}
    "judgement": EntryType("evaluation", "machine", True, True, ("holds", "fails")),
    # detail {ports: {name: payload}}
    "submit": EntryType("action", "machine", True, False, _ASKED),
    # name: the step to redo from, if any; detail {by, comment, corrections: {step or port: value}}
    "verdict": EntryType("observation", "verdict", True, False, ("released", "rejected")),
    "control": EntryType("observation", "verdict", True, False, ("stop", "pause", "resume")),
    # An imported trace ends as `finished`, which says nothing of how it went.
    "end": EntryType("engine-transition", "machine", True, False, (*ENDINGS, "finished")),
    # ref: an entry of the attempt it is about (the last attempt if none);
    # detail {reason, by, corrections, from_entry: the seq of the entry that the label comes from}
    "signal": EntryType("observation", "verdict", True, False, ("win", "failure")),
    "transition": EntryType("engine-transition", "machine", False, True),
    "evaluation": EntryType("evaluation", "machine", False, True),
    "thought": EntryType("thought", "machine", False),
    "message": EntryType("observation", "human", False),
    "narration": EntryType("narration", "machine", False),
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Envelope(_Frozen):
    """What produced an entry, so that behaviour can be attributed to a version."""

    activity: str | None = None
    version: str | None = None
    """The content hash of the activity that ran. Imported traces have none."""
    llm: str | None = None
    source: str | None = None
    """The file that it was imported from, or `synthetic`."""
    position: str | None = None
    """The stage or step that the task was at."""
    skills: dict[str, str] = {}


class Governance(_Frozen):
    """Marks set when an entry is recorded."""

    access: str = "team"
    retain_until: AwareDatetime | None = None
    learnable: bool = True
    masked: bool = False


class Entry(_Frozen):
    """One record in a task memory. `id`, `kind` and `side` follow from the rest if left out."""

    task: str = Field(min_length=1)
    seq: int = Field(ge=0, lt=2**31)
    id: str = ""
    time: AwareDatetime | None = None
    """None where the source recorded no time."""
    kind: Kind = "observation"
    type: str
    name: str = ""
    status: str = ""
    detail: Any = None
    """Any JSON value. Numbers are `int` or `Decimal`."""
    ref: int | None = None
    """The `seq` of the earlier entry that this one points back to."""
    group: str | None = None
    """On `start`, or a later `signal`: what runs of one underlying task share."""
    side: Side = "machine"
    envelope: Envelope = Envelope()
    governance: Governance = Governance()

    @model_validator(mode="before")
    @classmethod
    def _derive(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not (known := TYPES.get(str(fields.get("type")))):
            return fields
        default_id = f"{fields.get('task')}:{fields.get('seq')}"
        return {"id": default_id, "kind": known.kind, "side": known.side, **fields}

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        known = TYPES.get(self.type)
        if known is None:
            raise ValueError(f"unknown type `{self.type}`; the types are {', '.join(TYPES)}")
        if self.kind != known.kind:
            raise ValueError(f"a `{self.type}` has the kind `{known.kind}`")
        if known.named and not self.name:
            raise ValueError(f"a `{self.type}` needs a name")
        if known.statuses and self.status not in known.statuses:
            raise ValueError(f"a `{self.type}` has a status of {', '.join(known.statuses)}")
        if self.ref is not None and not 0 <= self.ref < self.seq:
            raise ValueError("`ref` must point back to an earlier entry")
        return self
