"""Item definitions and type references, as FEEL types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

from lab import feel
from lab.dmn.document import Document, child, children, name_of, text_of
from lab.errors import ExpressionError, ModelError, did_you_mean
from lab.feel import types
from lab.feel.types import Type
from lab.xmlfile import Element

WHOLE = ("integer", "int", "long", "short")
_VENDOR_TYPES: dict[str, Type] = {
    **dict.fromkeys((*WHOLE, "double", "float", "decimal"), types.NUMBER),
    "collection": types.ListOf(types.ANY),
}
_TEMPORAL = (types.DATE, types.TIME, types.DATE_TIME, types.DAYS_DURATION, types.YEARS_DURATION)


@dataclass(frozen=True)
class Allowed:
    """An item definition's allowed values."""

    tests: feel.Tests

    def __call__(self, value: feel.Value) -> bool:
        return value is None or self._holds(value, {}) is True

    @cached_property
    def _holds(self) -> Callable[[feel.Value, feel.Scope], bool | None]:
        return self.tests.compile()


@dataclass(eq=False)
class Items:
    """The types that one file can name."""

    document: Document
    own: dict[str, Type] = field(default_factory=dict)
    visible: dict[str, Type] = field(default_factory=dict)
    """Its own, and those that it imports under their qualified names."""
    by_namespace: dict[str, Items] = field(default_factory=dict)

    def named(self, reference: str | None, xml: Element) -> Type | None:
        """The type that a `typeRef` on `xml` names. None stands for any type."""
        if not (reference := " ".join((reference or "").split())):
            return None
        if reference in self.visible:
            return self.visible[reference]
        # DMN 1.1 writes an XML qualified name, such as `feel:string`.
        prefix, colon, name = reference.replace("feel.", "feel:", 1).partition(":")
        if not colon or "<" in prefix:
            return self._built_in(reference, xml)
        uri = xml.nsmap.get(prefix, "")
        owner = self.by_namespace.get(uri, self)
        if "/FEEL" not in uri and name in owner.own:
            return owner.own[name]
        if uri == self.document.namespace and name not in types.BY_NAME:
            return None  # Signavio leaves out the definitions of some of its own types.
        return self._built_in(name, xml)

    def of(self, xml: Element | None, attribute: str = "typeRef") -> Type | None:
        return None if xml is None else self.named(xml.get(attribute), xml)

    def _built_in(self, name: str, xml: Element) -> Type | None:
        if name in _VENDOR_TYPES:
            return _VENDOR_TYPES[name]
        try:
            found = feel.parse_type(name, self.visible)
        except ExpressionError:
            for imported in self.document.imports:
                if name.startswith(f"{imported.name}."):
                    imported.opened()
            if self.document.vendor:
                return None  # These engines let a column name any type, and check none they lack.
            help = did_you_mean(name, [*self.visible, "number", "string", "boolean", "date"])
            raise ModelError(f"unknown type `{name}`", self.document.place(xml), help) from None
        return None if found == types.ANY else found

    def define(self, xml: Element) -> Type:
        """Lazily, so that definitions can refer to one another in any order."""
        return types.Defined(name_of(xml), cache(lambda: self._shape(xml)))

    def _shape(self, xml: Element) -> Type:
        shape = self._constrained(self._item(xml), xml, "allowedValues")
        if xml.get("isCollection", "").strip() in ("true", "1"):
            shape = types.ListOf(shape)
        return self._constrained(shape, xml, "typeConstraint")

    def _item(self, xml: Element) -> Type:
        if components := list(children(xml, "itemComponent")):
            return types.ContextOf(tuple((name_of(c), self._shape(c)) for c in components))
        if (function := child(xml, "functionItem")) is not None:
            parameters = tuple(self.of(p) or types.ANY for p in children(function, "parameters"))
            return types.FunctionOf(parameters, self.of(function, "outputTypeRef") or types.ANY)
        if (reference := child(xml, "typeRef")) is not None:
            return self.named(text_of(reference), reference) or types.ANY
        return self.of(xml) or types.ANY

    def _constrained(self, shape: Type, xml: Element, constraint: str) -> Type:
        holder = child(xml, constraint)
        if holder is None or not (text := text_of(child(holder, "text"))).strip():
            return shape
        try:
            tests = feel.parse_tests(text)
        except ExpressionError as error:
            context = f"the allowed values of `{name_of(xml)}`"
            raise error.located(self.document.place(holder), context) from None
        return types.Defined(name_of(xml), lambda: shape, Allowed(tests))


def read_items(documents: list[Document]) -> dict[Document, Items]:
    found = {document: Items(document) for document in documents}
    for document, items in found.items():
        for xml in children(document.root, "itemDefinition"):
            items.own[name_of(xml)] = items.define(xml)
    for document, items in found.items():
        for imported in document.imports:
            if imported.document:
                other = items.by_namespace[imported.namespace] = found[imported.document]
                prefix = imported.name and f"{imported.name}."
                items.visible |= {prefix + name: type for name, type in other.own.items()}
        items.visible |= items.own
    for document, items in found.items():
        for xml in children(document.root, "itemDefinition"):
            _refuse_circle(items.own[name_of(xml)], document, xml)
    return found


def _refuse_circle(type: Type, document: Document, xml: Element) -> None:
    seen = set()
    while isinstance(type, types.Defined):
        if id(type) in seen:
            raise ModelError(f"the type `{name_of(xml)}` is defined as itself", document.place(xml))
        seen.add(id(type))
        type = type.resolve()


def unwrapped(type: Type | None) -> tuple[Type | None, list[feel.Tests]]:
    """What a type is beneath its names, and the allowed values met on the way."""
    allowed = []
    while isinstance(type, types.Defined):
        if isinstance(type.allows, Allowed):
            allowed.append(type.allows.tests)
        type = type.resolve()
    return type, allowed


def is_temporal(type: Type | None) -> bool:
    return unwrapped(type)[0] in _TEMPORAL


def read_temporal(value: feel.Value, declared: Type | None) -> feel.Value:
    """Where the model declares a date, JSON and CSV can only give text, and pandas a midnight."""
    if type(value) is str and (found := feel.temporal(value)) is not None:
        value = found
    is_day = type(value) is feel.DateTime and value.time.zone is None and not value.time.clock
    return value.date if is_day and unwrapped(declared)[0] == types.DATE else value
