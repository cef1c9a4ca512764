"""The contract on its own, and against the model that runs within it."""

from __future__ import annotations

from collections.abc import Iterator

from lab import feel
from lab.activity.logic import ITEM_FIELDS
from lab.activity.manifest import Criterion
from lab.activity.review.names import check_paths
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.activity.rules import describe
from lab.cmmn import ActivityCase
from lab.errors import ExpressionError, did_you_mean
from lab.flow import Flow

_AUTHORS = ("agent", "author", "self", "itself")


def check_input(subject: Subject) -> Iterator[Problem]:
    kind = subject.manifest.input.get("type", "object")
    if kind != "object" and not (isinstance(kind, list) and "object" in kind):
        message = f"the task's `data` is one object, and the input schema says `{kind}`"
        yield error("G03", message, subject.at("input", "type"), "make it a field of an object")


def check_ports(subject: Subject) -> Iterator[Problem]:
    ports, choices = subject.manifest.ports, subject.logic.choices
    groups: dict[str, list[str]] = {}
    for name, port in ports.items():
        if port.group is not None:
            groups.setdefault(port.group, []).append(name)
        elif port.when:
            message = f"the port `{name}` has a `when` but no group, so it is always emitted"
            yield error("G04", message, subject.at("ports", name, "when"), "give it a `group`")
    for group, names in groups.items():
        if len(names) == 1:
            help = did_you_mean(group, groups.keys() - {group}) or "add a port, or drop the group"
            place = subject.at("ports", names[0], "group")
            yield error("G04", f"the choice group `{group}` has only one port", place, help)
        first: dict[object, str] = {}
        for name in filter(choices.__contains__, names):
            expression = choices[name].expression
            if (twin := first.setdefault(expression and expression.tree, name)) != name:
                message = f"the ports `{twin}` and `{name}` are chosen by the same condition"
                yield error("G04", message, choices[name].place, "exactly one must hold")


def check_tools(subject: Subject) -> Iterator[Problem]:
    tools, place = subject.manifest.tools, subject.at("preauthorised")
    for name in subject.manifest.preauthorised:
        if name not in tools:
            help = did_you_mean(name, tools) or "list each tool by its name under `[tools]`"
            yield error("G07", f"`{name}` is pre-authorised but not on the whitelist", place, help)
        elif tools[name].effect == "read":
            message = f"`{name}` is pre-authorised, but it only reads"
            yield warning("G07", message, place, 'remove it, or give it effect = "write"')


def check_cards(subject: Subject) -> Iterator[Problem]:
    cards, humans = subject.manifest.cards, subject.named("human")
    in_flow = isinstance(subject.logic.paradigm, Flow)  # whose steps say what their cards hold
    for step in humans:
        if step not in cards and not in_flow:
            help = did_you_mean(step, cards.keys() - set(humans)) or "add it under `[cards]`"
            message = f"the human step `{step}` has no card"
            yield error("G09", message, subject.elements[step].place, help)
    for name, card in cards.items():
        if name not in humans:
            message = f"no human step has the name of the card `{name}`"
            yield warning("G09", message, subject.at("cards", name), did_you_mean(name, humans))
        elif not (card.question.strip() or in_flow):
            message = f"the card `{name}` has no question"
            yield warning("G09", message, subject.at("cards", name), "say what is asked, and why")
    if humans and subject.manifest.max_calls is None:
        message = "the activity calls people, and sets no cap on such calls"
        yield warning("G09", message, subject.elements[humans[0]].place, "set `max_calls`")


def check_deadlines(subject: Subject) -> Iterator[Problem]:
    help = 'give it one, such as deadline = "P3D"'
    for name, listener in subject.manifest.listeners.items():
        if listener.deadline is None and not _has_its_own_deadline(name, subject):
            message = f"the listener `{name}` has no deadline"
            yield error("G10", message, subject.at("listeners", name), help)
    if subject.manifest.harness.cards.deadline is None:
        yield error("G10", "cards have no deadline", subject.at("harness", "cards"), help)


def _has_its_own_deadline(listener: str, subject: Subject) -> bool:
    paradigm = subject.logic.paradigm
    return listener in (
        paradigm.timers if isinstance(paradigm, ActivityCase) else paradigm.elements
    )


def check_criteria(subject: Subject) -> Iterator[Problem]:
    if not subject.manifest.criteria:
        help = "say under `[criteria]` what must hold before release"
        yield warning("G01", "the contract has no criterion", subject.at("name"), help)
    for name, criterion in subject.manifest.criteria.items():
        title, place = describe("criterion", name), subject.at("criteria", name)
        if fault := _mislabelled(criterion, subject):
            yield error("G15", f"{title} is marked {criterion.level}, {fault[0]}", place, fault[1])
        elif criterion.level == "L3" and criterion.condition:
            yield from _check_evidence(name, criterion.condition, subject)
        elif criterion.is_computed and not subject.logic.criteria[name].reads:
            yield warning("G15", f"{title} reads nothing, so it checks nothing", place)


def _mislabelled(criterion: Criterion, subject: Subject) -> tuple[str, str | None] | None:
    tools, level = subject.manifest.tools, criterion.level
    if criterion.reviewer and level in ("L1", "L2", "L3"):
        return "but a reviewer judges it", "mark it L4"
    if criterion.tool and level != "L3":
        return "but a tool fetches its evidence", "mark it L3"
    if level == "L3":
        if not criterion.tool:
            return "but names no `tool` to fetch its evidence", "name a read tool"
        if criterion.tool not in tools:
            help = did_you_mean(criterion.tool, tools)
            return f"but its tool `{criterion.tool}` is not on the whitelist", help
        if tools[criterion.tool].effect != "read":
            return f"but its tool `{criterion.tool}` writes", "evidence is read back"
    if level == "L4" and (criterion.reviewer or "").strip().lower() in _AUTHORS:
        return "but its author would review it", "name a role or another model"
    return None


def _check_evidence(name: str, text: str, subject: Subject) -> Iterator[Problem]:
    """The loader leaves an L3 condition unread, since replay takes its recorded judgement."""
    title, place = describe("criterion", name), subject.at("criteria", name, "condition")
    names = subject.logic.names | {"output"}
    try:
        expression = feel.parse(text, names=names)
        expression.check_names(names, item_fields=ITEM_FIELDS)
    except ExpressionError as fault:
        located = fault.located(place, title)
        yield error("M01", located.message, located.place, located.help)
    else:
        yield from check_paths(expression.reads, title, place, subject)


def check_ledger(subject: Subject) -> Iterator[Problem]:
    required = subject.manifest.input.get("required")
    required = required if isinstance(required, list) else []
    for name, declared in subject.manifest.ledger.items():
        if not declared.fields:
            message = f"the ledger object `{name}` declares no fields"
            yield warning("G17", message, subject.at("ledger", name), "list them under `fields`")
        for field in declared.scope:
            if field not in required:
                message = f"`{name}` is scoped by `{field}`, which the input does not require"
                help = did_you_mean(field, map(str, required)) or "add it to the input's `required`"
                yield error("G17", message, subject.at("ledger", name, "scope"), help)
