"""Which store is meant, and how to speak of it without its credentials."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from lab.errors import LabError, Place

VARIABLE = "MLFLOW_TRACKING_URI"
_SQLITE = "sqlite:///"
_KNOWN = re.compile(r"(https?|(postgresql|mysql|mssql)(\+\w+)?)://[^/?#]+([/?][^@]*)?|databricks.*")


class TrackingError(LabError):
    """The tracking store cannot be reached, or does not hold what the lab put there."""


class ReleaseError(LabError):
    """A rule of release refuses an approval, an installation or another change of what is live."""


@dataclass(frozen=True, slots=True)
class Address:
    uri: str = field(repr=False)
    file: Path | None = None
    """The database, where it is SQLite."""

    @classmethod
    def current(cls) -> Self:
        """The store that the environment names, or the one under the working directory."""
        uri = os.environ.get(VARIABLE, "").strip() or f"{_SQLITE}runs/mlflow.db"
        if uri.startswith(_SQLITE):
            file = Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0])).resolve()
            return cls(sqlite_uri(file), file)
        if not _KNOWN.fullmatch(uri):
            raise TrackingError(
                f"{VARIABLE} names neither a server nor a database",
                help="write it as http://HOST:PORT or sqlite:///FILE, with any `/`, `?` or `#` "
                "in a password percent-encoded; or unset it",
            )
        return cls(uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith("http")

    @property
    def artifacts(self) -> Path | None:
        """Where files go. A server decides that itself."""
        if self.is_server or self.uri.startswith("databricks"):
            return None
        return (self.file.parent if self.file else Path("runs").resolve()) / "mlartifacts"

    def __str__(self) -> str:
        return str(self.file or re.sub(r"//.*@", "//", self.uri).partition("?")[0])

    @property
    def place(self) -> Place:
        return Place(str(self))

    def scrubbed(self, text: str) -> str:
        """A library's message, without the credentials that it may repeat."""
        text = re.sub(r"//[^/\s]*@", "//", text)
        login = re.search(r"//(?:[^:]*:)?(.*)@", self.uri)
        secrets = [login[1] if login else "", *re.findall(r"[?&][^=]*=([^&]+)", self.uri)]
        for secret in filter(None, secrets):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def sqlite_uri(file: Path) -> str:
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F")
