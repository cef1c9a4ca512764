"""What differs between two activities."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lab import dmn
from lab.activity.diff import Diff
from lab.activity.folder import PROVENANCE
from lab.activity.package import Package
from lab.report import reach, tables
from lab.report.view import View, render
from lab.text import counted
from lab.workbench import Replay
from lab.workbench.gate import SortedDifference

_DIFFERENCES = 150
_TABLES = 20
_FILES = 20
_LINES = 200
_FILE_BYTES = 300_000
_TONES = ("doubt", "note", "plain")
_SORTS = {
    "unjudged": ("doubt", "replay cannot judge it"),
    "guard": ("plain", "if a win reaches it"),
    "decision": ("plain", "if an attempt hits it"),
    "cosmetic": ("plain", "no effect by itself"),
}
_STATUSES = {
    "unjudged": _SORTS["unjudged"],
    "unreached": ("doubt", "no win reached it"),
    "unhit": ("doubt", "no attempt hit it"),
    "settled": ("note", "tested by a re-run or an eval"),
    "cosmetic": _SORTS["cosmetic"],
}


class _Row(NamedTuple):
    id: str
    text: str
    tone: str
    status: str


def diff(differences: Diff) -> View:
    """Each difference in words, each changed table with its cells marked, and the files' lines."""
    rows = [_Row(d.id, d.text, *_SORTS[d.sort]) for d in differences]
    return _drawn(differences.old, differences.new, rows, "Replay judges it", {})


def changes(result: Replay) -> View:
    """The `diff` of a replay's two models, with what history showed of each difference."""
    rows = [_Row(d.id, d.text, *_status(d)) for d in result.differences]
    return _drawn(result.baseline, result.candidate, rows, "Evidence", reach.table_hits(result))


def _status(difference: SortedDifference) -> tuple[str, str]:
    if difference.status == "exercised":
        return "note", "tested by " + counted(difference.count or 0, "attempt")
    tone, words = _STATUSES[difference.status]
    return ("note", f"waived: {words}") if difference.accepted else (tone, words)


def _drawn(
    old: Package,
    new: Package,
    rows: Sequence[_Row],
    column: str,
    hits: Mapping[dmn.Table, Mapping[int, int]],
) -> View:
    before = {table.name: table for table in old.logic.tables}
    changed = [
        (before.get(table.name), table)
        for table in new.logic.tables
        if table.name not in before or dmn.diff_tables(before[table.name], table)
    ]
    names = sorted({*old.files, *new.files} - {PROVENANCE})
    files = [name for name in names if old.files.get(name) != new.files.get(name)]
    return render(
        "diff.html",
        "What changed",
        rows=sorted(rows, key=lambda row: _TONES.index(row.tone))[:_DIFFERENCES],
        idle_status=_SORTS["cosmetic"][1],
        total=len(rows),
        column=column,
        tables=[
            (was is None, tables.changed_table(was or table, table, hits.get(table), limit=50))
            for was, table in changed[:_TABLES]
        ],
        all_tables=len(changed),
        files={
            name: list(_lines(old.files.get(name, b""), new.files.get(name, b"")))
            for name in files[:_FILES]
        },
        all_files=len(files),
        most_lines=_LINES,
    )


def _lines(old: bytes, new: bytes) -> Iterator[str]:
    """Nothing for a file that is binary, or too large to compare quickly."""
    if max(len(old), len(new)) <= _FILE_BYTES and b"\0" not in old + new:
        before, after = (data.decode(errors="replace").splitlines() for data in (old, new))
        yield from list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]
