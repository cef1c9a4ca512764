"""Replies on disk, one file each, named by the hash of the whole request and its repeat number."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from lab.files import FilePath, writing
from lab.llm.completion import Completion
from lab.memory import jsontext

_FORMAT = 1
_DECODER = msgspec.json.Decoder(Completion)


@dataclass(frozen=True, slots=True)
class Cache:
    """Requests are not stored, and neither are errors."""

    folder: FilePath
    only: bool = field(default=False, kw_only=True)
    """Call no model: a request that is not here raises `NotCached`."""

    @staticmethod
    def key(request: Mapping[str, Any], repeat: int) -> str:
        return hashlib.sha256(jsontext.encode([_FORMAT, request, repeat]).encode()).hexdigest()

    def get(self, key: str) -> Completion | None:
        try:
            return replace(_DECODER.decode(self._path(key).read_bytes()), cached=True)
        except (OSError, ValueError):  # a damaged reply is asked for again
            return None

    def prepare(self) -> None:
        """Fails before a reply is paid for, rather than after."""
        with writing("the cache", self.folder):
            Path(self.folder).mkdir(parents=True, exist_ok=True)

    def put(self, key: str, completion: Completion) -> None:
        with writing("the cache", self.folder):
            with tempfile.NamedTemporaryFile(dir=self.folder, prefix=".", delete=False) as file:
                file.write(msgspec.json.encode(completion))
            Path(file.name).replace(self._path(key))

    def _path(self, key: str) -> Path:
        return Path(self.folder, f"{key}.json")
