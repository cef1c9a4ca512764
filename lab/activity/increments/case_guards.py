"""Puts a precondition on every way into a step of a case, and edits those that are there."""

from __future__ import annotations

from collections.abc import Callable

from lab import feel
from lab.activity.increments import case_tags
from lab.activity.increments.case_file import (
    ON_PARTS,
    CaseFile,
    condition_of,
    copy_of,
    language_of,
)
from lab.activity.increments.operands import Operands, first_operand
from lab.activity.increments.xmltext import Tag, own_text
from lab.cmmn import SEMANTIC, ActivityCase, Item
from lab.cmmn.markup import TASKS, children, tag_of
from lab.cmmn.outline import Draft
from lab.errors import UsageError
from lab.xmlfile import Element


def require(case: CaseFile, step: str, new: feel.Expression) -> None:
    item = case.item(step, "step", TASKS)
    criteria = children(item.element, "entryCriterion")
    unasked = [c for c in criteria if not case.takes_requests(case.sentry(c), step)]
    text = first_operand(new, case.package.logic.names)
    paradigm = case.package.logic.paradigm
    assert isinstance(paradigm, ActivityCase)
    read = paradigm.items[step]
    if unasked or not criteria:
        _refuse_if_it_cannot_wait(read, paradigm.model.items[item.path[-2]])
    if not criteria:
        parts = [case.on_request(step), case.if_part(text)]
        case.add_entry(item, case.add_sentry(case.stage_of(item), f"asked {step}", parts))
        if read.manual is False and read.repetition is False and read.required is not True:
            # It used to start by itself, and so to keep its stage open until it was done.
            case.set_rules(item, required=True)
    elif any(_acts_before_a_request(case, item, case.sentry(c)) for c in unasked):
        _wait_in_a_milestone(case, item, unasked, text)
        criteria = [criterion for criterion in criteria if criterion not in unasked]
    for criterion in criteria:
        if (condition := condition_of(case.sentry(criterion))) is not None:
            indent = case.text.indent(condition) + case.text.unit
            joined = _operands(case, condition, step).with_added(new, indent)
            _rewrite(case, item, criterion, joined)
        else:
            _rewrite(case, item, criterion, text)


def revise(case: CaseFile, step: str, edit: Callable[[Operands], str]) -> None:
    """Rewrites each computed precondition of the step. Empty text removes one."""
    item = case.item(step, "step", TASKS)
    for criterion in children(item.element, "entryCriterion"):
        condition = condition_of(sentry := case.sentry(criterion))
        if condition is None or language_of(condition) == SEMANTIC:
            continue
        if case.takes_requests(sentry, step):
            operands = _operands(case, condition, step)
            if (text := edit(operands)) != operands.text:
                _rewrite(case, item, criterion, text)


def revise_sentence(case: CaseFile, step: str, old: str, new: str) -> None:
    """The same for a semantic precondition."""
    item = case.item(step, "step", TASKS)
    for criterion in children(item.element, "entryCriterion"):
        condition = condition_of(case.sentry(criterion))
        if condition is not None and own_text(condition).split() == old.split():
            text = own_text(condition)
            _rewrite(case, item, criterion, new and text.replace(text.strip(), new))


def _operands(case: CaseFile, condition: Element, step: str) -> Operands:
    if language_of(condition) == SEMANTIC:
        raise UsageError(
            f"an agent judges a precondition of `{step}`, and FEEL cannot be joined to a sentence",
            case.document.place(condition),
            "remove that precondition first, or state the rule as a criterion",
        )
    return Operands(own_text(condition), case.package.logic.names)


def _rewrite(case: CaseFile, item: Draft, criterion: Element, text: str) -> None:
    """Makes a way in hear the request, with this condition. A shared sentry is copied."""
    sentry = case.sentry(criterion)
    condition = condition_of(sentry)
    if condition is not None and text == own_text(condition):
        return
    is_sentence = condition is not None and language_of(condition) == SEMANTIC
    added = [] if case.takes_requests(sentry, item.name) else [case.on_request(item.name)]
    if_part = [case.if_part(text.strip(), SEMANTIC if is_sentence else None)] if text else []
    if len(case.users(sentry)) > 1:
        parts = [*map(copy_of, children(sentry, *ON_PARTS)), *added, *if_part]
        own = case.add_sentry(case.stage_of(item), f"asked {item.name}", parts)
        case.text.set_attribute(criterion, "sentryRef", own)
    elif condition is None:
        for part in added + if_part:
            case.text.add(sentry, part)
    elif not text:
        case.text.remove(children(sentry, "ifPart")[0])
    else:
        case.text.set_text(condition, text)
        if own_text(condition).strip().startswith(("${", "#{")):
            case.text.set_attribute(
                sentry.findall("{*}ifPart/{*}condition")[0], "language", case_tags.FEEL
            )


def _acts_before_a_request(case: CaseFile, item: Draft, sentry: Element) -> bool:
    """An entry condition counts from the moment that it holds, and an event from outside starts
    the stages around the item. A sentry that waits for a request does neither."""
    stages = (case.drafts[index].element for index in item.path[1:-1])
    parts = children(sentry, "planItemOnPart")
    sources = {found for part in parts for found in case.document.find(part.get("sourceRef", ""))}
    paths = [draft.path for draft in case.drafts if draft.element in sources]
    return condition_of(sentry) is not None or any(
        children(stage, "entryCriterion") and any(index not in path for path in paths)
        for index, stage in zip(item.path[1:], stages, strict=False)
    )


def _wait_in_a_milestone(case: CaseFile, item: Draft, criteria: list[Element], text: str) -> None:
    """The old ways in now lead to a milestone, and the step follows that."""
    stage, step = case.stage_of(item), item.name
    _refuse_if_it_could_block(case, item)
    name = f"{step} ready"
    while name in case.package.logic.paradigm.elements:
        name += "'"
    sentries = [criterion.get("sentryRef", "") for criterion in criteria]
    repeats = case.rule(item, "repetitionRule") is not None
    every_way = map(case.sentry, children(item.element, "entryCriterion"))
    if repeats and not any(children(sentry, *ON_PARTS) for sentry in every_way):
        # With no onPart, it is the step's own end that lets the conditions be met again.
        done = case_tags.on_item(case.id_of(item.element, f"item {step}"), "complete")
        for criterion in criteria:
            if (condition := condition_of(case.sentry(criterion))) is not None:
                again = case.if_part(own_text(condition).strip(), language_of(condition))
                sentries.append(case.add_sentry(stage, f"again {step}", [done, again]))
    entries = [Tag("entryCriterion", {"sentryRef": id}) for id in sentries]
    control = case_tags.item_control(repeats=repeats)
    milestone = case.add_item(stage, Tag("milestone", {"name": name}), control + entries)
    parts = [case_tags.on_item(milestone, "occur"), case.on_request(step), case.if_part(text)]
    case.text.set_attribute(
        criteria[0], "sentryRef", case.add_sentry(stage, f"asked {step}", parts)
    )
    case.text.remove_with_drawing(*criteria[1:])


def _refuse_if_it_cannot_wait(step: Item, stage: Item) -> None:
    """A step with a precondition waits to be asked for, and some cannot be made to."""
    holds_stage = stage.index and stage.auto_complete and (step.entries or step.repetition)
    if step.manual is not True and (holds_stage or not step.blocking):
        raise UsageError(
            f"`{step.name}` starts by itself, and a precondition would change what follows it",
            step.place,
            "make it start by hand first, with `manual = true`, and replay that change",
        )
    if not isinstance(step.repetition, bool):
        raise UsageError(
            f"a precondition would change when the repetition rule of `{step.name}` is judged",
            step.repetition.place,
            "set `repeats = true` first, and make the rule a part of the precondition",
        )


def _refuse_if_it_could_block(case: CaseFile, item: Draft) -> None:
    """A milestone cannot exit with its step, and a stage that waits for all would wait for it."""
    stage = case.stage_of(item)
    waits_for_all = tag_of(stage) == "stage" and not case.document.flag(
        stage, "autoComplete", False
    )
    other_ways = any(
        case.takes_requests(case.sentry(criterion), item.name)
        for criterion in children(item.element, "entryCriterion")
    )
    if waits_for_all and (other_ways or item.tables or children(item.element, "exitCriterion")):
        raise UsageError(
            f"a precondition on `{item.name}` would change when its stage completes",
            case.document.place(item.element),
            f"give its sentries a `caseFileItemOnPart` on the update of `{item.name}` first",
        )
