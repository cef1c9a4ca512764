"""What the review finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from lab.errors import LabError, Place

Severity: TypeAlias = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    """Stable: `docs/review.md` lists them."""
    severity: Severity
    """An error fails the gate. A warning does not."""
    message: str
    place: Place
    help: str | None = None

    def __str__(self) -> str:
        return f"{self.severity}[{self.code}]: {LabError(self.message, self.place, self.help)}"

    def to_json(self) -> dict[str, Any]:
        fields = {"code": self.code, "severity": self.severity, "message": self.message}
        line = self.place.line
        if line and self.place.text and self.place.span:
            line += self.place.text.count("\n", 0, self.place.span[0])
        return {**fields, "file": self.place.file, "line": line, "help": self.help}


def error(code: str, message: str, place: Place, help: str | None = None) -> Problem:
    return Problem(code, "error", message, place, help)


def warning(code: str, message: str, place: Place, help: str | None = None) -> Problem:
    return Problem(code, "warning", message, place, help)
