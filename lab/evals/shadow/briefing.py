"""All that the tested model is told. A case's name and rubric never come into this module."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from lab.activity.skills import Skill
from lab.evals.shadow import checkpoints
from lab.evals.shadow.actions import READ, ActionSet
from lab.evals.shadow.format import Receipt
from lab.memory.jsontext import encode


def system(skill: Skill, references: Collection[str], actions: ActionSet | None) -> str:
    """Without `actions`, the model answers in its own words."""
    parts = [
        "Work by this skill.",
        f'<skill name="{skill.name}">\n{skill.description}\n\n{skill.body}\n</skill>',
    ]
    if references:
        example = encode({"action": READ, "payload": {"path": "..."}})
        parts.append(
            f"The skill has these files: {', '.join(references)}. To read one first, answer only "
            f"{example}. You will be given its text."
        )
    if actions:
        parts.append(_contract(actions))
    return "\n\n".join(parts)


def _contract(actions: ActionSet) -> str:
    lines = [
        "The host gives you an event. Answer only with one JSON object, an ActionRequest: "
        '{"action": "...", "payload": {...}}. It may also have `schemaVersion` '
        f"({encode(actions.schema_version)}), `runId`, `rationale` (a sentence), `confidence` "
        "(0 to 1) and `evidence` (a list of texts), and no other field. "
        "Choose among the event's `allowedActions`. The actions, with the schema of each payload:"
    ]
    for name, action in actions.actions.items():
        after = "" if action.final else "The run goes on after it. "
        lines.append(f"- {name}: {action.description} {after}{encode(action.payload.json)}")
    return "\n".join(lines)


def event(
    fixture: Any,
    run_id: str,
    allowed: Sequence[str],
    session: dict[str, str] | None = None,
    receipts: Sequence[Receipt] = (),
) -> str:
    facts: dict[str, Any] = {"runId": run_id, **(session or {}), "allowedActions": allowed}
    if receipts:
        facts["receipts"] = _listed(receipts)
    return encode(facts | {"event": fixture})


def after_ack(receipts: Sequence[Receipt]) -> str:
    return (
        f"The run goes on. The host's receipts since your last action: {encode(_listed(receipts))}"
        "\nAnswer with your next ActionRequest."
    )


def checkpoint_request(session_id: str, run_id: str) -> str:
    return (
        f"The run {run_id} of the session {session_id} is over. Answer only with the task's "
        "checkpoint as one JSON object. Its `taskId` is the session, and its `revision` counts "
        f"from 1. Its schema: {encode(checkpoints.SCHEMA.json)}"
    )


def reference(path: str, text: str | None) -> str:
    if text is None:
        return f"The skill has no file {encode(path)}."
    return f"<file path={encode(path)}>\n{text}\n</file>"


def _listed(receipts: Sequence[Receipt]) -> list[dict[str, Any]]:
    return [receipt.model_dump(exclude_none=True) for receipt in receipts]
