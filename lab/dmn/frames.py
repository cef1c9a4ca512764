"""Decides for every row of a frame, by evaluating each distinct case once.

Nothing here knows what a cell or an expression means. Polars only sorts rows into groups that must
have one same answer, and the model's ordinary code then evaluates one row of each group.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from typing import Any

import polars as pl

from lab import feel
from lab.coded import Coded, distinct_rows
from lab.dmn.columns import Column
from lab.dmn.constant import ConstantTable, float_cuts
from lab.dmn.errors import DecisionError
from lab.dmn.inputs import admitter, spellings
from lab.dmn.matching import Matcher
from lab.dmn.members import Kind, Member, Reference, needs_of
from lab.dmn.program import Program, Run
from lab.dmn.series import as_polars, as_series, picked, regions, values_at
from lab.errors import Place, UsageError, did_you_mean

_WORD = 64
_WORDS_AT_ONCE = 8_000_000


def decide_frame(program: Program, target: Member, frame: Any) -> pl.Series:
    given = [need.member for need in needs_of(target) if need.member.is_given]
    given += [target] if target.is_given else target.parameters
    loose = [other for m in (target, *(n.member for n in needs_of(target))) for other in m.loose]
    wanted = {name for member in given + loose for name in spellings(member)}
    columns, height, names = as_polars(frame, wanted)
    inputs = {member: _column_for(member, columns, names) for member in dict.fromkeys(given)}
    inputs |= {member: columns[member.name] for member in loose if member.name in columns}
    rows, table = _Rows(program, inputs, height), ConstantTable.of(program, target)
    if table is None:
        result = _sound(rows.conclusion(target))
        values = as_series(list(map(feel.to_python, result.values)))
    elif (items := _listed_items(table)) is not None:
        result = _sound(rows.matched(table, lambda mask: mask))
        values = picked(items, [_positions(table, mask) for mask in result.values])
    else:
        result = _sound(rows.matched(table, table.plain))
        values = as_series(result.values)
    return values.gather(result.codes).alias(target.name)


def _listed_items(table: ConstantTable) -> pl.Series | None:
    """What each rule adds to the list, then the default, if Polars can pick the lists from them."""
    if not table.lists_rules:
        return None
    allowed, rules = table.matcher.allowed, table.matcher.table.rules
    alone = [table.plain(1 << row | allowed) for row in range(len(rules))]
    alone += [table.plain(allowed)] if table.matcher.table.has_default else []
    if not all(isinstance(result, list) and len(result) == 1 for result in alone):
        return None
    items = as_series([result[0] for result in alone])
    return None if items.dtype in (pl.Object, pl.Null) else items


def _positions(table: ConstantTable, mask: int | None) -> int | None:
    allowed = table.matcher.allowed
    if not mask:
        return None
    return mask if mask == allowed and table.matcher.table.has_default else mask ^ allowed


def _sound(result: Coded[Any]) -> Coded[Any]:
    """Raises the error of the first row that has one."""
    failed = [code for code, value in enumerate(result.values) if type(value) is DecisionError]
    if failed and len(rows := result.codes.is_in(failed).arg_true()):
        error, others = result.values[result.codes[rows[0]]], len(rows) - 1
        where = f"in row {rows[0]} (from 0)" + (f" and {others:,} more" if others else "")
        raise DecisionError(f"{where}, {error.message}", error.place, error.help)
    for code in failed:
        result.values[code] = None
    return result


def _column_for(member: Member, columns: dict[str, pl.Series], names: list[str]) -> pl.Series:
    for name in spellings(member):
        if name in columns:
            return columns[name]
    raise UsageError(
        f"the frame has no column `{member.full_name}`",
        Place(member.document.file),
        did_you_mean(member.name, names) or "add it, filled with nulls if it is unknown",
    )


class _Rows:
    """A `DecisionError` among a column's values stands for the rows that raised it."""

    def __init__(self, program: Program, inputs: dict[Member, pl.Series], height: int) -> None:
        self._program = program
        self._inputs = inputs
        self._height = height
        self._coded: dict[Member, Coded[Any]] = {}
        members = program.graph.members.values()
        self._functions = frozenset(m for m in members if m.kind in (Kind.KNOWLEDGE, Kind.SERVICE))

    def conclusion(self, target: Member) -> Coded[Any]:
        if target.kind is Kind.SERVICE:
            return self._each_case(self._inputs, lambda run: run.call(target))
        return self._of(target)

    def _of(self, member: Member) -> Coded[Any]:
        if member not in self._coded:
            if member in self._inputs:
                self._coded[member] = self._admitted(member, self._inputs[member])
            elif table := ConstantTable.of(self._program, member):
                self._coded[member] = self.matched(table, table.result)
            else:
                step = self._program.step(member)
                self._coded[member] = self._each_case(self._operands(member), step)
        return self._coded[member]

    def _admitted(self, member: Member, groups: pl.Series) -> Coded[Any]:
        codes, firsts = distinct_rows([groups], self._height)
        return Coded(codes, _attempts(admitter(member), values_at(self._inputs[member], firsts)))

    def _operands(self, member: Member) -> list[Member]:
        """The inputs and decisions whose values settle the member's."""
        needs = list(needs_of(member, through=self._functions))
        loose = [other for m in (member, *(need.member for need in needs)) for other in m.loose]
        return [other for other in loose if other in self._inputs] + [
            need.member
            for need in needs
            if need.member.is_given or not (need.in_service or need.member in self._functions)
        ]

    def _each_case(self, members: Iterable[Member], evaluate: Callable[[Run], Any]) -> Coded[Any]:
        return self._combine({member.key: self._of(member) for member in members}, evaluate)

    def _combine(
        self, operands: dict[str, Coded[Any]], evaluate: Callable[[Run], Any]
    ) -> Coded[Any]:
        if len(operands) == 1:
            (only,) = operands.values()
            codes, columns = only.codes, [only.values]
        else:
            codes, firsts = distinct_rows([c.codes for c in operands.values()], self._height)
            columns = [
                [coded.values[code] for code in coded.codes.gather(firsts).to_list()]
                for coded in operands.values()
            ]
        any_failed = any(DecisionError in map(type, column) for column in columns)

        def one(case: tuple[Any, ...]) -> Any:
            run = self._program.run({})
            run.update(zip(operands, case, strict=True))
            if any_failed:
                _raise_when_read(run)
            return evaluate(run)

        cases = zip(*columns, strict=True) if columns else [()] * min(1, self._height)
        return Coded(codes, _attempts(one, cases))

    def matched(self, table: ConstantTable, result: Callable[[int], Any]) -> Coded[Any]:
        """Matches a column at a time, however many distinct cases the rows make."""
        columns = [self._masks(table, column) for column in table.matcher.columns]
        sound = [Coded(c.codes, [m if type(m) is int else 0 for m in c.values]) for c in columns]
        matched = _intersect(sound, table.matcher, self._height)
        codes, results = matched.codes, _attempts(result, matched.values)
        for column in reversed(columns):
            failed = pl.Series([type(mask) is not int for mask in column.values], dtype=pl.Boolean)
            if failed.any():
                codes = (column.codes + len(results)).zip_with(failed.gather(column.codes), codes)
                results += [None if type(mask) is int else mask for mask in column.values]
        return Coded(codes, results)

    def _masks(self, table: ConstantTable, column: Column) -> Coded[Any]:
        member, expression = table.member, column.header.expression
        evaluate = self._program.within(member, partial(table.mask, column))
        if source := table.source(column):
            coded = self._by_region(*source, table.numbers(column, source[0]))
            return self._combine({source[0].key: coded}, evaluate)
        links = [member.links.get(path[0]) for path in (expression.reads if expression else ())]
        sources = [link.member for link in links if isinstance(link, Reference)]
        if len(sources) != len(links) or member.loose or not self._functions.isdisjoint(sources):
            return self._each_case(self._operands(member), evaluate)
        return self._each_case(sources, evaluate)

    def _by_region(self, source: Member, fields: feel.Path, points: list[Any] | None) -> Coded[Any]:
        """Rows that differ only in other fields, or between the same two constants, are alike."""
        series = self._inputs[source]
        for name in fields:
            if not isinstance(series.dtype, pl.Struct) or name not in series.struct.fields:
                return self._of(source)
            series = series.struct.field(name)
        groups = None if points is None else regions(series, float_cuts(points))
        if groups is None:
            return self._admitted(source, series) if fields else self._of(source)
        return self._admitted(source, groups)


def _attempts(work: Callable[[Any], Any], cases: Iterable[Any]) -> list[Any]:
    results = []
    for case in cases:
        try:
            results.append(work(case))
        except DecisionError as error:
            results.append(error.with_traceback(None))
    return results


def _raise_when_read(run: Run) -> None:
    """As in `decide`, a decision that failed matters only to logic that reads it."""
    failed = {key: value for key, value in run.items() if isinstance(value, DecisionError)}
    for key in failed:
        del run[key]
    run.local = {key: member for key, member in run.local.items() if key not in failed}
    run.outer = _Failures(failed)


@dataclass(frozen=True)
class _Failures:
    errors: dict[str, DecisionError]

    def __getitem__(self, key: str) -> feel.Value:
        raise self.errors[key].with_traceback(None)


def _intersect(columns: list[Coded[Any]], matcher: Matcher, height: int) -> Coded[Any]:
    """ANDs each row's masks, as 64-bit words."""
    everything = Coded(pl.zeros(height, pl.UInt32, eager=True), [2 * matcher.allowed - 1])
    columns = columns or [everything]
    shifts = range(0, matcher.width, _WORD)
    words = [[_words(column.values, shift) for column in columns] for shift in shifts]
    known: dict[int, int] = {}
    parts = [pl.Series(dtype=pl.UInt32)]
    batch = max(1, _WORDS_AT_ONCE // len(shifts))
    for start in range(0, height, batch):
        codes = [column.codes.slice(start, batch) for column in columns]
        anded = [reduce(and_, map(pl.Series.gather, by_column, codes)) for by_column in words]
        local, firsts = distinct_rows(_telling_apart(anded, matcher), len(codes[0]))
        masks = [0] * len(firsts)
        for shift, word in zip(shifts, anded, strict=True):
            bits = word.gather(firsts).to_list()
            masks = [mask | more << shift for mask, more in zip(masks, bits, strict=True)]
        renumbered = [known.setdefault(mask, len(known)) for mask in masks]
        parts.append(pl.Series(renumbered, dtype=pl.UInt32).gather(local))
    return Coded(pl.concat(parts), list(known))


def _words(masks: list[int], shift: int) -> pl.Series:
    return pl.Series([mask >> shift & 2**_WORD - 1 for mask in masks], dtype=pl.UInt64)


def _telling_apart(words: list[pl.Series], matcher: Matcher) -> list[pl.Series]:
    """As little of the masks as settles the result: under FIRST, the lowest bit's position."""
    if matcher.table.hit_policy != "FIRST":
        return words
    position = words[-1].bitwise_trailing_zeros()
    for word in reversed(words[:-1]):
        position = word.bitwise_trailing_zeros().zip_with(word != 0, position + _WORD)
    return [position]
