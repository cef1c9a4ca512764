"""A decision table as it was written. Fields marked `compare=False` cannot change its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lab import feel
from lab.display import drawn
from lab.errors import Place
from lab.feel import tree
from lab.feel.types import Type

SINGLE_HIT = ("UNIQUE", "FIRST", "PRIORITY", "ANY")
HIT_POLICIES = (*SINGLE_HIT, "COLLECT", "RULE ORDER", "OUTPUT ORDER")
AGGREGATIONS = ("SUM", "COUNT", "MIN", "MAX")


@dataclass(frozen=True, eq=False, slots=True)
class Input:
    label: str = field(compare=False)
    expression: feel.Expression | None
    """None where the header is empty: each cell is then a condition of its own."""
    type: Type | None
    allowed: feel.Tests | None
    whole: bool = field(compare=False)
    """Whether the column is declared to hold integers."""

    @property
    def text(self) -> str:
        return self.expression.text.strip() if self.expression else self.label


@dataclass(frozen=True, eq=False, slots=True)
class Output:
    name: str
    """Its key in the result. A lone output has no key, and this is empty."""
    label: str = field(compare=False)
    type: Type | None
    allowed: feel.Tests | None
    default: feel.Expression | None


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    number: int = field(compare=False)
    """Its row, from 1."""
    id: str | None = field(compare=False)
    place: Place = field(compare=False)
    annotation: str = field(compare=False)
    tests: tuple[feel.Tests, ...] = field(repr=False)
    results: tuple[feel.Expression | None, ...] = field(repr=False)
    """None for an empty cell."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The text of each input cell."""
        return tuple(cell.text.strip() or "-" for cell in self.tests)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The text of each output cell."""
        return tuple(cell.text.strip() if cell else "" for cell in self.results)

    def __str__(self) -> str:
        return f"{' | '.join(self.inputs)} -> {' | '.join(self.outputs)}".strip()


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    name: str = field(compare=False)
    """Its decision's or knowledge model's name, then the way to it if it is nested."""
    place: Place = field(compare=False)
    hit_policy: str
    aggregation: str | None
    inputs: tuple[Input, ...] = field(repr=False)
    outputs: tuple[Output, ...] = field(repr=False)
    rules: tuple[Rule, ...] = field(repr=False)

    _repr_html_ = drawn

    @property
    def gives_list(self) -> bool:
        return self.hit_policy not in SINGLE_HIT and self.aggregation is None

    @property
    def has_default(self) -> bool:
        return any(output.default for output in self.outputs)

    def rules_in(self, mask: int) -> tuple[Rule, ...]:
        """The rules of a bit mask, in which bit 0 is rule 1."""
        return tuple([self.rules[row] for row in rows_in(mask)])


def rows_in(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def loose_names(parsed: feel.Expression | feel.Tests) -> set[str]:
    """Undeclared names within filters: fields of the items, or else values from the scope."""
    if "[" not in parsed.text:
        return set()
    filters = (node for node in tree.walk(parsed.tree) if isinstance(node, tree.Filter))
    nodes = [node for outer in filters for node in tree.walk(outer.selector)]
    called = {id(node.function) for node in nodes if isinstance(node, tree.Call)}
    names = {node.name for node in nodes if isinstance(node, tree.Name) and id(node) not in called}
    return names - parsed.names - {"item", tree.INPUT}


def is_closed(parsed: feel.Expression | feel.Tests | None) -> bool:
    """Whether it reads nothing from the scope."""
    if parsed is None or isinstance(parsed.tree, tree.Literal):
        return True
    if isinstance(parsed, feel.Tests) and parsed.is_literal:
        return True
    return not (parsed.reads or loose_names(parsed))
