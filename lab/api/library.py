"""The one way to open an activity that a user has named."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import tomlkit

from lab.activity import Activity
from lab.errors import LabError, Place, UsageError
from lab.files import FilePath


class Reference(NamedTuple):
    name: str
    number: int | None
    """None for the live version."""


def open_activity(given: Activity | FilePath) -> Activity:
    """An activity as it is, from its folder, or from the library as `name@live` or `name@3`.

    A folder wins over a numbered version of the same name, which could only be a copy of it.
    """
    if isinstance(given, Activity):
        return given
    if not is_reference(given):
        return Activity.load(given)
    from lab.tracking.library import Library
    from lab.tracking.store import Store

    text = os.fspath(given)
    name, number = reference(text)
    if os.path.exists(text):  # noqa: PTH110 (never raises)
        raise UsageError(
            "this names both a folder and the live version, and they may differ",
            Place(text),
            "rename the folder, or give its full path",
        )
    return Library(Store()).load(name, number)


def is_reference(given: Activity | FilePath) -> bool:
    """Whether it names a version in the library. Opening anything else never imports MLflow."""
    if isinstance(given, Activity):
        return False
    text = os.fspath(given)
    shape = r"^[^/\\]+[@＠]live$" if os.path.exists(text) else r".[@＠][^/\\]*$"  # noqa: PTH110
    return re.search(shape, text, re.IGNORECASE) is not None


def self_contained(activity: Activity) -> Activity:
    """With what its simulation extends written in, since a stored version has no neighbours."""
    from lab.host.simulation.script import FILE, Script

    if b"extends" not in activity.files.get(FILE, b""):
        return activity
    try:
        whole = Script(activity).declared.model_dump(mode="json", by_alias=True, exclude_unset=True)
    except LabError:  # no fault of the activity's: `lab simulate` tells of it
        return activity
    return activity.with_files({**activity.files, FILE: tomlkit.dumps(whole).encode()})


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
