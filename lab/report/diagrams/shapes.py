"""Boxes, and text that is measured without a browser."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]

_MOST_LINES = 4
_PIECE = re.compile(r"[A-Za-z0-9À-ɏЀ-ӿ]+[ _./-]?|.")
_SIZES = {"name": 12.5, "heading": 13, "small": 10.5, "marks": 12}
_NOTE_SIZE = 11.5


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, x: float, y: float) -> Box:
        return Box(self.x + x, self.y + y, self.width, self.height)

    def grown(self, by: float) -> Box:
        return Box(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)

    def meets(self, other: Box) -> bool:
        across = self.x < other.right and other.x < self.right
        return across and self.y < other.bottom and other.y < self.bottom

    def holds(self, other: Box) -> bool:
        across = self.x <= other.x and other.right <= self.right
        return across and self.y <= other.y and other.bottom <= self.bottom


class Line(NamedTuple):
    text: str
    style: str = "name"
    """`name`, `heading`, `small`, `marks`, or the tone of a note."""

    @property
    def size(self) -> float:
        return _SIZES.get(self.style, _NOTE_SIZE)

    @property
    def height(self) -> float:
        return round(self.size * 1.35)

    @property
    def width(self) -> float:
        """A little more than common sans-serif fonts need."""
        bold = 1 if self.style in ("name", "small", "marks") else 1.08
        return sum(map(_ems, self.text)) * self.size * bold


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*((b.x, b.y, b.right, b.bottom) for b in boxes), strict=True)
    return Box(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


def wrapped(lines: Iterable[Line], width: float) -> list[Line]:
    return [part for line in lines for part in _wrap(line, width)]


def extent(lines: Sequence[Line]) -> Point:
    return max((line.width for line in lines), default=0), sum(line.height for line in lines)


def _wrap(line: Line, width: float) -> list[Line]:
    """Breaks after a word where it can, and between any two Chinese characters."""
    texts = [""]
    for word in _PIECE.findall(" ".join(line.text[:400].split())):
        for piece in word if Line(word.strip(), line.style).width > width else [word]:
            if texts[-1] and Line((texts[-1] + piece).strip(), line.style).width > width:
                texts.append("")
            texts[-1] += piece
    if len(texts) > _MOST_LINES:
        texts[_MOST_LINES - 1 :] = [texts[_MOST_LINES - 1][:-3] + "…"]
    return [Line(text.strip(), line.style) for text in texts]


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%":
        return 1.0
    if character in "ijltfI.,:;'|!() ":
        return 0.34
    if character.isascii():
        return 0.73 if character.isupper() else 0.59
    return 0.85 if not character.isalpha() else 0.7
