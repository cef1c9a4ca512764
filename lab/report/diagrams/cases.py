"""A case in CMMN's notation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from lab.cmmn import CaseModel, Criterion, Item
from lab.report.diagrams.case_layout import Spot, links_of, own_layout, saved_layout
from lab.report.diagrams.drawing import MOST_BOXES, MOST_LINKS, Mark, Shape, svg
from lab.report.diagrams.routing import Link, Tangled, facing, port, route
from lab.report.diagrams.shapes import Line
from lab.report.view import View, render

_LISTED = 300
_SIGNS = {"!": "required", "#": "may repeat", "▷": "started by hand", "■": "completes by itself"}
_PERFORMERS = {
    "humanTask": "person",
    "decisionTask": "decision",
    "processTask": "process",
    "caseTask": "case",
}


def case(model: CaseModel, notes: Mapping[str, Sequence[Line]]) -> View:
    """`notes` are written on the items that they name."""
    drawing = None
    if len(model.items) <= MOST_BOXES and len(list(links_of(model))) <= MOST_LINKS:
        with suppress(Tangled):
            drawing = _drawing(model, notes)
    listed = [item for item in model.items if not drawing or any(map(_is_told, _criteria(item)))]
    signs = "".join(map(_signs, model.items))
    return render(
        "case.html",
        model.root.name,
        drawing=drawing,
        signs={sign: meaning for sign, meaning in _SIGNS.items() if sign in signs},
        model=model,
        rows=[
            (item, list(_told(item)), () if drawing else notes.get(item.name, ()))
            for item in sorted(listed, key=lambda item: item.name not in notes)[:_LISTED]
        ],
        total=len(listed),
    )


def _drawing(model: CaseModel, notes: Mapping[str, Sequence[Line]]) -> str:
    texts = [[*_text(item), *notes.get(item.name, ())] for item in model.items]
    spots = saved_layout(model, texts) or own_layout(model, texts)
    marks, links, titles = [], [], []
    for item in model.items:
        for mark, criterion in _sentries(model, item, spots):
            marks.append(mark)
            for part in criterion.parts:
                links += [Link(spots[source].box, mark.port) for source in part.items]
                titles += [f"{part.event} of {part.source}"] * len(part.items)
    solid = [spots[item.index].label for item in model.items if item.family != "task"]
    solid += [spots[item.index].box for item in model.items if not item.is_stage]
    frames = [spots[item.index].box for item in model.items if item.is_stage]
    shapes = [_shape(item, spots[item.index], notes.get(item.name, ())) for item in model.items]
    lines = list(zip(route(links, solid, frames), titles, strict=True))
    return svg(f"The case {model.root.name}", shapes, lines, marks)


def _text(item: Item) -> Iterator[Line]:
    yield Line(item.name, "heading" if item.is_stage else "name")
    if item.timer:
        yield Line(item.timer.text, "small")
    if small := f"{_PERFORMERS.get(item.tag, '')} {_signs(item)}".strip():
        yield Line(small, "marks")


def _signs(item: Item) -> str:
    rules = (item.required, item.repetition, item.manual, item.auto_complete)
    return " ".join(sign for sign, rule in zip(_SIGNS, rules, strict=True) if rule)


def _shape(item: Item, spot: Spot, notes: Sequence[Line]) -> Shape:
    kind = item.family if item.family != "listener" else "timer" if item.timer else "event"
    tone = notes[0].style if notes and not item.is_stage else ""
    return Shape(kind, spot.box, spot.lines, spot.label, item.name, tone, bool(item.planning))


def _criteria(item: Item) -> tuple[Criterion, ...]:
    return (*item.entries, *item.exits)


def _sentries(
    model: CaseModel, item: Item, spots: Mapping[int, Spot]
) -> Iterator[tuple[Mark, Criterion]]:
    """Each stands on the side that faces what it listens to."""
    box = spots[item.index].box
    sides: dict[tuple[int, int], list[tuple[Criterion, bool]]] = {}
    for criterion in _criteria(item):
        sources = [model.items[index] for part in criterion.parts for index in part.items]
        outside = [spots[s.index].box for s in sources if item.index not in s.path]
        usual = (1, 0) if criterion in item.exits else (-1, 0)
        is_inward = bool(sources) and not outside and item.is_stage
        way = facing(box, outside) if outside else usual
        sides.setdefault(way, []).append((criterion, is_inward))
    for way, criteria in sides.items():
        for number, (criterion, is_inward) in enumerate(criteria):
            at = port(box, way, (number + 0.5) / len(criteria))
            kind = "exit" if criterion in item.exits else "entry"
            at = at._replace(way=(-way[0], -way[1])) if is_inward else at
            yield Mark(kind, at, _trigger(criterion)), criterion


def _trigger(criterion: Criterion) -> str:
    parts = [
        "it is asked for" if part is criterion.request else f"`{part.event}` of `{part.source}`"
        for part in criterion.parts
    ]
    return " and ".join(parts)


def _is_told(criterion: Criterion) -> bool:
    """Whether it holds more than the diagram shows."""
    parts = [part for part in criterion.parts if part is not criterion.request]
    return bool(criterion.condition) or any(
        not part.items or part.event not in ("complete", "occur") for part in parts
    )


def _told(item: Item) -> Iterator[tuple[str, str, str]]:
    for verb, criteria in (("Starts", item.entries), ("Exits", item.exits)):
        for criterion in criteria:
            yield verb, _trigger(criterion), criterion.condition.text if criterion.condition else ""
