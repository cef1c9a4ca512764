"""The agent loop: the engine says what may be done, the agent chooses, the host carries it out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lab.engine import outlook
from lab.errors import LabError, Place, UsageError, did_you_mean
from lab.host import actions
from lab.host.actions import Turn, Write
from lab.host.context import Context
from lab.host.parts import Parts
from lab.host.ports import Outcome
from lab.host.steps import Work
from lab.host.timers import Timers
from lab.memory import jsontext

NO_AGENT = "a case needs an agent"


class Loop:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._session = parts.session
        self._timers = Timers(parts)
        self._turn = 0
        self._loaded: dict[str, str] = {}
        self._left_to_agent: set[str] = set()
        self._last_done: tuple[str, Any, Any] | None = None

    def advance(self) -> bool:
        """Does the next thing. False if the task has to wait."""
        self._timers.keep_up()
        if self._parts.waits.hold_up:
            return False
        if not self._start_automatic():
            self._take_turn()
        return True

    def _start_automatic(self) -> bool:
        """Decisions and reads that the model starts by itself need no agent."""
        session, terms = self._session, self._session.terms
        for step in terms.automatic(session.state):
            args = terms.taken_from(session.opening.data, step)
            if step in self._left_to_agent or self._parts.steps.fault(step, args):
                continue
            self._left_to_agent.add(step)

            def then(outcome: Outcome, step: str = step) -> None:
                if outcome.status == "ok":
                    self._left_to_agent.discard(step)

            session.take_turn()
            self._parts.steps.perform(Work(step, args, lambda: Outcome("ok"), then=then))
            return True
        return False

    def _take_turn(self) -> None:
        session = self._session
        session.check_tokens()
        session.take_turn()
        self._turn += 1
        self._parts.show(session.harness.view)
        llm, turn = session.journal.once("turn", self._ask_agent, tuple[str | None, Turn])
        session.recorder.forget_outputs()
        session.credit(llm, turn.tokens)
        if turn.thought or turn.tokens:
            spent = {"text": turn.thought, "tokens": turn.tokens}
            session.recorder.note("thought", "" if turn.thought else "unspoken", spent)
        if not turn.actions:
            session.turn_down("the turn", "it held no action")
        for count, action in enumerate(turn.actions, 1):
            if (not self._act(action) or self._parts.waits.hold_up) and count < len(turn.actions):
                session.tell("not done", actions=turn.actions[count:])
                break

    def _ask_agent(self) -> tuple[str | None, Turn]:
        session = self._session
        if (agent := session.ports.agent) is None:
            place = Place(session.activity.origin)
            raise UsageError(NO_AGENT, place, "name a model, or give a script")
        decided = agent.decide(Context(session, self._turn, self._loaded))
        return agent.name, decided if isinstance(decided, Turn) else Turn((decided,))

    def _act(self, action: actions.Action) -> bool:
        """False if it did not go through."""
        session, parts = self._session, self._parts
        match action:
            case actions.Do():
                return self._do(action)
            case actions.Submit():
                parts.gate.submit(action.ports)
                return False
            case actions.Write():
                return self._write(action)
            case actions.Drop():
                return parts.draft.drop(action)
            case actions.Withdraw():
                done = session.recorder.withdraw(action.step)
                return done or self._no(f"withdrawing `{action.step}`", "it has no intent")
            case actions.Judge():
                return self._judge(action)
            case actions.Listen():
                return self._listen(action.listener)
            case actions.Command():
                return self._command(action)
            case actions.UseSkill():
                return self._use_skill(action)
            case actions.Show():
                return parts.show(action.template, asked=True)
            case actions.Say():
                session.tell("report", text=action.text)
                session.hit(f"saying {action.text}")
                return True
            case actions.Malformed():
                return self._no("the reply", action.reason)

    def _do(self, do: actions.Do) -> bool:
        session, parts, step = self._session, self._parts, do.step
        faults = map(parts.draft.fault, (*do.writes, *filter(None, [do.enter])))
        if fault := next(filter(None, faults), None) or parts.steps.fault(step, do.args):
            return self._no(f"`{step}`", fault)
        element = session.terms.elements.get(step)
        if do.enter and (element is None or element.kind != "human"):
            return self._no(f"`{step}`", "only a person's answer can be entered")
        succeeded = []

        def writes(output: Any) -> Sequence[Write]:
            if do.enter is None or not isinstance(output, dict):
                return do.writes
            return (*do.writes, Write(do.enter.object, do.enter.patch | output, do.enter.key))

        def then(outcome: Outcome) -> None:
            done = step, do.args, outcome.output
            if outcome.status != "ok":
                session.hit(f"`{step}` failed: {outcome.error}")
            elif done == self._last_done:
                session.hit(f"`{step}` gave nothing new for {jsontext.encode(do.args)}")
            self._last_done = done
            self._left_to_agent.discard(step)
            succeeded.append(outcome.status == "ok")

        own = Outcome("ok", do.args if do.output is None else do.output)
        before = self._breakpoint() if element and element.kind == "human" else None
        parts.steps.perform(Work(step, do.args, lambda: own, writes=writes, then=then))
        if before and step in session.recorder.running:
            session.tell("breakpoint", session.recorder.running[step].seq, **before)
        return all(succeeded) and bool(succeeded)

    def _write(self, write: Write) -> bool:
        if fault := self._parts.draft.fault(write):
            return self._no("the write", fault)
        if not self._parts.draft.write(write):
            self._session.hit(f"writing what `{write.object}` {write.key or ''} holds already")
        return True

    def _judge(self, judge: actions.Judge) -> bool:
        session, name = self._session, judge.condition
        if criterion := session.manifest.criteria.get(name):
            why = (
                "the engine computes it"
                if criterion.is_computed
                else "an author never reviews itself"
            )
            return self._no(f"judging `{name}`", f"it is an {criterion.level} criterion: {why}")
        if name not in session.terms.judged:
            return self._no(
                f"judging `{name}`", "only a semantic condition is the agent's to judge"
            )
        by = session.recorder.transcript.envelope.llm or "agent"
        session.recorder.judge(name, judge.holds, by=by, reason=judge.reason)
        return True

    def _listen(self, name: str) -> bool:
        session, parts = self._session, self._parts
        listener, before = session.manifest.listeners.get(name), self._breakpoint()
        if not parts.waits.wait_for_timer(name):
            if listener is None or name in session.terms.engine.steps:
                declared = ", ".join(session.manifest.listeners) or "none"
                return self._no(
                    f"listening for `{name}`", f"it is not declared; declared: {declared}"
                )
            if listener.deadline is None:
                return self._no(f"listening for `{name}`", "it is declared without a deadline")
            if name in parts.unheeded:
                parts.unheeded.remove(name)
                session.tell("heard already", listener=name)
                return True
            if not parts.can_hear(name):
                return self._no(f"listening for `{name}`", "the model is not listening for it now")
            parts.listen(name, listener)
        session.tell("breakpoint", **before)
        return True

    def _command(self, command: actions.Command) -> bool:
        session, what = self._session, f"`{command.verb}` of `{command.item}`"
        element = session.terms.elements.get(command.item)
        verbs = actions.VERBS if element and element.kind == "stage" else actions.ITEM_VERBS
        if command.verb not in verbs:
            return self._no(what, f"the commands for it are {', '.join(verbs)}")
        ruling = session.recorder.command(command.verb, command.item)
        return bool(ruling) or self._no(what, ruling.reason)

    def _use_skill(self, use: actions.UseSkill) -> bool:
        session, skills = self._session, self._session.activity.skills
        if (skill := skills.get(use.name)) is None:
            hint = did_you_mean(use.name, skills) or f"the skills are {', '.join(skills) or 'none'}"
            return self._no(f"the skill `{use.name}`", f"there is none; {hint}")
        if (title := f"{use.name}/{use.reference}".rstrip("/")) in self._loaded:
            return self._no(f"the skill `{title}`", "it is loaded already")
        try:
            self._loaded[title] = skill.reference(use.reference) if use.reference else skill.body
        except LabError as error:
            return self._no(f"the skill `{title}`", error.message)
        session.recorder.skills[use.name] = "+".join(
            dict.fromkeys((skill.version, skill.hash[:12]))
        )
        session.tell("skill", skill=title)
        return True

    def _breakpoint(self) -> dict[str, Any]:
        """What else there was to do when the agent chose to wait."""
        seen = outlook(self._session.run)
        return {
            "enabled": seen.enabled,
            "worth_starting": seen.worth_starting,
            "missing": seen.missing,
        }

    def _no(self, what: str, reason: str) -> bool:
        self._session.turn_down(what, reason)
        return False
