"""An activity as loaded: its files, and the logic read from them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Self

from lab.activity import folder, manual
from lab.activity.logic import read_logic
from lab.activity.manifest import Manifest
from lab.errors import Place, UsageError
from lab.files import FilePath, writing


class Package:
    """An immutable activity. `Activity` adds the increments, which each give a new one."""

    def __init__(
        self, files: Mapping[str, bytes], origin: str, *, stored: Mapping[str, bytes] | None = None
    ) -> None:
        self.files: Mapping[str, bytes] = MappingProxyType(dict(files))
        self.origin = origin
        """The folder that it, or the activity it was derived from, came from."""
        self._stored = stored
        self.logic = read_logic(self.files, origin)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads an activity's folder. A malformed file raises a `LabError` that names the place."""
        try:
            files = folder.read_folder(Path(path))
        except OSError as error:
            raise UsageError(
                f"cannot read the activity: {error.strerror}", Place(error.filename)
            ) from None
        return cls(files, Path(path).as_posix(), stored=files)

    @property
    def folder(self) -> Path | None:
        """Where it was read from, unless that was a store or a scaffold."""
        return Path(self.origin) if Path(self.origin, folder.MANIFEST).is_file() else None

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes it to a new folder, or over its source. `force` also replaces another activity."""
        is_home = Path(path).resolve() == Path(self.origin).resolve()
        replacing = self._stored if is_home else None
        with writing("the activity", path):
            folder.write_folder(self.files, Path(path), replacing=replacing, force=force)

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        """The activity that these files make, derived from this one."""
        return type(self)(files, self.origin, stored=self._stored)

    @property
    def manifest(self) -> Manifest:
        return self.logic.manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @cached_property
    def manual(self) -> str:
        """The manual as an agent reads it: its block follows the model, whatever is stored."""
        prose, _ = manual.split(self.files.get(folder.MANUAL, b""))
        return f"{prose}\n\n{manual.model_block(self.logic)}".strip()

    @cached_property
    def hash(self) -> str:
        """The content hash, which names this version in envelopes and results."""
        return folder.content_hash(self.files)

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, bytes], str]]:
        return type(self), (dict(self.files), self.origin)

    def __repr__(self) -> str:
        return f"<Activity {self.name} version {self.manifest.version} {self.hash[:12]}>"
