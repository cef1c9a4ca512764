"""What the names in a member's logic stand for, and what its `href`s point at."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from dataclasses import dataclass

from lab.dmn.document import Document, child, children, name_of, tag
from lab.dmn.members import Kind, Link, Member, Reference
from lab.dmn.table_reader import output_names
from lab.errors import ModelError
from lab.feel.builtins import BUILTINS
from lab.xmlfile import Element

_REQUIREMENTS = ("informationRequirement", "knowledgeRequirement")


@dataclass(frozen=True)
class View:
    """The names as one member sees them."""

    links: ChainMap[str, Link]
    known: frozenset[str]
    """Those names, and the ones that the model's host supplies."""
    homonyms: frozenset[str]


class Scoping:
    def __init__(self, members: list[Member], outside: frozenset[str]) -> None:
        self._outside = outside
        self._by_id: dict[tuple[Document, str], list[Member]] = defaultdict(list)
        self._by_name: dict[Document, dict[str, Member]] = defaultdict(dict)
        self._shared: dict[Document, tuple[dict[str, Link], frozenset[str]]] = {}
        for member in sorted(members, key=lambda member: member.kind is Kind.INPUT):
            assert member.xml is not None
            self._by_id[member.document, member.xml.get("id", "")].append(member)
            self._by_name[member.document][member.name] = member

    def referenced(self, document: Document, xml: Element, href: str | None = None) -> Member:
        href = (href or xml.get("href", "")).strip()
        namespace, _, id = href.rpartition("#")
        owner = document
        if namespace not in ("", document.namespace):
            imports = (i.opened() for i in document.imports if i.namespace == namespace)
            owner = next(imports, None) or document
        found = self._by_id.get((owner, id), [])
        if len(found) != 1:
            many = "more than one element" if found else "nothing in the model"
            problem = f"`{tag(xml)}` points at `{href}`, the id of {many}"
            raise ModelError(problem, document.place(xml))
        return found[0]

    def view(self, member: Member) -> View:
        """What it requires comes first, as the standard says. The rest of the file follows."""
        document, required = member.document, self._required(member)
        if document not in self._shared:
            links = self._unasked(document)
            self._shared[document] = links, frozenset(links) | self._outside
        shared, known = self._shared[document]
        own = self._vendor_aliases(required) if document.vendor else {}
        for other in required:
            if other.document in _same_scope(document):
                own |= dict.fromkeys(_spellings(other), Reference(other))
        if not own.keys() <= known:
            known = known.union(own)
        visible = ChainMap(own, shared)
        homonyms = frozenset(
            name
            for name in BUILTINS
            if name in known and (name not in own or _is_input(visible[name]))
        )
        return View(visible, known, homonyms)

    def _unasked(self, document: Document) -> dict[str, Link]:
        """What a name reaches with no requirement drawn. In a process engine, no decision does."""
        links: dict[str, Link] = {
            name: Reference(other)
            for source in _same_scope(document)
            for name, other in self._by_name[source].items()
            if not (document.vendor and other.kind is Kind.DECISION)
        }
        for imported in document.imports:
            if imported.name and imported.document:
                links[imported.name] = self._by_name[imported.document]
        return links

    def _required(self, member: Member) -> list[Member]:
        assert member.xml is not None
        return [
            self.referenced(member.document, pointer)
            for name in _REQUIREMENTS
            for requirement in children(member.xml, name)
            for pointer in children(requirement)
            if tag(pointer).startswith("required")
        ]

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
        return {name: link for name, link in aliases.items() if name not in self._outside}


def _same_scope(document: Document) -> list[Document]:
    """The files imported without a name, then the file itself."""
    return [*(i.document for i in document.imports if i.document and not i.name), document]


def _is_input(link: Link) -> bool:
    return isinstance(link, Reference) and link.member.kind is Kind.INPUT


def _spellings(member: Member) -> list[str]:
    assert member.xml is not None
    return list(filter(None, (name_of(child(member.xml, "variable")), name_of(member.xml))))
