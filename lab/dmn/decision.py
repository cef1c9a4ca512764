"""What can be said of a decision without evaluating it."""

from __future__ import annotations

from functools import cached_property

from lab import feel
from lab.dmn.canonical import digest
from lab.dmn.members import Kind, Member, Need, Reference, needs_of
from lab.dmn.table import Table
from lab.errors import Place
from lab.feel import tree


class Decision:
    """One decision, together with the knowledge models, services and imports that it calls."""

    def __init__(self, member: Member, callable_members: frozenset[Member]) -> None:
        assert member.xml is not None
        self.name: str = member.name
        self.id: str | None = member.xml.get("id")
        self.place: Place = member.place
        self._member = member
        self._callable = callable_members

    def __repr__(self) -> str:
        return f"<Decision {self.name!r} at {self.place}>"

    @cached_property
    def reads(self) -> frozenset[feel.Path]:
        """The paths that it reads from outside. Another decision is its name alone."""
        paths: set[feel.Path] = {
            (feel.NOW,) for member in self._evaluated if (feel.NOW,) in member.reads
        }
        for need in self._needs:
            if need.member.kind is Kind.INPUT:
                paths.add((need.member.name, *need.fields))
            elif self._is_outside(need):
                paths.add((need.member.name,))
        return frozenset(paths)

    @cached_property
    def formulas(self) -> tuple[feel.Expression | feel.Tests, ...]:
        """Every expression and cell that it can evaluate."""
        return tuple(formula.parsed for member in self._evaluated for formula in member.formulas)

    @cached_property
    def strings(self) -> frozenset[str]:
        """Its string literals."""
        return frozenset(text for parsed in self.formulas for text in parsed.strings)

    @cached_property
    def trees(self) -> tuple[tree.Node, ...]:
        """The tree of every expression and cell that it can evaluate."""
        written = [parsed.tree for parsed in self.formulas]
        # An input that goes by another name here must show under the name it has outside.
        renamed = [
            tree.Name(link.member.name)
            for member in self._evaluated
            for name, link in member.links.items()
            if isinstance(link, Reference) and link.member.kind is Kind.INPUT
            if link.member.name != name
        ]
        renamed += [
            tree.Name(inner.name)
            for member in self._evaluated
            for link in member.links.values()
            if not isinstance(link, Reference)
            for inner in link.values()
            if inner.kind is Kind.INPUT
        ]
        return (*written, *renamed)

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """Every table that it evaluates itself, nested ones and those it calls included."""
        return tuple(table for member in self._evaluated for table in member.tables)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that can change its conclusion, except the sibling decisions it reads."""
        inputs = {n.member for n in self._needs if n.member.kind is Kind.INPUT and n.member.type}
        members = (*self._evaluated, *sorted(inputs, key=lambda member: member.key))
        return digest([_meaning(member) for member in members])

    @cached_property
    def _needs(self) -> list[Need]:
        return list(needs_of(self._member, through=self._callable))

    @cached_property
    def _evaluated(self) -> list[Member]:
        inside = (need.member for need in self._needs if not self._is_outside(need))
        return list(dict.fromkeys((self._member, *inside)))

    def _is_outside(self, need: Need) -> bool:
        if need.member in self._callable:
            return False
        return need.member.is_given or not need.in_service


def _meaning(member: Member) -> tuple[object, ...]:
    links = [
        (name, link.member.key, link.output)
        if isinstance(link, Reference)
        else (name, sorted(inner.key for inner in link.values()))
        for name, link in sorted(member.links.items())
    ]
    parameters = [(parameter.key, parameter.type) for parameter in member.parameters]
    outputs = [output.key for output in member.outputs]
    return member.kind, member.key, member.type, member.logic, links, parameters, outputs
