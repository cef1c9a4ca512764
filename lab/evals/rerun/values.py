"""When two payloads are the same, and where they differ."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterator
from typing import Any, NamedTuple

from lab import feel
from lab.text import clipped

_PROSE = re.compile(r"\S\s+\S+\s+\S|[，。！？；]|[\u4e00-\u9fff]{8}")


class Gap(NamedTuple):
    path: str
    found: Any
    wanted: Any

    @property
    def is_wording(self) -> bool:
        """Both are prose, and no rule can say whether one is as good as the other."""
        return all(isinstance(t, str) and _PROSE.search(t) for t in (self.found, self.wanted))

    def told(self, whose: str) -> str:
        found, wanted = (
            "nothing" if value is None else clipped(feel.show(value), 80)
            for value in (self.found, self.wanted)
        )
        return f"`{self.path}` is {found}, where {whose} has {wanted}"


def plain(value: Any, path: str = "", free_text: Collection[str] = ()) -> Any:
    """Without the nulls that spell out empty fields, and with all free text alike."""
    if isinstance(value, dict):
        return {
            name: plain(item, f"{path}.{name}", free_text)
            for name, item in value.items()
            if item is not None
        }
    if isinstance(value, list):
        return [plain(item, path, free_text) for item in value]
    return "(free text)" if isinstance(value, str) and value and path in free_text else value


def key_of(value: Any) -> Hashable:
    return feel.key(plain(value))


def gaps(found: Any, wanted: Any, path: str, *, partly: bool = False) -> Iterator[Gap]:
    """`partly` passes over the fields that `wanted` does not name."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for name in wanted if partly else {**wanted, **found}:
            yield from gaps(found.get(name), wanted.get(name), f"{path}.{name}", partly=partly)
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for one, other in zip(found, wanted, strict=True):
            yield from gaps(one, other, path, partly=partly)
    elif key_of(found) != key_of(wanted):
        yield Gap(path, found, wanted)


def words_of(text: Any) -> str:
    return " ".join(str(text).split())
