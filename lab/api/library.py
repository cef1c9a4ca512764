"""The one way to open an activity that a user has named."""

from __future__ import annotations

import os
import re
from os import PathLike
from typing import NamedTuple

from lab.activity import Activity
from lab.errors import Place, UsageError


class Reference(NamedTuple):
    name: str
    number: int | None
    """None for the live version."""


def open_activity(given: Activity | str | PathLike[str]) -> Activity:
    """An activity as it is, from its folder, or from the library as `name@live` or `name@3`.

    A folder wins over a version of the same name, and opening one never imports MLflow.
    """
    if isinstance(given, Activity):
        return given
    text = os.fspath(given)
    if os.path.exists(text) or not re.search(r".[@＠][^/\\]*$", text):  # noqa: PTH110 (never raises)
        return Activity.load(given)
    from lab.tracking.library import Library
    from lab.tracking.store import Store

    name, number = reference(text)
    return Library(Store()).load(name, number)


def reference(text: str) -> Reference:
    """Reads `name@3` or `name@live`. A bare name means the live version."""
    if not (found := re.fullmatch(r"(.+)[@＠]([^@＠]*)", text)):
        return Reference(text, None)
    name, version = found[1], found[2].strip().lower()
    if version == "live":
        return Reference(name, None)
    if re.fullmatch(r"v?\d{1,9}", version):
        return Reference(name, int(version.removeprefix("v")))
    help = f"write `{name}@live`, or a number such as `{name}@1`"
    raise UsageError("this is neither a folder nor a version in the library", Place(text), help)
