"""The activity under review, with the means to say where something stands in it."""

from __future__ import annotations

import posixpath

from lab.activity.folder import MANIFEST
from lab.activity.package import Package
from lab.errors import Place
from lab.tomlfile import place_of


class Subject:
    def __init__(self, package: Package) -> None:
        self.origin = package.origin
        self.files = package.files
        self.logic = package.logic
        self.manifest = package.manifest
        self.elements = package.logic.paradigm.elements

    def text(self, file: str) -> str:
        return self.files[file].decode("utf-8-sig", errors="replace")

    def at(self, *keys: str | int, file: str = MANIFEST) -> Place:
        """The place of a key in a TOML file."""
        return place_of(self.text(file), posixpath.join(self.origin, file), keys)

    def in_file(self, file: str, line: int | None = None) -> Place:
        return Place(posixpath.join(self.origin, file), line)

    def named(self, kind: str) -> list[str]:
        return [name for name, element in self.elements.items() if element.kind == kind]
