"""Judges the L3 criteria from evidence, and has the L4 ones reviewed by someone else."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from lab import feel
from lab.host.compliance import is_among
from lab.host.expressions import Overlay
from lab.host.inputs import Answer
from lab.host.ports import Reply
from lab.host.schemas import Schema
from lab.host.session import Session
from lab.host.steps import Steps
from lab.host.waits import Waits
from lab.memory import jsontext

_REVIEW = Schema(
    {
        "type": "object",
        "properties": {"reason": {"type": "string"}, "holds": {"type": "boolean"}},
        "required": ["holds"],
        "additionalProperties": False,
    }
)


class Reviews:
    """For one submission: new work never borrows an old judgement."""

    def __init__(
        self,
        session: Session,
        waits: Waits,
        steps: Steps,
        work: Mapping[str, Any],
        then: Callable[[], None],
    ) -> None:
        self._session = session
        self._waits = waits
        self._steps = steps
        self._work = work
        self._then = then
        self._criteria = session.manifest.criteria
        self._left = [
            n for level in ("L3", "L4") for n, c in self._criteria.items() if c.level == level
        ]

    def go_on(self) -> None:
        if not self._left:
            self._then()
        elif self._criteria[name := self._left.pop(0)].level == "L3":
            self._judged(name, *self._read_back(name))
        else:
            self._review(name)

    def _judged(self, name: str, holds: bool, by: str, reason: str) -> None:
        self._session.recorder.judge(name, holds, by=by, reason=reason)
        if not holds:
            self._left.clear()
        self.go_on()

    def _read_back(self, name: str) -> tuple[bool, str, str]:
        session, criterion = self._session, self._criteria[name]
        terms, tool = session.terms, criterion.tool or ""
        if tool not in session.manifest.tools or session.manifest.tools[tool].effect != "read":
            return False, "host", "the criterion names no read tool of the whitelist"
        outcome = self._steps.invoke(tool, terms.taken_from(session.opening.data, tool), None)
        if outcome.status != "ok":
            return False, tool, f"no evidence: {outcome.error}"
        output = terms.outputs_of[tool].filled(outcome.output)
        session.tell("evidence", criterion=name, tool=tool, output=output)
        try:
            value = terms.evidence[name](Overlay(session.recorder.view, {"output": output}))
        except feel.Undecided as undecided:
            return False, tool, undecided.reason
        return value is True, tool, f"{criterion.condition or 'output'} is {feel.show(value)}"

    def _review(self, name: str) -> None:
        """By the model or else the person in that role. If the model cannot, by the owner."""
        session, criterion = self._session, self._criteria[name]
        role = criterion.reviewer or "owner"
        question = f"Does this hold of the work? {criterion.text or name}"

        def answered(answer: Answer) -> None:
            reason = answer.value.get("reason", answer.reason)
            self._judged(name, answer.value["holds"], answer.by or role, reason)

        session.check_tokens()
        shape = tuple[str, Reply] | None
        if review := session.journal.once("review", lambda: self._ask(role, name, question), shape):
            by, reply = review
            session.tokens += reply.tokens
            if not (fault := reply.error or _REVIEW.misfit(reply.value)):
                answered(Answer("", reply.value, by))
                return
            session.tell("no review", criterion=name, by=by, reason=fault)
            role = "owner"
        self._waits.issue("decide", name, role, question, self._work, _REVIEW, answered)

    def _ask(self, role: str, name: str, question: str) -> tuple[str, Reply] | None:
        session = self._session
        if (model := session.ports.reviewers.get(role)) is None:
            return None
        agent: object = session.ports.agent
        if model is agent or (model.name and is_among(model.name, session.authors)):
            return role, Reply(None, error="it worked on the task, and cannot review itself")
        prompt = f"{question}\n{jsontext.encode(self._work)}"
        return model.name or role, model.reply(name, prompt, _REVIEW.json)
