"""Decides for every row of a frame, by evaluating each distinct case once.

Nothing here knows what a cell or an expression means. Polars only sorts rows into groups that must
have one same answer, and the model's ordinary code then evaluates one row of each group.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from lab import feel
from lab.dmn.columns import Column, points_of
from lab.dmn.errors import DecisionError
from lab.dmn.inputs import admitter, spellings
from lab.dmn.items import unwrapped
from lab.dmn.matching import Matcher, TableLogic
from lab.dmn.members import Kind, Member, Reference, needs_of
from lab.dmn.program import Program, Run
from lab.dmn.series import as_polars, as_series, distinct_rows, regions, values_at
from lab.dmn.table import is_closed
from lab.errors import Place, UsageError, did_you_mean
from lab.feel import tree

_WORD = 64
_WORDS_AT_ONCE = 8_000_000


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values, and each row's position among them."""

    codes: pl.Series
    values: list[Any]
    """A `DecisionError` stands for the rows in which evaluation raised it."""


def decide_frame(program: Program, target: Member, frame: Any) -> pl.Series:
    given = [need.member for need in needs_of(target) if need.member.is_given]
    given += [target] if target.is_given else target.parameters
    loose = [other for m in (target, *(n.member for n in needs_of(target))) for other in m.loose]
    wanted = {name for member in given + loose for name in spellings(member)}
    columns, height, names = as_polars(frame, wanted)
    inputs = {member: _column_for(member, columns, names) for member in dict.fromkeys(given)}
    inputs |= {member: columns[member.name] for member in loose if member.name in columns}
    result = _Rows(program, inputs, height).conclusion(target)
    for code, value in enumerate(result.values):
        if isinstance(value, DecisionError):
            row = (result.codes == code).arg_max()
            raise DecisionError(f"in row {row} (from 0), {value.message}", value.place, value.help)
    values = [feel.to_python(value) for value in result.values]
    return as_series(target.name, values).gather(result.codes)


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
    def __init__(self, program: Program, inputs: dict[Member, pl.Series], height: int) -> None:
        self._program = program
        self._inputs = inputs
        self._height = height
        self._coded: dict[Member, Coded] = {}
        members = program.graph.members.values()
        self._functions = frozenset(m for m in members if m.kind in (Kind.KNOWLEDGE, Kind.SERVICE))

    def conclusion(self, target: Member) -> Coded:
        if target.kind is Kind.SERVICE:
            return self._each_case(self._inputs, lambda run: run.call(target))
        return self._of(target)

    def _of(self, member: Member) -> Coded:
        if member not in self._coded:
            if member in self._inputs:
                self._coded[member] = self._admitted(member, self._inputs[member])
            else:
                self._coded[member] = self._table(member) or self._each_case(
                    self._operands(member), self._program.step(member)
                )
        return self._coded[member]

    def _admitted(self, member: Member, groups: pl.Series) -> Coded:
        codes, firsts = distinct_rows([groups], self._height)
        return Coded(codes, list(map(admitter(member), values_at(self._inputs[member], firsts))))

    def _operands(self, member: Member) -> list[Member]:
        """The inputs and decisions whose values settle the member's."""
        needs = list(needs_of(member, through=self._functions))
        loose = [other for m in (member, *(need.member for need in needs)) for other in m.loose]
        return [other for other in loose if other in self._inputs] + [
            need.member
            for need in needs
            if need.member.is_given or not (need.in_service or need.member in self._functions)
        ]

    def _each_case(self, members: Iterable[Member], evaluate: Callable[[Run], Any]) -> Coded:
        return self._combine({member.key: self._of(member) for member in members}, evaluate)

    def _combine(self, operands: dict[str, Coded], evaluate: Callable[[Run], Any]) -> Coded:
        codes, firsts = distinct_rows([coded.codes for coded in operands.values()], self._height)
        columns = [
            [coded.values[code] for code in coded.codes.gather(firsts).to_list()]
            for coded in operands.values()
        ]
        any_failed = any(DecisionError in map(type, column) for column in columns)
        results = []
        for case in zip(*columns, strict=True) if columns else [()] * len(firsts):
            run = self._program.run({})
            run.update(zip(operands, case, strict=True))
            if any_failed:
                _raise_when_read(run)
            try:
                results.append(evaluate(run))
            except DecisionError as error:
                results.append(error)
        return Coded(codes, results)

    def _table(self, member: Member) -> Coded | None:
        """A table of constants is matched a column at a time, however many cases its rows make."""
        node, coercions = member.logic, []
        while isinstance(node, tree.Coerce):
            node, coercions = node.operand, [node.type, *coercions]
        if member.fault or not (
            isinstance(node, tree.Native) and isinstance(node.build, TableLogic)
        ):
            return None
        matcher = Matcher(node.build, strict=False)
        cells = (cell for column in matcher.columns for cell in column.varying)
        if not matcher.policy.is_constant or not all(is_closed(cell.tests) for cell in cells):
            return None
        columns = [self._masks(member, column) for column in matcher.columns]
        if any(isinstance(mask, DecisionError) for coded in columns for mask in coded.values):
            return None
        matched = _intersect(columns, matcher.width, self._height)
        results = []
        for mask in matched.values:
            try:
                result = matcher.result_of(mask)
                for type in coercions:
                    result = feel.coerce(result, type)
            except DecisionError as error:
                result = error
            results.append(result)
        return Coded(matched.codes, results)

    def _masks(self, member: Member, column: Column) -> Coded:
        def mask(scope: feel.Scope) -> int:
            value = column.read(scope)
            return column.narrow(column.lookups[type(value)](value), value, scope)

        expression = column.header.expression
        evaluate = self._program.within(member, mask)
        links = [member.links.get(path[0]) for path in (expression.reads if expression else ())]
        sources = [link.member for link in links if isinstance(link, Reference)]
        if len(sources) != len(links) or member.loose or not self._functions.isdisjoint(sources):
            return self._each_case(self._operands(member), evaluate)
        path = expression and tree.path_of(expression.tree)
        if path and sources and sources[0] in self._inputs and not column.varying:
            if (coded := self._by_region(sources[0], path[1:], column)) is not None:
                return self._combine({sources[0].key: coded}, evaluate)
        return self._each_case(sources, evaluate)

    def _by_region(self, source: Member, fields: feel.Path, column: Column) -> Coded | None:
        """Numbers between the same two constants need not be told apart."""
        shape, limits = unwrapped(source.type)
        if any(tests.constants is None for tests in limits):
            return None
        series = self._inputs[source]
        for name in fields:
            if shape is not None or not isinstance(series.dtype, pl.Struct):
                return None  # A declared structure is checked whole, so every field counts.
            if name not in series.struct.fields:
                return None
            series = series.struct.field(name)
        points = column.points + [p for tests in limits for p in points_of(tests.constants or ())]
        groups = regions(series, [point for point in points if type(point) in (int, Decimal)])
        return self._admitted(source, series if groups is None else groups)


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


def _intersect(columns: list[Coded], width: int, height: int) -> Coded:
    """ANDs each row's masks, as 64-bit words."""
    shifts, everything = range(0, width, _WORD), (1 << width) - 1
    if not columns:
        return Coded(pl.zeros(height, pl.UInt32, eager=True), [everything] if height else [])
    words = [
        [
            pl.Series(
                [(mask & everything) >> s & 2**_WORD - 1 for mask in c.values], dtype=pl.UInt64
            )
            for s in shifts
        ]
        for c in columns
    ]
    known: dict[int, int] = {}
    parts = [pl.Series(dtype=pl.UInt32)]
    batch = max(1, _WORDS_AT_ONCE // len(shifts))
    for start in range(0, height, batch):
        codes = [column.codes.slice(start, batch) for column in columns]
        anded = [word.gather(codes[0]) for word in words[0]]
        for column_words, column_codes in zip(words[1:], codes[1:], strict=True):
            anded = [a & w.gather(column_codes) for a, w in zip(anded, column_words, strict=True)]
        local, firsts = distinct_rows(anded, len(codes[0]))
        masks = [0] * len(firsts)
        for shift, word in zip(shifts, anded, strict=True):
            masks = [
                m | w << shift for m, w in zip(masks, word.gather(firsts).to_list(), strict=True)
            ]
        renumbered = [known.setdefault(mask, len(known)) for mask in masks]
        parts.append(pl.Series(renumbered, dtype=pl.UInt32).gather(local))
    return Coded(pl.concat(parts), list(known))
