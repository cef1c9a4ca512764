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
from pathlib import Path
from typing import IO, Any, cast

from lab.errors import InputError, Place, UsageError
from lab.progress import Progress

Documents = Iterable[tuple[Any, Place]]

# Python programs write NaN into JSON. It is kept as text, which no rule can take for a number.
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=str)


@dataclass(frozen=True, slots=True)
class Options:
    """What a user can say about files that do not say it themselves."""

    case: str | None = None
    activity: str | None = None
    timestamp: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    feedback: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"`{self.decimal}` is not a decimal mark", help="use `.` or `,`")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            cause = f"`{self.date_order}` is not an order of dates"
            raise UsageError(cause, help="use `dmy`, `mdy` or `ymd`")


@dataclass(slots=True)
class Reading:
    """What the readers of one import share."""

    options: Options = field(default_factory=Options)
    files: list[Path] = field(default_factory=list)
    named: set[Path] = field(default_factory=set)
    """The files that the user named, as against those found in a folder."""
    sole_tasks: dict[str, str | None] = field(default_factory=dict)
    """For each file's name, the id of its trace, or None if it has several."""
    feedback_met: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """How many of what, with the reason."""
    progress: Progress | None = None
    """Counts bytes."""
    traces: int = 0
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
                self.named.add(path)
            else:
                raise InputError("there is no such file or folder", Place(str(path)))
        self._total = sum(path.stat().st_size for path in self.files)

    @contextlib.contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        """The file's bytes, unzipped if it is gzip."""
        size = 0
        try:
            size = path.stat().st_size
            with path.open("rb") as file:
                self._position = file.tell if file.seekable() else int
                zipped = file.peek(2).startswith(b"\x1f\x8b")
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"the file cannot be read: {cause}", Place(str(path))) from None
        except UnicodeDecodeError as error:
            raise not_text(Place(str(path)), error.encoding) from None
        finally:
            self._done, self._position = self._done + size, int
            self.advance()

    def count_trace(self, source: str, task: str) -> None:
        self.traces += 1
        self.sole_tasks[source] = task if self.sole_tasks.get(source, task) == task else None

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
        kinds = " or ".join(suffixes[:2])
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
