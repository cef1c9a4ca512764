"""Walks back from what a task still lacks to the steps worth starting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lab import cmmn, feel, flow
from lab.engine.compiled import Guard, Objection
from lab.engine.task import TaskRun
from lab.paradigm import Condition


@dataclass(frozen=True, slots=True)
class Outlook:
    enabled: Sequence[str]
    """The steps that may be asked for now, their preconditions permitting."""
    lights: Mapping[str, Objection | None]
    """Each criterion, with what is against it if it is not green."""
    worth_starting: Mapping[str, str]
    """The enabled steps that lead to something still lacking, each with what that is."""
    missing: Sequence[str]
    """The values that unmet rules read, through decisions too, and that are still empty."""


def outlook(run: TaskRun) -> Outlook:
    """Only looks: the task's state and its trace stay as they were."""
    trace, doubts, run.trace = run.trace, dict(run.doubts), None
    try:
        return _Walk(run).outlook()
    finally:
        run.trace = trace
        run.doubts.clear()
        run.doubts.update(doubts)


class _Walk:
    def __init__(self, run: TaskRun) -> None:
        self._run = run
        self._logic = run.engine.logic
        self._enabled = run.askable
        self._visited: set[str] = set()
        self._worth: dict[str, str] = {}
        self._missing: dict[str, None] = {}

    def outlook(self) -> Outlook:
        lights, states = self._run.lights(), self._run.states
        for name, objection in lights.items():
            if objection:
                self._from_rule(self._run.engine.criteria[name], f"the criterion `{name}`")
        for objection in self._run.weigh_submission():
            if objection.about:
                self._from_element(objection.about, "completing the task")
        for name, element in self._logic.paradigm.elements.items():
            if element.kind == "milestone" and states.get(name) != "completed":
                self._from_element(name, f"the milestone `{name}`")
        return Outlook(self._enabled, lights, self._worth, list(self._missing))

    def _from_rule(self, guard: Guard, goal: str) -> None:
        paths = [path for path in sorted(guard.rule.reads) if self._is_data(path)]
        empty = [path for path in paths if self._is_empty(path)]
        self._missing.update(dict.fromkeys(".".join(path) for path in empty))
        # With nothing missing, a value must be wrong, and whatever wrote it is to be done again.
        leads = [step for path in empty or paths for step in self._sources_of(path)]
        done = {result["step"] for result in self._run.view["results"]}
        for name in [*sorted(guard.named_steps - done or guard.named_steps), *leads]:
            self._from_element(name, goal)

    def _from_element(self, name: str, goal: str) -> None:
        if name in self._visited:
            return
        self._visited.add(name)
        conditions, elements = self._waits_for(name)
        unmet = [
            guard
            for condition in (*conditions, *self._run.engine.preconditions.get(name, ()))
            for guard in self._run.engine.conditions[condition]
            if "args" not in guard.rule.roots and self._run.against(guard)
        ]
        # A semantic precondition is the agent's to judge, so it holds nothing back.
        has_other_way = (
            len(self._run.engine.preconditions.get(name, ())) > 1
            and self._run.engine.preconditions_are_alternatives
        )
        if name in self._enabled and (has_other_way or not any(guard.evaluate for guard in unmet)):
            self._worth[name] = goal
        for guard in unmet:
            self._from_rule(guard, goal)
        for earlier in elements:
            self._from_element(earlier, goal)

    def _waits_for(self, name: str) -> tuple[Sequence[Condition], Sequence[str]]:
        paradigm = self._logic.paradigm
        if name in self._enabled:
            return (), ()
        if isinstance(paradigm, cmmn.ActivityCase):
            return paradigm.prerequisites(self._run.position.state, name)
        return (), self._enabled

    def _sources_of(self, path: feel.Path) -> Iterator[str]:
        """A flow declares what each step writes. In a case, the contract says what each yields."""
        paradigm, manifest = self._logic.paradigm, self._logic.manifest
        if isinstance(paradigm, flow.Flow):
            for name, step in paradigm.steps.items():
                if any(written[: len(path)] == path[:3] for written in step.outputs):
                    yield name
            return
        declared = manifest.ledger.get(".".join(path[:2]))
        for name in self._logic.steps if declared and declared.writable else ():
            tool, card = manifest.tools.get(name), manifest.cards.get(name)
            if tool or card:
                schema = tool.output if tool else card.answer if card else {}
                if path[2:3] and path[2] in schema.get("properties", ()):
                    yield name
            elif paradigm.elements[name].kind == "task":
                yield name

    def _is_data(self, path: feel.Path) -> bool:
        return path[0] not in self._logic.decisions and path[0] not in ("results", "args", feel.NOW)

    def _is_empty(self, path: feel.Path) -> bool:
        try:
            value = self._run.view[path[0]]
        except KeyError:
            return True
        for name in path[1:]:
            if not isinstance(value, dict):
                break
            value = value.get(name)
        return value is None or value == []
