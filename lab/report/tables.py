"""A decision table, with the hits on each rule or with what changed in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from lab import dmn
from lab.dmn.diff import CellChange
from lab.report.view import View, render

_ROWS = 200


@dataclass(frozen=True, slots=True)
class _Row:
    rule: dmn.Rule
    marks: tuple[str, ...] = ()
    """`added`, `removed`, `changed` or `moved`."""
    was: Mapping[int, str] = field(default_factory=dict)
    """The old text of each changed cell, by its column."""
    hits: int | None = None


def table(table: dmn.Table, hits: Mapping[int, int] | None = None, *, limit: int = _ROWS) -> View:
    """`hits` gives a count by the rule's number, from 1."""
    rows = [_Row(rule, hits=_count(hits, rule)) for rule in table.rules]
    return _drawn(table, rows[:limit], len(rows), hits)


def changed_table(
    old: dmn.Table, new: dmn.Table, hits: Mapping[int, int] | None = None, *, limit: int = _ROWS
) -> View:
    """The new table, with each changed cell beside what it was, and the rules that are gone."""
    by_rule: dict[int, list[dmn.TableChange]] = {}
    removed = []
    for change in dmn.diff_tables(old, new):
        if change.new is not None:
            by_rule.setdefault(change.new, []).append(change)
        elif change.old is not None:
            removed.append(_Row(old.rules[change.old - 1], ("removed",)))
    rows = []
    for rule in new.rules:
        changes = by_rule.get(rule.number, [])
        was = dict(_old_cells(new, rule, [cell for change in changes for cell in change.cells]))
        rows.append(_Row(rule, tuple(change.kind for change in changes), was, _count(hits, rule)))
    rows += removed
    kept = sorted(range(len(rows)), key=lambda index: not rows[index].marks)[:limit]
    return _drawn(new, [rows[index] for index in sorted(kept)], len(rows), hits)


def _count(hits: Mapping[int, int] | None, rule: dmn.Rule) -> int | None:
    return None if hits is None else hits.get(rule.number, 0)


def _old_cells(
    table: dmn.Table, rule: dmn.Rule, changes: list[CellChange]
) -> Iterator[tuple[int, str]]:
    titles = [column.text for column in table.inputs]
    titles += [column.name or column.label for column in table.outputs]
    cells = [
        (title, text or "-") for title, text in zip(titles, rule.inputs + rule.outputs, strict=True)
    ]
    for change in changes:
        if (change.column, change.new) in cells:
            yield cells.index((change.column, change.new)), change.old


def _drawn(table: dmn.Table, rows: list[_Row], total: int, hits: Mapping[int, int] | None) -> View:
    return render(
        "table.html",
        table.name,
        table=table,
        rows=rows,
        total=total,
        most=None if hits is None else max(hits.values(), default=0),
        has_notes=any(row.rule.annotation for row in rows),
        has_marks=any(row.marks for row in rows),
    )
