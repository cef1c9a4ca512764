"""The first pass over a case: which items there are, under which stage, and by what name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lab.cmmn.document import Document, name_of
from lab.cmmn.markup import DEFINITIONS, child, children, tag_of
from lab.xmlfile import Element

MAX_ITEMS = 10_000
MAX_DEPTH = 50


@dataclass(eq=False)
class Draft:
    element: Element
    definition: Element
    name: str
    tables: tuple[Element, ...] = ()
    """For a discretionary item: its planning tables, outermost first, and then itself."""
    task: Draft | None = None
    """The human task whose planning table holds it."""
    path: tuple[int, ...] = ()
    position: int = 0
    children: list[int] = field(default_factory=list)

    @property
    def index(self) -> int:
        return self.path[-1]

    @property
    def id(self) -> str:
        return self.element.get("id") or self.name


def outline(document: Document, case: Element) -> list[Draft]:
    plan = child(case, "casePlanModel")
    if plan is None:
        raise document.error("the case has no `casePlanModel`", case, "add one")
    root = Draft(plan, plan, name_of(plan, case) or "case")
    drafts = _Outliner(document).run(root)
    while any(draft.name == root.name for draft in drafts[1:]):
        root.name += " (case)"
    return drafts


class _Outliner:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.drafts: list[Draft] = []
        self.count = 0

    def run(self, root: Draft) -> list[Draft]:
        self._add(root, (), ())
        return self.drafts

    def _add(self, draft: Draft, above: tuple[int, ...], within: tuple[Element, ...]) -> None:
        draft.path = (*above, len(self.drafts))
        self.drafts.append(draft)
        if tag_of(draft.definition) not in ("stage", "casePlanModel"):
            return
        within = self._enter(draft.element, draft.definition, within)
        members = sorted(self._members(draft.definition, (), None, within), key=lambda d: d.name)
        for position, member in enumerate(members):
            member.position = position
            draft.children.append(len(self.drafts))
            self._add(member, draft.path, within)

    def _enter(
        self, element: Element, definition: Element, within: tuple[Element, ...]
    ) -> tuple[Element, ...]:
        if definition in within:
            message = f"`{name_of(definition)}` contains itself"
            raise self.document.error(message, element, "use a repetition rule instead")
        if len(within) > MAX_DEPTH:
            message = f"stages are nested more than {MAX_DEPTH} deep"
            raise self.document.error(message, element, "flatten the model")
        return (*within, definition)

    def _members(
        self,
        holder: Element,
        tables: tuple[Element, ...],
        task: Draft | None,
        within: tuple[Element, ...],
    ) -> Iterator[Draft]:
        """The items that a stage, a plan fragment or a planning table puts into the stage."""
        for element in children(holder, "planItem", "discretionaryItem", "planningTable"):
            own = tables if tag_of(element) == "planItem" else (*tables, element)
            if tag_of(element) == "planningTable":
                yield from self._members(element, own, task, within)
            else:
                yield from self._item(element, own, task, within)

    def _item(
        self,
        element: Element,
        tables: tuple[Element, ...],
        task: Draft | None,
        within: tuple[Element, ...],
    ) -> Iterator[Draft]:
        self.count += 1
        if self.count > MAX_ITEMS:
            message = f"the case has more than {MAX_ITEMS:,} plan items"
            raise self.document.error(message, element, "split it into several cases")
        definition = self.document.follow(element, "definitionRef", *DEFINITIONS)
        if tag_of(definition) == "planFragment":
            self._check_fragment(element, definition)
            yield from self._members(
                definition, tables, task, self._enter(element, definition, within)
            )
            return
        name = name_of(element, definition) or name_of(definition)
        draft = Draft(element, definition, name, tables, task)
        yield draft
        # A task that offers itself in its own planning table offers nothing more the second time.
        if tag_of(definition) == "humanTask" and definition not in within:
            yield from self._members(
                definition, (), draft, self._enter(element, definition, within)
            )

    def _check_fragment(self, element: Element, definition: Element) -> None:
        controls = children(element, "itemControl", "entryCriterion", "exitCriterion")
        references = element.get("entryCriteriaRefs") or element.get("exitCriteriaRefs")
        if controls or references or children(definition, "defaultControl"):
            raise self.document.error(
                f"the plan fragment `{name_of(definition)}` cannot have rules or criteria",
                element,
                "a fragment has no lifecycle; make it a stage",
            )
