"""One import's files, and the tally of what was read and passed over."""

from __future__ import annotations

import contextlib
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

from lab.errors import InputError, Place

Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the bytes in all."""

# Python programs write NaN into JSON. It is kept as text, which no rule can take for a number.
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=str)


@dataclass(slots=True)
class Reading:
    """What the readers of one import share."""

    files: list[Path] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """How many of what, with the reason."""
    progress: Progress | None = None
    traces: Iterator[int] = field(default_factory=count)
    _done: int = 0
    _total: int = 0
    _position: Callable[[], int] = int

    def find(self, paths: Iterable[Path], suffixes: tuple[str, ...]) -> None:
        """Takes each file as it is named, and from each folder the files of this format."""
        for path in paths:
            if path.is_dir():
                self.files += self._inside(path, suffixes)
            elif path.exists():
                self.files.append(path)
            else:
                raise InputError("there is no such file or folder", Place(str(path)))
        self._total = sum(path.stat().st_size for path in self.files)

    @contextlib.contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        """The file's bytes, unzipped if it is gzip."""
        try:
            with path.open("rb") as file:
                self._position = file.tell if file.seekable() else int
                zipped = file.peek(2).startswith(b"\x1f\x8b")
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"the file cannot be read: {cause}", Place(str(path))) from None
        except UnicodeDecodeError as error:
            raise not_text(Place(str(path)), error.encoding) from None
        self._done, self._position = self._done + path.stat().st_size, int
        self.advance()

    def advance(self) -> None:
        if self.progress:
            self.progress(self._done + self._position(), self._total)

    def documents(self, path: Path) -> Iterator[tuple[Any, Place]]:
        """The JSON values of a file: one, several in a row, or one a line, which are streamed."""
        with self.open(path) as file:
            lines = io.TextIOWrapper(file, encoding="utf-8-sig")
            for number, line in enumerate(lines, 1):
                if line.isspace():
                    continue
                try:
                    document = _DECODER.decode(line)
                except (ValueError, ArithmeticError, RecursionError):
                    yield from _in_a_row(line + lines.read(), str(path), number)
                    break
                yield document, Place(str(path), number)
                self.advance()

    def _inside(self, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
        visible = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
        ]
        found = [p for p in visible if p.name.lower().removesuffix(".gz").endswith(suffixes)]
        kinds = " or ".join(suffixes)
        if not found:
            raise InputError(f"the folder holds no {kinds} file", Place(str(folder)))
        if len(found) < len(visible):
            self.passed_over[f"files whose names do not end in {kinds}"] += len(visible) - len(
                found
            )
        return found


def not_text(place: Place, encoding: str = "utf-8") -> InputError:
    return InputError(
        f"the file is not {encoding.upper()} text",
        place,
        "save it as UTF-8, or name the encoding of a CSV file, as in `--encoding gb18030`",
    )


def _in_a_row(text: str, file: str, line: int) -> Iterator[tuple[Any, Place]]:
    first_line, at = line, 0
    while (start := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", at, start)
        try:
            document, at = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = max(text.rfind("\n", 0, error.pos) + 1, error.pos - 60)
            column = error.pos - near
            excerpt = text[near : error.pos + 40]
            place = Place(file, first_line + error.lineno - 1, None, excerpt, (column, column + 1))
            help = "check that the file is complete, and of this format"
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(f"the file is not valid JSON: {cause}", place, help) from None
        except (ValueError, ArithmeticError, RecursionError):
            cause = "the JSON is nested too deeply, or holds a number of thousands of digits"
            raise InputError(cause, Place(file, line)) from None
        yield document, Place(file, line)
        line += text.count("\n", start, at)
