"""Compares what a model concludes with what was recorded."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from lab import feel
from lab.activity import Rule
from lab.memory import jsontext
from lab.text import clipped
from lab.workbench.findings import Finding


class _Submission(msgspec.Struct):
    ports: dict[str, msgspec.Raw]


_read_submission = msgspec.json.Decoder(_Submission).decode
_compare = feel.parse("one = other").compile(strict=True)


def emitted_ports(submission: str | None) -> Mapping[str, msgspec.Raw] | None:
    """Each port's payload, still as JSON text. None if the recording has no ports."""
    try:
        return _read_submission(submission or "null").ports
    except msgspec.ValidationError:
        return None


def spells(text: msgspec.Raw, value: Any) -> bool:
    """A quick way to see that two values are the same. If it says no, they still may be."""
    try:
        return jsontext.encode_decoded(value) == bytes(text)
    except TypeError:
        return False


def same_conclusion(one: Any, other: Any) -> bool:
    """A recording spells out each declared field that was empty, and a decision need not."""
    return feel.equal(one, other) or feel.equal(_without_nulls(one), _without_nulls(other))


def divergence(step: str, rule: Rule, concluded: Any, recorded: Any) -> Finding:
    """Raises `Unknown` if the two differ only in what governance hid."""
    with suppress(feel.Failed):
        _compare({"one": _without_nulls(concluded), "other": _without_nulls(recorded)})
    shown = feel.show(concluded)
    reason = f"{rule.title} is {clipped(shown)}, where {clipped(feel.show(recorded))} was recorded"
    return Finding(0, "diverged", step, reason, rule, shown, concluded)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
