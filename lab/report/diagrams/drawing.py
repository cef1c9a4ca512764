"""The parts of a diagram, and their SVG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from lab.report.diagrams.routing import Port
from lab.report.diagrams.shapes import Box, Line, Point, around, extent
from lab.report.view import markup

MOST_BOXES = 120
MOST_LINKS = 200


@dataclass(frozen=True, slots=True)
class Shape:
    kind: str
    """`case`, `stage`, `task`, `milestone`, `timer`, `event`, `decision` or `input`."""
    box: Box
    lines: Sequence[Line]
    label: Box
    """Where its lines stand, centred."""
    title: str
    tone: str = ""
    is_dashed: bool = False

    @property
    def placed(self) -> Iterator[tuple[Line, float]]:
        """Each line with its baseline."""
        y = self.label.centre[1] - extent(self.lines)[1] / 2
        for line in self.lines:
            y += line.height
            yield line, y - line.height * 0.26


@dataclass(frozen=True, slots=True)
class Mark:
    kind: str
    """`entry`, `exit` or `arrow`."""
    port: Port
    title: str = ""


def svg(
    title: str,
    shapes: Sequence[Shape],
    lines: Sequence[tuple[Sequence[Point], str]],
    marks: Sequence[Mark],
) -> Markup:
    corners = [Box(*point, 0, 0) for points, _ in lines for point in points]
    frame = around([*corners, *(box for s in shapes for box in (s.box, s.label))]).grown(10)
    return markup("diagram.svg", title=title, frame=frame, shapes=shapes, lines=lines, marks=marks)
