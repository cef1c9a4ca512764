"""Places boxes in layers, so that links run one way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf
from statistics import fmean
from typing import TypeAlias

from lab.report.diagrams.shapes import Box, Point, around

_Link: TypeAlias = tuple[int, int]

WIDTH = 1000
_GAP = 26
_SPACING = 52


def arrange(
    sizes: Mapping[int, Point], links: Iterable[_Link], *, columns: int, width: float = WIDTH
) -> dict[int, Box]:
    """From left to right, or downward if that passes `width`. Unlinked boxes go in rows below."""
    before = _sources(links)
    layers = _layers({key: before[key] for key in sizes if key in before})
    boxes = _across(layers, sizes)
    if boxes and (wide := around(boxes.values()).width) > width:
        turned = _across(layers, {key: (h, w) for key, (w, h) in sizes.items()})
        if around(turned.values()).height < wide:
            boxes = {key: Box(b.y, b.x, b.height, b.width) for key, b in turned.items()}
    top = around(boxes.values()).bottom + _GAP if boxes else 0
    return boxes | _rows({k: size for k, size in sizes.items() if k not in before}, top, columns)


def threaded(sizes: Sequence[Point], links: Sequence[_Link]) -> tuple[list[Box], list[list[Point]]]:
    """Boxes from left to right, and a curve for each link, with a lane in each layer it passes."""
    depth = {key: at for at, layer in enumerate(_layers(_sources(links))) for key in layer}
    every = dict(enumerate(sizes))
    lanes: dict[tuple[int, int], int] = {}
    chains = []
    for source, target in links:
        passed = range(depth.get(source, 0) + 1, depth.get(target, 0))
        # The links from one box share a lane for as long as they run together.
        through = [lanes.setdefault((source, at), len(sizes) + len(lanes)) for at in passed]
        every |= dict.fromkeys(through, (sizes[source][0], 0))
        chains.append([source, *through, target])
    steps = dict.fromkeys(step for chain in chains for step in pairwise(chain))
    boxes = arrange(every, steps, columns=6, width=inf)
    paths = []
    for chain in chains:
        end = boxes[chain[-1]]
        arrivals = sorted((c for c in chains if c[-1] == chain[-1]), key=lambda c: boxes[c[-2]].y)
        levels = [boxes[key].centre[1] for key in chain[:-1]]
        levels.append(end.y + end.height * (arrivals.index(chain) + 1) / (len(arrivals) + 1))
        path = [
            point
            for (one, other), (y, to) in zip(pairwise(chain), pairwise(levels), strict=True)
            for point in _curve((boxes[one].right, y), (boxes[other].x - 8, to))
        ]
        paths.append([*path, (end.x, levels[-1])])
    return [boxes[key] for key in range(len(sizes))], paths


def _curve(start: Point, end: Point) -> Iterator[Point]:
    for t in (step / 12 for step in range(13)):
        across, down = t * (1.5 - t * (1.5 - t)), t * t * (3 - 2 * t)
        yield start[0] + (end[0] - start[0]) * across, start[1] + (end[1] - start[1]) * down


def _sources(links: Iterable[_Link]) -> dict[int, list[int]]:
    before: dict[int, list[int]] = {}
    for source, target in links:
        if source != target:
            before.setdefault(source, [])
            before.setdefault(target, []).append(source)
    return before


def _layers(before: Mapping[int, Sequence[int]]) -> list[list[int]]:
    """Each box comes after all that lead to it. A cycle is cut where the fewest links go back."""
    layers: list[list[int]] = []
    place: dict[int, float] = {}
    waiting = {key: len(sources) for key, sources in before.items()}
    after: dict[int, list[int]] = {}
    for key, sources in before.items():
        for source in sources:
            after.setdefault(source, []).append(key)
    while waiting:
        layer = [key for key, count in waiting.items() if not count]
        layer = layer or [min(waiting, key=waiting.__getitem__)]
        layer.sort(key=lambda key: fmean([place[s] for s in before[key] if s in place] or [0]))
        place |= {key: index - (len(layer) - 1) / 2 for index, key in enumerate(layer)}
        layers.append(layer)
        freed = Counter(target for key in layer for target in after.get(key, ()))
        waiting = {key: count - freed[key] for key, count in waiting.items() if key not in place}
    return layers


def _across(layers: list[list[int]], sizes: Mapping[int, Point]) -> dict[int, Box]:
    heights = [sum(sizes[key][1] + _GAP for key in layer) - _GAP for layer in layers]
    boxes, x = {}, 0.0
    for layer, height in zip(layers, heights, strict=True):
        width, y = max(sizes[key][0] for key in layer), (max(heights) - height) / 2
        for key in layer:
            boxes[key] = Box(x + (width - sizes[key][0]) / 2, y, *sizes[key])
            y += sizes[key][1] + _GAP
        x += width + _SPACING
    return boxes


def _rows(sizes: Mapping[int, Point], top: float, columns: int) -> dict[int, Box]:
    boxes: dict[int, Box] = {}
    x, count = 0.0, 0
    for key, (width, height) in sizes.items():
        if count and (count == columns or x + width > WIDTH):
            x, count, top = 0, 0, around(boxes.values()).bottom + _GAP
        boxes[key] = Box(x, top, width, height)
        x, count = x + width + _GAP, count + 1
    return boxes
