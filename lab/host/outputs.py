"""The engine's outputs as the names, statuses and details of entries."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeAlias

from lab import feel
from lab.activity import Rule
from lab.engine import Evaluation, TaskView, Trace
from lab.memory import jsontext
from lab.paradigm import Transition

Output: TypeAlias = tuple[str, str, str, str]
"""An entry's type, name, status and detail as JSON text."""

_SCALARS = (str, int, Decimal, bool, type(None))


class Outputs:
    def __init__(self) -> None:
        self._transitions: dict[Transition, Output] = {}

    def trace(self) -> Trace:
        return Trace(_decision_inputs)

    def take(self, trace: Trace) -> Iterator[Output]:
        """What the engine put out since the trace was last taken: evaluations, then transitions."""
        evaluations, transitions = trace.take()
        for rule, evaluation in evaluations.items():
            yield self._evaluation(rule, evaluation)
        for transition in transitions:
            yield self._transitions.get(transition) or self._transition(transition)

    def _transition(self, transition: Transition) -> Output:
        detail = jsontext.encode({"from": transition.source, "to": transition.target})
        output = "transition", transition.element or "task", transition.event, detail
        self._transitions[transition] = output
        return output

    def _evaluation(self, rule: Rule, evaluation: Evaluation) -> Output:
        detail: dict[str, Any] = {"role": rule.role, "digest": rule.digest}
        if evaluation.undecided is not None:
            status, detail["reason"] = "undecided", evaluation.undecided
        elif rule.role in ("conclusion", "payload"):
            status, detail["value"] = "concluded", feel.to_json(evaluation.value)
        else:
            status = "holds" if evaluation.value is True else "fails"
        if rule.decisions:
            detail["inputs"] = evaluation.seen
            detail["rules_hit"] = {
                decision.name: [
                    row.number for table, row in evaluation.rows if table in decision.tables
                ]
                for decision in rule.decisions
                if decision.tables
            }
        return "evaluation", rule.owner or "task", status, jsontext.encode(detail)


def _decision_inputs(rule: Rule, view: TaskView) -> dict[str, Any]:
    """The single values that the rule's decisions read. Lists stand in earlier entries."""
    inputs = {}
    for path in sorted({path for decision in rule.decisions for path in decision.reads}):
        # Only what the evaluation itself fetched: looking must not evaluate anything more.
        value = view.get(path[0], ())
        for name in path[1:]:
            value = value.get(name, ()) if isinstance(value, dict) else ()
        if isinstance(value, _SCALARS):
            inputs[".".join(path)] = value
    return inputs
