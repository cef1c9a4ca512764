"""What a user is told when a file does not fit its pydantic model."""

from collections.abc import Iterable

from pydantic import ValidationError
from pydantic_core import ErrorDetails


def main_problem(error: ValidationError) -> ErrorDetails:
    """A misspelt key is also a missing one, and the misspelling says more."""
    problems = error.errors()
    return next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])


def key_path(keys: Iterable[str | int]) -> str | None:
    """Such as `steps[3].name`."""
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return path.lstrip(".") or None
