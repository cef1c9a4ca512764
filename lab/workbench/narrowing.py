"""Tells payloads apart only by the fields that some rule reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable

import msgspec
import polars as pl

from lab import feel
from lab.coded import Coded, distinct_rows, up_to

_SAMPLE = 400
_RECURRING = 0.8
"""If more of a sample than this still differ, a second decoding of the rest would not pay."""
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def told_apart(payloads: pl.Series, paths: Coded[frozenset[feel.Path] | None]) -> pl.Series:
    """A code for each payload. Two with the same `paths` share one only if they agree at those.

    With no paths, the whole payload counts.
    """
    codes, firsts = distinct_rows([payloads], len(payloads))
    narrowed = codes
    for index, wanted in enumerate(paths.values):
        if wanted is not None and (is_own := paths.codes == index).any():
            known = codes.filter(is_own).unique()
            texts, pick = payloads.gather(firsts.gather(known)), _picker(wanted)
            sample = set(map(pick, texts.head(_SAMPLE).to_list()))
            if len(sample) <= _SAMPLE * _RECURRING:
                picked = Coded.of(map(pick, texts.to_list())).codes
                table = up_to(len(firsts)).scatter(known, picked)
                narrowed = table.gather(codes).zip_with(is_own, narrowed)
    return narrowed


def _picker(paths: frozenset[feel.Path]) -> Callable[[str | msgspec.Raw], Hashable]:
    if () in paths:
        return _whole
    inner = {
        name: _picker(frozenset(path[1:] for path in paths if path[0] == name))
        for name in {path[0] for path in paths}
    }.items()

    def pick(text: str | msgspec.Raw) -> Hashable:
        try:
            fields = _fields(text)
        except msgspec.ValidationError:
            return _whole(text)
        return tuple([part(fields[name]) if name in fields else None for name, part in inner])

    return pick


def _whole(text: str | msgspec.Raw) -> Hashable:
    return text if isinstance(text, str) else bytes(text)
