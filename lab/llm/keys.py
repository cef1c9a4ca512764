"""Keeps keys out of whatever the lab prints or stores."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

from lab.memory import credentials

HIDDEN = "⟦key⟧"

_IN_URL = re.compile(
    r"(?i)://(?:[^/:@]*:)?([^/]+)@|[?&][\w-]*(?:key|token|secret|sig|code)=([^&]+)"
)
_PLACEHOLDER = re.compile(r"[a-zA-Z -]{0,15}|.{0,7}")


def public_url(url: str) -> str:
    """The address without any password or key that it carries."""
    return _IN_URL.sub(lambda found: "://" if found[1] else found[0].replace(found[2], ""), url)


class Keys:
    """Those that a client may send: its own, its address's, and any in the environment."""

    def __init__(self, api_key: str | None, api_base: str | None) -> None:
        found = [value for name, value in os.environ.items() if _is_key(name, value)]
        found += [password or key for password, key in _IN_URL.findall(api_base or "")]
        found.append(api_key or "")
        spellings = {form for key in found for form in (key.strip(), unquote(key))}
        self._all = sorted((key for key in spellings if len(key) >= 4), key=len, reverse=True)
        # Local servers are given words such as `anything` for a key, which a reply may well use.
        self._real = [key for key in self._all if not _PLACEHOLDER.fullmatch(key)]

    def out_of_reply(self, text: str) -> str:
        # Half a surrogate pair is valid JSON from a server, and cannot be stored.
        return _without(self._real, text.encode(errors="replace").decode())

    def out_of_error(self, text: str) -> str:
        return credentials.replace_in_text(_without(self._all, text), lambda _: HIDDEN)


def _is_key(name: str, value: str) -> bool:
    return name.endswith("_KEY") or credentials.is_credential(name, value)


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN)
    return text
