"""Builds the requirement graph: reads each member's logic, and settles what its names mean."""

from __future__ import annotations

import graphlib
from collections import Counter
from dataclasses import dataclass

from lab import feel
from lab.dmn import signavio
from lab.dmn.boxed import Boxes, returning, typed
from lab.dmn.calls import foreign_call
from lab.dmn.document import Document, child, children, name_of, tag
from lab.dmn.errors import DecisionError
from lab.dmn.formulas import Formulas, Vocabulary
from lab.dmn.items import read_items
from lab.dmn.members import Kind, Member, Reference
from lab.dmn.scoping import Scoping, View
from lab.dmn.table import loose_names
from lab.errors import LabError, ModelError, Place, UsageError, did_you_mean
from lab.feel import tree
from lab.xmlfile import Element

MAX_CHAIN = 100

_KINDS = {
    "inputData": Kind.INPUT,
    "decision": Kind.DECISION,
    "businessKnowledgeModel": Kind.KNOWLEDGE,
    "decisionService": Kind.SERVICE,
}
_FIELDS = ("{*}itemComponent", "{*}variable", "{*}output", "{*}column", "{*}parameter")


@dataclass(frozen=True)
class Graph:
    documents: list[Document]
    members: dict[str, Member]
    """By key."""

    def own(self, kind: Kind) -> list[Member]:
        """The members that the first file declares."""
        return [
            member
            for member in self.members.values()
            if member.kind is kind
            and member.document is self.documents[0]
            and member.xml is not None
        ]

    def target(self, name: str) -> Member:
        """The decision or decision service that a caller means, by its name or else its id."""
        if (member := self.members.get(name)) and member.kind in (Kind.DECISION, Kind.SERVICE):
            return member
        choices = self.own(Kind.DECISION) + self.own(Kind.SERVICE)
        for member in choices:
            if member.xml is not None and name in (member.name, member.xml.get("id")):
                return member
        names = [member.name for member in choices]
        raise UsageError(
            f"the model has no decision `{name}`",
            Place(self.documents[0].file),
            did_you_mean(str(name), names) or f"it has: {', '.join(names[:20]) or 'none'}",
        )


def build_graph(documents: list[Document], names: frozenset[str]) -> Graph:
    """A member that cannot be read keeps its fault, so that the others can still be tested."""
    return _Builder(documents, names).build()


class _Builder:
    def __init__(self, documents: list[Document], names: frozenset[str]) -> None:
        self.documents = documents
        self.items = read_items(documents)
        self.members: dict[str, Member] = {}
        self.undeclared: dict[str, Member] = {}
        self.table_names: Counter[str] = Counter()
        for document in documents:
            self._declare(document)
        self.scoping = Scoping(list(self.members.values()), names)
        fields = {name_of(xml) for document in documents for xml in document.root.iter(*_FIELDS)}
        fields |= {member.name for member in self.members.values() if member.document.prefix}
        self.vocabulary = Vocabulary(frozenset(fields - {""}))

    def build(self) -> Graph:
        declared = list(self.members.values())
        # Types first: a member's logic is checked against those of the members it reads.
        for read in (self._read_type, self._read):
            for member in (member for member in declared if not member.fault):
                try:
                    read(member)
                except LabError as error:
                    member.fault, member.logic, member.reads = error, None, frozenset()
        _refuse_circles_and_chains(list(self.members.values()))
        return Graph(self.documents, self.members)

    def _declare(self, document: Document) -> None:
        found = [
            Member(_KINDS[tag(xml)], _own_name(xml), document, xml)
            for xml in children(document.root)
            if tag(xml) in _KINDS
        ]
        shared = Counter(member.name for member in found if member.kind is Kind.DECISION)
        for member in sorted(found, key=lambda member: member.kind is not Kind.DECISION):
            assert member.xml is not None
            id = member.xml.get("id", "")
            if not member.name:
                raise ModelError(f"a {member.kind} has no name", member.place)
            if member.kind is Kind.DECISION and shared[member.name] > 1:
                # Process engines tell decisions apart by id. The standard does so by name.
                if not (document.vendor and id):
                    problem = f"two decisions are named `{member.name}`"
                    raise ModelError(problem, member.place, "rename one of them")
                member.name = id
            self._add(member)

    def _add(self, member: Member) -> Member:
        member.key = member.full_name
        while member.key in self.members:
            member.key += f" ({member.kind})"
        self.members[member.key] = member
        return member

    def _read_type(self, member: Member) -> None:
        assert member.xml is not None
        member.type = self.items[member.document].of(child(member.xml, "variable"))

    def _read(self, member: Member) -> None:
        assert member.xml is not None
        if (service := signavio.linked_service(member.xml)) is not None:
            member.kind = Kind.SERVICE
            self._read_service(member, service)
        elif member.kind is Kind.SERVICE:
            self._read_service(member, member.xml)
        elif member.kind is not Kind.INPUT:
            self._read_logic(member, member.xml)

    def _read_service(self, member: Member, xml: Element) -> None:
        def listed(name: str) -> list[Member]:
            return [
                self.scoping.referenced(member.document, x) for x in xml.iterchildren("{*}" + name)
            ]

        member.parameters = listed("inputData") + listed("inputDecision")
        member.outputs = listed("outputDecision")

    def _read_logic(self, member: Member, xml: Element) -> None:
        document = member.document
        view = self.scoping.view(member)
        visible, items = view.links, self.items[document]
        formulas = Formulas(
            document, items, repr(member), view.known, view.homonyms, self.vocabulary
        )
        if member.kind is Kind.KNOWLEDGE:
            if (body := child(xml, "encapsulatedLogic")) is None:
                member.fault = DecisionError(f"{member!r} has no logic", member.place)
                return
            function = Boxes(formulas).function(body, member.full_name)
            member.logic = returning(function, member.type or formulas.items.of(body))
        elif (loop := signavio.loop(xml)) is not None:
            body_of_loop = self._add(Member(Kind.SERVICE, f"each of {member.name}", document))
            body_of_loop.parameters = [self.scoping.referenced(document, xml, loop.iterator)]
            body_of_loop.outputs = [self.scoping.referenced(document, xml, loop.decision)]
            visible[body_of_loop.name] = Reference(body_of_loop)
            member.logic = typed(loop.logic(body_of_loop.name, formulas), member.type)
        elif (logic := Boxes(formulas).inside(xml, member.full_name)) is not None:
            member.logic = typed(logic, member.type)
        member.formulas, member.tables = formulas.found, formulas.tables
        if member.logic is not None:
            self._link(member, member.logic, view)
        for table in member.tables:
            self.table_names[table.name] += 1
            if (count := self.table_names[table.name]) > 1:
                object.__setattr__(table, "name", f"{table.name} ({count})")

    def _link(self, member: Member, logic: tree.Node, view: View) -> None:
        member.reads = feel.reads_of(logic)
        for name, *rest in sorted(member.reads - {(feel.NOW,)}):
            link = view.links.get(name)
            # A decision that reads its own name means a value given from outside.
            if link is None or (member.kind is Kind.DECISION and link == Reference(member)):
                member.links[name] = Reference(self._undeclared(member, name))
            elif isinstance(link, Reference):
                member.links[name] = link
            else:
                earlier = member.links.get(name, {})
                assert not isinstance(earlier, Reference)
                read = {key: other for key, other in link.items() if rest[:1] in ([], [key])}
                member.links[name] = {**earlier, **read}
        loose = {name for f in member.formulas for name in loose_names(f.parsed) - f.bound}
        member.loose = [
            self._undeclared(member, name) for name in sorted(loose) if name not in view.links
        ]
        if fault := foreign_call(member, view.known):
            raise fault

    def _undeclared(self, member: Member, name: str) -> Member:
        for imported in member.document.imports:
            if imported.name == name:
                imported.opened()
        if name not in self.undeclared:
            self.undeclared[name] = self._add(Member(Kind.INPUT, name, self.documents[0]))
        return self.undeclared[name]


def _own_name(xml: Element) -> str:
    variable = name_of(child(xml, "variable"))
    preferred = variable if tag(xml) == "inputData" else ""
    return preferred or name_of(xml) or variable or xml.get("id", "")


def _refuse_circles_and_chains(members: list[Member]) -> None:
    upstream = {
        member: [other for other, _ in member.needs() if other.kind is Kind.DECISION]
        for member in members
        if member.kind is Kind.DECISION
    }
    depth: dict[Member, int] = {}
    try:
        for member in graphlib.TopologicalSorter(upstream).static_order():
            depth[member] = 1 + max((depth[other] for other in upstream[member]), default=0)
            if depth[member] > MAX_CHAIN:
                problem = f"{member!r} ends a chain of more than {MAX_CHAIN} decisions"
                raise ModelError(problem, member.place)
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        way = " needs ".join(f"`{member.full_name}`" for member in circle)
        raise ModelError(f"decisions need one another: {way}", circle[0].place) from None
