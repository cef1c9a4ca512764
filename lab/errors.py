"""The one family of errors that a user's mistake can cause, and how they read."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

_EXCERPT = 100


@dataclass(frozen=True, slots=True)
class Place:
    """Where something stands in the user's input."""

    file: str | None = None
    line: int | None = None
    """The line of the file on which `text` starts."""
    within: str | None = None
    """The way to it where lines say little, such as `simulations[3].messages`."""
    text: str | None = None
    span: tuple[int, int] | None = None
    """The characters of `text` to underline."""

    def __str__(self) -> str:
        line = self.line
        if line is not None and self.text and self.span:
            line += self.text.count("\n", 0, self.span[0])
        location = ":".join(str(part) for part in (self.file, line) if part is not None)
        return ", at ".join(part for part in (location, self.within) if part)

    def excerpt(self) -> list[str]:
        """The offending line of `text`, with the span underlined."""
        if not self.text:
            return []
        start, end = self.span or (0, 0)
        before = self.text[:start].rpartition("\n")[2].lstrip()[-_EXCERPT:]
        rest = self.text[start:].partition("\n")[0][:_EXCERPT].rstrip()
        if self.span is None:
            return [rest]
        return [before + rest, " " * _width(before) + "^" * max(1, _width(rest[: end - start]))]


class LabError(Exception):
    """Bad input or usage: a message, a place and a line of help. The CLI exits 2."""

    def __init__(self, message: str, place: Place | None = None, help: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place or Place()
        self.help = help

    def located(self, place: Place, context: str | None = None) -> Self:
        """This error, found in an expression or fragment that stands at `place`."""
        inner = replace(self.place, file=place.file, line=place.line, within=place.within)
        return type(self)(
            f"{self.message} in {context}" if context else self.message, inner, self.help
        )

    def __str__(self) -> str:
        lines = [self.message]
        if location := str(self.place):
            lines.append(f"  {location}")
        lines += [f"    {line}" for line in self.place.excerpt()]
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n".join(lines)


class ExpressionError(LabError):
    """An expression cannot be read, or names something that does not exist."""


class ModelError(LabError):
    """A CMMN or DMN file, a flow or a manifest is malformed or unsupported."""


class InputError(LabError):
    """A trace, a label file, a gate file or a test file is malformed."""


class DatasetError(LabError):
    """A dataset is missing, damaged, too new, or would be contradicted."""


class UsageError(LabError):
    """A call or a command was given something it cannot use."""


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A line of help naming the closest known name, if any is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean `{by_folded[close[0]]}`?" if close else None


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
