"""The release gate: criteria, precheck, reviews, the owner's card."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from lab import feel
from lab.activity.manifest import Criterion
from lab.host.draft import Draft
from lab.host.expressions import Overlay
from lab.host.inputs import Answer, Card
from lab.host.landing import Landing
from lab.host.ports import Reply
from lab.host.schemas import Schema
from lab.host.session import Session
from lab.host.steps import Steps
from lab.host.waits import Waits
from lab.memory import jsontext

_TEXT = {"type": "string"}
_REVIEW = Schema(
    {
        "type": "object",
        "properties": {"reason": _TEXT, "holds": {"type": "boolean"}},
        "required": ["holds"],
        "additionalProperties": False,
    }
)


class ReleaseGate:
    def __init__(self, session: Session, waits: Waits, draft: Draft, steps: Steps) -> None:
        self._session = session
        self._waits = waits
        self._draft = draft
        self._steps = steps
        self.on_setback: Callable[[str], None] = lambda reason: None
        """The submission did not reach the owner."""
        self.on_rejection: Callable[[], None] = lambda: None

    def submit(self, given: dict[str, Any]) -> None:
        session = self._session
        session.refresh_ledger()
        judged = {
            name: criterion
            for name, criterion in session.manifest.criteria.items()
            if criterion.level in ("L3", "L4")
        }
        objections = session.run.weigh_submission()
        session.recorder.forget_outputs()
        if any(not o.rule or o.rule.judgement not in judged for o in objections):
            self._hand_in({})
        elif self._passes_precheck(given):
            self._judge(sorted(judged.items(), key=lambda each: each[1].level), given)

    @property
    def is_waiting(self) -> bool:
        return bool(self._cards())

    def withdraw(self) -> None:
        """A stop ends the attempt, so what was handed in is no longer up for a verdict."""
        for card in self._cards():
            self._waits.withdraw(card)

    def _cards(self) -> list[Card]:
        """Those of reviewers and of the owner. They open only when no step is running."""
        return [] if self._session.recorder.running else self._waits.cards

    def _passes_precheck(self, given: dict[str, Any]) -> bool:
        session, tools = self._session, self._session.ports.tools
        needed = sorted({tool for _, tool, _ in self._steps.intents()})

        def unready() -> list[str]:
            reasons = {tool: tools.unready(tool) for tool in needed if tools.has(tool)}
            return [f"`{tool}` cannot be reached: {why}" for tool, why in reasons.items() if why]

        faults = self._port_faults(given) + self._draft.conflicts()
        faults += session.journal.once("precheck", unready)
        session.recorder.forget_outputs()
        session.tell("precheck", passed=not faults, faults=faults)
        if faults:
            session.hit(reason := f"the precheck: {'; '.join(faults)}")
            self.on_setback(reason)
        return not faults

    def _port_faults(self, given: dict[str, Any]) -> list[str]:
        session = self._session
        declared = session.manifest.ports
        faults = [f"there is no port `{name}`" for name in given if name not in declared]
        try:
            ports = self._ports(given)
        except feel.Undecided as undecided:
            return [f"a port cannot be computed: {undecided.reason}"]
        for name in given.keys() & declared.keys():
            if name not in ports:
                faults.append(f"the model does not choose the port `{name}`")
            elif declared[name].value and given[name] and given[name] != ports[name]:
                faults.append(f"the model computes the port `{name}`: leave its payload out")
        for group in dict.fromkeys(port.group for port in declared.values() if port.group):
            members = [name for name, port in declared.items() if port.group == group]
            if (count := len(ports.keys() & set(members))) != 1:
                faults.append(
                    f"exactly one of the ports {', '.join(members)} is emitted, not {count}"
                )
        for name, payload in ports.items():
            if misfit := session.terms.ports[name].misfit(payload):
                faults.append(f"the port `{name}`: {misfit}")
        return sorted(faults)

    def _ports(self, given: dict[str, Any]) -> dict[str, Any]:
        """As the caller gets them: nothing masked, and no nulls for what is empty."""
        session = self._session
        ports = session.terms.emitted(session.run, given)
        if session.recorder.transcript.hid:
            for name, guard in session.terms.engine.payloads.items():
                if name in ports and guard.evaluate:
                    ports[name] = feel.to_json(guard.evaluate(session.recorder.view))
        return {name: session.terms.ports[name].bare(payload) for name, payload in ports.items()}

    def _judge(self, left: list[tuple[str, Criterion]], given: dict[str, Any]) -> None:
        """Each submission is judged anew. After one failure, nobody else is troubled."""
        if not left:
            self._hand_in(given)
            return
        name, criterion = left[0]

        def judged(holds: bool, by: str, reason: str) -> None:
            self._session.recorder.judge(name, holds, by=by, reason=reason)
            self._judge(left[1:] if holds else [], given)

        if criterion.level == "L3":
            judged(*self._read_back(name, criterion))
        else:
            self._review(name, criterion, given, judged)

    def _read_back(self, name: str, criterion: Criterion) -> tuple[bool, str, str]:
        session, tool = self._session, criterion.tool or ""
        if tool not in session.terms.engine.read_tools:
            return False, "host", "the criterion names no read tool of the whitelist"
        outcome = self._steps.invoke(
            tool, session.terms.taken_from(session.opening.data, tool), None
        )
        if outcome.status != "ok":
            return False, tool, f"no evidence: {outcome.error}"
        output = session.terms.outputs_of[tool].filled(outcome.output)
        session.tell("evidence", criterion=name, tool=tool, output=output)
        try:
            value = session.terms.evidence[name](Overlay(session.recorder.view, {"output": output}))
        except feel.Undecided as undecided:
            return False, tool, undecided.reason
        return value is True, tool, f"{criterion.condition or 'output'} is {feel.show(value)}"

    def _review(
        self,
        name: str,
        criterion: Criterion,
        given: dict[str, Any],
        judged: Callable[[bool, str, str], None],
    ) -> None:
        session, role = self._session, criterion.reviewer or "owner"
        model, work = session.ports.reviewers.get(role), self._work(given)
        question = f"Does this hold of the work? {criterion.text or name}"

        def ask_model() -> tuple[str, Reply] | None:
            if model is None:
                return None
            if model is session.ports.agent or (model.name and model.name in session.authors):
                return role, Reply(None, error="it worked on the task, and cannot review itself")
            return model.name or role, model.reply(
                name, f"{question}\n{jsontext.encode(work)}", _REVIEW.json
            )

        def answered(answer: Answer) -> None:
            judged(
                answer.value["holds"], answer.by or role, answer.value.get("reason", answer.reason)
            )

        session.check_tokens()
        if review := session.journal.once("review", ask_model, tuple[str, Reply] | None):
            by, reply = review
            session.tokens += reply.tokens
            if not (fault := reply.error or _REVIEW.misfit(reply.value)):
                answered(Answer("", reply.value, by))
                return
            session.tell("no review", criterion=name, by=by, reason=fault)
            role = "owner"
        self._waits.issue("decide", name, role, question, work, _REVIEW, answered)

    def _hand_in(self, given: dict[str, Any]) -> None:
        session = self._session
        ruling = session.recorder.submit(given)
        if not ruling:
            session.refused("the submission", ruling.seq, ruling.reason)
            self.on_setback(ruling.reason)
            return
        criteria = session.manifest.criteria.items()
        context = self._work(given) | {
            "criteria": {
                n: f"{c.level}: {'yours to judge' if c.level == 'L5' else 'holds'}"
                for n, c in criteria
            },
            "milestones": [
                name
                for name, state in session.run.states.items()
                if state == "completed" and session.terms.elements[name].kind == "milestone"
            ],
        }
        landing = Landing(
            session, self._waits, self._steps, list(self._draft.changes()), context["ports"]
        )

        def answered(answer: Answer) -> None:
            self._take_verdict(answer.value, answer.reason, landing)

        question = "Release this work?"
        self._waits.issue(
            "release", "release", "owner", question, context, session.terms.verdict, answered
        )

    def _take_verdict(self, verdict: Mapping[str, Any], reason: str, landing: Landing) -> None:
        session, comment = self._session, verdict.get("comment", reason)
        if verdict["verdict"] == "release":
            session.recorder.release(by=session.owner, comment=comment)
            session.released = True
            landing.start()
            return
        corrections, redo_from = verdict.get("corrections"), verdict.get("redo_from", "")
        session.recorder.reject(
            comment, corrections=corrections, redo_from=redo_from, by=session.owner
        )
        session.start_afresh({"comment": comment, "corrections": corrections})
        self.on_rejection()

    def _work(self, given: dict[str, Any]) -> dict[str, Any]:
        session = self._session
        work = {
            "task": session.opening.data,
            "message": session.opening.message,
            "ports": self._ports(given),
            "draft": [
                {"object": c.object, "key": c.key, "patch": c.patch} for c in self._draft.changes()
            ],
            "intents": [{"tool": tool, "args": args} for _, tool, args in self._steps.intents()],
        }
        session.recorder.forget_outputs()
        return work
