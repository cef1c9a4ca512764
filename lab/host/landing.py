"""Lands released work: the draft into the ledger, the intents into the world, then the ports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lab.host.inputs import Answer
from lab.host.ports import Change
from lab.host.schemas import Schema
from lab.host.session import Session
from lab.host.steps import Steps
from lab.host.waits import Waits


def _choice(*actions: str) -> Schema:
    properties = {"action": {"enum": list(actions)}}
    return Schema({"type": "object", "properties": properties, "required": ["action"]})


_AFTER_CONFLICT = _choice("overwrite", "abandon")
_AFTER_FAILURE = _choice("retry", "done", "abandon")
_BY_HAND = _choice("done", "abandon")
MAX_RETRIES = 100
"""No budget holds after release, so without it a script that always retries would never end."""


class Landing:
    """Lands exactly what the owner's card showed."""

    def __init__(
        self,
        session: Session,
        waits: Waits,
        steps: Steps,
        changes: Sequence[Change],
        ports: dict[str, Any],
    ) -> None:
        self._session = session
        self._waits = waits
        self._steps = steps
        self._changes = changes
        self._intents = steps.intents()
        self._ports = ports
        self._retries = 0

    def start(self, *, overwrite: bool = False) -> None:
        session = self._session

        def merge() -> list[str]:
            return session.ports.ledger.land(session.task, self._changes, overwrite=overwrite)

        def answered(answer: Answer) -> None:
            self._unless_abandoned(answer, "the draft")
            self.start(overwrite=True)

        if self._changes:
            if conflicts := session.journal.once("merge", merge):
                question = "These rows changed in the ledger while the work waited for release."
                self._ask(question, {"rows": conflicts}, _AFTER_CONFLICT, answered)
                return
            session.tell("landed", what="the draft", key=session.task)
        self._land_intents()

    def _land_intents(self) -> None:
        session = self._session
        while self._intents:
            request, tool, args = self._intents[0]
            context = {"tool": tool, "args": args, "key": f"{session.task}:{request}"}
            if not session.has_tool(tool):
                self._ask(
                    f"No system does `{tool}`. Please do it.", context, _BY_HAND, self._settle
                )
                return
            outcome = self._steps.invoke(tool, args, request)
            if outcome.status != "ok":
                if self._retries == MAX_RETRIES:
                    reason = f"`{tool}` did not land in {MAX_RETRIES} retries: {outcome.error}"
                    session.end("blocked", reason)
                self._retries += 1
                doubt = " It may have got through: look before you retry." * (
                    outcome.status == "uncertain"
                )
                question = f"`{tool}` did not land: {outcome.error}.{doubt}"
                self._ask(question, context, _AFTER_FAILURE, self._settle)
                return
            self._landed(outcome.output)
        session.emitted = self._ports
        session.tell("emitted", ports=self._ports)
        session.end("released")

    def _settle(self, answer: Answer) -> None:
        self._unless_abandoned(answer, f"`{self._intents[0][1]}`")
        if answer.value["action"] == "done":
            self._landed({"by": answer.by})
        self._land_intents()

    def _landed(self, receipt: Any) -> None:
        request, tool, _ = self._intents.pop(0)
        self._retries = 0
        key = f"{self._session.task}:{request}"
        self._session.tell("landed", request, what=tool, key=key, receipt=receipt)

    def _unless_abandoned(self, answer: Answer, what: str) -> None:
        if answer.value["action"] == "abandon":
            self._session.end("blocked", f"{what} did not land, and {answer.by} gave it up")

    def _ask(self, question: str, context: dict[str, Any], schema: Schema, then: Any) -> None:
        self._waits.issue("execute", "landing", "owner", question, context, schema, then)
