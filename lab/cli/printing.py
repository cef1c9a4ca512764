"""The ways of printing that several commands share."""

import json
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime

from lab.text import printable


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2, ensure_ascii=False))


def say(*lines: str) -> None:
    """Anyone with access to the store may have written this text."""
    print(*map(printable, lines), sep="\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    from rich.cells import cell_len, set_cell_size

    table = [header, *([_cell(value) for value in row] for row in rows)]
    if len(table) == 1:
        print(empty)
        return
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    say(*("  ".join(map(set_cell_size, row, widths)).rstrip() for row in table))


def print_cases(cases: Iterable[tuple[str, str, str]], *, as_json: bool) -> dict[str, int]:
    """Each case is its status, its name and the reason. Gives the count of each status."""
    counts = dict.fromkeys(("passed", "failed", "skipped"), 0)
    for status, name, reason in cases:
        counts[status] += 1
        if status != "passed":
            report = f"{status}  {name}\n{textwrap.indent(reason, '  ')}"
            print(report, file=sys.stderr if as_json else sys.stdout)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(json.dumps(counts) if as_json else summary)
    return counts


def when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _cell(value: object) -> str:
    return "" if value is None else when(value) if isinstance(value, datetime) else str(value)
