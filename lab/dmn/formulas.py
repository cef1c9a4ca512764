"""Parses the text of one decision or knowledge model, and remembers where each piece stood."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from lab import feel
from lab.dmn.document import Document, child, text_of
from lab.dmn.errors import external_fault
from lab.dmn.items import Items
from lab.dmn.table import Table
from lab.errors import ExpressionError, ModelError, Place
from lab.feel import tree
from lab.xmlfile import Element

Parsed = TypeVar("Parsed", feel.Expression, feel.Tests)

_FEEL = re.compile(r"feel|.*/FEEL(/.*)?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Formula:
    """An expression or a cell."""

    parsed: feel.Expression | feel.Tests
    place: Place
    context: str
    """Whose it is, in words."""
    bound: frozenset[str]
    """The parameters, context entries and iteration variables around it."""


@dataclass
class Formulas:
    document: Document
    items: Items
    owner: str
    """Such as "decision `Discount`"."""
    known: frozenset[str]
    fields: frozenset[str]
    found: list[Formula] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    _bound: frozenset[str] = frozenset()
    _names: feel.Names | None = None
    _cells: dict[tuple[str, str, str | None], feel.Tests] = field(default_factory=dict)

    @contextmanager
    def block(self, names: Iterable[str] = ()) -> Iterator[None]:
        """Names bound inside the block end with it."""
        before = self._bound, self._names, self._cells
        self.bind(names)
        yield
        self._bound, self._names, self._cells = before

    def bind(self, names: Iterable[str]) -> None:
        if fresh := set(names) - self._bound:
            self._bound, self._names, self._cells = self._bound | fresh, None, {}

    def know(self, name: str) -> None:
        """Reads `name` as a value's name from here on, even if a built-in function has it."""
        if name not in self.known:
            self.known, self._names, self._cells = self.known | {name}, None, {}

    def expression(self, xml: Element | None, where: str = "") -> feel.Expression | None:
        """The expression in an element's `<text>`, or None if it is empty."""
        if xml is None or not (text := text_of(child(xml, "text"))).strip():
            return None
        language = self._language(xml, where)
        if self._flowable and text.lstrip().startswith("=="):
            text = text.replace("==", "  ", 1)  # Its editor starts even an output cell that way.
        with self._located(xml, where):
            parsed = feel.parse(
                text, names=self._in_scope(), language=language, types=self.items.visible
            )
        return self._noted(parsed, xml, where)

    def tests(self, xml: Element, where: str, input_name: str | None = None) -> feel.Tests:
        text = text_of(child(xml, "text"))
        language = self._language(xml, where) if text.strip() else "feel"
        if (key := (text, language, input_name)) not in self._cells:
            with self._located(xml, where):
                parsed = feel.parse_tests(
                    text,
                    names=self._in_scope(),
                    language=language,
                    types=self.items.visible,
                    input_name=input_name,
                )
            self._cells[key] = self._noted(parsed, xml, where)
        return self._cells[key]

    def fault(self, message: str, xml: Element, help: str | None = None) -> ModelError:
        return ModelError(f"{message} in {self.owner}", self.document.place(xml), help)

    @property
    def _flowable(self) -> bool:
        return self.document.vendor in ("flowable", "activiti")

    def _language(self, xml: Element, where: str) -> str:
        default = self.document.root.get("expressionLanguage")
        language = (xml.get("expressionLanguage") or default or "feel").strip()
        # `free_text` is Signavio's word for FEEL that was typed and not clicked together.
        if _FEEL.fullmatch(language) or language == "free_text":
            return "feel"
        if language.lower() == "juel":
            return "juel"
        raise ModelError(
            f"the expression language `{language}` is not supported, in {self._context(where)}",
            self._place(xml, text_of(child(xml, "text"))),
            "write it in FEEL, and remove `expressionLanguage`",
        )

    def _in_scope(self) -> feel.Names:
        if self._names is None:
            self._names = feel.Names(self.known | self._bound, fields=self.fields)
        return self._names

    def _noted(self, parsed: Parsed, xml: Element, where: str) -> Parsed:
        if "external" in parsed.text:
            self._refuse_external(parsed, xml, where)
        self.found.append(Formula(parsed, self._place(xml), self._context(where), self._bound))
        return parsed

    def _refuse_external(self, parsed: Parsed, xml: Element, where: str) -> None:
        for node in tree.walk(parsed.tree):
            if isinstance(node, tree.External):
                entries = getattr(node.definition, "entries", ())
                kind = "PMML" if any(key == "pmml" for key, _ in entries) else "Java"
                raise external_fault(kind, self._context(where), self._place(xml, parsed.text))

    def _place(self, xml: Element, text: str | None = None) -> Place:
        holder = child(xml, "text")
        line = (xml if holder is None else holder).sourceline
        return Place(self.document.file, line, text=text and text.strip())

    def _context(self, where: str) -> str:
        return f"{where} of {self.owner}" if where else self.owner

    @contextmanager
    def _located(self, xml: Element, where: str) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise error.located(self._place(xml), self._context(where)) from None
