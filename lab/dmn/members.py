"""The members of a requirement graph: input data, decisions, knowledge models and services."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from lab import feel
from lab.dmn.document import Document
from lab.dmn.formulas import Formula
from lab.dmn.items import unwrapped
from lab.dmn.table import Table
from lab.errors import LabError, Place
from lab.feel import tree
from lab.feel.types import ContextOf, Type
from lab.xmlfile import Element


class Kind(StrEnum):
    INPUT = "input"
    DECISION = "decision"
    KNOWLEDGE = "knowledge model"
    SERVICE = "decision service"


@dataclass(eq=False, repr=False)
class Member:
    kind: Kind
    name: str
    document: Document
    xml: Element | None = None
    """None for an input that expressions read though the file does not declare it."""
    key: str = ""
    """Its name in a run's scope: distinct in the model, and its own name where that is free."""
    type: Type | None = None
    logic: tree.Node | None = None
    formulas: list[Formula] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    reads: frozenset[feel.Path] = frozenset()
    links: dict[str, Link] = field(default_factory=dict)
    """What each name that its logic reads stands for. Only the clock has no link."""
    loose: list[Member] = field(default_factory=list)
    """Undeclared inputs that it reads only if a filter's items have no field of that name."""
    parameters: list[Member] = field(default_factory=list)
    """A service's input data, then its input decisions."""
    outputs: list[Member] = field(default_factory=list)
    fault: LabError | None = None
    """Why it cannot be evaluated."""

    @property
    def place(self) -> Place:
        return Place(self.document.file, None if self.xml is None else self.xml.sourceline)

    @property
    def full_name(self) -> str:
        return self.document.prefix + self.name

    @property
    def is_given(self) -> bool:
        """Whether its value comes from outside: an input, or a decision that a person makes."""
        return self.kind in (Kind.INPUT, Kind.DECISION) and not (self.logic or self.fault)

    def __repr__(self) -> str:
        return f"{self.kind} `{self.full_name}`"

    def type_of(self, expression: feel.Expression | None, bound: frozenset[str]) -> Type | None:
        """The declared type of a path that its logic reads, unless it starts at a bound name."""
        path = expression and tree.path_of(expression.tree)
        link = self.links.get(path[0]) if path and path[0] not in bound else None
        if not path or not isinstance(link, Reference) or link.output:
            return None
        found = link.member.type
        for name in path[1:]:
            shape = unwrapped(found)[0]
            found = dict(shape.fields).get(name) if isinstance(shape, ContextOf) else None
        return found

    def needs(self) -> Iterator[tuple[Member, feel.Path]]:
        """The members that it reads directly, each with the fields read of it."""
        for name, *rest in sorted(self.reads):
            link = self.links.get(name)
            if isinstance(link, Reference):
                yield link.member, tuple(rest)
            elif link is not None:
                for inner, member in link.items():
                    if not rest or rest[0] == inner:
                        yield member, tuple(rest[1:])
        for output in self.outputs:
            yield output, ()


@dataclass(frozen=True, slots=True)
class Reference:
    member: Member
    output: str | None = None
    """One output column of its result, where that is read by its own name."""


Link = Reference | Mapping[str, Member]
"""A member, or the members read through an import's name."""


@dataclass(frozen=True, slots=True)
class Need:
    reader: Member
    member: Member
    fields: feel.Path
    in_service: bool
    """Whether it is evaluated afresh, within a service that was called."""


def needs_of(start: Member, *, through: frozenset[Member] | None = None) -> Iterator[Need]:
    """Walks down the graph. Outside a service it stops at the members not in `through`."""
    first: tuple[Member, frozenset[Member], bool] = (start, frozenset(), False)
    pending, seen = [first], {first}
    for reader, passed, in_service in pending:
        if reader.kind is Kind.SERVICE:
            passed, in_service = passed | set(reader.parameters), True
        for member, fields in reader.needs():
            if member in passed:
                continue
            yield Need(reader, member, fields, in_service)
            step = (member, passed, in_service)
            if step not in seen and (through is None or in_service or member in through):
                seen.add(step)
                pending.append(step)
