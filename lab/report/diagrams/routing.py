"""Draws each link in straight runs that keep clear of boxes, and of other links where they can."""

from __future__ import annotations

import heapq
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from lab.report.diagrams.shapes import Box, Point

_Node: TypeAlias = tuple[int, int]
_Run: TypeAlias = tuple[_Node, _Node]

CLEARANCE = 12
_THROUGH_A_BOX, _ALONG_A_FRAME, _OVER_A_FRAME, _ON_A_LINK, _BEND = 3000, 300, 25, 150, 22
_MOST_TRIES = 200_000
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


class Tangled(Exception):
    """So many links cross that routing them would take seconds, and nobody could follow them."""


class Port(NamedTuple):
    """A place on a box's edge, and the way in which a line leaves it."""

    x: float
    y: float
    way: tuple[int, int]

    @property
    def stub(self) -> Point:
        return round(self.x + CLEARANCE * self.way[0]), round(self.y + CLEARANCE * self.way[1])


class Link(NamedTuple):
    source: Box
    target: Port


def port(box: Box, way: tuple[int, int], share: float = 0.5) -> Port:
    if way[0]:
        return Port(box.right if way[0] > 0 else box.x, round(box.y + box.height * share), way)
    return Port(round(box.x + box.width * share), box.bottom if way[1] > 0 else box.y, way)


def facing(box: Box, others: Sequence[Box]) -> tuple[int, int]:
    """The side of `box` beyond which most of the others lie. The left, if that is open."""
    beyond = {
        (-1, 0): sum(other.right <= box.x for other in others),
        (0, -1): sum(other.bottom <= box.y for other in others),
        (1, 0): sum(other.x >= box.right for other in others),
        (0, 1): sum(other.y >= box.bottom for other in others),
    }
    return max(beyond, key=beyond.__getitem__)


def route(
    links: Sequence[Link], solid: Sequence[Box], frames: Sequence[Box] = ()
) -> list[list[Point]]:
    """The corners of each link. It may cross `frames`, and goes around what is `solid`."""
    if not links:
        return []
    grid = _Grid(links, solid, frames)
    return [grid.draw(link) for link in links]


class _Grid:
    """The lines on which a link may run, and what each run between two crossings costs."""

    def __init__(self, links: Sequence[Link], solid: Sequence[Box], frames: Sequence[Box]) -> None:
        self._tries = 0
        self._ends = {link.target for link in links}
        rings = [box.grown(by) for box in (*solid, *frames) for by in (CLEARANCE, CLEARANCE + 8)]
        points = [corner for box in rings for corner in ((box.x, box.y), (box.right, box.bottom))]
        points += [end.stub for end in self._ends]
        points += [port(link.source, way).stub for link in links for way in _STEPS]
        self._xs, self._ys = (sorted({round(point[axis]) for point in points}) for axis in (0, 1))
        self._tolls: Counter[_Run] = Counter()
        self._users: dict[_Run, list[Link]] = {}
        for box in solid:
            self._tolls.update(dict.fromkeys(self._runs(box.grown(5)), _THROUGH_A_BOX))
        for box in frames:
            for edge in _edges(box):
                for run in self._runs(edge.grown(4)):
                    is_along = (run[0][1] == run[1][1]) == (edge.height == 0)
                    self._tolls[run] += _ALONG_A_FRAME if is_along else _OVER_A_FRAME

    def draw(self, link: Link) -> list[Point]:
        start, nodes = self._search(link)
        for pair in pairwise(nodes):
            for run in self._beside(min(pair), max(pair)):
                self._users.setdefault(run, []).append(link)
        points = [start[:2], *((self._xs[i], self._ys[j]) for i, j in nodes), link.target[:2]]
        corners = [
            here
            for last, here, following in zip(points, points[1:], points[2:], strict=False)
            if not (last[0] == here[0] == following[0] or last[1] == here[1] == following[1])
        ]
        return [points[0], *corners, points[-1]]

    def _search(self, link: Link) -> tuple[Port, list[_Node]]:
        """A*, in which a state is a crossing and the way in which it was reached."""
        xs, ys, goal = self._xs, self._ys, self._node(link.target.stub)

        def ahead(node: _Node) -> float:
            return abs(xs[node[0]] - xs[goal[0]]) + abs(ys[node[1]] - ys[goal[1]])

        queue: list[tuple[float, float, _Node, _Node, tuple[_Node, _Node] | None]] = []
        for way in _STEPS:
            start = port(link.source, way)
            taken = any(abs(e.x - start.x) + abs(e.y - start.y) < 16 for e in self._ends)
            node, cost = self._node(start.stub), _ALONG_A_FRAME * taken
            heapq.heappush(queue, (cost + ahead(node), cost, node, way, None))
        came: dict[tuple[_Node, _Node], tuple[_Node, _Node] | None] = {}
        while True:
            _, spent, node, way, previous = heapq.heappop(queue)
            if (node, way) in came:
                continue
            came[node, way] = previous
            if node == goal:
                break
            self._tries += 1
            if self._tries > _MOST_TRIES:
                raise Tangled
            for step in _STEPS:
                to = (node[0] + step[0], node[1] + step[1])
                if 0 <= to[0] < len(xs) and 0 <= to[1] < len(ys) and (to, step) not in came:
                    total = spent + self._cost(link, node, to) + _BEND * (step != way)
                    heapq.heappush(queue, (total + ahead(to), total, to, step, (node, way)))
        nodes = [node]
        while state := came[node, way]:
            node, way = state
            nodes.append(node)
        return port(link.source, way), nodes[::-1]

    def _cost(self, link: Link, start: _Node, end: _Node) -> float:
        run = (start, end) if start < end else (end, start)
        length = (
            self._xs[run[1][0]] - self._xs[run[0][0]] + self._ys[run[1][1]] - self._ys[run[0][1]]
        )
        cost: float = length + self._tolls.get(run, 0)
        if users := self._users.get(run):
            # Links may share a run if they all fan out of one box, or all into one port.
            fan_out = all(user.source == link.source for user in users)
            fan_in = all(user.target == link.target for user in users)
            cost += 0 if fan_out or fan_in else _ON_A_LINK + 4 * length
        return cost

    def _node(self, point: Point) -> _Node:
        return bisect_left(self._xs, point[0]), bisect_left(self._ys, point[1])

    def _beside(self, start: _Node, end: _Node) -> Iterator[_Run]:
        """The run, and those so near that a line on them would look like the same line."""
        axis = 1 if start[1] == end[1] else 0
        lines = self._ys if axis else self._xs
        at = lines[start[axis]]
        for near in range(bisect_left(lines, at - 4), bisect_right(lines, at + 4)):
            yield ((start[0], near), (end[0], near)) if axis else ((near, start[1]), (near, end[1]))

    def _runs(self, box: Box) -> Iterator[_Run]:
        """Those that touch the inside of the box."""
        left, right = bisect_right(self._xs, box.x), bisect_left(self._xs, box.right)
        top, bottom = bisect_right(self._ys, box.y), bisect_left(self._ys, box.bottom)
        for i in range(left - 1, right):
            for j in range(top - 1, bottom):
                if j >= top:
                    yield (i, j), (i + 1, j)
                if i >= left:
                    yield (i, j), (i, j + 1)


def _edges(box: Box) -> Iterable[Box]:
    across = [Box(box.x, y, box.width, 0) for y in (box.y, box.bottom)]
    return across + [Box(x, box.y, 0, box.height) for x in (box.x, box.right)]
