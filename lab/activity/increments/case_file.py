"""An activity's case model, open for editing."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from lab.activity.increments import case_tags
from lab.activity.increments.base import Edits, must_exist
from lab.activity.increments.xmltext import Tag, XmlText
from lab.activity.package import Package
from lab.cmmn.document import Document, name_of
from lab.cmmn.markup import DEFINITIONS, NAMESPACES, child, children, tag_of, text_of
from lab.cmmn.outline import Draft, outline
from lab.errors import Place, UsageError
from lab.xmlfile import Element

ON_PARTS = ("planItemOnPart", "caseFileItemOnPart")
_AFTER_SENTRIES = ("planningTable", *DEFINITIONS, "exitCriterion")


class CaseFile:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.file = package.logic.paradigm_file
        shown = posixpath.join(package.origin, self.file)
        if not self.file.lower().endswith(".cmmn"):
            message = "the activity is a flow, which has steps and no plan items"
            raise UsageError(message, Place(shown), "add, change or remove a step instead")
        self.document = Document(package.files[self.file], shown, package.logic.names)
        if NAMESPACES[0] not in str(self.document.root.tag):
            raise UsageError("cannot edit CMMN 1.0", Place(shown), "save the model as CMMN 1.1")
        self.text = XmlText(package.files[self.file], self.document.root)
        self._case = children(self.document.root, "case")[0]
        self.drafts = outline(self.document, self._case)
        self._requests: dict[str, str] = {}

    @property
    def edits(self) -> Edits:
        return {self.file: self.text.data}

    def item(self, name: str, noun: str = "plan item", tags: Iterable[str] = DEFINITIONS) -> Draft:
        found = {draft.name: draft for draft in self.drafts if tag_of(draft.definition) in tags}
        must_exist(noun, name, found, self.package)
        return found[name]

    def stage_of(self, item: Draft) -> Element:
        return self.drafts[item.path[-2]].definition

    def id_of(self, xml: Element, wanted: str) -> str:
        """Gives the element an id if it has none."""
        if not (id := xml.get("id")):
            self.text.set_attribute(xml, "id", id := self.text.new_id(wanted))
        return id

    def sentry(self, criterion: Element) -> Element:
        return self.document.follow(criterion, "sentryRef", "sentry")

    def users(self, sentry: Element) -> list[Element]:
        criteria = self._case.iter("{*}entryCriterion", "{*}exitCriterion")
        return [
            found for found in criteria if sentry in self.document.find(found.get("sentryRef", ""))
        ]

    def is_request(self, part: Element, step: str) -> bool:
        if tag_of(part) != "caseFileItemOnPart":
            return False
        source = self.document.follow(part, "sourceRef", "caseFileItem")
        return name_of(source) == step and event_of(part) == "update"

    def takes_requests(self, sentry: Element, step: str) -> bool:
        return any(self.is_request(part, step) for part in children(sentry, *ON_PARTS))

    def file_item(self, step: str) -> Element | None:
        return next((x for x in self._case.iter("{*}caseFileItem") if name_of(x) == step), None)

    def on_request(self, step: str) -> Tag:
        """The onPart that hears the step being asked for. Adds its case file item if need be."""
        if step not in self._requests:
            self._requests[step] = self._request_id(step)
        return case_tags.on_request(self._requests[step])

    def _request_id(self, step: str) -> str:
        if (found := self.file_item(step)) is not None:
            return self.id_of(found, f"request {step}")
        new = Tag("caseFileItem", {"id": self.text.new_id(f"request {step}"), "name": step})
        if (model := child(self._case, "caseFileModel")) is None:
            self.text.add(self._case, Tag("caseFileModel", {}, [new]), before=["casePlanModel"])
        else:
            self.text.add(model, new)
        return new.attributes["id"]

    def if_part(self, text: str, language: str | None = None) -> Tag:
        default = self.document.root.get("expressionLanguage", "feel")
        language = language or (None if "feel" in default.lower() else case_tags.FEEL)
        # On a line of its own, so that the next operand adds one line and changes none.
        condition = Tag("condition", {"language": language} if language else {}, text, "open")
        return Tag("ifPart", {}, [condition])

    def add_sentry(self, stage: Element, wanted_id: str, parts: list[Tag]) -> str:
        id = self.text.new_id(wanted_id)
        self.text.add(stage, Tag("sentry", {"id": id}, parts), before=_AFTER_SENTRIES)
        return id

    def add_item(self, stage: Element, definition: Tag, parts: list[Tag]) -> str:
        """Adds a plan item with these children, and its definition. Gives the item's id."""
        name = definition.attributes["name"]
        id, defined = (
            self.text.new_id(f"item {name}"),
            self.text.new_id(f"{definition.name} {name}"),
        )
        item = Tag("planItem", {"id": id, "definitionRef": defined}, parts)
        self.text.add(stage, item, before=["sentry", *_AFTER_SENTRIES], rank=-1)
        definition = definition._replace(attributes={"id": defined, **definition.attributes})
        self.text.add(stage, definition, before=["exitCriterion"], rank=1)
        return id

    def add_entry(self, item: Draft, sentry_id: str) -> None:
        entry = Tag("entryCriterion", {"sentryRef": sentry_id})
        self.text.add(item.element, entry, before=["exitCriterion"], rank=1)

    def drop(self, criteria: list[Element]) -> list[Element]:
        """The criteria, and the sentries that nothing else uses."""
        sentries = dict.fromkeys(map(self.sentry, criteria))
        return criteria + [s for s in sentries if set(self.users(s)) <= set(criteria)]

    def set_rules(self, item: Draft, **settings: bool | None) -> None:
        control, order = child(item.element, "itemControl"), list(case_tags.RULES.values())
        added = []
        for key, tag in case_tags.RULES.items():
            wanted, rule = settings.get(key), self.rule(item, tag)
            plain = rule is not None and child(rule, "condition") is None
            if wanted is None or (plain if wanted else rule is None):
                continue
            if rule is not None and rule.getparent() is control:
                self.text.remove(rule)
            if wanted:
                added.append(Tag(tag))
            elif item.definition.find(f"{{*}}defaultControl/{{*}}{tag}") is not None:
                # Other items may share the definition, so its rule is overridden and not removed.
                added.append(Tag(tag, {}, [Tag("condition", {}, "false")], "flat"))
        if control is None and added:
            criteria = ["entryCriterion", "exitCriterion"]
            self.text.add(item.element, Tag("itemControl", {}, added), before=criteria, rank=-1)
        elif control is not None:
            for new in added:
                self.text.add(control, new, before=order[order.index(new.name) :])

    def rule(self, item: Draft, tag: str) -> Element | None:
        """The rule in force: the item's own, or else its definition's."""
        controls = children(item.element, "itemControl")
        controls += children(item.definition, "defaultControl")
        return next((rule for control in controls for rule in children(control, tag)), None)


def event_of(part: Element) -> str:
    return "".join(map(text_of, children(part, "standardEvent"))).strip()


def copy_of(part: Element) -> Tag:
    """An onPart, without its id."""
    attributes = {str(key): str(value) for key, value in part.items() if str(key).endswith("Ref")}
    return Tag(tag_of(part), attributes, [Tag("standardEvent", {}, event_of(part))])


def condition_of(sentry: Element) -> Element | None:
    """The element that holds the text of the sentry's ifPart."""
    if (condition := sentry.find("{*}ifPart/{*}condition")) is None:
        return None
    return next(iter(children(condition, "body")), condition)


def language_of(condition: Element) -> str | None:
    return next(
        filter(None, (x.get("language") for x in (condition, *condition.iterancestors()))), None
    )
