"""Increments on the plan items of a case."""

from __future__ import annotations

from typing import Literal, TypeAlias

from lab.activity.folder import MANIFEST
from lab.activity.increments import case_tags
from lab.activity.increments.base import Edits, Increment, checked, must_be_new, must_exist
from lab.activity.increments.case_file import ON_PARTS, CaseFile, condition_of, copy_of
from lab.activity.increments.case_file import language_of as language
from lab.activity.increments.tomltext import TomlText
from lab.activity.increments.xmltext import Tag, own_text
from lab.activity.manifest import Card
from lab.activity.package import Package
from lab.activity.rules import describe
from lab.cmmn.document import name_of
from lab.cmmn.markup import LISTENERS, TASKS, children, tag_of
from lab.cmmn.outline import Draft
from lab.errors import UsageError
from lab.xmlfile import Element

ItemType: TypeAlias = Literal["task", "human", "decision", "milestone", "stage", "listener"]
_TAGS = {"human": "humanTask", "decision": "decisionTask", "listener": "eventListener"}


class AddPlanItem(Increment):
    """Adds a plan item. A step starts by hand, when it is asked for."""

    kind: Literal["add_item"] = "add_item"
    name: str
    type: ItemType = "task"
    stage: str | None = None
    after: tuple[str, ...] = ()
    """The items that must all have completed or occurred."""
    condition: str | None = None
    """A step's precondition, or another item's entry condition."""
    required: bool = False
    repeats: bool = False
    decision: str | None = None
    """What a `decision` step evaluates. By default, the decision of the step's name."""
    card: Card | None = None
    """What a `human` step puts to the person."""

    def edits(self, package: Package) -> Edits:
        case = CaseFile(package)
        must_be_new("plan item", self.name, package.logic.paradigm.elements, package)
        stage = case.item(self.stage, "stage", ["stage"]) if self.stage else case.drafts[0]
        definition = self._definition(package)
        is_step = definition.name in TASKS
        parts = [_after(case, name) for name in self.after]
        parts += [case.on_request(self.name)] if is_step else []
        if self.condition:
            context = describe("precondition" if is_step else "entry", self.name)
            parts.append(case.if_part(checked(self.condition, context, package).text))
        inner = case_tags.item_control(repeats=self.repeats, required=self.required, manual=is_step)
        if parts:
            wanted = f"{'asked' if is_step else 'enter'} {self.name}"
            sentry = case.add_sentry(stage.definition, wanted, parts)
            inner.append(Tag("entryCriterion", {"sentryRef": sentry}))
        case.add_item(stage.definition, definition, inner)
        return {**case.edits, **self._card(package)}

    def _definition(self, package: Package) -> Tag:
        attributes = {"name": self.name}
        if self.type == "decision":
            decision = self.decision or self.name
            must_exist("decision", decision, package.logic.decisions, package)
            attributes["decisionRef"] = decision
        elif self.decision:
            raise UsageError("only an item of the type `decision` takes a `decision`")
        return Tag(_TAGS.get(self.type, self.type), attributes)

    def _card(self, package: Package) -> Edits:
        if self.card is None:
            if self.type == "human" and self.name not in package.manifest.cards:
                help = 'add card = {kind = "decide", question = "..."}'
                raise UsageError(f"the human step `{self.name}` needs a card", help=help)
            return {}
        if self.type != "human":
            raise UsageError("only an item of the type `human` takes a `card`")
        toml = TomlText(package.files[MANIFEST])
        toml.put(("cards", self.name), self.card.model_dump(exclude_defaults=True))
        return {MANIFEST: toml.data}

    def __str__(self) -> str:
        return f"add the {self.type.replace('human', 'human step')} `{self.name}`"


class ChangePlanItem(Increment):
    """Changes what is given."""

    kind: Literal["change_item"] = "change_item"
    name: str
    required: bool | None = None
    repeats: bool | None = None
    manual: bool | None = None
    after: tuple[str, ...] | None = None
    """Replaces the items that each way in waits for."""
    condition: str | None = None
    """Replaces the condition of each way in that is not a request."""
    timer: str | None = None
    """A timer's ISO 8601 expression."""

    def edits(self, package: Package) -> Edits:
        case = CaseFile(package)
        item = case.item(self.name)
        case.set_rules(item, repeats=self.repeats, required=self.required, manual=self.manual)
        if self.after is not None or self.condition is not None:
            self._set_ways_in(case, item)
        if self.timer is not None:
            timer = case.item(self.name, "timer", ["timerEventListener"]).definition
            case.text.set_text(children(timer, "timerExpression")[0], self.timer)
        return case.edits

    def _set_ways_in(self, case: CaseFile, item: Draft) -> None:
        after = None if self.after is None else [_after(case, name) for name in self.after]
        if self.condition:
            checked(self.condition, describe("entry", self.name), case.package)
        criteria = children(item.element, "entryCriterion")
        for criterion in criteria:
            self._set_way_in(case, item, criterion, after)
        parts = (after or []) + ([case.if_part(self.condition)] if self.condition else [])
        if parts and not criteria:
            case.add_entry(item, case.add_sentry(case.stage_of(item), f"enter {self.name}", parts))

    def _set_way_in(
        self, case: CaseFile, item: Draft, criterion: Element, after: list[Tag] | None
    ) -> None:
        sentry = case.sentry(criterion)
        if self.condition is not None and case.takes_requests(sentry, self.name):
            message = f"`{self.name}` is asked for, so its condition is a precondition"
            raise UsageError(message, case.document.place(sentry), "change the precondition")
        old = {part: copy_of(part) for part in children(sentry, *ON_PARTS)}
        gone = (
            []
            if after is None
            else [p for p in children(sentry, "planItemOnPart") if old[p] not in after]
        )
        added = [part for part in after or () if part not in old.values()]
        parts = added + [tag for part, tag in old.items() if part not in gone]
        condition = condition_of(sentry)
        if self.condition:
            parts.append(case.if_part(self.condition))
        elif self.condition is None and condition is not None:
            parts.append(case.if_part(own_text(condition).strip(), language(condition)))
        if not parts:
            case.text.remove_with_drawing(*case.drop([criterion]))
        elif len(case.users(sentry)) > 1:
            own = case.add_sentry(case.stage_of(item), f"enter {self.name}", parts)
            case.text.set_attribute(criterion, "sentryRef", own)
        else:
            case.text.remove_with_drawing(*gone)
            for part in added:
                case.text.add(sentry, part, before=[*ON_PARTS, "ifPart"])
            self._set_condition(case, sentry, condition)

    def _set_condition(self, case: CaseFile, sentry: Element, old: Element | None) -> None:
        if self.condition is None:
            return
        if old is not None and self.condition and not language(old):
            text = own_text(old)
            case.text.set_text(old, text.replace(text.strip(), self.condition))
            return
        case.text.remove_with_drawing(*children(sentry, "ifPart"))
        if self.condition:
            case.text.add(sentry, case.if_part(self.condition))

    def __str__(self) -> str:
        given = self.model_dump(mode="json", exclude_none=True, exclude={"kind", "name"})
        return f"change `{self.name}`: {', '.join(f'{key} = {v}' for key, v in given.items())}"


class RemovePlanItem(Increment):
    """Removes an item with all that only it uses. Its tool stays on the whitelist."""

    kind: Literal["remove_item"] = "remove_item"
    name: str

    def edits(self, package: Package) -> Edits:
        case = CaseFile(package)
        top = case.item(self.name)
        gone = [draft for draft in case.drafts if top.index in draft.path]
        kept = [draft for draft in case.drafts if top.index not in draft.path]
        doomed = [draft.element for draft in gone]
        doomed += {d.definition for d in gone} - {d.definition for d in kept}
        criteria = [c for xml in doomed for c in children(xml, "entryCriterion", "exitCriterion")]
        doomed += case.drop(criteria)
        inside = {inner for xml in doomed for inner in xml.iter()}
        heard = {
            source: pointer
            for pointer in case.document.root.iter("{*}*")
            if pointer not in inside and tag_of(pointer).endswith(("OnPart", "StartTrigger"))
            for source in case.document.find(pointer.get("sourceRef", ""))
        }
        for source in filter(inside.__contains__, heard):
            name = next((d.name for d in gone if d.element is source), name_of(source))
            message = f"cannot remove `{self.name}`: another item waits for `{name}`"
            raise UsageError(message, case.document.place(heard[source]), "change that item first")
        file_items = (case.file_item(draft.name) for draft in gone)
        doomed += [
            xml for xml in file_items if xml is not None and xml not in heard and not len(xml)
        ]
        case.text.remove_with_drawing(*doomed)
        toml = TomlText(package.files[MANIFEST])
        for draft in gone:
            toml.put(("cards", draft.name), None)
        return {**case.edits, MANIFEST: toml.data}

    def __str__(self) -> str:
        return f"remove the plan item `{self.name}`"


def _after(case: CaseFile, name: str) -> Tag:
    source = case.item(name)
    event = "occur" if tag_of(source.definition) in ("milestone", *LISTENERS) else "complete"
    return case_tags.on_item(case.id_of(source.element, f"item {name}"), event)
