"""The criteria for loops, and the items that can never start."""

from __future__ import annotations

from collections.abc import Iterator

from lab import feel
from lab.activity.logic import ITEM_FIELDS
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.cmmn import ActivityCase, CaseModel, Item
from lab.errors import ExpressionError, did_you_mean
from lab.paradigm import Condition


def check_case(subject: Subject, case: ActivityCase) -> Iterator[Problem]:
    model = case.model
    for criterion in model.root.exits:
        message = "an exit criterion ends the whole case, which only the harness and the owner may"
        yield error("G04", message, criterion.place, "give that outcome a port in a choice group")
    for item in model.items:
        if item.family == "task":
            yield from _check_step(item, subject)
        elif item.family == "listener" and not item.timer:
            yield from _check_listener(item, subject)
        yield from _check_way_around(item, model)
    for condition in model.conditions:
        if condition.expression is None and _is_computable(condition, subject):
            message = (
                f"an agent judges a condition of `{condition.owner}` that the engine can compute"
            )
            yield warning("C04", message, condition.place, "remove its `language`")
    yield from _check_reach(case)
    evidence = {criterion.tool for criterion in subject.manifest.criteria.values()}
    steps = subject.named("task")
    for tool in sorted(subject.manifest.tools.keys() - evidence - set(steps)):
        message = f"no task has the name of the tool `{tool}`, so nothing can call it"
        yield warning("M02", message, subject.at("tools", tool), did_you_mean(tool, steps))


def _check_step(item: Item, subject: Subject) -> Iterator[Problem]:
    tools = subject.manifest.tools
    tool = tools.get(item.name)
    if tool and tool.effect == "write" and item.manual is not True:
        message = f"`{item.name}` writes, and can start without the agent"
        yield error(
            "C02", message, item.place, "give it a `manualActivationRule` with no condition"
        )
    if item.tag in ("processTask", "caseTask") and not tool:
        message = f"`{item.name}` calls out of the activity, and is not on the whitelist"
        help = did_you_mean(item.name, tools) or "declare it under `[tools]`, or make it a `task`"
        yield error("C06", message, item.place, help)
    if item.tag == "decisionTask" and tool:
        message = f"a decision concludes `{item.name}`, and a tool of that name would replace it"
        yield error("C05", message, item.place, "rename the step or the tool")


def _check_listener(item: Item, subject: Subject) -> Iterator[Problem]:
    if item.name not in (declared := subject.manifest.listeners):
        message = f"the listener `{item.name}` is not declared, so it has no deadline"
        help = did_you_mean(item.name, declared) or "add it under `[listeners]`"
        yield error("G10", message, item.place, help)


def _check_way_around(item: Item, model: CaseModel) -> Iterator[Problem]:
    """In CMMN, an entry criterion met from outside its item's stage starts that stage."""
    around = [model.items[index] for index in item.path[1:-1]]
    for criterion in item.entries:
        if criterion.request or item.planning:
            continue
        for stage in filter(lambda stage: stage.entries, around):
            sources = [model.items[part.items[0]] for part in criterion.parts if part.items]
            if sources and all(stage.index not in source.path for source in sources):
                message = (
                    f"`{sources[0].name}` starts {stage} past its entry criteria, "
                    f"because {item} inside waits for it"
                )
                help = (
                    "wait for it in the stage's own criterion, or let the item wait for a request"
                )
                yield warning("M09", message, criterion.place, help)


def _is_computable(condition: Condition, subject: Subject) -> bool:
    try:
        expression = feel.parse(condition.text, names=subject.logic.names)
        expression.check_names(subject.logic.names, item_fields=ITEM_FIELDS)
    except ExpressionError:
        return False
    return True


def _check_reach(case: ActivityCase) -> Iterator[Problem]:
    causes = case.unreachable()
    for name, cause in causes.items():
        item = case.items[name]
        if case.model.items[item.path[-2]].name in causes:
            continue
        # Shutting a step off is a change like any other, unless the case cannot end without it.
        if item.required is True and not item.exits and item.planning is None:
            yield error("M02", f"{item} is required, but can never start: {cause}", item.place)
        else:
            yield warning("M02", f"{item} can never start: {cause}", item.place)
