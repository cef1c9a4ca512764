"""Builds the requirement graph: reads each member's logic, and settles what its names mean."""

from __future__ import annotations

import graphlib
from collections import Counter
from dataclasses import dataclass, replace

from lab import feel
from lab.dmn import signavio
from lab.dmn.boxed import Boxes, returning, typed
from lab.dmn.document import Document, child, children, name_of, tag
from lab.dmn.errors import DecisionError
from lab.dmn.formulas import Formulas
from lab.dmn.items import read_items
from lab.dmn.members import Kind, Link, Member, Reference
from lab.dmn.table import loose_names
from lab.dmn.table_reader import output_names
from lab.errors import LabError, ModelError, Place, UsageError, did_you_mean
from lab.feel import tree
from lab.feel.builtins import BUILTINS
from lab.xmlfile import Element

MAX_CHAIN = 100

_KINDS = {
    "inputData": Kind.INPUT,
    "decision": Kind.DECISION,
    "businessKnowledgeModel": Kind.KNOWLEDGE,
    "decisionService": Kind.SERVICE,
}
_REQUIREMENTS = ("informationRequirement", "knowledgeRequirement")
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
        self.names = names
        self.items = read_items(documents)
        self.members: dict[str, Member] = {}
        self.by_id: dict[tuple[Document, str], list[Member]] = {}
        self.by_name: dict[Document, dict[str, Member]] = {document: {} for document in documents}
        self.undeclared: dict[str, Member] = {}
        self.table_names: Counter[str] = Counter()
        self.fields = frozenset(
            name_of(xml) for document in documents for xml in document.root.iter(*_FIELDS)
        ) - {""}

    def build(self) -> Graph:
        for document in self.documents:
            self._declare(document)
        self.fields |= {m.name for m in self.members.values() if m.document.prefix}
        for member in list(self.members.values()):
            try:
                self._read(member)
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
            self.by_id.setdefault((document, id), []).append(member)
        for member in sorted(found, key=lambda member: member.kind is Kind.INPUT):
            self.by_name[document][member.name] = member

    def _add(self, member: Member) -> Member:
        member.key = member.full_name
        while member.key in self.members:
            member.key += f" ({member.kind})"
        self.members[member.key] = member
        return member

    def referenced(self, document: Document, xml: Element, href: str | None = None) -> Member:
        href = (href or xml.get("href", "")).strip()
        namespace, _, id = href.rpartition("#")
        owner = document
        if namespace not in ("", document.namespace):
            imports = (i.opened() for i in document.imports if i.namespace == namespace)
            owner = next(imports, document)
        found = self.by_id.get((owner, id), [])
        if len(found) != 1:
            many = "more than one element" if found else "nothing in the model"
            raise ModelError(
                f"`{tag(xml)}` points at `{href}`, the id of {many}", document.place(xml)
            )
        return found[0]

    def _read(self, member: Member) -> None:
        assert member.xml is not None
        member.type = self.items[member.document].of(child(member.xml, "variable"))
        if (service := signavio.linked_service(member.xml)) is not None:
            member.kind = Kind.SERVICE
            self._read_service(member, service)
        elif member.kind is Kind.SERVICE:
            self._read_service(member, member.xml)
        elif member.kind is not Kind.INPUT:
            self._read_logic(member, member.xml)

    def _read_service(self, member: Member, xml: Element) -> None:
        def listed(name: str) -> list[Member]:
            return [self.referenced(member.document, x) for x in xml.iterchildren("{*}" + name)]

        member.parameters = listed("inputData") + listed("inputDecision")
        member.outputs = listed("outputDecision")

    def _read_logic(self, member: Member, xml: Element) -> None:
        document = member.document
        visible = self._visible(member)
        known = frozenset(visible) | self.names
        formulas = Formulas(document, self.items[document], repr(member), known, self.fields)
        if member.kind is Kind.KNOWLEDGE:
            if (body := child(xml, "encapsulatedLogic")) is None:
                member.fault = DecisionError(f"{member!r} has no logic", member.place)
                return
            function = Boxes(formulas).function(body, member.full_name)
            member.logic = returning(function, member.type or formulas.items.of(body))
        elif (loop := signavio.loop(xml)) is not None:
            body_of_loop = self._add(Member(Kind.SERVICE, f"each of {member.name}", document))
            body_of_loop.parameters = [self.referenced(document, xml, loop.iterator)]
            body_of_loop.outputs = [self.referenced(document, xml, loop.decision)]
            visible[body_of_loop.name] = Reference(body_of_loop)
            member.logic = typed(loop.logic(body_of_loop.name, formulas), member.type)
        elif (logic := Boxes(formulas).inside(xml, member.full_name)) is not None:
            member.logic = typed(logic, member.type)
        member.formulas, member.tables = formulas.found, formulas.tables
        if member.logic is not None:
            self._link(member, member.logic, visible)
        for table in member.tables:
            self.table_names[table.name] += 1
            if (count := self.table_names[table.name]) > 1:
                object.__setattr__(table, "name", f"{table.name} ({count})")

    def _required(self, member: Member) -> list[Member]:
        assert member.xml is not None
        return [
            self.referenced(member.document, pointer)
            for name in _REQUIREMENTS
            for requirement in children(member.xml, name)
            for pointer in children(requirement)
            if tag(pointer).startswith("required")
        ]

    def _visible(self, member: Member) -> dict[str, Link]:
        """What a member can name. Later lines win: the standard's own rule comes last."""
        document, required = member.document, self._required(member)
        visible: dict[str, Link] = {}
        unnamed = [i.document for i in document.imports if i.document and not i.name]
        for source in (*unnamed, document):
            for name, other in self.by_name[source].items():
                if _seen_unasked(member, other) and not _hides_built_in(name, other):
                    visible[name] = Reference(other)
        if document.vendor:
            aliases = self._vendor_aliases(required)
            visible |= {name: link for name, link in aliases.items() if name not in self.names}
        for imported in document.imports:
            if imported.name and imported.document:
                visible[imported.name] = self.by_name[imported.document]
        for other in required:
            if other.document is document or other.document in unnamed:
                visible |= dict.fromkeys(_spellings(other), Reference(other))
        return visible

    def _vendor_aliases(self, required: list[Member]) -> dict[str, Link]:
        """Camunda 7 and Flowable read upstream results by output name, and Camunda 8 by id."""
        upstream = dict.fromkeys(required)
        for decision in (pending := list(upstream)):
            further = [other for other in self._required(decision) if other not in upstream]
            upstream |= dict.fromkeys(further)
            pending += further
        aliases: dict[str, Link] = {}
        for decision in reversed(upstream):
            if decision.kind is Kind.DECISION and decision.xml is not None:
                table = child(decision.xml, "decisionTable")
                names = [] if table is None else output_names(table)
                for name in names:
                    aliases[name] = Reference(decision, name if len(names) > 1 else None)
                for name in filter(None, (decision.xml.get("id"), *_spellings(decision))):
                    aliases.setdefault(name, Reference(decision))
        return aliases

    def _link(self, member: Member, logic: tree.Node, visible: dict[str, Link]) -> None:
        member.reads = feel.reads_of(logic)
        for name, *rest in sorted(member.reads - {(feel.NOW,)}):
            link = visible.get(name)
            if link is None:
                member.links[name] = Reference(self._undeclared(member, name))
            elif isinstance(link, Reference):
                member.links[name] = link
            else:
                earlier = member.links.get(name, {})
                assert not isinstance(earlier, Reference)
                read = {key: other for key, other in link.items() if rest[:1] in ([], [key])}
                member.links[name] = {**earlier, **read}
        loose = {name for f in member.formulas for name in loose_names(f.parsed) - f.bound}
        member.loose = [self._undeclared(member, name) for name in sorted(loose - visible.keys())]
        member.fault = self._unknown_function(member, visible)

    def _undeclared(self, member: Member, name: str) -> Member:
        for imported in member.document.imports:
            if imported.name == name:
                imported.opened()
        if name not in self.undeclared:
            self.undeclared[name] = self._add(Member(Kind.INPUT, name, self.documents[0]))
        return self.undeclared[name]

    def _unknown_function(self, member: Member, visible: dict[str, Link]) -> LabError | None:
        """Calling one would quietly give null, and a cell that is null simply does not match."""
        unknown = member.links.keys() - visible.keys() - self.names
        for formula in member.formulas if unknown else ():
            for node in tree.walk(formula.parsed.tree):
                callee = node.function if isinstance(node, tree.Call) else None
                if isinstance(callee, tree.Name) and callee.name in unknown - formula.bound:
                    return DecisionError(
                        f"unknown function `{callee.name}` in {formula.context}",
                        replace(formula.place, text=formula.parsed.text, span=callee.span),
                        did_you_mean(callee.name, visible)
                        or "FEEL has no such function; define it as a knowledge model",
                    )
        return None


def _own_name(xml: Element) -> str:
    variable = name_of(child(xml, "variable"))
    preferred = variable if tag(xml) == "inputData" else ""
    return preferred or name_of(xml) or variable or xml.get("id", "")


def _spellings(member: Member) -> list[str]:
    assert member.xml is not None
    return list(filter(None, (name_of(child(member.xml, "variable")), name_of(member.xml))))


def _seen_unasked(member: Member, other: Member) -> bool:
    """Whether a name reaches `other` with no requirement drawn between them."""
    if other.kind is Kind.DECISION:
        return other is not member and not member.document.vendor
    return True


def _hides_built_in(name: str, other: Member) -> bool:
    return other.kind in (Kind.KNOWLEDGE, Kind.SERVICE) and name in BUILTINS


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
