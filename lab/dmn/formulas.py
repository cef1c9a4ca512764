"""Parses the text of one decision or knowledge model, and remembers where each piece stood."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TypeVar

from lab import feel
from lab.dmn.document import Document, child, text_of
from lab.dmn.errors import external_fault
from lab.dmn.items import Items
from lab.dmn.table import Table
from lab.errors import ExpressionError, ModelError, Place
from lab.xmlfile import Element

Parsed = TypeVar("Parsed", feel.Expression, feel.Tests)

_FEEL = re.compile(r"feel|.*/FEEL(/.*)?", re.IGNORECASE)
_STRINGS = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_EXTERNAL = re.compile(r"\bexternal\s*+\{\s*+(java|pmml)?")
_FLOWABLE = ("flowable", "activiti")
_DMN_1_1 = "/DMN/2015"


@dataclass(frozen=True, slots=True)
class Formula:
    """An expression or a cell."""

    parsed: feel.Expression | feel.Tests
    place: Place
    context: str
    """Whose it is, in words."""
    bound: frozenset[str]
    """The parameters, context entries and iteration variables around it."""


class Vocabulary:
    """Indexes each set of names once, as most of a model's expressions see the same ones."""

    def __init__(self, fields: frozenset[str]) -> None:
        self.fields = fields
        self.names = lru_cache(maxsize=32)(self._names)

    def _names(
        self, known: frozenset[str], bound: frozenset[str], without: frozenset[str]
    ) -> feel.Names:
        return feel.Names(known - without | bound, fields=self.fields)


@dataclass
class Formulas:
    document: Document
    items: Items
    owner: str
    """Such as "decision `Discount`"."""
    known: frozenset[str]
    homonyms: frozenset[str]
    """The known names of data that built-in functions have too."""
    vocabulary: Vocabulary
    found: list[Formula] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    _bound: frozenset[str] = frozenset()
    _cells: dict[tuple[str, tuple[str, ...], str | None], feel.Tests] = field(default_factory=dict)

    @contextmanager
    def block(self, names: Iterable[str] = ()) -> Iterator[None]:
        """Names bound inside the block end with it."""
        before = self._bound, self._cells
        self.bind(names)
        yield
        self._bound, self._cells = before

    def bind(self, names: Iterable[str]) -> None:
        if fresh := set(names) - self._bound:
            self._bound, self._cells = self._bound | fresh, {}

    def expression(
        self, xml: Element | None, where: str = "", *, text: str = ""
    ) -> feel.Expression | None:
        """The expression in an element's `<text>`, unless `text` is given. None if it is empty."""
        if xml is None or not (text := text or text_of(child(xml, "text"))).strip():
            return None
        if text.lstrip().startswith("=="):
            text = text.replace("==", "  ", 1)  # Flowable's editor starts even an output that way.
        # Both engines read unmarked expressions as JUEL, Camunda until it took up DMN 1.3.
        vendor = self.document.vendor
        juel_first = vendor in _FLOWABLE or (vendor and _DMN_1_1 in str(self.document.root.tag))
        usual = ("juel", "feel") if juel_first else ("feel", "juel") if vendor else ("feel",)
        return self._parse(feel.parse, text, self._languages(xml, where) or usual, xml, where)

    def tests(self, xml: Element, where: str, input_name: str | None = None) -> feel.Tests:
        text = text_of(child(xml, "text"))
        usual = ("feel", "juel") if self.document.vendor in _FLOWABLE else ("feel",)
        languages = (self._languages(xml, where) if text.strip() else ()) or usual
        if (key := (text, languages, input_name)) not in self._cells:
            parse = partial(feel.parse_tests, input_name=input_name)
            self._cells[key] = self._parse(parse, text, languages, xml, where)
        return self._cells[key]

    def fault(self, message: str, xml: Element, help: str | None = None) -> ModelError:
        return ModelError(f"{message} in {self.owner}", self.document.place(xml), help)

    def _languages(self, xml: Element, where: str) -> tuple[str, ...]:
        """The language that the file declares for this text, if it declares one."""
        language = xml.get("expressionLanguage") or self.document.root.get("expressionLanguage")
        if not (language := (language or "").strip()):
            return ()
        # `free_text` is Signavio's word for FEEL that was typed and not clicked together.
        if _FEEL.fullmatch(language) or language == "free_text":
            return ("feel",)
        if language.lower() == "juel":
            return ("juel",)
        raise ModelError(
            f"the expression language `{language}` is not supported, in {self._context(where)}",
            self._place(xml, text_of(child(xml, "text"))),
            "write it in FEEL, and remove `expressionLanguage`",
        )

    def _in_scope(self, text: str) -> feel.Names:
        """In `date("2024-05-14")`, an input named `date` is not meant, and so is not read."""
        only_called = frozenset(
            name
            for name in self.homonyms - self._bound
            if not re.search(rf"\b{name}\b(?!\s*\()".replace(" ", r"\s+"), text)
        )
        return self.vocabulary.names(self.known, self._bound, only_called)

    def _parse(
        self,
        parse: Callable[..., Parsed],
        text: str,
        languages: tuple[str, ...],
        xml: Element,
        where: str,
    ) -> Parsed:
        """In the first language that can read it."""
        place, context, errors = self._place(xml), self._context(where), []
        if external := _EXTERNAL.search(_STRINGS.sub("", text)):
            kind = "PMML" if external[1] == "pmml" else "Java"
            raise external_fault(kind, context, self._place(xml, text))
        for language in languages:
            try:
                types = self.items.visible
                parsed = parse(text, names=self._in_scope(text), language=language, types=types)
            except ExpressionError as error:
                errors.append(error)
            else:
                self.found.append(Formula(parsed, place, context, self._bound))
                return parsed
        raise errors[0].located(place, context)

    def _place(self, xml: Element, text: str | None = None) -> Place:
        holder = child(xml, "text")
        line = (xml if holder is None else holder).sourceline
        return Place(self.document.file, line, text=text and text.strip())

    def _context(self, where: str) -> str:
        return f"{where} of {self.owner}" if where else self.owner
