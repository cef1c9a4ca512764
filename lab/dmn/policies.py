"""Hit policies: from the rules that matched to the table's result."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lab import feel
from lab.dmn.errors import DecisionError
from lab.dmn.table import Output, Table, is_closed, rows_in
from lab.feel import tree

Outcome = tuple[feel.Value, int]
"""A result, and the mask of the rules that made it."""


class Invalid(Exception):
    """A value is not one that its column allows, so the table has no result."""


class Policy:
    def __init__(self, table: Table, *, strict: bool, remember: bool = True) -> None:
        self.table = table
        self._strict = strict
        self._constant_rows: dict[int, feel.Value] = {}
        self._ranks: dict[int, tuple[int, ...]] = {}
        cells = [cell for rule in table.rules for cell in rule.results]
        cells += [output.default for output in table.outputs]
        self._compiled: dict[int, Callable[..., feel.Value]] = {}
        self.is_constant = remember and all(
            map(is_closed, [*cells, *(o.allowed for o in table.outputs)])
        )
        """Whether the matched rules alone settle the result, and it may be remembered."""
        concluders: dict[str, Callable[[int, feel.Scope], Outcome]] = {
            "UNIQUE": self._unique,
            "FIRST": self._first,
            "ANY": self._any,
            "PRIORITY": self._priority,
            "OUTPUT ORDER": self._output_order,
            "RULE ORDER": self._collect,
            "COLLECT": self._aggregate if table.aggregation else self._collect,
        }
        self._conclude = concluders[table.hit_policy]

    def conclude(self, matched: int, scope: feel.Scope) -> Outcome:
        if matched:
            return self._conclude(matched, scope)
        table = self.table
        if table.has_default:
            default = self._record(tuple(output.default for output in table.outputs), scope)
            return [default] if table.gives_list else default, 0
        if table.aggregation == "COUNT":
            return self._aggregate(0, scope)
        return [] if table.gives_list else None, 0

    def row(self, row: int, scope: feel.Scope) -> feel.Value:
        if row in self._constant_rows:
            return self._constant_rows[row]
        value = self._record(self.table.rules[row].results, scope)
        if self.is_constant and value is not None:
            self._constant_rows[row] = value
        return value

    def rank(self, row: int, scope: feel.Scope) -> tuple[int, ...]:
        """Where the row's outputs stand among the allowed values: lower comes first."""
        if row in self._ranks:
            return self._ranks[row]
        value = self.row(row, scope)
        rank = tuple(
            _position(value[output.name] if output.name else value, output.allowed, scope)
            for output in self.table.outputs
            if output.allowed
        )
        if self.is_constant:
            self._ranks[row] = rank
        return rank

    def _record(self, cells: tuple[feel.Expression | None, ...], scope: feel.Scope) -> feel.Value:
        outputs = self.table.outputs
        if len(outputs) == 1:
            return self._cell(cells[0], outputs[0], scope)
        return {o.name: self._cell(cell, o, scope) for cell, o in zip(cells, outputs, strict=True)}

    def _cell(self, cell: feel.Expression | None, output: Output, scope: feel.Scope) -> feel.Value:
        if cell and not isinstance(cell.tree, tree.Literal):
            value = self._compile(cell)(scope)
        else:
            value = cell and feel.constant(cell.tree)
        if output.type:
            value = feel.coerce(value, output.type, strict=self._strict)
        if output.allowed and value is not None:
            allows = self._compile(output.allowed)
            for item in value if isinstance(value, list) else [value]:
                if allows(item, scope) is not True:
                    raise Invalid(
                        f"the output {feel.show(item)} is not among the allowed values of "
                        f"`{output.label}`: {output.allowed.text.strip()}"
                    )
        return value

    def _compile(self, cell: feel.Expression | feel.Tests) -> Callable[..., feel.Value]:
        if id(cell) not in self._compiled:
            self._compiled[id(cell)] = cell.compile(strict=self._strict)
        return self._compiled[id(cell)]

    def _first(self, matched: int, scope: feel.Scope) -> Outcome:
        first = matched & -matched
        return self.row(first.bit_length() - 1, scope), first

    def _unique(self, matched: int, scope: feel.Scope) -> Outcome:
        if matched & matched - 1:
            raise self._violation(matched, "", "make the rules exclude one another, or use FIRST")
        return self._first(matched, scope)

    def _any(self, matched: int, scope: feel.Scope) -> Outcome:
        first, *others = self._collect(matched, scope)[0]
        if any(feel.key(other) != feel.key(first) for other in others):
            help = "rules that overlap must give the same output"
            raise self._violation(matched, " with different outputs", help)
        return first, matched

    def _priority(self, matched: int, scope: feel.Scope) -> Outcome:
        winner = self._ranked(matched, scope)[0]
        return self.row(winner, scope), 1 << winner

    def _output_order(self, matched: int, scope: feel.Scope) -> Outcome:
        return [self.row(row, scope) for row in self._ranked(matched, scope)], matched

    def _ranked(self, matched: int, scope: feel.Scope) -> list[int]:
        if not any(output.allowed for output in self.table.outputs):
            values = self._collect(matched, scope)[0]
            if len({feel.key(value) for value in values}) > 1:
                help = "list the output's allowed values, the highest priority first"
                raise self._violation(matched, " and nothing ranks their outputs", help)
        return sorted(rows_in(matched), key=lambda row: self.rank(row, scope))

    def _collect(self, matched: int, scope: feel.Scope) -> Outcome:
        return [self.row(row, scope) for row in rows_in(matched)], matched

    def _aggregate(self, matched: int, scope: feel.Scope) -> Outcome:
        table, totals = self.table, {}
        function = feel.builtin(str(table.aggregation).lower())
        rows = [(table.rules[row], self.row(row, scope)) for row in rows_in(matched)]
        for position, output in enumerate(table.outputs):
            values = [
                value[output.name] if output.name else value
                for rule, value in rows
                if rule.results[position] or table.aggregation == "COUNT"
            ]
            totals[output.name] = feel.call(function, [values], strict=self._strict)
        return totals if len(totals) > 1 else totals[""], matched

    def _violation(self, matched: int, how: str, help: str) -> Exception:
        table, rules = self.table, self.table.rules_in(matched)
        message = (
            f"{rules_in_words([rule.number for rule in rules])} of `{table.name}` match "
            f"together{how}, which its hit policy {table.hit_policy} forbids"
        )
        return (
            feel.Failed(message) if self._strict else DecisionError(message, rules[1].place, help)
        )


def rules_in_words(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"rule {numbers[0]}"
    last = str(numbers[-1]) if len(numbers) <= 10 else f"{len(numbers) - 9} more"
    return f"rules {', '.join(map(str, numbers[:-1][:9]))} and {last}"


@cache
def _is_in() -> feel.Evaluator:
    return feel.parse("value in choice").compile()


def _position(value: feel.Value, allowed: feel.Tests, scope: feel.Scope) -> int:
    choices = allowed.constants
    if choices is None:
        choices = tuple(feel.compile_tree(test)(scope) for test in allowed.tree.tests)
    is_in = _is_in()
    found = (n for n, c in enumerate(choices) if is_in({"value": value, "choice": c}) is True)
    return next(found, len(choices))
