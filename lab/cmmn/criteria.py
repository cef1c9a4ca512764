"""Reads an item's entry and exit criteria from the sentries that they point to."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from lab.cmmn.document import Document, name_of
from lab.cmmn.lifecycle import FILE_EVENTS, STANDARD_EVENTS
from lab.cmmn.markup import TASKS, child, children, tag_of, text_of
from lab.cmmn.model import Criterion, OnPart
from lab.cmmn.outline import Draft
from lab.errors import did_you_mean
from lab.paradigm import Role
from lab.xmlfile import Element

Side: TypeAlias = Literal["entry", "exit"]
_NOUNS = {"precondition": "precondition", "entry": "entry criterion", "exit": "exit criterion"}


class Event(NamedTuple):
    source: str
    event: str
    items: tuple[int, ...]


class _Use(NamedTuple):
    sentry: Element
    criterion: Element | None
    """None in CMMN 1.0, which points at the sentry from an attribute."""


class CriteriaReader:
    def __init__(self, document: Document, drafts: Sequence[Draft]) -> None:
        self._document = document
        self._drafts = drafts
        self._by_element: dict[Element, list[Draft]] = {}
        for draft in drafts:
            self._by_element.setdefault(draft.element, []).append(draft)
        sides: tuple[Side, ...] = ("entry", "exit")
        self._uses = {(d, side): self._sorted_uses(d, side) for d in drafts for side in sides}
        self._sharers = Counter(use.sentry for uses in self._uses.values() for use in uses)
        self._part_indexes = itertools.count()
        self._ids: Counter[str] = Counter()

    def unique(self, identifier: str) -> str:
        """A stage that is used twice has each of its conditions twice."""
        self._ids[identifier] += 1
        count = self._ids[identifier]
        return identifier if count == 1 else f"{identifier}#{count}"

    def criteria(self, draft: Draft, side: Side) -> tuple[Criterion, ...]:
        uses = self._uses[draft, side]
        differ = len({self._heeded(use.sentry, draft) for use in uses}) > 1
        return tuple(self._criterion(draft, side, use.sentry, differ) for use in uses)

    def event(self, part: Element, listener: Draft) -> Event:
        """What an onPart or a timer's start trigger listens to."""
        if tag_of(part).startswith("caseFileItem"):
            source = self._document.follow(part, "sourceRef", "caseFileItem")
            return Event(name_of(source), self._standard_event(part, FILE_EVENTS), ())
        sources = self._nearest(self._source(part), listener)
        if not sources:
            message = f"`{part.get('sourceRef')}` is in no stage of this case, so it has no events"
            raise self._document.error(message, part, "listen to an item that the case uses")
        event = self._standard_event(part, STANDARD_EVENTS)
        return Event(sources[0].name, event, tuple(source.index for source in sources))

    def _source(self, part: Element) -> Element:
        tags = ("planItem", "discretionaryItem", "casePlanModel")
        return self._document.follow(part, "sourceRef", *tags)

    def _nearest(self, source: Element, listener: Draft) -> list[Draft]:
        copies = self._by_element.get(source, [])
        shared = [len(set(copy.path) & set(listener.path)) for copy in copies]
        most = max(shared, default=0)
        return [copy for copy, count in zip(copies, shared, strict=True) if count == most]

    def _standard_event(self, part: Element, known: Sequence[str]) -> str:
        element = child(part, "standardEvent")
        event = "" if element is None else text_of(element).strip()
        if event not in known:
            cause = f"the unknown event `{event}`" if event else "no `standardEvent`"
            help = did_you_mean(event, known) or f"give one of {', '.join(known)}"
            raise self._document.error(f"`{tag_of(part)}` has {cause}", part, help)
        return event

    def _sorted_uses(self, draft: Draft, side: Side) -> list[_Use]:
        """Those without an ifPart come first, since they need no question."""
        uses = []
        for holder in dict.fromkeys((draft.element, draft.definition)):
            for criterion in children(holder, f"{side}Criterion"):
                uses.append(
                    _Use(self._document.follow(criterion, "sentryRef", "sentry"), criterion)
                )
            sentries = self._document.follow_all(holder, f"{side}CriteriaRefs", "sentry")
            uses += [_Use(sentry, None) for sentry in sentries]

        def order(use: _Use) -> tuple[bool, list[Event], str]:
            texts = [text_of(found).strip() for found in use.sentry.iterfind("{*}ifPart/{*}*")]
            return bool(texts), self._events(use.sentry, draft), "".join(texts)

        return sorted(uses, key=order)

    def _events(self, sentry: Element, listener: Draft) -> list[Event]:
        return sorted(self.event(part, listener) for part in _on_parts(sentry))

    def _heeded(self, sentry: Element, listener: Draft) -> frozenset[tuple[Event, int]]:
        parts = _on_parts(sentry)
        return frozenset((self.event(p, listener), self._exit_rank(p, listener)) for p in parts)

    def _criterion(self, draft: Draft, side: Side, sentry: Element, differ: bool) -> Criterion:
        parts = tuple(
            OnPart(next(self._part_indexes), *event, None if rank < 0 else rank)
            for event, rank in sorted(self._heeded(sentry, draft))
        )
        request = None
        if side == "entry" and tag_of(draft.definition) in TASKS:
            own = (draft.name, "update", ())
            request = next((p for p in parts if (p.source, p.event, p.items) == own), None)
        name, condition = sentry.get("id", ""), None
        if (if_part := child(sentry, "ifPart")) is not None:
            identifier = name if self._sharers[sentry] == 1 else f"{name}:{draft.id}"
            # Two conditions that swap their onParts must not look like the same two conditions.
            if differ and (others := [_label(p) for p in parts if p is not request]):
                identifier += f" on {', '.join(others)}"
            role: Role = "precondition" if request else side
            condition = self._document.condition(
                if_part, self.unique(identifier), draft.name, role, _NOUNS[role]
            )
            if condition is None:
                message = f"the ifPart of the sentry `{name}` has no condition"
                raise self._document.error(message, if_part, "write one, or remove the ifPart")
        elif not parts:
            message = f"the sentry `{name}` has no onPart and no ifPart"
            raise self._document.error(message, sentry, "add one, or remove the criterion")
        return Criterion(name, parts, condition, self._document.place(sentry), request)

    def _exit_rank(self, part: Element, listener: Draft) -> int:
        """Which of its source's exit criteria an onPart is limited to, or -1."""
        if part.get("exitCriterionRef"):
            wanted = self._document.follow(part, "exitCriterionRef", "exitCriterion")
        elif part.get("sentryRef"):
            wanted = self._document.follow(part, "sentryRef", "sentry")
        else:
            return -1
        event = self.event(part, listener)
        for rank, use in enumerate(self._uses[self._drafts[event.items[0]], "exit"]):
            if wanted in use and event.event == "exit":
                return rank
        raise self._document.error(
            f"the onPart is not on an exit of `{event.source}` by `{wanted.get('id')}`",
            part,
            "name one of the source's exit criteria, and the event `exit`",
        )


def _on_parts(sentry: Element) -> list[Element]:
    return children(sentry, "planItemOnPart", "caseFileItemOnPart")


def _label(part: OnPart) -> str:
    by = "" if part.exit_criterion is None else f"[{part.exit_criterion}]"
    return f"{part.source}.{part.event}{by}"
