"""Streams XES event logs. Numbers keep their digits, and times their offsets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.parsers import expat

import polars as pl

from lab.errors import InputError, Place
from lab.importers import dates, events
from lab.importers.reading import Reading
from lab.importers.shapes import digest
from lab.memory import jsontext
from lab.memory.columns import Batch

_CHUNK_BYTES = 1 << 20
_BATCH_EVENTS = 40_000
_NAME, _TIME = "concept:name", "time:timestamp"
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}

_Attributes = dict[str, Any]
_Case = tuple[_Attributes, int, list[_Attributes], list[int]]
"""A trace's attributes and line, and those of its events."""


class _AbsentError(Exception):
    """NaN, which is how a log that came from a data frame says that it has no value."""


@lru_cache(maxsize=4096)
def _decimal(text: str) -> Decimal | str:
    number = Decimal(text)
    if number.is_nan():
        raise _AbsentError
    return number if number.is_finite() else text


_READERS: dict[str, Callable[[str], Any]] = {
    "string": str,
    "date": str,
    "id": str,
    "int": int,
    "float": _decimal,
    "boolean": lambda text: _TRUTHS[text.strip().lower()],
}


def batches(path: Path, reading: Reading) -> Iterator[Batch]:
    cases: list[_Case] = []
    parser = _parser(cases, str(path), reading)
    with reading.open(path) as file:
        pending = counted = 0
        while chunk := file.read(_CHUNK_BYTES):
            _feed(parser, chunk, str(path))
            pending += sum(1 + len(case[2]) for case in cases[counted:-1])
            counted = max(0, len(cases) - 1)
            if pending >= _BATCH_EVENTS:  # all but the last, which may be open
                yield from _flush(cases[:-1], str(path), reading)
                del cases[:-1]
                pending = counted = 0
            reading.advance()
        _feed(parser, b"", str(path))
    if not cases:
        raise InputError("the log has no traces", Place(str(path)), "check the FORMAT given")
    yield from _flush(cases, str(path), reading)


def _feed(parser: expat.XMLParserType, chunk: bytes, file: str) -> None:
    try:
        parser.Parse(chunk, not chunk)
    except expat.ExpatError as error:
        cause = f"malformed XML: {expat.ErrorString(error.code)}"
        raise InputError(cause, Place(file, error.lineno), "check that it is complete") from None
    except (ValueError, LookupError) as error:
        cause = f"the file's encoding cannot be read: {error}"
        raise InputError(cause, Place(file), "save it as UTF-8") from None


def _parser(cases: list[_Case], file: str, reading: Reading) -> expat.XMLParserType:
    parser = expat.ParserCreate(intern=None)  # names are looked at once, and not kept
    # By depth, what an open element's children go into: a dict, a list, or None to pass them over.
    holders: dict[int, Any] = {}
    # End tags are only counted, which spares a Python call for each.
    ended: list[str] = []
    depth = 0

    def place() -> Place:
        return Place(file, parser.CurrentLineNumber)

    def start(tag: str, fields: dict[str, str]) -> None:
        nonlocal depth
        depth += 1 - len(ended)
        ended.clear()
        holder = holders.get(depth - 1)
        read = _READERS.get(tag)
        if read is None or type(holder) is not dict:
            holders[depth] = structure(tag.rpartition(":")[2], fields, holder)
            return
        try:
            holder[fields["key"]] = read(fields["value"])
        except _AbsentError:
            reading.passed_over["attributes that are NaN, and so have no value"] += 1
        except (KeyError, ValueError, ArithmeticError):
            raise _bad_attribute(tag, fields, place()) from None
        holders[depth] = None

    def structure(tag: str, fields: dict[str, str], holder: Any) -> Any:
        inner: Any = {}
        if tag == "event" and depth == 3 and holder is not None:
            cases[-1][2].append(inner)
            cases[-1][3].append(parser.CurrentLineNumber)
        elif tag == "trace" and depth == 2:
            cases.append((inner, parser.CurrentLineNumber, [], []))
        elif depth == 1 and tag != "log":
            raise InputError(f"the root is `{tag}`, not an XES `log`", place())
        elif holder is None:
            if tag == "event":
                reading.passed_over["events outside any trace"] += 1
            return None
        else:
            return _attribute(tag, fields, holder, place)
        return inner

    def refuse_entity(name: str, *_: Any) -> None:
        raise InputError(f"the XML entity `{name}` is not read", place(), "write its text in place")

    parser.StartElementHandler = start
    parser.EndElementHandler = ended.append
    parser.EntityDeclHandler = refuse_entity
    return parser


def _attribute(tag: str, fields: dict[str, str], holder: Any, place: Callable[[], Place]) -> Any:
    """Adds a list, a container or an item to its holder. Returns what its own children go into."""
    if tag == "values" and isinstance(holder, list):
        return holder
    try:
        value = (
            [] if tag == "list" else {} if tag == "container" else _READERS[tag](fields["value"])
        )
        if isinstance(holder, list):
            holder.append(value)
        else:
            holder[fields["key"]] = value
    except _AbsentError:
        if isinstance(holder, list):
            holder.append(None)
        return None
    except (KeyError, ValueError, ArithmeticError):
        raise _bad_attribute(tag, fields, place()) from None
    return value if tag in ("list", "container") else None


def _bad_attribute(tag: str, fields: dict[str, str], place: Place) -> InputError:
    if tag not in (*_READERS, "list", "container"):
        return InputError(f"`{tag}` is not an XES element that can stand here", place)
    if {"key", "value"} - fields.keys():
        return InputError(f"the `{tag}` attribute needs a `key` and a `value`", place)
    return InputError(f"`{fields['key']}` is `{fields['value']}`, which is no {tag}", place)


def _flush(cases: list[_Case], file: str, reading: Reading) -> Iterator[Batch]:
    ids = [str(case[0].pop(_NAME, "")) or digest([case[0], case[2]]) for case in cases]
    found = [event for case in cases for event in case[2]]
    lines = pl.Series([line for case in cases for line in case[3]], dtype=pl.Int64)
    names = pl.Series([str(event.pop(_NAME, "")) for event in found], dtype=pl.String)
    for line in lines.filter(names == "").head(1):
        raise InputError(f"the event has no `{_NAME}`", Place(file, line))
    written = pl.Series([str(event.pop(_TIME, "")) or None for event in found], dtype=pl.String)
    zone = dates.zone_of(reading.options.timezone)
    rows = events.times(
        written,
        None,
        zone,
        lambda text: Place(file, lines.filter(written == text)[0]),
        reading.notes,
    ).with_columns(
        case=pl.Series([at for at, case in enumerate(cases) for _ in case[3]], dtype=pl.UInt32),
        name=names,
        detail=_texts(found, file),
        line=lines,
    )
    data = _texts([case[0] for case in cases], file)
    table = pl.DataFrame({"task": ids, "data": data, "line": [case[1] for case in cases]})
    return events.batches(table, rows, file, reading)


def _texts(values: list[_Attributes], file: str) -> pl.Series:
    try:
        return pl.Series(list(map(jsontext.encode_decoded, values)), dtype=pl.Binary).cast(
            pl.String
        )
    except RecursionError:
        raise InputError("an attribute is nested too deeply", Place(file)) from None
