"""Carries out a step: by a decision, a tool, an intent, a person or the agent itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from lab import feel
from lab.activity.harness import Patience
from lab.activity.manifest import Card
from lab.errors import did_you_mean
from lab.host.actions import Write
from lab.host.compliance import has_context
from lab.host.draft import Draft
from lab.host.inputs import Answer
from lab.host.ports import Outcome, ToolCall
from lab.host.recorder import Ruling
from lab.host.session import Session
from lab.host.waits import Waits

_PLAIN_CARD = Card(kind="ask")


@dataclass(frozen=True, slots=True)
class Work:
    step: str
    args: dict[str, Any]
    own: Callable[[], Outcome]
    """Does a step that has no tool, decision or card."""
    _: KW_ONLY
    writes: Callable[[Any], Sequence[Write]] = lambda output: ()
    """From the step's output."""
    wrote: Callable[[Sequence[Write]], None] = lambda writes: None
    then: Callable[[Outcome], None] = lambda outcome: None
    question: str = ""
    patience: Patience | None = None
    """With `question`, in place of what the contract says of the step's card."""


class Intent(NamedTuple):
    request: int
    tool: str
    args: dict[str, Any]


class Steps:
    def __init__(self, session: Session, waits: Waits, draft: Draft) -> None:
        self._session = session
        self._terms = session.terms
        self._waits = waits
        self._draft = draft

    def fault(self, step: str, args: dict[str, Any]) -> str | None:
        """Why the host will not even put the step to the engine."""
        session, terms = self._session, self._terms
        tool, schema = terms.tool_of.get(step), terms.arguments(step)
        if tool is None and step not in terms.engine.steps:
            hint = did_you_mean(step, terms.engine.steps)
            return "it is neither a step nor on the tool whitelist" + (f"; {hint}" if hint else "")
        if tool is not None and tool not in session.manifest.tools:
            return f"its tool `{tool}` is not on the whitelist"
        if misfit := schema.misfit(bare := schema.bare(args)):
            return f"the arguments do not fit the tool: {misfit}"
        if any((intent.tool, intent.args) == (tool, bare) for intent in self.intents()):
            return "that very intent is registered already, and lands on release"
        fault = None
        if step in terms.elements and terms.elements[step].kind == "human":
            fault = self._lack_of_context(args) or self._over_the_cap()
        elif self._over_the_cap() and self._is_done_by_hand(step):
            fault = self._over_the_cap()
        # Nobody is disturbed by a call that the engine refuses, or that a decision answers.
        ruling = fault and session.recorder.check(step, args)
        return fault if isinstance(ruling, Ruling) and ruling and not ruling.decided else None

    def perform(self, work: Work) -> Ruling:
        session, step = self._session, work.step
        tool, by_hand = self._terms.tool_of.get(step), self._is_done_by_hand(step)
        ruling = (session.recorder.call if by_hand else session.recorder.ask)(step, work.args)
        if not ruling:
            session.refused(f"`{step}`", ruling.seq, ruling.reason)
        elif ruling.decided:
            status: Any = "failed" if ruling.failed else "ok"
            self._finish(work, Outcome(status, ruling.value, ruling.failed))
        elif session.recorder.running[step].type == "call":
            self._call(work, tool if by_hand else None)
        elif tool is None:
            self._finish(work, work.own())
        elif self._is_deferred(tool):
            self._finish(work, Outcome("ok"), is_intent=True)
        else:
            self._finish(work, self.invoke(tool, work.args, ruling.seq))
        return ruling

    def invoke(self, tool: str, args: dict[str, Any], request: int | None) -> Outcome:
        """A write goes out at most once, unless the tool honours its idempotency key."""
        session, tools = self._session, self._session.ports.tools
        writes = session.manifest.tools[tool].effect == "write"
        key = f"{session.task}:{request}" if writes else None
        may_have_gone = writes and not session.journal.is_live
        if writes:
            session.journal.once("about to write", lambda: key)

        def fetch() -> Outcome:
            if may_have_gone and not (tools.has(tool) and tools.honours_keys(tool)):
                return Outcome("uncertain", error="the host was interrupted as it called the tool")
            if not tools.has(tool):
                return Outcome("failed", error="the host has no such tool")
            return tools.invoke(
                ToolCall(session.task, tool, self._terms.inputs_of[tool].bare(args), key)
            )

        outcome = session.journal.once("tool", fetch, Outcome)
        schema = self._terms.outputs_of[tool]
        if outcome.status == "ok" and (misfit := schema.misfit(schema.bare(outcome.output))):
            error = f"its output does not fit the contract: {misfit}"
            return Outcome("uncertain" if writes else "failed", error=error)
        return outcome

    def intents(self) -> list[Intent]:
        recorder, terms = self._session.recorder, self._terms
        detail_of = recorder.transcript.plain_detail
        return [
            Intent(
                seq, terms.tool_of[step], terms.arguments(step).bare(detail_of(recorder.rows[seq]))
            )
            for seq, step in recorder.intents.items()
        ]

    def _finish(self, work: Work, outcome: Outcome, *, is_intent: bool = False) -> None:
        if outcome.status == "ok" and (fault := self._write(work, outcome.output)):
            acted = self._terms.acts_at_once(work.step)
            outcome, is_intent = Outcome("uncertain" if acted else "failed", error=fault), False
        output = outcome.output if outcome.status == "ok" else {"error": outcome.error}
        self._session.recorder.finish(
            work.step, output, status="intent" if is_intent else outcome.status
        )
        work.then(outcome)

    def _write(self, work: Work, output: Any) -> str | None:
        """Makes all of the step's writes, or none and says why."""
        try:
            writes = work.writes(output)
        except feel.Undecided as undecided:
            return f"what it writes cannot be computed: {undecided.reason}"
        if fault := next(filter(None, map(self._draft.fault, writes)), None):
            return fault
        for write in writes:
            self._draft.write(write, work.step)
        work.wrote(writes)
        return None

    def _call(self, work: Work, missing_tool: str | None) -> None:
        session, step = self._session, work.step
        card = self._terms.cards.get(step, _PLAIN_CARD)
        if missing_tool:
            about = session.manifest.tools[missing_tool].description
            question = (
                f"No system does `{missing_tool}`. Please do it, and give the result. {about}"
            )
            card = Card(kind="execute", question=question.strip())

        def answered(answer: Answer) -> None:
            self._finish(work, Outcome("ok", answer.value))

        session.calls += 1
        opening = session.opening
        context = {"task": opening.data, "message": opening.message, "basis": work.args}
        if session.feedback:
            context["the owner said"] = session.feedback
        question, schema = work.question or card.question or step, self._terms.result(step)
        self._waits.issue(
            card.kind, step, card.role, question, context, schema, answered, work.patience
        )

    def _lack_of_context(self, context: dict[str, Any]) -> str | None:
        if has_context(context):
            return None
        return "a call to a person needs context: give the facts that they need as its arguments"

    def _over_the_cap(self) -> str | None:
        cap = self._session.manifest.max_calls
        if cap is None or self._session.calls < cap:
            return None
        return f"the contract's cap on calls to people, {cap}, is reached"

    def _is_deferred(self, tool: str) -> bool:
        manifest = self._session.manifest
        return manifest.tools[tool].effect == "write" and tool not in manifest.preauthorised

    def _is_done_by_hand(self, step: str) -> bool:
        tool = self._terms.tool_of.get(step)
        return tool is not None and not self._is_deferred(tool) and not self._session.has_tool(tool)
