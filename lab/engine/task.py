"""One task on the shared engine. The host and the workbench both drive this."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from lab.engine.compiled import Engine, Objection
from lab.engine.guards import Judge, Trace
from lab.engine.payloads import as_recorded
from lab.engine.stepper import Branch
from lab.engine.view import TaskView
from lab.paradigm import Command, Condition, Refusal

_BEGIN, _SUBMIT, _RELEASE = Command("begin"), Command("submit"), Command("release")
_NO_OBJECTION: tuple[Objection, ...] = ()


class TaskRun(Judge):
    """Takes a task's inputs in order, each payload as JSON text.

    A step is `weigh`ed, then either `start`ed or `decline`d, and later `finish`ed. A live host
    starts it only if there is no objection. Replay starts it if the recording did.
    """

    __slots__ = ("_proposed", "position")

    def __init__(
        self,
        engine: Engine,
        task_input: str | None,
        *,
        existed: Collection[str] | None = None,
        trace: Trace | None = None,
    ) -> None:
        """`existed` are the steps there were when the task ran, unless a declaration will say."""
        super().__init__(
            engine, TaskView(engine.decisions, task_input, engine.dependents), existed, trace
        )
        self.position = engine.stepper.initial
        self._proposed: Branch | None = None

    def begin(self) -> None:
        """Starts the model. A memory opens with `start`, the `ledger` rows, then `declaration`."""
        self.apply(_BEGIN)

    def weigh(self, step: str, args: str | None) -> Sequence[Objection]:
        """What the model has against this step now, the weightiest first."""
        self.view.ask(args)
        if (move := self.position.starts.get(step)) is None:
            move = self.engine.stepper.move(
                self.position, self.engine.commands[step].request, self.holds
            )
            if move.refusal is not None:
                self._proposed = None
                return self._objections(move.refusal, step)
        self._proposed = move
        return _NO_OBJECTION

    def conclude(self, step: str) -> Any:
        """What the decision that performs the step being weighed concludes. Raises `Undecided`."""
        return as_recorded(self.evaluate(self.engine.conclusions[step]))

    def start(self, step: str) -> Branch:
        move = self._proposed or self._overruled(step)
        self._take(move)
        self.view.settle_request(step)
        return move

    def start_freely(self, step: str, args: str | None) -> bool:
        """`weigh` and `start` in one, if the model is known to allow it with no question asked."""
        if (move := self.position.starts.get(step)) is None:
            return False
        self._take(move)
        self.view.running[step] = args
        return True

    def decline(self) -> None:
        self.doubts.clear()
        self.view.settle_request(None)

    def finish(self, step: str, status: str, output: str | None) -> None:
        engine = self.engine
        if status == "uncertain":
            # A write may have happened, so it counts as done. A read that gave nothing did not.
            status, output = "failed" if step in engine.reading_steps else "ok", None
        if status == "failed":
            self.view.running.pop(step, None)
            self.apply(engine.commands[step].fail)
            return
        # An entry with no detail shows no field to be empty. Only a decision concludes null.
        is_blank = output == "null" and step not in engine.conclusions
        self.view.finish(step, None if is_blank else output)
        if (move := self.position.finishes.get(step)) is None:
            self.apply(engine.commands[step].succeed)
        else:
            self._take(move)
        if engine.after_result:
            self.apply(engine.after_result)

    def change(self, type: str, name: str, detail: str) -> None:
        """A `ledger`, `write` or `drop` entry."""
        self.view.change(type, name, detail)
        recheck = self.engine.after_change.get(name)
        if recheck and self.position is not self.engine.stepper.initial:
            self.apply(recheck)

    def event(self, listener: str, detail: str | None) -> None:
        self.view.finish(listener, None if detail == "null" else detail)
        self.apply(Command("occur", listener))
        if self.engine.after_result:
            self.apply(self.engine.after_result)

    def judge(self, name: str, status: str, detail: str) -> None:
        """Takes a recorded judgement of an L3 or L4 criterion, or of a semantic condition."""
        for condition_id in self.take_judgement(status == "holds", detail):
            self.apply(self.engine.after_judgement[condition_id])

    def command(self, verb: str, item: str) -> Sequence[Objection]:
        """A lifecycle command, such as `disable`. It is carried out if there is no objection."""
        refusal = self.apply(Command(verb, item))
        return self._objections(refusal, None) if refusal else _NO_OBJECTION

    def at(self, time: datetime | None) -> None:
        """Sets the time of the entry about to be given."""
        self.view.set_time(time)
        if self.engine.after_time and self.position is not self.engine.stepper.initial:
            self.apply(self.engine.after_time)

    def weigh_submission(self) -> Sequence[Objection]:
        """What the model has against completing the task now, the weightiest first."""
        refusal = self.engine.stepper.move(self.position, _SUBMIT, self.holds).refusal
        objections = list(self._objections(refusal, None)) if refusal else []
        for guard in self.engine.criteria.values():
            if objection := self.against(guard):
                objections.append(objection)
        return weightiest_first(objections) if objections else _NO_OBJECTION

    def lights(self) -> dict[str, Objection | None]:
        """Each criterion, with what is against it if it is not green."""
        return {name: self.against(guard) for name, guard in self.engine.criteria.items()}

    def chooses(self, port: str) -> bool:
        """Whether the port's `when` holds. Raises `Undecided`."""
        return self.evaluate(self.engine.choices[port]) is True

    def payload(self, port: str) -> Any:
        """The port's `value`, which may be part of the view. Raises `Undecided`."""
        return self.evaluate(self.engine.payloads[port])

    def verdict(self, status: str, redo_from: str = "") -> None:
        if status == "released":
            self.apply(_RELEASE)
        else:
            # New work never borrows the judgements of the old.
            self.judgements.clear()
            self.apply(Command("rework", redo_from))

    def control(self, status: str) -> None:
        """`stop`, `pause`, `resume` or `terminate`."""
        self.apply(Command("suspend" if status in ("stop", "pause") else status))

    def apply(self, command: Command) -> Refusal | None:
        move = self.engine.stepper.move(self.position, command, self.holds)
        self._take(move)
        return move.refusal

    @property
    def askable(self) -> Sequence[str]:
        """The steps that may be asked for now, their preconditions permitting."""
        return self.engine.logic.paradigm.askable(self.position.state)

    @property
    def states(self) -> Mapping[str, str]:
        return self.engine.logic.paradigm.states(self.position.state)

    def _overruled(self, step: str) -> Branch:
        """The move as if the step's preconditions held. Only a step out of turn is forced."""

        def ask(condition: Condition) -> bool:
            is_own = condition.role == "precondition" and condition.owner == step
            return is_own or self.holds(condition)

        stepper, commands = self.engine.stepper, self.engine.commands[step]
        move = stepper.move(self.position, commands.request, ask)
        return stepper.move(self.position, commands.force, self.holds) if move.refusal else move

    def _take(self, move: Branch) -> None:
        self.position = move.position
        self.reached |= move.touched
        if self.trace is not None:
            self.trace.transitions += move.transitions

    def _objections(self, refusal: Refusal, step: str | None) -> Sequence[Objection]:
        # Every precondition is judged, so that one refusal never hides another.
        preconditions = self.engine.preconditions.get(step or "", ())
        unmet = [condition for condition in preconditions if not self.holds(condition)]
        alternatives = self.engine.preconditions_are_alternatives
        if alternatives and len(unmet) < len(preconditions):
            unmet = []
        if refusal.cause != "route":
            unmet += [condition for condition in refusal.conditions if condition not in unmet]
        reasons = [self.unmet[condition] for condition in unmet if condition in self.unmet]
        if alternatives:
            # One way in that history cannot judge might have been open.
            reasons = [each for each in reasons if each[0].kind == "undecided"] or reasons
        objections = [objection for each in reasons for objection in each]
        if refusal.cause != "condition" or not objections:
            objections += self._out_of_order(refusal)
        return weightiest_first(objections)

    def _out_of_order(self, refusal: Refusal) -> list[Objection]:
        if self.doubted:
            return [Objection("undecided", f"{refusal.message}, after a condition was undecided")]
        for name in sorted(refusal.awaited):
            if not self.existed(name):
                reason = f"it needs `{name}`, which did not exist when the task ran"
                return [Objection("undecided", reason, about=name)]
        if refusal.cause == "route":
            return [Objection("diverged", refusal.message)]
        return [
            Objection("blocked", refusal.message, about=name)
            for name in sorted(refusal.awaited) or [""]
        ]


def weightiest_first(objections: list[Objection]) -> list[Objection]:
    return sorted(objections, key=lambda objection: objection.kind)
