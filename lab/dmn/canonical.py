"""Digests of logic, blind to ids, positions, labels and white space."""

from __future__ import annotations

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

from lab import feel
from lab.dmn.matching import TableLogic
from lab.feel import tree, types


def digest(logic: object) -> str:
    """Of trees, tables and types, in any nesting of tuples and lists."""
    words: list[str] = []
    numbered: dict[int, int] = {}
    pending: list[Any] = [logic]
    while pending:
        part = pending.pop()
        if isinstance(part, feel.Expression | feel.Tests | tree.Source):
            pending.append(part.tree)
        elif isinstance(part, tree.Native) and isinstance(part.build, TableLogic):
            pending.append(part.build.table)
        elif isinstance(part, types.Defined):
            if id(part) not in numbered:
                numbered[id(part)] = len(numbered)
                pending.append((part.resolve(), part.allows))
            words.append(f"type {numbered[id(part)]}")
        elif isinstance(part, tuple | list):
            words.append(f"[{len(part)}")
            pending += reversed(part)
        elif is_dataclass(part) and not isinstance(part, tree.Literal):
            words.append(type(part).__name__)
            pending.append([getattr(part, field.name) for field in fields(part) if field.compare])
        else:
            words.append(repr(part))
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:32]
