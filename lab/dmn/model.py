"""A loaded model: the package's front door."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from lab import feel
from lab.display import drawn
from lab.dmn.boxed import ITEM
from lab.dmn.constant import ConstantTable, Decider
from lab.dmn.decision import Decision
from lab.dmn.document import Read, folder_reader, open_documents, read_file
from lab.dmn.errors import DecisionError
from lab.dmn.explanation import Explanation, explain, traced
from lab.dmn.graph import Graph, build_graph
from lab.dmn.inputs import refuse_misspelling
from lab.dmn.matching import OnHit
from lab.dmn.members import Kind, Reference, needs_of
from lab.dmn.memo import Memo
from lab.dmn.program import Program
from lab.dmn.table import Table
from lab.errors import ExpressionError, Place, UsageError
from lab.feel.types import Type
from lab.files import FilePath

if TYPE_CHECKING:
    import polars as pl

_NOTHING: Mapping[str, Any] = MappingProxyType({})


def load(path: FilePath) -> Model:
    """Reads a DMN file with its imports, and indexes its tables for `decide`."""
    return Model(_sound(load_graph(Path(path))), indexed=True)


def parse(
    data: bytes,
    file: str,
    *,
    names: Iterable[str] = (),
    read: Read | None = None,
    siblings: Iterable[str] = (),
) -> Model:
    """Reads a model from memory.

    `names` are in scope besides the model's own. `read` supplies imports by their path from the
    model's folder; an import without a location is sought by its namespace among `siblings`.
    """
    return Model(_sound(build_graph(open_documents(data, file, read, siblings), frozenset(names))))


def load_graph(path: Path) -> Graph:
    data = read_file(path)
    siblings = sorted(other.name for other in path.parent.glob("*.[dD][mM][nN]"))
    documents = open_documents(data, str(path), folder_reader(path.parent), siblings)
    return build_graph(documents, frozenset())


def _sound(graph: Graph) -> Graph:
    for member in graph.members.values():
        if member.fault and not isinstance(member.fault, DecisionError):
            raise member.fault
    return graph


class Model:
    """A DMN model, from `load` or `parse`."""

    _repr_html_ = drawn

    def __init__(self, graph: Graph, *, indexed: bool = False) -> None:
        self._graph = graph
        self._program = Program(graph)
        self._traced = traced(graph)
        self._deciders: Memo[str, Decider] = Memo(self._decider)
        self.file: str = graph.documents[0].file
        self.name: str = graph.documents[0].root.get("name", "")
        if indexed:
            tabled = (member.name for member in graph.own(Kind.DECISION) if member.tables)
            self._deciders.update({name: self._decider(name) for name in tabled})

    def __repr__(self) -> str:
        return f"<Model {self.file!r}: {', '.join(self.decisions) or 'no decisions'}>"

    @cached_property
    def version(self) -> str:
        """A digest of its file and of those it imports."""
        digests = b"".join(hashlib.sha256(d.data).digest() for d in self._graph.documents)
        return hashlib.sha256(digests).hexdigest()[:16]

    @cached_property
    def decisions(self) -> Mapping[str, Decision]:
        own = self._graph.own(Kind.DECISION)
        called = frozenset(m for m in self._graph.members.values() if m.kind is not Kind.INPUT)
        called -= set(own)
        return MappingProxyType({member.name: Decision(member, called) for member in own})

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names of the input data that it declares."""
        return tuple(member.name for member in self._graph.own(Kind.INPUT))

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        return tuple(table for member in self._graph.members.values() for table in member.tables)

    def top(self) -> str:
        """The one decision that no other reads."""
        read = {path[0] for decision in self.decisions.values() for path in decision.reads}
        tops = [name for name in self.decisions if name not in read] or list(self.decisions)
        if len(tops) != 1:
            help = f"name one of: {', '.join(tops[:20])}" if tops else None
            raise UsageError(f"the model has {len(tops)} top decisions", Place(self.file), help)
        return tops[0]

    def decide(self, decision: str, inputs: Mapping[str, Any] = _NOTHING) -> Any:
        """The conclusion of a decision or a decision service, as a plain value.

        An input that is missing counts as null. One that does not fit its declared type, or a
        broken hit policy, raises `DecisionError`.
        """
        return self._deciders[decision](inputs)

    def explain(self, decision: str, inputs: Mapping[str, Any] = _NOTHING) -> Explanation:
        """The conclusion with the inputs read, the rules hit, and what is missing."""
        return explain(self._traced, self._graph.target(decision), _mapping(inputs), self.version)

    def decide_frame(self, decision: str, frame: Any) -> pl.Series:
        """The conclusion for each row of a Polars or pandas frame whose columns are the inputs."""
        from lab.dmn.frames import decide_frame

        return decide_frame(self._program, self._graph.target(decision), frame)

    def bind(self, on_hit: OnHit | None = None) -> Mapping[str, feel.Evaluator]:
        """Each decision in strict mode, as a function of a scope that holds inputs and siblings.

        `on_hit(table, mask)` hears which rules made each table's result; bit 0 is rule 1.
        """
        return Program(self._graph, strict=True, on_hit=on_hit).bound()

    def check_names(self, known: Iterable[str], item_fields: Any = ()) -> None:
        """Raises for a name that is neither the model's own nor among `known`."""
        outside = set(known)
        for member in self._graph.members.values():
            if member.fault:
                raise ExpressionError(member.fault.message, member.fault.place, member.fault.help)
            own = {n for n, link in member.links.items() if not _is_undeclared(link)}
            names = (outside - {member.name}) | own
            for formula in member.formulas:
                if ITEM in formula.bound:
                    continue  # In a boxed filter, any name may be a field of the item.
                try:
                    formula.parsed.check_names(names | formula.bound, item_fields=item_fields)
                except ExpressionError as error:
                    raise error.located(formula.place, formula.context) from None

    def input_types(self) -> Iterator[tuple[Table, list[Type | None]]]:
        """Each table, with the declared type of what each of its input columns reads."""
        for member in self._graph.members.values():
            bound = frozenset().union(*(formula.bound for formula in member.formulas))
            for table in member.tables:
                yield table, [member.type_of(column.expression, bound) for column in table.inputs]

    def _decider(self, name: str) -> Decider:
        target = self._graph.target(name)
        needed = dict.fromkeys(need.member for need in needs_of(target) if need.member.is_given)
        names = {member.full_name for member in needed}
        start, to_python = self._program.run, feel.to_python

        def decide(given: Mapping[str, Any]) -> Any:
            if not (given if type(given) is dict else _mapping(given)).keys() >= names:
                for member in needed:
                    refuse_misspelling(member, given, self._graph.members)
            return to_python(start(given).conclude(target))

        table = ConstantTable.of(self._program, target)
        return table.decider(decide) if table else decide


def _is_undeclared(link: object) -> bool:
    return (
        isinstance(link, Reference) and link.member.kind is Kind.INPUT and link.member.xml is None
    )


def _mapping(inputs: object) -> Mapping[str, Any]:
    if not isinstance(inputs, Mapping):
        raise UsageError(
            f"the inputs must be a mapping from names to values, not {type(inputs).__name__}",
            help="for a table of inputs, use `decide_frame`",
        )
    return inputs
