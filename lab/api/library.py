"""The activity library, and the one way to open an activity that a user has named."""

from __future__ import annotations

from os import PathLike

from lab.activity import Activity


def open_activity(given: Activity | str | PathLike[str]) -> Activity:
    """An activity as it is, or from its folder."""
    return given if isinstance(given, Activity) else Activity.load(given)
