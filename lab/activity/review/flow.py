"""The criteria for flows, and a flow against its contract."""

from __future__ import annotations

from collections.abc import Iterator

from lab.activity.logic import ITEM_FIELDS
from lab.activity.review.mentions import steps_named
from lab.activity.review.names import check_paths, check_steps
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.activity.rules import decisions_behind
from lab.errors import ExpressionError, Place, did_you_mean
from lab.feel import tree
from lab.flow import Flow, Step

_INCOMPLETE = {
    "input": ("F01", "write `input = {}` if it takes nothing"),
    "output": ("F01", "write `output = {}` if it writes nothing"),
    "on_failure": ("F05", "write `on_failure = { retries = 0 }` to block the task at once"),
    "listener": ("G10", 'a person gets a deadline, as in `listener = { deadline = "P2D" }`'),
}
_MANY_WAYS = 3


def check_flow(subject: Subject, flow: Flow) -> Iterator[Problem]:
    for step in flow.steps.values():
        for key in step.undeclared:
            code, help = _INCOMPLETE[key]
            yield error(code, f"the step `{step.name}` does not declare `{key}`", step.place, help)
        yield from _check_authority(step, subject)
        yield from _check_route(step, flow, subject)
    yield from _check_formulas(flow, subject)
    yield from _check_races(flow, subject)
    yield from _check_branching(flow)
    for name, port in flow.ports.items():
        if name not in (ports := subject.manifest.ports):
            help = did_you_mean(name, ports) or "declare it under `[ports]` in the manifest"
            yield error("G04", f"the contract has no port `{name}`", _line(port.place), help)


def _line(place: Place) -> Place:
    return Place(place.file, place.line)


def _check_authority(step: Step, subject: Subject) -> Iterator[Problem]:
    manifest, title = subject.manifest, f"the step `{step.name}`"
    if step.tool and step.tool not in manifest.tools:
        help = did_you_mean(step.tool, manifest.tools) or "declare it under `[tools]`"
        message = f"{title} calls `{step.tool}`, which is not on the whitelist"
        yield error("G16", message, step.place, help)
    elif step.tool and step.kind == "pure" and manifest.tools[step.tool].effect == "write":
        message = f"{title} is marked pure, and its tool `{step.tool}` writes"
        yield error("G07", message, step.place, 'give it kind = "system"')
    if step.listener and (event := step.listener.event) and event not in manifest.listeners:
        help = did_you_mean(event, manifest.listeners) or "declare it under `[listeners]`"
        message = f"{title} waits for `{event}`, which is not declared"
        yield error("G10", message, step.listener.place, help)
    for (domain, short_name, field), formula in step.outputs.items():
        name, place = f"{domain}.{short_name}", _line(formula.place)
        if (declared := manifest.ledger.get(name)) is None:
            help = did_you_mean(name, manifest.ledger) or "declare it under `[ledger]`"
            yield error("G17", f"{title} writes `{name}`, which is not declared", place, help)
        elif not declared.writable:
            yield error("G17", f"{title} writes `{name}`, which is not writable", place)
        elif declared.fields and field not in (*declared.fields, *declared.keys):
            message = f"{title} writes `{name}.{field}`, a field that is not declared"
            yield error("G17", message, place, did_you_mean(field, declared.fields))


def _check_route(step: Step, flow: Flow, subject: Subject) -> Iterator[Problem]:
    if step.route is None:
        return
    for rule in subject.logic.conditions[step.route]:
        for name in sorted(rule.strings & flow.steps.keys()) if "results" in rule.roots else ():
            if flow.steps[name].kind == "llm":
                message = f"{rule.title} reads what the LLM step `{name}` said"
                help = "write what it extracts to the ledger and test that, or use a case"
                yield warning("F02", message, rule.place, help)
    constant = step.route.expression and step.route.expression.tree
    if isinstance(constant, tree.Literal) and constant.value is (not step.runs_if):
        yield warning("M02", f"the step `{step.name}` is always skipped", step.route.place)


def _check_formulas(flow: Flow, subject: Subject) -> Iterator[Problem]:
    conditions = {id(condition.expression) for condition in flow.conditions}
    for formula in flow.expressions:
        expression, place = formula.expression, formula.place
        try:
            expression.check_names(subject.logic.names.union(formula.locals), ITEM_FIELDS)
        except ExpressionError as fault:
            located = fault.located(place, formula.description)
            yield error("M01", located.message, located.place, located.help)
        if id(expression) not in conditions:
            yield from check_paths(expression.reads, formula.description, place, subject)
            yield from check_steps([expression.tree], formula.description, place, subject)


def _check_races(flow: Flow, subject: Subject) -> Iterator[Problem]:
    """The reader refuses the plain ones. These go through a decision, or through `results`."""
    turns: dict[str, list[tuple[Step, Step]]] = {}
    for owner in flow.steps.values():
        for name in filter(None, (owner.name, owner.fallback)) if owner.parallel else ():
            turns.setdefault(owner.parallel or "", []).append((owner, flow.steps[name]))
    for members in turns.values():
        for owner, step in members:
            reads = {path for expression in step.expressions for path in expression.reads}
            reads |= {(step.decision,)} if step.decision else set()
            decisions = decisions_behind(reads, subject.logic.decisions)
            behind = {path[:3] for decision in decisions for path in decision.reads}
            trees = [node for decision in decisions for node in decision.trees]
            named = steps_named([*trees, *(expression.tree for expression in step.expressions)])
            for other in (other for turn, other in members if turn is not owner):
                written = {field[:length] for field in other.outputs for length in (1, 2, 3)}
                if other.name in named or behind & written:
                    message = f"`{step.name}` needs what `{other.name}` gives, in the same group"
                    help = "parallel steps run in any order; put this one after the group"
                    yield error("F01", message, step.place, help)


def _check_branching(flow: Flow) -> Iterator[Problem]:
    """Steps that each run for another value of one thing are a switch."""
    ways: dict[tree.Node, dict[tree.Node, Step]] = {}
    for step in flow.steps.values():
        match step.route and step.route.expression and step.route.expression.tree:
            case tree.Compare(operator=operator, left=left, right=tree.Literal() as value):
                if operator == ("=" if step.runs_if else "!="):
                    ways.setdefault(left, {}).setdefault(value, step)
    for steps in (list(found.values()) for found in ways.values()):
        if len(steps) >= _MANY_WAYS:
            message = (
                f"{', '.join(f'`{s.name}`' for s in steps)} branch {len(steps)} ways on one value"
            )
            help = "leave the choice to the caller, through ports, or use a case"
            yield warning("F04", message, steps[0].place, help)
