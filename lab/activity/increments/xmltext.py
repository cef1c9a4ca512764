"""Edits XML as text, so that every byte outside an edit stays as its author wrote it.

lxml finds the elements, but writing its tree back would lose attribute layout, quotes, entities
and line ends.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple
from xml.sax.saxutils import escape

from lxml import etree

from lab.errors import UsageError
from lab.xmlfile import Element

_QUOTED = r""""[^"]*"|'[^']*'"""
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!(?:[^<>\"']|{_QUOTED})*"
    rf"|(?P<close></[^>]*>)|(?P<open><(?:[^>\"']|{_QUOTED})*>)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\s+([^\s=]+)\s*=\s*({_QUOTED})")
_CHARACTER = re.compile(r"&[^;]+;|\r\n|.", re.DOTALL)
_LITERAL_CHARACTER = re.compile(r"\r\n|.", re.DOTALL)
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Tag(NamedTuple):
    """An element to write."""

    name: str
    attributes: Mapping[str, str] = {}
    content: str | Sequence[Tag] = ()
    layout: Literal["usual", "flat", "open"] = "usual"
    """`flat` keeps children on the tag's own line; `open` gives text a line of its own."""

    def render(self, prefix: str = "", indent: str = "", unit: str = "  ") -> str:
        name, inner = prefix + self.name, indent + unit
        start = name + "".join(f" {key}={_quoted(text)}" for key, text in self.attributes.items())
        if not self.content:
            return f"<{start}/>"
        if not isinstance(self.content, str):
            if self.layout == "flat":
                return f"<{start}>{''.join(tag.render(prefix) for tag in self.content)}</{name}>"
            body = "".join(f"\n{inner}{tag.render(prefix, inner, unit)}" for tag in self.content)
            return f"<{start}>{body}\n{indent}</{name}>"
        if self.layout == "open":
            return f"<{start}>\n{inner}{_escaped(self.content)}\n{indent}</{name}>"
        return f"<{start}>{_escaped(self.content)}</{name}>"

    def document(self) -> bytes:
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{self.render()}\n'.encode()


class _Span(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class _Splice(NamedTuple):
    start: int
    end: int
    text: str = ""
    rank: int = 0


def local_name(xml: Element) -> str:
    return str(xml.tag).rpartition("}")[2]


def own_text(xml: Element) -> str:
    return (xml.text or "") + "".join(inner.tail or "" for inner in xml)


def fresh_id(wanted: str, taken: set[str]) -> str:
    """An XML id like `wanted` that is not yet `taken`, and is from now on."""
    stem = re.sub(r"[^A-Za-z0-9_\u4e00-\u9fa5]+", "_", wanted).strip("_")
    found, number = stem, 1
    while found in taken:
        found = f"{stem}_{(number := number + 1)}"
    taken.add(found)
    return found


class XmlText:
    """One file. `root` stays as it was read; `data` gives the file with the edits made."""

    def __init__(self, data: bytes, root: Element) -> None:
        """`root` is what `data` was parsed into."""
        self.root = root
        self._encoding = _encoding(data, self.root)
        self._text = data.decode(self._encoding)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._spans = dict(zip(self.root.iter(etree.Element), _spans(self._text), strict=True))
        self._splices: list[_Splice] = []
        self._opened: set[Element] = set()
        self._ids = {id for xml in self._spans if (id := xml.get("id"))}
        first = next(self.root.iterchildren(etree.Element), self.root)
        self.unit = self.indent(first) or "  "

    @property
    def data(self) -> bytes:
        parts, position = [], 0
        for start, end, text, _ in sorted(self._splices, key=lambda s: (s.start, s.end, s.rank)):
            if start >= position:
                parts += [self._text[position:start], text.replace("\n", self._newline)]
            position = max(position, end)
        return "".join([*parts, self._text[position:]]).encode(self._encoding, "xmlcharrefreplace")

    def new_id(self, wanted: str) -> str:
        return fresh_id(wanted, self._ids)

    def indent(self, xml: Element) -> str:
        start = self._spans[xml].start
        line = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def add(self, parent: Element, tag: Tag, *, before: Sequence[str] = (), rank: int = 0) -> None:
        """Adds a child ahead of the first whose name is in `before`, or else last.

        Of several that are added at one spot, the lowest `rank` comes first.
        """
        siblings = list(parent.iterchildren(etree.Element))
        later = next((n for n, xml in enumerate(siblings) if local_name(xml) in before), None)
        if earlier := siblings[:later]:
            self.add_after(earlier[-1], tag, rank)
            return
        indent = self.indent(siblings[0]) if siblings else self.indent(parent) + self.unit
        text = f"\n{indent}{tag.render(_prefix(parent), indent, self.unit)}"
        self._insert(self._open(parent, f"\n{self.indent(parent)}"), text, rank)

    def add_before(self, sibling: Element, tag: Tag) -> None:
        """Ahead of the comments that introduce the sibling, too."""
        if (earlier := next(sibling.itersiblings(etree.Element, preceding=True), None)) is not None:
            self.add_after(earlier, tag)
        elif (parent := sibling.getparent()) is not None:
            self.add(parent, tag, before=[local_name(sibling)])

    def add_after(self, sibling: Element, tag: Tag, rank: int = 0) -> None:
        indent, parent, end = self.indent(sibling), sibling.getparent(), self._spans[sibling].end
        rest = re.compile(r"(?:[ \t]|<!--(?:(?!-->).)*-->)*(?=\r?\n)").match(self._text, end)
        prefix = _prefix(sibling if parent is None else parent)
        text = f"\n{indent}{tag.render(prefix, indent, self.unit)}"
        self._insert(rest.end() if rest else end, text, rank)

    def remove(self, xml: Element) -> None:
        start, _, _, end = self._spans[xml]
        line_start = self._text.rfind("\n", 0, start) + 1
        rest = re.compile(r"[ \t]*(?=\r?\n)").match(self._text, end)
        if rest and line_start and not self._text[line_start:start].strip():
            start, end = line_start - 1, rest.end()
            start -= self._text[start - 1] == "\r"
        self._splices.append(_Splice(start, end))

    def remove_with_drawing(self, *doomed: Element) -> None:
        """Removes the elements, and the shapes, edges and associations that point into them."""
        ids = {inner.get("id") for xml in doomed for inner in xml.iter(etree.Element)} - {None}
        for xml in doomed:
            self.remove(xml)
        # An association comes before the edge that draws it.
        for xml in self._spans:
            if local_name(xml).endswith(("Shape", "Edge", "association")):
                targets = [v for key, v in xml.items() if str(key).endswith("Ref")]
                targets += [inner.get("href", "") for inner in xml.iterchildren(etree.Element)]
                if any(re.split("[#:]", str(target))[-1] in ids for target in targets):
                    ids |= {xml.get("id")} - {None}
                    self.remove(xml)

    def set_attribute(self, xml: Element, name: str, value: str | None) -> None:
        start, end = self._spans[xml][:2]
        for found in _ATTRIBUTE.finditer(self._text, start, end):
            if found[1] == name:
                span = found.span() if value is None else found.span(2)
                self._splices.append(_Splice(*span, "" if value is None else _quoted(value)))
                return
        if value is not None:
            head = self._text[start:end].rstrip("/>").rstrip()
            self._insert(start + len(head), f" {name}={_quoted(value)}")

    def set_text(self, xml: Element, new: str) -> None:
        """Rewrites only the words that differ, inside CDATA where they stand in it."""
        if not (old := own_text(xml)):
            self._insert(self._open(xml, ""), _escaped(new))
            return
        characters = list(self._characters(xml))
        if "]]>" in new or not self._can_encode(new):
            # CDATA can hold neither its own end nor a character reference.
            self._splices.append(_Splice(*self._spans[xml][1:3], _escaped(new)))
            return
        for first, last, text in _differences(old, new):
            self._splices += [_Splice(start, end) for start, end, _ in characters[first:last]]
            start, end, literal = characters[min(first, len(old) - 1)]
            self._insert(start if first < len(old) else end, _escaped(text, literal))

    def _can_encode(self, text: str) -> bool:
        return text.encode(self._encoding, "replace").decode(self._encoding) == text

    def _insert(self, position: int, text: str, rank: int = 0) -> None:
        self._splices.append(_Splice(position, position, text, rank))

    def _open(self, xml: Element, before_close: str) -> int:
        """Where the element's content starts, once `<a/>` has become `<a></a>`."""
        span = self._spans[xml]
        if span.content_start < span.end:
            return span.content_start
        slash = span.end - len("/>")
        if xml not in self._opened:
            self._opened.add(xml)
            # What is inserted after the slash comes between these two splices.
            cut = span.start + len(self._text[span.start : slash].rstrip())
            closing = f"{before_close}</{_prefix(xml)}{local_name(xml)}>"
            self._splices += [_Splice(cut, slash + 1, ">"), _Splice(slash + 1, span.end, closing)]
        return slash + 1

    def _characters(self, xml: Element) -> Iterator[tuple[int, int, bool]]:
        """Where each character of its own text stands, and whether that is in CDATA."""
        _, position, end, _ = self._spans[xml]
        inner = {self._spans[x].start: self._spans[x].end for x in xml.iterchildren(etree.Element)}
        while position < end:
            markup = _MARKUP.search(self._text, position, end)
            for found in _CHARACTER.finditer(
                self._text, position, markup.start() if markup else end
            ):
                yield *found.span(), False
            if markup is None:
                return
            if markup[0].startswith("<![CDATA["):
                span = markup.start() + len("<![CDATA["), markup.end() - len("]]>")
                for found in _LITERAL_CHARACTER.finditer(self._text, *span):
                    yield *found.span(), True
            position = inner.get(markup.start(), markup.end())


def _encoding(data: bytes, root: Element) -> str:
    # Naming the byte order keeps the mark in the text, so it is written back as it was.
    marked = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\xef\xbb": "utf-8"}
    return marked.get(data[:2]) or root.getroottree().docinfo.encoding or "utf-8"


def _spans(text: str) -> list[_Span]:
    """Of each element, in document order."""
    spans: list[_Span] = []
    unclosed: list[int] = []
    for found in _MARKUP.finditer(text):
        if found["open"]:
            if not found[0].endswith("/>"):
                unclosed.append(len(spans))
            spans.append(_Span(found.start(), found.end(), found.end(), found.end()))
        elif found["close"]:
            index = unclosed.pop()
            spans[index] = spans[index]._replace(content_end=found.start(), end=found.end())
    return spans


def _differences(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """The ranges of `old` to replace, each with its new text."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    before, after = (re.findall(r"\w+|\s+|.", t[head : len(t) - tail]) for t in (old, new))
    for verb, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
        length = len("".join(before[a:b]))
        if verb != "equal":
            yield head, head + length, "".join(after[c:d])
        head += length


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items the two begin with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def _prefix(xml: Element) -> str:
    return f"{xml.prefix}:" if xml.prefix else ""


def _escaped(text: str, literal: bool = False) -> str:
    if found := _ILLEGAL.search(text):
        message = f"XML cannot hold the character U+{ord(found[0]):04X} in {text[:60]!r}"
        raise UsageError(message, help="remove it")
    if literal:
        return text
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("]]>", "]]&gt;")


def _quoted(text: str) -> str:
    _escaped(text)
    return '"' + escape(text, {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}) + '"'
