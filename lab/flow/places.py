"""Where a key of `flow.toml` stands."""

from __future__ import annotations

import re
from dataclasses import replace

from lab.errors import Place
from lab.tomlfile import place_of

_STEP = re.compile(r"(?m)^[ \t]*\[\[[ \t]*steps[ \t]*\]\]")


class Places:
    """Searches one step's own text, so that a long flow is read in linear time."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self._text = text
        starts = [match.start() for match in _STEP.finditer(text)]
        self._steps = []
        line = position = 0
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
            line += text.count("\n", position, start)
            position = start
            self._steps.append((line, text[start:end]))

    def of(self, *keys: str | int) -> Place:
        offset, text, rest = self._narrow(keys)
        place = place_of(text, self.file, rest)
        return replace(place_of("", self.file, keys), line=offset + (place.line or 1))

    def of_value(self, value: str, *keys: str | int) -> Place:
        """The line on which a text starts, which in a list or a long string is not its key's."""
        place = self.of(*keys)
        offset, text, _ = self._narrow(keys)
        first = value.strip().partition("\n")[0].partition('"')[0]
        lines = text.split("\n")
        start = (place.line or 1) - offset - 1
        found = (n for n in range(start, len(lines)) if first in lines[n])
        return replace(place, line=offset + next(found, start) + 1)

    def _narrow(self, keys: tuple[str | int, ...]) -> tuple[int, str, tuple[str | int, ...]]:
        if keys[0] == "steps" and isinstance(keys[1], int) and keys[1] < len(self._steps):
            return (*self._steps[keys[1]], keys[2:])
        return 0, self._text, keys
