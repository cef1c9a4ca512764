"""Increments on skills."""

from __future__ import annotations

import base64
import posixpath
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from lab.activity.folder import read_files
from lab.activity.increments.base import Edits, Increment, must_exist
from lab.activity.package import Package
from lab.activity.skills import SKILL_FILE, SKILLS, read_skill, skill_folders
from lab.errors import Place, UsageError
from lab.files import FilePath


class SetSkill(Increment):
    """Adds a skill, or replaces the one of that name."""

    kind: Literal["set_skill"] = "set_skill"
    name: str
    files: dict[str, str]
    """The text of each file, by its path within the skill's folder."""
    assets: dict[str, str] = Field(default_factory=dict)
    """The files that are not text, in Base64."""

    @classmethod
    def from_folder(cls, path: FilePath) -> Self:
        folder = Path(path).parent if Path(path).name == SKILL_FILE else Path(path)
        if not (folder / SKILL_FILE).is_file():
            message = f"cannot open the skill: there is no `{SKILL_FILE}`"
            raise UsageError(message, Place(str(folder)), "name the skill's folder")
        found = read_files(folder)
        name = folder.resolve().name
        read_skill(found, folder.as_posix() if folder.name == name else folder.resolve().as_posix())
        files, assets = {}, {}
        for file, data in found.items():
            try:
                files[file] = data.decode()
            except UnicodeDecodeError:
                assets[file] = base64.b64encode(data).decode()
        return cls(name=name, files=files, assets=assets)

    @model_validator(mode="after")
    def _stays_in_its_folder(self) -> Self:
        for path in (*self.files, *self.assets):
            parts = f"{self.name}/{path}".replace("\\", "/").split("/")
            if "/" in self.name or any(
                not p or p[0] == "." or ":" in p or "\0" in p for p in parts
            ):
                raise ValueError(f"`{self.name}/{path}` is not a plain path within `{SKILLS}/`")
        for data in self.assets.values():
            base64.b64decode(data, validate=True)
        return self

    def edits(self, package: Package) -> Edits:
        files = {path: text.encode() for path, text in self.files.items()}
        files |= {path: base64.b64decode(data) for path, data in self.assets.items()}
        read_skill(files, posixpath.join(SKILLS, self.name))
        old = dict.fromkeys(skill_folders(package.files).get(self.name, {}))
        return {f"{SKILLS}/{self.name}/{path}": data for path, data in (old | files).items()}

    def __str__(self) -> str:
        return f"set the skill `{self.name}`"


class RemoveSkill(Increment):
    kind: Literal["remove_skill"] = "remove_skill"
    name: str

    def edits(self, package: Package) -> Edits:
        folders = skill_folders(package.files)
        must_exist("skill", self.name, folders, package)
        return {f"{SKILLS}/{self.name}/{path}": None for path in folders[self.name]}

    def __str__(self) -> str:
        return f"remove the skill `{self.name}`"
