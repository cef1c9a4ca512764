"""One step of a flow: a command, and the steps that it lets come next."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from lab.flow.model import Declaration, Step
from lab.flow.state import (
    ACTIVE,
    COMPLETED,
    DONE,
    FAILED,
    FINISHED,
    GIVEN_UP,
    NEW,
    PENDING,
    READY,
    RUNNING,
    SKIPPED,
    SUSPENDED,
    TERMINATED,
    WAITING,
    Mark,
    State,
    hands_over,
    is_overdue,
    is_spent,
)
from lab.paradigm import Ask, Condition, Refusal, Transition

_PHASES = {
    NEW: "the flow has not started",
    ACTIVE: "the flow is running",
    SUSPENDED: "the flow is suspended",
    COMPLETED: "the flow has already completed",
    TERMINATED: "the flow was terminated",
}


class Run:
    def __init__(self, flow: Declaration, state: State, ask: Ask) -> None:
        self.flow = flow
        self.phase = state.phase
        self.marks = dict(zip(flow.steps.values(), state.marks, strict=True))
        self.transitions: list[Transition] = []
        self._ask = ask

    @property
    def state(self) -> State:
        return State(self.phase, tuple(self.marks.values()))

    def request(self, step: Step) -> Refusal | None:
        if refusal := self.obstacle(step):
            return refusal
        for condition in step.requires:
            if not self._ask(condition):
                message = f"the precondition of `{step.name}` is false"
                return Refusal("condition", message, (condition,))
        self._start(step)
        return None

    def is_in_turn(self, step: Step) -> bool:
        untouched = self.marks[step].status == PENDING and not step.stands_in_for
        return not untouched and self.obstacle(step) is None

    def obstacle(self, step: Step) -> Refusal | None:
        """Why it is not the step's turn. Retries are not counted: a replay may lack failures."""
        if self.phase != ACTIVE:
            return Refusal("order", _PHASES[self.phase])
        if step.stands_in_for and self.marks[step].status == PENDING:
            owner = self.flow.steps[step.stands_in_for]
            mark = self.marks[owner]
            if mark.status in (PENDING, *FINISHED):
                return self.obstacle(owner)
            refusable = mark.status == READY and owner.requires
            if not (mark.failures or is_overdue(owner, mark) or refusable):
                message = f"it stands in for `{owner.name}`, which has not failed"
                return Refusal("order", message, awaited=frozenset({owner.name}))
            return None
        mark = self.marks[step]
        if mark.status == READY or is_overdue(step, mark):
            return None
        if mark.status == PENDING:
            return self._owed(self._before(step))
        if mark.status == SKIPPED:
            assert step.route is not None
            why = "`run_if` is false" if step.runs_if else "`skip_if` is true"
            return Refusal("route", f"the flow skipped `{step.name}`: its {why}", (step.route,))
        words = "is already over" if mark.status in FINISHED else "is still under way"
        return Refusal("order", f"`{step.name}` {words}")

    def force(self, step: Step) -> None:
        """Steps that it overtakes are still owed."""
        if self.phase == NEW:
            self.control("begin")
        elif self.phase != ACTIVE:
            self._turn("reactivate", ACTIVE)
        self._start(step)
        in_order = self.flow.steps[step.stands_in_for or step.name]
        self._route(next(group for group in self.flow.groups if in_order in group))
        self._advance()

    def succeed(self, step: Step) -> None:
        if self.marks[step].status == RUNNING:
            self._conclude(step, self.marks[step]._replace(before=""))

    def fail(self, step: Step) -> None:
        mark = self.marks[step]
        if mark.status == RUNNING:
            self.transitions.append(Transition(step.name, "fault", RUNNING, FAILED))
            again = Mark(READY, _counted(step, mark))
            self.marks[step] = again if mark.before == READY else Mark(mark.before)
            self._advance()

    def recheck(self, stale: Collection[Condition]) -> None:
        for step, mark in self.marks.items():
            condition = step.done_when
            if mark.unmet and condition and condition in stale and self._ask(condition):
                self._finish(step)

    def occur(self, name: str) -> Refusal | None:
        listening = [
            (step, step.listener)
            for step, mark in self.marks.items()
            if step.listener and mark.status in (RUNNING, WAITING)
            if name == step.listener.timer or (name == step.listener.event and not mark.heard)
        ]
        if not listening or self.phase not in (ACTIVE, SUSPENDED):
            return Refusal("order", f"no step is waiting for `{name}`")
        self.transitions.append(Transition(name, "occur", PENDING, DONE))
        for step, listener in listening:
            mark = self.marks[step]
            if name == listener.event:
                self.marks[step] = mark._replace(heard=True)
                if mark.status == WAITING:
                    self._conclude(step, self.marks[step])
                continue
            mark = mark._replace(deadlines=min(mark.deadlines, listener.reminders) + 1)
            self.marks[step] = mark
            if is_overdue(step, mark) and listener.then == "continue":
                self._finish(step)
        return None

    def submit(self) -> Refusal | None:
        if self.phase != ACTIVE:
            return Refusal("order", _PHASES[self.phase])
        steps = [step for group in self.flow.groups for step in group]
        return None if self._are_finished(steps) else self._owed(steps)

    def rework(self, target: Step | None) -> None:
        """Goes back to a step. Its parallel neighbours do not depend on it, and stand."""
        name = target.stands_in_for or target.name if target else self.flow.rework_from
        if self.phase == NEW:
            return
        if self.phase != ACTIVE:
            self._turn("reactivate", ACTIVE)
        earlier = self._before(self.flow.steps[name], neighbours=True) if name else []
        kept = {step.name for step in earlier} - {name}
        for step, mark in self.marks.items():
            if (step.stands_in_for or step.name) not in kept and mark != Mark():
                self._move(step, "rework", Mark())
        self._advance()

    def control(self, verb: str) -> Refusal | None:
        stuck = [s for s, m in self.marks.items() if is_spent(s, m) or is_overdue(s, m)]
        if verb == "begin" and self.phase == NEW:
            self._turn("create", ACTIVE)
            self._advance()
        elif verb == "suspend" and self.phase == ACTIVE:
            self._turn(verb, SUSPENDED)
        elif verb == "resume" and (self.phase == SUSPENDED or (self.phase == ACTIVE and stuck)):
            self._turn("reactivate", ACTIVE)
            for step in stuck:
                if not hands_over(step, self.marks[step]):
                    self.marks[step] = self.marks[step]._replace(failures=0, deadlines=0)
        elif verb == "terminate" and self.phase in (ACTIVE, SUSPENDED):
            self._turn(verb, TERMINATED)
        elif verb == "release":
            self._turn("complete", COMPLETED)
        else:
            return Refusal("order", _PHASES[self.phase])
        return None

    def _turn(self, event: str, phase: str) -> None:
        if phase != self.phase:
            self.transitions.append(Transition(self.flow.name, event, self.phase, phase))
            self.phase = phase

    def _move(self, step: Step, event: str, mark: Mark) -> None:
        if (source := self.marks[step].status) != mark.status:
            self.transitions.append(Transition(step.name, event, source, mark.status))
        self.marks[step] = mark

    def _start(self, step: Step) -> None:
        mark = self.marks[step]
        before = mark.before or (mark.status if mark.status in FINISHED else READY)
        self._move(step, "start", Mark(RUNNING, mark.failures, before=before))
        if step.fallback and self.marks[self.flow.steps[step.fallback]].status in FINISHED:
            self._move(self.flow.steps[step.fallback], "rework", Mark())

    def _conclude(self, step: Step, mark: Mark) -> None:
        """The step has its result. It is done unless it waits for something more."""
        listener = step.listener
        for_time = listener and not (listener.event or step.done_when or step.kind == "human")
        if for_time or (listener and listener.event and not mark.heard):
            self._move(step, "wait", mark._replace(status=WAITING))
        elif step.done_when is None or self._ask(step.done_when):
            self._finish(step)
        elif listener:
            self._move(step, "wait", mark._replace(status=WAITING, unmet=True))
        else:
            self.transitions.append(Transition(step.name, "fault", RUNNING, FAILED))
            self.marks[step] = Mark(READY, _counted(step, mark), unmet=True)

    def _finish(self, step: Step) -> None:
        """A step and its fallback end together."""
        self._move(step, "complete", Mark(DONE))
        if name := step.fallback or step.stands_in_for:
            other = self.flow.steps[name]
            unused = PENDING if step.fallback else None
            if self.marks[other].status not in (*FINISHED, unused):
                self._move(other, "terminate", Mark(GIVEN_UP))
        self._advance()

    def _advance(self) -> None:
        previous: tuple[Step, ...] = ()
        for group in self.flow.groups:
            if self._are_finished(previous):
                self._route(group)
            previous = group

    def _route(self, group: Iterable[Step]) -> None:
        for step in group:
            if self.marks[step].status == PENDING:
                runs = step.route is None or self._ask(step.route) == step.runs_if
                self._move(step, "enable" if runs else "skip", Mark(READY if runs else SKIPPED))

    def _are_finished(self, steps: Iterable[Step]) -> bool:
        return all(self.marks[step].status in FINISHED for step in steps)

    def _before(self, step: Step, *, neighbours: bool = False) -> list[Step]:
        steps: list[Step] = []
        for group in self.flow.groups:
            if step in group:
                return steps + list(group) if neighbours else steps
            steps += group
        return steps

    def _owed(self, steps: list[Step]) -> Refusal:
        """Names the first step that has not finished, and awaits them all."""
        owed = [step for step in steps if self.marks[step].status not in FINISHED]
        awaited, unmet = set(), []
        for step in owed:
            mark, listener = self.marks[step], step.listener
            if mark.unmet and step.done_when:
                unmet.append(step.done_when)
            elif mark.status == WAITING and listener:
                awaited.add(listener.event or listener.timer)
            else:
                awaited.add(step.name)
        first, mark = owed[0], self.marks[owed[0]]
        message = (
            f"`{first.name}` {'is still running' if mark.status == RUNNING else 'comes first'}"
        )
        if mark.unmet:
            message = f"the completion condition of `{first.name}` is false"
        elif mark.status == WAITING and first.listener:
            event = first.listener.event
            message = f"`{first.name}` is waiting for {f'`{event}`' if event else 'its deadline'}"
        return Refusal("condition" if unmet else "order", message, tuple(unmet), frozenset(awaited))


def _counted(step: Step, mark: Mark) -> int:
    return min(mark.failures, step.retries) + 1
