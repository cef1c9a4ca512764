"""What a plan item says that matters live and moves no lifecycle, free of ids, order and layout."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lab.cmmn.document import Document, name_of
from lab.cmmn.markup import WORK_LIST_HINTS, children, split_name, tag_of, text_of
from lab.cmmn.model import Settings
from lab.text import one_line
from lab.xmlfile import Element

_REFERENCES = ("performerRef", "authorizedRoleRefs", "processRef", "caseRef")
_PARTS = (
    *("input", "output", "inputs", "outputs", "parameterMapping"),
    *("processRefExpression", "caseRefExpression", "decisionRefExpression"),
)


def settings_of(document: Document, elements: Iterable[Element]) -> Settings:
    """Pairs of a label and a text, for a plan item, its definition and its planning tables."""
    return tuple(sorted({pair for element in elements for pair in _pairs(document, element)}))


def _pairs(document: Document, element: Element) -> Iterator[tuple[str, str]]:
    for key, value in element.attrib.items():
        namespace, name = split_name(key)
        if name in _REFERENCES:
            yield name, _referenced(document, name, str(value))
        elif namespace and name in WORK_LIST_HINTS:
            yield name, str(value).strip()
    notes = ["".join(map(str, note.itertext())) for note in children(element, "documentation")]
    for note in (*notes, element.get("description", "")):
        if note.strip():
            yield "documentation", one_line(note)
    for part in children(element, *_PARTS):
        yield tag_of(part), _spelled(document, part)
    for decision in document.find(element.get("decisionRef", ""), "decision"):
        if spelled := _spelled(document, decision, skip=("id", "name")):
            yield "decisionRef", spelled


def _referenced(document: Document, attribute: str, value: str) -> str:
    if attribute == "processRef" and (found := document.find(value, "process")):
        process = found[0]
        return _spelled(document, process) or name_of(process)
    names = (name_of(*found) if (found := document.find(key)) else key for key in value.split())
    return ", ".join(sorted(names))


def _spelled(document: Document, element: Element, skip: tuple[str, ...] = ("id",)) -> str:
    words = [
        f"{name}={_referenced(document, name, value) if _is_local(name) else value!r}"
        for name, value in ((str(key), str(text)) for key, text in element.attrib.items())
        if name not in skip and not name.startswith("{")
    ]
    words += [
        f"{tag_of(inner)}({_spelled(document, inner)})"
        for inner in children(element)
        if tag_of(inner) not in ("body", "extensionElements")
    ]
    return " ".join([*sorted(words), text_of(element).strip()]).strip()


def _is_local(attribute: str) -> bool:
    return attribute in ("bindingRef", "sourceRef", "targetRef")
