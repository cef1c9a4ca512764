"""Where each item of a case stands: as its file has it, or else in layers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import ceil, isfinite, sqrt
from typing import NamedTuple

from lab.cmmn import CaseModel, Item
from lab.report.diagrams.layers import arrange
from lab.report.diagrams.shapes import Box, Line, Point, around, extent, wrapped
from lab.xmlfile import parse_xml

_PADDING = 22
_CIRCLE = 34
_TEXT = 205
_SHORT_TEXT = 130


class Spot(NamedTuple):
    box: Box
    label: Box
    lines: list[Line]

    def moved(self, x: float, y: float) -> Spot:
        return Spot(self.box.moved(x, y), self.label.moved(x, y), self.lines)

    @property
    def whole(self) -> Box:
        return around([self.box, self.label])


def links_of(model: CaseModel) -> Iterator[tuple[Item, Item]]:
    for item in model.items:
        for criterion in (*item.entries, *item.exits):
            yield from ((model.items[i], item) for part in criterion.parts for i in part.items)


def own_layout(model: CaseModel, texts: Sequence[list[Line]]) -> dict[int, Spot]:
    links = [(source.path, target.path) for source, target in links_of(model)]

    def place(stage: Item) -> dict[int, Spot]:
        """The stage at the origin, with all that it holds."""
        children = sorted((model.items[i] for i in stage.children), key=lambda c: c.place.line or 0)
        tasks = [extent(wrapped(texts[c.index], _TEXT)) for c in children if c.family == "task"]
        inner = {
            c.index: place(c) if c.is_stage else {c.index: _leaf(c, texts[c.index], tasks)}
            for c in children
        }
        depth = len(stage.path)
        among = [
            (source[depth], target[depth])
            for source, target in links
            if source[:depth] == target[:depth] == stage.path
            and min(len(source), len(target)) > depth
        ]
        wholes = {index: spots[index].whole for index, spots in inner.items()}
        columns = 8 if depth == 1 else 1 if len(children) < 5 else ceil(sqrt(len(children) / 2))
        sizes = {index: (box.width, box.height) for index, box in wholes.items()}
        boxes = arrange(sizes, among, columns=columns)
        content = around([Box(0, 0, 0, 0), *boxes.values()])
        label, lines = _heading(texts[stage.index], Box(0, 0, max(content.width + 20, 240), 0))
        top = label.bottom + (20 if boxes else 0)
        width = max(content.width + 2 * _PADDING, label.right + _PADDING)
        frame = Box(0, 0, width, top + content.height + _PADDING)
        return {stage.index: Spot(frame, label, lines)} | {
            index: spot.moved(_PADDING + box.x - wholes[child].x, top + box.y - wholes[child].y)
            for child, box in boxes.items()
            for index, spot in inner[child].items()
        }

    return place(model.root)


def saved_layout(model: CaseModel, texts: Sequence[list[Line]]) -> dict[int, Spot] | None:
    """Enlarged as far as the text needs. None if an item has no place, or one covers another."""
    bounds = dict(_bounds(model))
    if any(item.id not in bounds for item in model.items):
        return None
    for scale in (1, 1.2, 1.5, 2):
        spots = {
            item.index: _fitted(item, texts[item.index], bounds[item.id], scale)
            for item in model.items
        }
        if _is_clear(model, spots):
            return spots
    return None


def _bounds(model: CaseModel) -> Iterator[tuple[str, Box]]:
    for shape in parse_xml(model.source, model.file).iter("{*}CMMNShape"):
        for bounds in shape.iterchildren("{*}Bounds"):
            try:
                box = Box(*(float(bounds.get(name, "")) for name in Box._fields))
            except ValueError:
                continue
            if all(isfinite(value) and abs(value) < 1e5 for value in box):
                yield shape.get("cmmnElementRef", "").rpartition(":")[2], box


def _fitted(item: Item, text: list[Line], bounds: Box, scale: float) -> Spot:
    box = Box(*(round(value * scale) for value in bounds))
    if item.is_stage:
        return Spot(box, *_heading(text, box))
    if item.family == "listener":
        return _listener(text).moved(box.centre[0] - _CIRCLE / 2, box.centre[1] - _CIRCLE / 2)
    lines = wrapped(text, box.width - 18)
    width, height = extent(lines)
    x, y = box.centre
    return Spot(box, Box(x - width / 2, y - height / 2, width, height), lines)


def _is_clear(model: CaseModel, spots: Mapping[int, Spot]) -> bool:
    for item in model.items:
        own = spots[item.index]
        inside = [spots[child].whole for child in item.children]
        if item.family != "listener" and not all(map(own.box.holds, (own.label, *inside))):
            return False
        if any(one.meets(other) for one, other in combinations([own.label, *inside], 2)):
            return False
    return True


def _heading(text: list[Line], frame: Box) -> tuple[Box, list[Line]]:
    lines = wrapped(text, frame.width - 28)
    return Box(frame.x + 14, frame.y + 8, *extent(lines)), lines


def _leaf(item: Item, text: list[Line], tasks: Sequence[Point]) -> Spot:
    """The tasks of one stage have one size."""
    if item.family == "listener":
        return _listener(text)
    lines = wrapped(text, _TEXT if item.family == "task" else _SHORT_TEXT)
    alike = tasks if item.family == "task" else [extent(lines)]
    width, height = (max(size[axis] for size in alike) for axis in (0, 1))
    box = Box(0, 0, 2 * ceil(max(width, 56) / 2) + 28, 2 * ceil(height / 2) + 18)
    return Spot(box, box, lines)


def _listener(text: list[Line]) -> Spot:
    lines = wrapped(text, _SHORT_TEXT)
    width, height = extent(lines)
    label = Box((_CIRCLE - width) / 2, _CIRCLE + 4, width, height)
    return Spot(Box(0, 0, _CIRCLE, _CIRCLE), label, lines)
