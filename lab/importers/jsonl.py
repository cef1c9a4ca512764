"""Reads JSON Lines of entries, as `lab export` writes them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl

from lab.errors import InputError, Place, did_you_mean
from lab.importers.reading import Reading, not_text
from lab.memory import jsontext
from lab.memory.columns import SCHEMA, Batch, complete

_CHUNK_BYTES = 4 << 20
_Seq = Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]


class _Envelope(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    activity: str | None = None
    version: str | None = None
    llm: str | None = None
    source: str | None = None
    position: str | None = None
    skills: dict[str, str] | None = None


class _Governance(msgspec.Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    access: str = "team"
    retain_until: str | None = None
    learnable: bool = True
    masked: bool = False


class _Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    task: str
    seq: _Seq
    type: str
    id: str | None = None
    time: str | None = None
    kind: str | None = None
    name: str = ""
    status: str = ""
    detail: Any = None
    ref: _Seq | None = None
    group: str | None = None
    side: str | None = None
    envelope: _Envelope = _Envelope()
    governance: _Governance = _Governance()


_decode = msgspec.json.Decoder(_Line, float_hook=Decimal).decode


def batches(path: Path, reading: Reading) -> Iterator[Batch]:
    first, count = 1, 0
    with reading.open(path) as file:
        while lines := file.readlines(_CHUNK_BYTES):
            if first == 1:
                lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
            try:
                entries = list(map(_decode, lines))
                numbers = pl.int_range(first, first + len(lines), eager=True)
            except jsontext.UNREADABLE:
                filled = {at: line for at, line in enumerate(lines, first) if line.strip()}
                entries = [_entry(line, Place(str(path), at)) for at, line in filled.items()]
                numbers = pl.Series(list(filled), dtype=pl.Int64)
            first, count = first + len(lines), count + len(entries)
            if entries:
                frame = _columns(entries).with_columns(file=pl.lit(str(path)), line=numbers)
                yield Batch(complete(frame))
            reading.advance()
    if not count:
        reading.notes.append(f"{path}: the file holds no entries")


def _columns(entries: list[_Line]) -> pl.DataFrame:
    encode = jsontext.encode_decoded
    envelopes = [entry.envelope for entry in entries]
    marks = [entry.governance for entry in entries]
    columns: dict[str, list[Any]] = {
        "task": [entry.task for entry in entries],
        "seq": [entry.seq for entry in entries],
        "type": [entry.type for entry in entries],
        "id": [entry.id for entry in entries],
        "time": [entry.time for entry in entries],
        "kind": [entry.kind for entry in entries],
        "name": [entry.name for entry in entries],
        "status": [entry.status for entry in entries],
        "detail": [encode(entry.detail).decode() for entry in entries],
        "ref": [entry.ref for entry in entries],
        "group": [entry.group for entry in entries],
        "side": [entry.side for entry in entries],
        "activity": [envelope.activity for envelope in envelopes],
        "version": [envelope.version for envelope in envelopes],
        "llm": [envelope.llm for envelope in envelopes],
        "source": [envelope.source for envelope in envelopes],
        "position": [envelope.position for envelope in envelopes],
        "skills": [encode(each.skills).decode() if each.skills else None for each in envelopes],
        "access": [mark.access for mark in marks],
        "retain_until": [mark.retain_until for mark in marks],
        "learnable": [mark.learnable for mark in marks],
        "masked": [mark.masked for mark in marks],
    }
    return pl.DataFrame(columns, {**{name: SCHEMA[name] for name in columns}, **_TIMES})


_TIMES = {"time": pl.String(), "retain_until": pl.String()}


def _entry(line: bytes, place: Place) -> _Line:
    try:
        line.decode()
        return _decode(line)
    except UnicodeDecodeError:
        raise not_text(place) from None
    except jsontext.UNREADABLE as error:
        cause = str(error) if isinstance(error, msgspec.MsgspecError) else "it is too deep or large"
        help = "each line is one entry, as `lab export` writes it; other traces need their FORMAT"
        if unknown := re.search(r"unknown field `(.*?)`", cause):
            help = did_you_mean(unknown[1], _Line.__struct_fields__) or help
        raise InputError(f"the line is not an entry: {cause}", place, help) from None
