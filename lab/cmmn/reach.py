"""Which items of an activity can never start, whatever the data."""

from __future__ import annotations

from lab.cmmn.document import literal
from lab.cmmn.lifecycle import LIFECYCLES
from lab.cmmn.model import CaseModel, Criterion, Item, OnPart

_BY_HAND = ("enable", "manualStart", "disable", "reenable")


def unreachable(model: CaseModel) -> dict[str, str]:
    """Each such item's name, with the cause."""
    reach = _Reach(model)
    unsure = list(model.items[1:])
    while unsure:
        item = unsure.pop()
        if item.index not in reach.started and reach.obstacle(item) is None:
            reach.started.add(item.index)
            unsure += reach.dependants.get(item.index, ())
    stuck = (item for item in model.items if item.index not in reach.started)
    return {item.name: reach.obstacle(item) or "" for item in stuck}


class _Reach:
    def __init__(self, model: CaseModel) -> None:
        self.items = model.items
        self.started = {0}
        self.hasty = {stage.index for stage in model.items if self._completes_at_once(stage)}
        self.inside: dict[int, list[Item]] = {}
        self.dependants: dict[int, list[Item]] = {}
        """What may become able to start once an item can."""
        for item in model.items[1:]:
            for index in item.path[1:-1]:
                self.inside.setdefault(index, []).append(item)
            self.dependants.setdefault(item.path[-2], []).append(item)
            if item.planning and item.planning.task is not None:
                self.dependants.setdefault(item.planning.task, []).append(item)
            sources = {i for c in item.entries for part in c.parts for i in part.items}
            for index in {i for source in sources for i in self.items[source].path[-2:]}:
                self.dependants.setdefault(index, []).extend(self.items[i] for i in item.path)

    def obstacle(self, item: Item) -> str | None:
        stage = self.items[item.path[-2]]
        if stage.index not in self.started:
            return f"{stage} around it can never start"
        if stage.index in self.hasty:
            return f"{stage} has autoComplete and nothing required, so it completes as it starts"
        if planning := item.planning:
            if any(literal(rule) is False for rule in planning.rules):
                return "its applicability rule is always false"
            if planning.task is not None and planning.task not in self.started:
                return f"only {self.items[planning.task]} can plan it, and that can never start"
        causes = [self._blocked(criterion) for criterion in item.entries]
        if not causes or None in causes or self._opened_from_inside(item):
            return None
        return "; ".join(dict.fromkeys(filter(None, causes)))

    def _opened_from_inside(self, stage: Item) -> bool:
        return any(
            not criterion.request
            and any(part.items for part in criterion.parts)
            and not self._blocked(criterion)
            for item in self.inside.get(stage.index, ())
            for criterion in item.entries
        )

    def _completes_at_once(self, stage: Item) -> bool:
        inner = [self.items[index] for index in stage.children]
        idle = all(item.manual is True and item.required is False for item in inner)
        return bool(stage.index and stage.auto_complete and stage.manual is False and idle)

    def _blocked(self, criterion: Criterion) -> str | None:
        if criterion.condition and literal(criterion.condition) is False:
            return "its condition is always false"
        for part in criterion.parts:
            if why := self._never(part):
                return f"it waits for `{part.event}` of `{part.source}`, {why}"
        return None

    def _never(self, part: OnPart) -> str | None:
        if not part.items:
            return None
        source, event = self.items[part.items[0]], part.event
        if event not in LIFECYCLES[source.family]:
            return f"which is not a transition of a {source.family}"
        if source.family == "case" and event in ("complete", "terminate", "close"):
            return "after which nothing starts"
        if (event in _BY_HAND and source.manual is False) or (
            event == "start" and source.manual is True
        ):
            return "which its manual activation rule does not allow"
        needs_start = event not in ("create", "exit", "parentSuspend", "parentResume")
        needed = source.index if needs_start or not source.index else source.path[-2]
        return None if needed in self.started else "which can never happen"
