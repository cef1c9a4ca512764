"""Drives a flow: the declaration says what is next, and what follows a failure or a deadline."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from lab import feel, flow
from lab.activity.harness import Patience
from lab.errors import UsageError
from lab.host.actions import Drop, Write
from lab.host.expressions import Overlay
from lab.host.parts import Parts
from lab.host.ports import Outcome, Reply
from lab.host.steps import Work
from lab.memory import jsontext

_UNDER_WAY = ("active", "waiting")


class FlowDriver:
    def __init__(self, parts: Parts, declared: flow.Flow) -> None:
        self._parts = parts
        self._session = parts.session
        self._flow = declared
        self._waits: dict[str, str] = {}
        self._rested: set[str] = set()
        """The failed steps whose interval has passed."""
        self._written: dict[str, Sequence[Write]] = {}
        parts.gate.on_setback = lambda reason: self._session.end("blocked", reason)
        parts.gate.on_rejection = self._undo_reworked

    def advance(self) -> bool:
        """Does the next thing. False if the task has to wait."""
        session, parts = self._session, self._parts
        self._close_overtaken()
        progress = self._flow.progress(session.state)
        if progress.blocked:
            session.end("blocked", progress.blocked)
        self._keep_deadlines(progress.awaited)
        for due in progress.next:
            if self._is_rested(step := self._flow.steps[due.step], due):
                self._start(step)
                return True
        if not progress.finished or parts.waits.hold_up:
            return False
        try:
            ports = {name: self._value(formula) for name, formula in self._flow.ports.items()}
        except feel.Undecided as undecided:
            session.end("blocked", f"a port cannot be computed: {undecided.reason}")
        parts.gate.submit({name: value for name, value in ports.items() if value is not None})
        return True

    def _start(self, step: flow.Step) -> None:
        session, parts = self._session, self._parts
        session.take_turn()
        parts.show(step.name if step.name in session.terms.views.names else session.harness.view)
        self._rested.discard(step.name)
        try:
            args = {name: self._value(formula) for name, formula in step.inputs.items()}
            fault = parts.steps.fault(step.name, args)
        except feel.Undecided as undecided:
            fault = f"its input cannot be computed: {undecided.reason}"
        if fault:
            session.turn_down(f"`{step.name}`", fault)
        elif ruling := parts.steps.perform(self._work(step, args)):
            return
        if step.fallback is None or step.fallback not in session.run.askable:
            session.end("blocked", f"`{step.name}` cannot start: {fault or ruling.reason}")
        self._start(self._flow.steps[step.fallback])

    def _work(self, step: flow.Step, args: dict[str, Any]) -> Work:
        texts = {name: v if isinstance(v, str) else jsontext.encode(v) for name, v in args.items()}
        text = step.render(texts)

        def writes(output: Any) -> Sequence[Write]:
            patches: dict[str, dict[str, Any]] = {}
            for (domain, name, field), formula in step.outputs.items():
                value = self._value(formula, args=args, output=output)
                patches.setdefault(f"{domain}.{name}", {})[field] = value
            return [self._write(name, patch) for name, patch in patches.items()]

        return Work(
            step.name,
            args,
            own=partial(self._ask_llm, step, text),
            writes=writes,
            wrote=partial(self._written.__setitem__, step.name),
            question=text,
            # The flow's own deadline is kept beside the card.
            patience=Patience() if step.listener else None,
        )

    def _write(self, name: str, patch: dict[str, Any]) -> Write:
        """A mapping to an object that has keys picks its row by mapping those fields too."""
        declared = self._session.manifest.ledger.get(name)
        keys = declared.keys if declared else ()
        return Write(name, patch, {key: patch.get(key) for key in keys})

    def _ask_llm(self, step: flow.Step, prompt: str) -> Outcome:
        session, schema = self._session, self._session.terms.result(step.name)
        if session.feedback:
            prompt += (
                f"\n\nThe owner turned down the last result: {jsontext.encode(session.feedback)}"
            )

        def ask() -> tuple[str | None, Reply]:
            if (model := session.ports.llm) is None:
                message = f"the step `{step.name}` needs an LLM"
                raise UsageError(message, step.place, "name a model, then resume the task")
            return model.name, model.reply(step.name, prompt, schema.json)

        session.check_tokens()
        llm, reply = session.journal.once("llm", ask, tuple[str | None, Reply])
        session.credit(llm, reply.tokens)
        if error := reply.error or schema.misfit(schema.bare(reply.value)):
            return Outcome("failed", error=error)
        return Outcome("ok", reply.value)

    def _is_rested(self, step: flow.Step, due: flow.Due) -> bool:
        if not (due.attempt and step.interval) or step.name in self._rested:
            return True
        if not self._parts.waits.is_listening(name := f"{step.name}.retry"):
            rest = partial(self._rested.add, step.name)
            self._parts.waits.listen(name, Patience(deadline=step.interval), rest)
        return False

    def _keep_deadlines(self, awaited: Sequence[flow.Wait]) -> None:
        waits = self._parts.waits
        for step in self._waits.keys() - {wait.step for wait in awaited}:
            waits.cancel(self._waits.pop(step))
        for wait in awaited:
            if not waits.is_open(self._waits.get(wait.step, "")):
                self._listen(wait)

    def _listen(self, wait: flow.Wait) -> None:
        session, waits = self._session, self._parts.waits

        def ring() -> None:
            session.refresh_ledger()
            if session.terms.states(session.state)[wait.step] in _UNDER_WAY:
                session.recorder.event(wait.timer, {})
                listener = self._flow.steps[wait.step].listener
                if listener and wait.reminders < listener.reminders:
                    session.tell("reminded", about=wait.step, number=wait.reminders + 1)

        patience = Patience(deadline=wait.deadline)
        self._waits[wait.step] = waits.listen(wait.event or wait.timer, patience, ring)

    def _close_overtaken(self) -> None:
        """A card is taken back once the flow has gone on without its answer."""
        session, waits = self._session, self._parts.waits
        for step in list(session.recorder.running):
            if session.terms.states(session.state)[step] not in _UNDER_WAY:
                for card in waits.cards:
                    if card.name == step:
                        waits.withdraw(card)
                session.abandon(step, "the flow went on without it")

    def _undo_reworked(self) -> None:
        """What a step did is undone with it, since this time it may be skipped."""
        session, draft = self._session, self._parts.draft
        undone = [
            name
            for name, state in session.terms.states(session.state).items()
            if state != "completed"
        ]
        rows = [(w.object, w.key) for name in undone for w in self._written.pop(name, ())]
        for name in undone:
            session.recorder.withdraw(name)
        for index, row in enumerate(rows):
            if row not in rows[:index]:
                draft.drop(Drop(*row))
        for name, writes in self._written.items():
            for write in writes:
                if (write.object, write.key) in rows:
                    draft.write(write, name)

    def _value(self, formula: flow.Formula, **names: Any) -> Any:
        recorder = self._session.recorder
        return feel.to_json(self._session.terms.formula(formula)(Overlay(recorder.view, names)))
