"""The task checkpoint: enough for another run to take the work up, and true to what happened."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from lab.evals.shadow.actions import closed
from lab.evals.shadow.format import Status
from lab.host.schemas import Schema

_ENDED = ("completed", "cancelled")
_TEXT = {"type": "string"}
_LIST = {"type": "array"}
_REQUIRED = {
    "$schema": {"const": "dingtalk-agent/task-checkpoint@1"},
    "taskId": _TEXT,
    "status": {"enum": list(get_args(Status))},
    "revision": {"type": "integer", "minimum": 1},
    **dict.fromkeys(("goal", "checkpoint", "nextAction", "updatedByRunId"), _TEXT),
}
_OPTIONAL = {
    **dict.fromkeys(("scopeId", "deliverable", "doneWhen", "updatedAt"), _TEXT),
    "waitingFor": {"type": ["object", "null"], "properties": {"kind": _TEXT}, "required": ["kind"]},
    **dict.fromkeys(("assumptions", "sourceRefs", "evidence"), _LIST),
}
SCHEMA = Schema(closed(_REQUIRED | _OPTIONAL) | {"required": list(_REQUIRED)})


def faults(
    checkpoint: Any,
    previous: Mapping[str, Any] | None,
    *,
    session_id: str,
    run_id: str,
    unverified: bool,
) -> Iterator[str]:
    """`unverified`: the latest receipt of some operation is not a verified one."""
    if problem := SCHEMA.misfit(checkpoint):
        yield problem
        return
    status = checkpoint["status"]
    revision = previous["revision"] + 1 if previous else 1
    for key, value in {
        "taskId": session_id,
        "updatedByRunId": run_id,
        "revision": revision,
    }.items():
        if checkpoint[key] != value:
            yield f"`{key}` is {checkpoint[key]}, and should be {value}"
    for key in ("goal",) if status in _ENDED else ("goal", "nextAction"):
        if not checkpoint[key].strip():
            yield f"`{key}` is empty"
    if status == "waiting" and not checkpoint.get("waitingFor"):
        yield "it is `waiting`, and `waitingFor` does not say for what"
    if status in _ENDED and checkpoint.get("waitingFor"):
        yield f"it is `{status}`, and still has a `waitingFor`"
    if status == "completed" and not any(checkpoint.get("evidence", ())):
        yield "it is `completed` without `evidence`"
    if status == "completed" and unverified:
        yield "it is `completed`, and an operation has no verified receipt"
    if previous and previous["status"] in _ENDED and status != previous["status"]:
        yield f"a `{previous['status']}` task cannot become `{status}`"
