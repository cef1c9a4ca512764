"""Reads a CMMN 1.1 or 1.0 file into a `CaseModel`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from lab.cmmn.criteria import CriteriaReader
from lab.cmmn.document import Document, literal, name_of
from lab.cmmn.markup import LISTENERS, TASKS, child, children, tag_of, text_of
from lab.cmmn.model import CaseModel, Family, Item, Planning, Rule
from lab.cmmn.outline import Draft, outline
from lab.cmmn.settings import settings_of
from lab.cmmn.timers import Timer, Trigger, parse_timer
from lab.errors import ModelError
from lab.files import FilePath, reading
from lab.paradigm import ItemRule
from lab.xmlfile import Element

_FAMILIES: dict[str, Family] = {
    "casePlanModel": "case",
    "stage": "stage",
    "milestone": "milestone",
    **dict.fromkeys(TASKS, "task"),
    **dict.fromkeys(LISTENERS, "listener"),
}
_RULES: dict[str, tuple[ItemRule, str]] = {
    "manualActivationRule": ("activation", "manual activation rule"),
    "requiredRule": ("required", "required rule"),
    "repetitionRule": ("repetition", "repetition rule"),
}


def load(path: FilePath, *, names: Iterable[str] = (), case: str | None = None) -> CaseModel:
    with reading("the file", path, ModelError):
        data = Path(path).read_bytes()
    return parse(data, str(path), names=names, case=case)


def parse(
    data: bytes, file: str, *, names: Iterable[str] = (), case: str | None = None
) -> CaseModel:
    """`names` are known to FEEL, spaces and all. `case` picks one of several by id or name."""
    document = Document(data, file, names)
    return _Reader(document, _choose_case(document, case)).read()


def _choose_case(document: Document, wanted: str | None) -> Element:
    cases = children(document.root, "case")
    chosen = [case for case in cases if wanted in (None, case.get("id"), case.get("name"))]
    if len(chosen) == 1:
        return chosen[0]
    if not cases:
        raise document.error("the file holds no `case`", document.root, "add one")
    known = ", ".join(f"`{case.get('id') or name_of(case)}`" for case in cases)
    message = f"the file holds {len(chosen)} cases" if chosen else f"there is no case `{wanted}`"
    raise document.error(message, document.root, f"keep or name one of {known}")


class _Reader:
    def __init__(self, document: Document, case: Element) -> None:
        self.document = document
        self.case = case
        self.drafts = outline(document, case)
        self.criteria = CriteriaReader(document, self.drafts)

    def read(self) -> CaseModel:
        items = tuple(self._item(draft) for draft in self.drafts)
        for item in items:
            _check_family(item)
        file_items = ((e.get("id", ""), name_of(e)) for e in self.case.iter("{*}caseFileItem"))
        return CaseModel(self.document.file, items, tuple(file_items), self.document.data)

    def _item(self, draft: Draft) -> Item:
        document, definition = self.document, draft.definition
        described = [draft.element, definition, *draft.tables]
        return Item(
            index=draft.index,
            id=draft.id,
            name=draft.name,
            tag=tag_of(definition),
            family=_FAMILIES[tag_of(definition)],
            place=document.place(draft.element),
            path=draft.path,
            position=draft.position,
            children=tuple(draft.children),
            entries=self.criteria.criteria(draft, "entry"),
            exits=self.criteria.criteria(draft, "exit"),
            manual=self._rule(draft, "manualActivationRule"),
            required=self._rule(draft, "requiredRule"),
            repetition=self._rule(draft, "repetitionRule"),
            auto_complete=document.flag(definition, "autoComplete", False),
            blocking=document.flag(definition, "isBlocking", True),
            planning=self._planning(draft),
            timer=self._timer(draft),
            decision=self._decision(definition),
            settings=settings_of(document, described if draft.index else [self.case, definition]),
        )

    def _rule(self, draft: Draft, tag: str) -> Rule:
        """Each rule of the item's own control overrides that one rule of its definition's."""
        controls = children(draft.element, "itemControl")
        controls += children(draft.definition, "defaultControl")
        rules = [rule for control in controls for rule in children(control, tag)]
        if not rules:
            return False
        identifier = self.criteria.unique(f"{draft.id}.{tag}")
        condition = self.document.condition(rules[0], identifier, draft.name, *_RULES[tag])
        if condition is None:
            return True
        value = literal(condition)
        return condition if value is None else value

    def _planning(self, draft: Draft) -> Planning | None:
        if not draft.tables:
            return None
        conditions = []
        for table in draft.tables:
            for rule in self.document.follow_all(
                table, "applicabilityRuleRefs", "applicabilityRule"
            ):
                identifier = self.criteria.unique(f"{draft.id}.{rule.get('id')}")
                conditions.append(
                    self.document.condition(
                        rule, identifier, draft.name, "applicability", "applicability rule"
                    )
                )
        rules = sorted(filter(None, conditions), key=lambda condition: condition.text)
        group = draft.tables[-1].get("id") or draft.id
        return Planning(group, tuple(rules), draft.task.index if draft.task else None)

    def _timer(self, draft: Draft) -> Timer | None:
        if tag_of(draft.definition) != "timerEventListener":
            return None
        trigger = None
        start = child(draft.definition, "planItemStartTrigger", "caseFileItemStartTrigger")
        if start is not None:
            event = self.criteria.event(start, draft)
            trigger = Trigger(event.source, event.event, not event.items)
        expression = child(draft.definition, "timerExpression")
        text = "" if expression is None else text_of(expression).strip()
        try:
            return parse_timer(text, trigger)
        except ValueError:
            cause = (
                f"the expression `{text}`, which is not a fixed time" if text else "no expression"
            )
            raise self.document.error(
                f"the timer `{draft.name}` has {cause}",
                draft.definition if expression is None else expression,
                "write ISO 8601, such as PT2H, 2030-01-31T09:00:00Z or R3/P1D",
            ) from None

    def _decision(self, definition: Element) -> str | None:
        reference = definition.get("decisionRef", "").strip()
        for decision in self.document.find(reference, "decision"):
            return decision.get("name") or decision.get("externalRef") or reference
        return reference or None


def _check_family(item: Item) -> None:
    """Refuses what the item's lifecycle has no transition for."""
    has = {
        "a manual activation rule": (item.manual, ("case", "milestone", "listener")),
        "a required rule": (item.required, ("case", "listener")),
        "a repetition rule": (item.repetition, ("case",)),
        "an entry criterion": (item.entries, ("listener",)),
        "an exit criterion": (item.exits, ("milestone", "listener")),
    }
    for what, (present, families) in has.items():
        if present and item.family in families:
            help = f"CMMN gives a {item.family} none; remove it"
            raise ModelError(f"{item} cannot have {what}", item.place, help)
