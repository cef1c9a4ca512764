"""A checked CMMN document: its ids, references, flags and expressions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from lab import feel
from lab.cmmn.markup import check_markup, child, split_name, tag_of, text_of
from lab.errors import ExpressionError, ModelError, Place, did_you_mean
from lab.paradigm import Condition, Role
from lab.xmlfile import Element, parse_xml

SEMANTIC = "urn:replay-lab:semantic"
_SCHEMA_DEFAULT = "http://www.w3.org/1999/XPath"
_LITERALS = {
    f"{opening}{word}{closing}": word == "true"
    for word in ("true", "false")
    for opening, closing in (("", ""), ("${", "}"), ("#{", "}"))
}


def literal(condition: Condition) -> bool | None:
    """The value of a condition that is plainly `true` or `false`."""
    return None if condition.expression is None else _LITERALS.get("".join(condition.text.split()))


def name_of(*elements: Element) -> str:
    """The first name among the elements, or else the first one's id."""
    names = (element.get("name", "") for element in elements)
    return next((name for name in names if name.strip()), elements[0].get("id", ""))


class Document:
    def __init__(self, data: bytes, file: str, names: Iterable[str]) -> None:
        self.file, self.data = file, data
        self.root = parse_xml(data, file)
        check_markup(self.root, file)
        self._names = tuple(names)
        self._by_id: dict[str, list[Element]] = {}
        for element in self.root.iter(f"{{{split_name(self.root.tag)[0]}}}*"):
            if identifier := element.get("id"):
                self._by_id.setdefault(identifier, []).append(element)

    def place(self, element: Element) -> Place:
        return Place(self.file, element.sourceline)

    def error(self, message: str, element: Element, help: str | None = None) -> ModelError:
        return ModelError(message, self.place(element), help)

    def find(self, reference: str, *tags: str) -> list[Element]:
        """The elements with this id, which may carry a prefix, and one of the tags if any."""
        reference = reference.strip()
        found = self._by_id.get(reference) or self._by_id.get(reference.partition(":")[2], [])
        return [element for element in found if not tags or tag_of(element) in tags]

    def follow(self, element: Element, attribute: str, *tags: str) -> Element:
        reference = element.get(attribute)
        if not reference:
            raise self.error(f"`{tag_of(element)}` has no `{attribute}`", element, "add it")
        return self._resolve(element, attribute, reference, tags)

    def follow_all(self, element: Element, attribute: str, *tags: str) -> list[Element]:
        references = element.get(attribute, "").split()
        return [self._resolve(element, attribute, reference, tags) for reference in references]

    def _resolve(
        self, element: Element, attribute: str, reference: str, tags: tuple[str, ...]
    ) -> Element:
        found = self.find(reference, *tags)
        if len(found) > 1:
            raise self.error(f"the id `{reference}` is used twice", found[1], "make it unique")
        if not found:
            wanted = "plan item definition" if attribute == "definitionRef" else f"`{tags[0]}`"
            known = (key for key in self._by_id if self.find(key, *tags))
            raise self.error(
                f"`{attribute}` is `{reference}`, but no {wanted} has that id",
                element,
                did_you_mean(reference, known) or "give the id of one",
            )
        return found[0]

    def flag(self, element: Element, attribute: str, default: bool) -> bool:
        value = element.get(attribute, str(default)).strip().lower()
        if value not in ("true", "1", "false", "0"):
            raise self.error(f"`{attribute}` is `{value}`", element, "write true or false")
        return value in ("true", "1")

    def condition(
        self, holder: Element, identifier: str, owner: str, role: Role, noun: str
    ) -> Condition | None:
        """The condition of a rule or an ifPart, unless it has none."""
        element = child(holder, "condition")
        if element is None or not (text := (raw := text_of(element)).strip()):
            return None
        body = child(element, "body")
        line = (element if body is None else body).sourceline or 1
        place = Place(self.file, line + raw[: raw.index(text)].count("\n"), text=text)
        language = self._language(element, text)
        if language is None:
            return Condition(identifier, owner, role, None, text, place)
        try:
            expression = feel.parse(text, names=self._names, language=language)
        except ExpressionError as error:
            raise error.located(place, f"the {noun} of `{owner}`") from None
        return Condition(identifier, owner, role, expression, text, place)

    def _language(self, element: Element, text: str) -> Literal["feel", "juel"] | None:
        """None for a semantic condition."""
        default = self.root.get("expressionLanguage", "").replace(_SCHEMA_DEFAULT, "")
        language = (element.get("language") or default).strip()
        if language == SEMANTIC:
            return None
        known = not language or any(word in language.lower() for word in ("feel", "uel"))
        if not known:
            help = f"write FEEL, JUEL in ${{...}}, or a sentence with language {SEMANTIC}"
            raise self.error(f"conditions in `{language}` are not supported", element, help)
        if text.startswith(("${", "#{")):
            return "juel"
        if "uel" in language.lower() and text not in _LITERALS:
            raise self.error("a JUEL condition must stand in ${...}", element, f"write ${{{text}}}")
        return "feel"
