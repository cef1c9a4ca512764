"""What a flow's shape alone does not say: keys that go together, names, and a sound order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lab.errors import ModelError, did_you_mean
from lab.flow.format import FlowFile, StepTable
from lab.flow.model import PLACEHOLDER, Declaration, Step
from lab.flow.places import Places

_Problem = tuple[str, str, str]
"""A key of a step, what is wrong with the step, and a line of help."""

_ONLY_FOR = {
    "tool": ("pure", "system"),
    "decision": ("pure",),
    "template": ("llm", "human"),
    "output_schema": ("llm", "human"),
    "card": ("human",),
    "role": ("human",),
}


def check_tables(flow: FlowFile, places: Places) -> None:
    steps = {step.name: step for step in reversed(flow.steps)}
    timers = {f"{step.name}.deadline" for step in flow.steps if step.listener}
    owners = {step.on_failure.fallback: step for step in reversed(flow.steps)}
    for index, step in enumerate(flow.steps):
        for key, problem, help in (
            *_name_problems(step, steps, timers),
            *_kind_problems(step),
            *_listener_problems(step),
            *_fallback_problems(step, steps, owners),
        ):
            message = f"the step `{step.name}` {problem}"
            raise ModelError(message, places.of("steps", index, key), help)
    if (target := flow.rework_from) and (target not in steps or target in owners):
        help = did_you_mean(target, steps.keys() - owners.keys()) or "name one that is no fallback"
        message = f"`rework_from` is `{target}`, which is not a step in the order"
        raise ModelError(message, places.of("rework_from"), help)


def _name_problems(
    step: StepTable, steps: Mapping[str, StepTable], timers: set[str]
) -> Iterator[_Problem]:
    if steps[step.name] is not step:
        yield "name", "is declared twice", "give each its own name; `tool` says what it calls"
    if step.name in timers:
        yield "name", "has the name of another step's deadline", "rename it"
    if step.listener and (step.listener.event in steps or step.listener.event in timers):
        yield "listener", "waits for an event that has a step's name", "rename the event"


def _kind_problems(step: StepTable) -> Iterator[_Problem]:
    for key, kinds in _ONLY_FOR.items():
        if getattr(step, key) is not None and step.kind not in kinds:
            help = f"`{key}` is for {' and '.join(kinds)} steps"
            yield key, f"is of the kind {step.kind}, and cannot have `{key}`", help
    if step.tool and step.decision:
        yield "decision", "has both `tool` and `decision`", "keep one"
    if step.skip_if is not None and step.run_if is not None:
        yield "run_if", "has both `skip_if` and `run_if`", "join them into one"
    for key in ("template", "output_schema") if step.kind == "llm" else ():
        if not getattr(step, key):
            help = "a flow fixes an LLM's prompt and the shape of its output; add it"
            yield "kind", f"calls an LLM, and has no `{key}`", help
    for name in map(str.strip, PLACEHOLDER.findall(step.template or "")):
        if name not in step.input:
            help = did_you_mean(name, step.input) or "add it to `input`"
            yield "template", f"has `{{{{{name}}}}}` in its template, but no such input", help


def _listener_problems(step: StepTable) -> Iterator[_Problem]:
    if (listener := step.listener) is None:
        return
    if not listener.deadline:
        yield "listener", "has a deadline of no length", 'give one such as "PT2H"'
    if listener.then == "fallback" and not step.on_failure.fallback:
        help = "name a human step in `on_failure.fallback`"
        yield "listener", "goes to its fallback at the deadline, and has none", help
    awaits = listener.event or step.done_when or step.kind == "human"
    if not awaits and listener.then != "continue":
        help = 'add an `event`, or `then = "continue"` to wait for the time alone'
        yield "listener", "waits for nothing but its deadline, and cannot go on after it", help


def _fallback_problems(
    step: StepTable, steps: Mapping[str, StepTable], owners: Mapping[str | None, StepTable]
) -> Iterator[_Problem]:
    if fallback := step.on_failure.fallback:
        problem = f"falls back on `{fallback}`, which"
        if fallback not in steps:
            yield (
                "on_failure",
                f"{problem} is not a step",
                did_you_mean(fallback, steps) or "add it",
            )
        elif steps[fallback].kind != "human":
            yield "on_failure", f"{problem} is not a human step", "a fallback goes to a person"
        elif owners[fallback] is not step:
            other = owners[fallback].name
            yield "on_failure", f"{problem} already stands in for `{other}`", "give each its own"
    if step.name in owners:
        for key in ("skip_if", "run_if", "parallel"):
            if getattr(step, key) is not None:
                yield key, f"is a fallback, and cannot have `{key}`", "remove it"
        if fallback:
            yield "on_failure", "is a fallback, and cannot have one of its own", "remove it"


def check_order(flow: Declaration) -> None:
    labels = set()
    for group in flow.groups:
        first = group[0]
        if first.parallel and first.parallel in labels:
            message = f"the parallel group `{first.parallel}` is split by other steps"
            raise ModelError(message, first.place, "move its steps together, or relabel these")
        labels.add(first.parallel)
        if len(group) > 1:
            _check_independent(group, flow.steps)


def _check_independent(group: tuple[Step, ...], steps: Mapping[str, Step]) -> None:
    members = [(owner, steps[n]) for owner in group for n in (owner.name, owner.fallback) if n]
    writers: dict[tuple[str, ...], dict[Step, tuple[str, ...]]] = {}
    for owner, step in members:
        for field in step.outputs:
            for length in (1, 2, 3):
                writers.setdefault(field[:length], {})[owner] = field
    for owner, step in members:
        reads = {path[:3] for expression in step.expressions for path in expression.reads}
        for path in sorted({*reads, *step.outputs}):
            for other, written in writers.get(path, {}).items():
                if other is not owner:
                    verb = "reads" if path in reads else "writes"
                    raise ModelError(
                        f"`{step.name}` {verb} `{'.'.join(written)}`, "
                        f"which `{other.name}` writes in the same parallel group",
                        step.place,
                        "steps in a group must not depend on each other; put one after the group",
                    )
