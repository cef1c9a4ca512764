"""CSV files as people and spreadsheets save them, read as columns of text."""

from __future__ import annotations

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from lab.errors import InputError, Place, UsageError, did_you_mean
from lab.importers.reading import Reading
from lab.text import one_line

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_CHUNK_ROWS = 50_000
_MAX_CELL = 64 << 20
# What looks the same is the same: an unseen difference would split a case, or slip past a guard.
_UNSEEN = {"\u00a0": " ", "\u200b": "", "\ufeff": "", "\0": ""}
_TIDY = pl.all().str.normalize("NFC").str.replace_many(_UNSEEN)


@dataclass(frozen=True, slots=True)
class Role:
    """A column that a reader looks for, by its usual names or by the one that the user gave."""

    names: Sequence[str]
    required: bool = True
    option: str | None = None
    given: str | None = None

    def find(self, header: Sequence[str]) -> str | None:
        if self.given in header:
            return self.given
        return next(iter(self.candidates(header)), None)

    def candidates(self, header: Sequence[str]) -> list[str]:
        """The likeliest first."""
        by_key = {_key(name): name for name in reversed(header)}
        wanted = [self.given] if self.given else self.names
        return [by_key[_key(name)] for name in wanted if _key(name) in by_key]


@dataclass(frozen=True, slots=True)
class Sheet:
    file: str
    cells: pl.DataFrame
    """Trimmed text, and null for an empty cell."""
    lines: pl.Series
    roles: dict[str, str]
    """The column found for each role."""
    separator: str = ","

    def place(self, row: int, column: str) -> Place:
        line = self.lines[row]
        within = f"column `{column}`" if line else f"row {row}, column `{column}`"
        return Place(self.file, line, within)

    def place_of(self, column: str, value: Any) -> Place:
        return self.place(self.cells[column].eq_missing(value).arg_true()[0], column)


def find_roles(header: Sequence[str], roles: Mapping[str, Role], place: Place) -> dict[str, str]:
    found = {name: column for name, role in roles.items() if (column := role.find(header))}
    for name, role in roles.items():
        if name not in found and (role.required or role.given):
            columns = f"the columns are {', '.join(header[:20]) or 'missing'}"
            advice = (
                f"name it with `{role.option}`" if role.option else f"call it `{role.names[0]}`"
            )
            help = did_you_mean(role.given, header) if role.given else None
            cause = (
                f"there is no column `{role.given}`" if role.given else f"no {name} column found"
            )
            raise InputError(cause, place, help or f"{advice}; {columns}")
    return found


def read(path: Path, roles: Mapping[str, Role], reading: Reading, *, short_rows: bool) -> Sheet:
    """The header is the first line, under any separator, that has the columns looked for."""
    csv.field_size_limit(_MAX_CELL)
    with reading.open(path) as file:
        text = io.TextIOWrapper(file, _encoding(reading.options.encoding), newline="")
        top = list(islice(text, _TITLE_LINES))
        at, separator, header = _header(top, roles, str(path))
        found = find_roles(header, roles, Place(str(path), at + 1))
        rows = _rows(
            chain(top[at + 1 :], text), separator, header, Place(str(path), at + 1), short_rows
        )
        schema = dict.fromkeys(map(str, range(len(header))), pl.String) | {"line": pl.Int64}
        chunks = [pl.DataFrame(schema=schema)]
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            chunks.append(pl.DataFrame(list(zip(*chunk, strict=True)), schema, orient="col"))
            reading.advance()
    frame = pl.concat(chunks)
    cells = frame.drop("line").select(_TIDY.str.strip_chars().replace("", None))
    named = [cell.alias(name) for cell, name in zip(cells, header, strict=True) if name]
    if unnamed := sum(not n and c.count() > 0 for c, n in zip(cells, header, strict=True)):
        reading.passed_over["columns without a name"] += unnamed
    return Sheet(str(path), pl.DataFrame(named), frame["line"], found, separator)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _encoding(name: str | None) -> str:
    try:
        codec = codecs.lookup(name or "utf-8").name
        "".encode(codec)
    except LookupError:
        raise UsageError(
            f"unknown encoding `{name}`", help="try gb18030, utf-16 or cp1252"
        ) from None
    return "utf-8-sig" if codec == "utf-8" else codec


def _header(top: list[str], roles: Mapping[str, Role], file: str) -> tuple[int, str, list[str]]:
    needed = [role for role in roles.values() if role.required]
    readings = [
        (at, separator, [one_line(cell) for cell in cells])
        for at, line in enumerate(top)
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    if not any(any(header) for _, _, header in readings):
        raise InputError("the file is empty", Place(file))

    def fitness(header: list[str]) -> tuple[int, int]:
        found = sum(role.find(header) is not None for role in needed)
        return found, 0 if found == len(needed) else sum(map(bool, header))

    at, separator, header = max(readings, key=lambda reading: fitness(reading[2]))
    keys = [name.casefold() for name in header]
    for name in header:
        if name and keys.count(name.casefold()) > 1:
            raise InputError(f"two columns are called `{name}`", Place(file, at + 1), "rename one")
    return at, separator, header


def _rows(
    lines: Iterable[str], separator: str, header: list[str], top: Place, short_rows: bool
) -> Iterator[list[Any]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width, first = len(header), (top.line or 0) + 1
    needed = 1 if short_rows else max(at + 1 for at, name in enumerate(header) if name)
    line = first
    try:
        for cells in reader:
            at, line = line, first + reader.line_num
            if not "".join(cells).strip() or cells == header:
                continue
            if len(cells) != width:
                if len(cells) < needed or "".join(cells[width:]).strip():
                    raise InputError(
                        f"the row has {len(cells)} cells, and the header {width}",
                        Place(top.file, at, text=separator.join(cells)),
                        f"put quotes around a cell that holds `{separator}`, and remove any notes",
                    )
                cells = (cells + [""] * width)[:width]
            yield [*cells, at]
    except csv.Error as error:
        help = 'close each quote, and double a quote inside a cell: "a ""b"""'
        raise InputError(f"malformed CSV: {error}", Place(top.file, line), help) from None
