"""Applies one increment to an activity's files, and refuses it if it widens any authority."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from lab.activity.folder import MANIFEST
from lab.activity.increments.authority import widenings
from lab.activity.increments.base import Increment
from lab.activity.increments.tomltext import TomlText
from lab.activity.package import Package
from lab.activity.review import overreach
from lab.errors import LabError, Place, UsageError

Derived = TypeVar("Derived", bound=Package)


def derive(package: Derived, increment: Increment, *, new_version: bool) -> Derived:
    """The package itself, if the increment changes nothing."""
    edited = {**package.files, **increment.edits(package)}
    files = {name: data for name, data in edited.items() if data is not None}
    if files == package.files:
        return package
    if new_version:
        files[MANIFEST] = _with_version(files[MANIFEST], next_version(package.manifest.version))
    try:
        derived = package.with_files(files)
    except LabError as error:
        changed = [name for name, data in files.items() if package.files.get(name) != data]
        place = error.place
        if place.file in [posixpath.join(package.origin, name) for name in changed]:
            place = replace(place, line=None)  # the edited file is nowhere on disk
        raise type(error)(f"cannot {increment}: {error.message}", place, error.help) from None
    for widening in _widenings(package, derived):
        raise UsageError(
            f"cannot {increment}: it would widen the activity's authority: {widening}",
            Place(package.origin),
            f"edit `{MANIFEST}` by hand; the gate then asks a person to accept that",
        )
    return derived


@lru_cache(maxsize=4)
def _with_version(manifest: bytes, version: int | str) -> bytes:
    """Remembered, since tomlkit is slow and a search derives many candidates from one baseline."""
    toml = TomlText(manifest)
    toml.put(["version"], version)
    return toml.data


def next_version(version: int | str) -> int | str:
    """Raises the last number in it."""
    if isinstance(version, int):
        return version + 1
    if not (last := re.search(r"[0-9]{1,18}(?=[^0-9]*$)", version)):
        return f"{version}.1"
    raised = str(int(last[0]) + 1).zfill(len(last[0]))
    return version[: last.start()] + raised + version[last.end() :]


def _widenings(old: Package, new: Package) -> Iterator[str]:
    yield from widenings(old.manifest, new.manifest)
    if found := overreach(new):
        before = {problem.message for problem in overreach(old)}
        yield from (problem.message for problem in found if problem.message not in before)
