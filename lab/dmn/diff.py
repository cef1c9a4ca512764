"""What changed between two versions of a table, rule by rule."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from lab import feel
from lab.dmn.canonical import digest
from lab.dmn.table import Input, Output, Rule, Table

Item = TypeVar("Item")
Pairs = dict[int, int]
"""A position in the new version, and the position in the old one that it continues."""

_UNORDERED = ("UNIQUE", "ANY")


@dataclass(frozen=True)
class CellChange:
    column: str
    old: str
    new: str


@dataclass(frozen=True)
class TableChange:
    kind: Literal[
        "added", "removed", "changed", "moved", "inputs", "outputs", "hit policy", "default"
    ]
    sentence: str
    old: int | None = None
    """The rule's number in the old table. None for an added rule and for a change of header."""
    new: int | None = None
    cells: tuple[CellChange, ...] = ()

    def __str__(self) -> str:
        return self.sentence


def diff_tables(old: Table, new: Table) -> tuple[TableChange, ...]:
    """Header changes, then rules. Ids, annotations, labels and white space are no change."""
    inputs = _pair_columns(old.inputs, new.inputs, lambda column: digest(column.expression))
    outputs = _pair_columns(old.outputs, new.outputs, lambda column: column.name)
    return (*_headers(old, new, inputs, outputs), *_Rules(old, new, inputs, outputs).changes())


def _pair(
    old: Sequence[Item], new: Sequence[Item], key: Callable[[Item], Hashable], pairs: Pairs
) -> None:
    """Pairs off, in order, those still unpaired that have the same key. None pairs with nothing."""
    taken = set(pairs.values())
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for position, item in enumerate(old):
        if position not in taken and (found := key(item)) is not None:
            waiting[found].append(position)
    for position, item in enumerate(new):
        if position not in pairs and (queue := waiting.get(key(item))):
            pairs[position] = queue.popleft()


def _pair_columns(
    old: Sequence[Item], new: Sequence[Item], key: Callable[[Item], Hashable]
) -> Pairs:
    pairs: Pairs = {}
    _pair(old, new, key, pairs)
    _pair(old, new, lambda column: getattr(column, "label", None) or None, pairs)
    if len(old) == len(new):
        _pair(old, new, lambda column: True, pairs)
    return dict(sorted(pairs.items()))


def _headers(old: Table, new: Table, inputs: Pairs, outputs: Pairs) -> Iterator[TableChange]:
    before, after = (" ".join(filter(None, (t.hit_policy, t.aggregation))) for t in (old, new))
    if before != after:
        yield TableChange("hit policy", f"the hit policy changes from {before} to {after}")
    for sentence in _columns("input", old.inputs, new.inputs, inputs):
        yield TableChange("inputs", sentence)
    for sentence in _columns("output", old.outputs, new.outputs, outputs):
        yield TableChange("outputs", sentence)
    if list(outputs.values()) != sorted(outputs.values()):
        yield TableChange("outputs", "the output columns change order")
    for position, output in enumerate(new.outputs):
        was = old.outputs[outputs[position]].default if position in outputs else None
        if digest(was) != digest(output.default):
            change = f"from {_quoted(was)} to {_quoted(output.default)}"
            yield TableChange("default", f"the default of `{output.label}` changes {change}")


def _columns(
    side: str, old: Sequence[Input | Output], new: Sequence[Input | Output], pairs: Pairs
) -> Iterator[str]:
    for position in sorted(set(range(len(old))) - set(pairs.values())):
        yield f"the {side} `{_title(old[position])}` is removed"
    for position, column in enumerate(new):
        subject = f"the {side} `{_title(column)}`"
        if position not in pairs:
            yield f"{subject} is added"
            continue
        was = old[pairs[position]]
        if _identity(was) != _identity(column):
            yield f"the {side} `{_title(was)}` becomes `{_title(column)}`"
        if digest(was.type) != digest(column.type):
            change = f"from {was.type or 'Any'} to {column.type or 'Any'}"
            redefined = str(was.type) == str(column.type)
            yield f"the type of {subject} " + ("is redefined" if redefined else f"changes {change}")
        if digest(was.allowed) != digest(column.allowed):
            change = f"from {_quoted(was.allowed)} to {_quoted(column.allowed)}"
            yield f"the allowed values of {subject} change {change}"


def _title(column: Input | Output) -> str:
    return column.text if isinstance(column, Input) else column.name or column.label


def _identity(column: Input | Output) -> str:
    return digest(column.expression) if isinstance(column, Input) else column.name


def _quoted(cell: feel.Expression | feel.Tests | None) -> str:
    return f"`{cell.text.strip()}`" if cell else "none"


@dataclass(frozen=True)
class _Row:
    """A rule's cells under the columns of both versions. A column that it lacks is empty."""

    rule: Rule
    texts: tuple[str, ...]
    meanings: tuple[str | None, ...]


class _Rules:
    def __init__(self, old: Table, new: Table, inputs: Pairs, outputs: Pairs) -> None:
        ins, outs = (
            _aligned(old.inputs, new.inputs, inputs),
            _aligned(old.outputs, new.outputs, outputs),
        )
        self.titles = [title for title, _, _ in ins + outs]
        self.inputs = len(ins)
        self.digests: dict[int, str] = {}
        self.old = [self._row(r, [c[1] for c in ins], [c[1] for c in outs]) for r in old.rules]
        self.new = [self._row(r, [c[2] for c in ins], [c[2] for c in outs]) for r in new.rules]
        self.ordered = any(t.hit_policy not in _UNORDERED and not t.aggregation for t in (old, new))

    def changes(self) -> Iterator[TableChange]:
        pairs = self._pairs()
        kept = set(pairs.values())
        steady = _longest_run(pairs) if self.ordered else set(pairs)
        for position, row in enumerate(self.old):
            if position not in kept:
                rule = row.rule
                yield TableChange(
                    "removed", f"rule {rule.number} is removed: {rule}", old=rule.number
                )
        for position, row in enumerate(self.new):
            rule = row.rule
            if position not in pairs:
                yield TableChange("added", f"rule {rule.number} is added: {rule}", new=rule.number)
                continue
            was = self.old[pairs[position]]
            if was.meanings != row.meanings:
                yield self._changed(was, row)
            if position not in steady:
                sentence = f"rule {was.rule.number} moves to row {rule.number}: {rule}"
                yield TableChange("moved", sentence, was.rule.number, rule.number)

    def _row(self, rule: Rule, inputs: list[int | None], outputs: list[int | None]) -> _Row:
        tests = [None if at is None or rule.tests[at].anything else rule.tests[at] for at in inputs]
        results = [None if at is None else rule.results[at] for at in outputs]
        cells = [*tests, *results]
        for cell in cells:
            if cell and id(cell) not in self.digests:
                self.digests[id(cell)] = digest(cell)
        texts = tuple(cell.text.strip() if cell else "-" for cell in cells)
        return _Row(rule, texts, tuple(self.digests.get(id(cell)) for cell in cells))

    def _pairs(self) -> Pairs:
        pairs: Pairs = {}
        keys: list[Callable[[_Row], Hashable]] = [
            lambda row: row.rule.id and (row.rule.id, row.meanings),
            lambda row: row.meanings,
            lambda row: row.rule.id,
            lambda row: row.meanings[: self.inputs],
        ]
        keys += [_without(column) for column in range(self.inputs)]
        for key in keys:
            _pair(self.old, self.new, key, pairs)
        return pairs

    def _changed(self, was: _Row, row: _Row) -> TableChange:
        cells = tuple(
            CellChange(title, was.texts[at], row.texts[at])
            for at, title in enumerate(self.titles)
            if was.meanings[at] != row.meanings[at]
        )
        old, new = was.rule.number, row.rule.number
        subject = f"rule {new}" if old == new else f"rule {new} (was {old})"
        how = ", and ".join(f"`{c.column}` from `{c.old}` to `{c.new}`" for c in cells)
        return TableChange("changed", f"{subject} changes {how}", old, new, cells)


def _without(column: int) -> Callable[[_Row], Hashable]:
    return lambda row: row.meanings[:column] + row.meanings[column + 1 :]


def _aligned(
    old: Sequence[Input | Output], new: Sequence[Input | Output], pairs: Pairs
) -> list[tuple[str, int | None, int | None]]:
    """Every column of either version: its title, and its position in each."""
    gone = sorted(set(range(len(old))) - set(pairs.values()))
    return [
        *((_title(column), pairs.get(position), position) for position, column in enumerate(new)),
        *((_title(old[position]), position, None) for position in gone),
    ]


def _longest_run(pairs: Pairs) -> set[int]:
    """The most rules that kept their order. The others are the ones that moved."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for position in sorted(pairs):
        length = bisect_left(ends, pairs[position], key=pairs.__getitem__)
        before[position] = ends[length - 1] if length else None
        ends[length : length + 1] = [position]
    run, last = set(), ends[-1] if ends else None
    while last is not None:
        run.add(last)
        last = before[last]
    return run
