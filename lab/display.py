"""The notebook display hook of every public object. The views are loaded only when one is shown."""

from __future__ import annotations

from typing import TypeVar

Item = TypeVar("Item")


def drawn(thing: object) -> str:
    """Assign this to `_repr_html_`."""
    from lab.report import show

    return show(thing).html


class Listing(list[Item]):
    """A list that draws its items together."""

    def _repr_html_(self) -> str | None:
        return drawn(self) if self else None
