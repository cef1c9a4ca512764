"""The notebook display hook of every public object. The views are loaded only when one is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from lab.report import Explorer

Item = TypeVar("Item")


def drawn(thing: object) -> str:
    """Assign this to `_repr_html_`."""
    from lab.report import show

    return show(thing).html


def explored(result: Any, *, sample: int = 1_000) -> Explorer:
    """A widget to filter the attempts, read a task's timeline, and score edits of the candidate.

    On a dataset over three times as large, an edit is first scored on `sample` tasks.
    """
    from lab.report import Explorer

    return Explorer(result, sample)


class Listing(list[Item]):
    """A list that draws its items together."""

    def _repr_html_(self) -> str | None:
        return drawn(self) if self else None
