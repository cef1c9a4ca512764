"""Reads test files in the format of the DMN TCK."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

from lxml.etree import QName

from lab import feel
from lab.dmn.document import child, children, name_of, tag, text_of
from lab.errors import InputError, Place, did_you_mean
from lab.xmlfile import Element

_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
_NUMBERS = ("decimal", "double", "float", "integer", "int", "long", "short")
_TEMPORALS = ("date", "time", "dateTime", "duration", "dayTimeDuration", "yearMonthDuration")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Node:
    """An input, or an expected result."""

    name: str
    namespace: str | None
    value: feel.Value


@dataclass(frozen=True)
class Case:
    id: str
    place: Place
    invocable: str | None
    """The decision service or knowledge model to call, if the case does not ask for decisions."""
    inputs: tuple[Node, ...]
    results: tuple[Node, ...]


@dataclass(frozen=True)
class Suite:
    model: Path
    cases: tuple[Case, ...]


def read_suite(root: Element, path: Path) -> Suite:
    _refuse_others(root, ("modelName", "labels", "testCase"), str(path))
    written = text_of(child(root, "modelName")).strip()
    models = [path.parent / written] if written else list(path.parent.glob("*.dmn"))
    if len(models) != 1:
        raise InputError(
            "the test file does not say which model it tests",
            Place(str(path), root.sourceline),
            "add `<modelName>discount.dmn</modelName>`",
        )
    cases = enumerate(children(root, "testCase"), 1)
    return Suite(models[0], tuple(_case(xml, number, str(path)) for number, xml in cases))


def _refuse_others(xml: Element, expected: tuple[str, ...], file: str) -> None:
    """A misspelt case or result would go unchecked, and the run would pass."""
    for inner in xml.iterchildren("*"):
        name, is_own = tag(inner), QName(inner).namespace == QName(xml).namespace
        if name not in ("description", "extensionElements") and not (is_own and name in expected):
            help = "put it in the file's namespace" if name in expected else None
            raise InputError(
                f"`<{name}>` cannot stand in `<{tag(xml)}>`",
                Place(file, inner.sourceline),
                help or did_you_mean(name, expected) or "remove it",
            )


def _case(xml: Element, number: int, file: str) -> Case:
    _refuse_others(xml, ("inputNode", "resultNode"), file)
    place = Place(file, xml.sourceline)
    inputs = tuple(_node(node, node, file) for node in children(xml, "inputNode"))
    results = tuple(_node(n, child(n, "expected"), file) for n in children(xml, "resultNode"))
    if not results:
        raise InputError("the case expects nothing", place, "add a `<resultNode>`")
    invocable = xml.get("invocableName") if xml.get("type", "decision") != "decision" else None
    return Case(xml.get("id") or str(number), place, invocable, inputs, results)


def _node(xml: Element, holder: Element | None, file: str) -> Node:
    is_error = _BOOLEANS.get(xml.get("errorResult", ""), False)
    if holder is None and not is_error:
        place = Place(file, xml.sourceline)
        raise InputError(f"the result `{name_of(xml)}` has no `<expected>` value", place)
    value = None if holder is None else _value(holder, file)
    return Node(name_of(xml), xml.get("namespace"), value)


def _value(xml: Element, file: str) -> feel.Value:
    if _is_nil(xml):
        return None
    if (items := child(xml, "list")) is not None:
        return None if _is_nil(items) else [_value(item, file) for item in children(items, "item")]
    if (value := child(xml, "value")) is not None:
        return None if _is_nil(value) else _scalar(value, file)
    if text_of(xml).strip():
        place = Place(file, xml.sourceline)
        raise InputError(f"the text in `<{tag(xml)}>` is not inside a `<value>`", place)
    return {c.get("name", ""): _value(c, file) for c in children(xml, "component")}


def _is_nil(xml: Element) -> bool:
    return _BOOLEANS.get(xml.get(_XSI + "nil", ""), False)


def _scalar(xml: Element, file: str) -> feel.Value:
    text, kind = text_of(xml), xml.get(_XSI + "type", "string").rpartition(":")[2]
    value: feel.Value = None
    if kind == "string":
        value = text
    elif kind in _NUMBERS:
        try:
            value = feel.to_feel(Decimal(text.strip()))
        except InvalidOperation:
            value = None
    elif kind == "boolean":
        value = _BOOLEANS.get(text.strip())
    elif kind in _TEMPORALS:
        value = feel.temporal(text.strip())
    if value is None:
        raise InputError(f"`{text.strip()}` cannot be read as {kind}", Place(file, xml.sourceline))
    return value
