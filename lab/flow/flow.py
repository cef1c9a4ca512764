"""A flow as the paradigm of an activity."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from lab.display import drawn
from lab.flow.elements import elements_of
from lab.flow.model import Declaration
from lab.flow.reader import read
from lab.flow.run import Run
from lab.flow.state import NEW, Mark, Progress, State, progress_of
from lab.paradigm import Ask, Command, Condition, ModelElement, Move, Refusal

_FOR_STEPS = ("request", "force", "succeed", "fail", "rework")
_CONTROL = ("begin", "suspend", "resume", "terminate", "release")


def parse(data: bytes, file: str, *, names: Iterable[str] = ()) -> Flow:
    """Reads `flow.toml`. `names` are known to FEEL, spaces and all."""
    return Flow(read(data, file, names))


class Flow:
    """Implements `lab.paradigm.Paradigm`."""

    _repr_html_ = drawn

    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration
        self.name = declaration.name
        self.steps = declaration.steps
        self.groups = declaration.groups
        self.ports = declaration.ports
        self.rework_from = declaration.rework_from
        self.expressions = declaration.expressions
        self.initial = State(NEW, (Mark(),) * len(self.steps))
        self.elements: Mapping[str, ModelElement] = elements_of(declaration)
        self.conditions: Sequence[Condition] = tuple(
            condition for step in self.steps.values() for condition in step.conditions
        )

    def step(self, state: State, command: Command, ask: Ask) -> Move:
        run = Run(self._declaration, state, ask)
        if refusal := self._perform(run, command):
            return Move(state, (), refusal)
        return Move(run.state, tuple(run.transitions))

    def progress(self, state: State) -> Progress:
        """What a host is to do next."""
        return progress_of(self._declaration, state)

    def askable(self, state: State) -> Sequence[str]:
        run = Run(self._declaration, state, lambda _: True)
        return [name for name, step in self.steps.items() if run.is_in_turn(step)]

    def states(self, state: State) -> Mapping[str, str]:
        if state.phase == NEW:
            return {}
        marks = zip(self.steps, state.marks, strict=True)
        return {self.name: state.phase, **{name: mark.status for name, mark in marks}}

    def _perform(self, run: Run, command: Command) -> Refusal | None:
        verb, target = command.verb, command.target
        if verb in _CONTROL:
            return run.control(verb)
        if verb == "submit":
            return run.submit()
        if verb == "recheck":
            run.recheck(command.stale)
            return None
        if verb == "occur":
            known = target in self.elements and self.elements[target].kind == "listener"
            message = f"the flow has no listener `{target}`"
            return run.occur(target) if known else Refusal("unknown", message)
        if verb not in _FOR_STEPS:
            return Refusal("unknown", f"a flow has no command `{verb}`")
        if verb == "rework" and not target:
            run.rework(None)
            return None
        if target not in self.steps:
            return Refusal("unknown", f"the flow has no step `{target}`")
        refusal: Refusal | None = getattr(run, verb)(self.steps[target])
        return refusal
