"""DMN files and the files that they import, as XML."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from lab.dmn.draft import upgrade_draft
from lab.dmn.markup import check_markup
from lab.errors import LabError, ModelError, Place
from lab.files import reading
from lab.text import one_line
from lab.xmlfile import Element, parse_xml

MAX_FILES = 100
MAX_BYTES = 64 * 2**20

Read = Callable[[str], bytes]
"""Gives a file's content by its path from the model's folder."""

_DMN = re.compile(r"https?://www\.omg\.org/spec/DMN/", re.IGNORECASE)
_VENDOR = re.compile(r"(camunda|flowable|activiti|operaton)(?=\.org| )")


@dataclass(eq=False)
class Document:
    """One file."""

    root: Element
    file: str
    data: bytes
    prefix: str = ""
    """The import names that lead to it, each followed by a dot."""
    imports: list[Import] = field(default_factory=list)

    @property
    def namespace(self) -> str:
        return self.root.get("namespace", "")

    @cached_property
    def vendor(self) -> str | None:
        """The process engine that the file was drawn for, if it has its own ways with DMN."""
        used = {str(key).partition("}")[0] for xml in self.root.iter("*") for key in xml.attrib}
        signs = [self.namespace, self.root.get("exporter", "").lower(), *sorted(used)]
        found = _VENDOR.search(" ".join(signs))
        return found[0] if found else None

    def place(self, xml: Element) -> Place:
        return Place(self.file, xml.sourceline)


@dataclass(frozen=True)
class Import:
    name: str
    namespace: str
    document: Document | None
    fault: ModelError | None
    """Why there is no document. It is raised only if something needs the import."""

    def opened(self) -> Document:
        if self.document is None:
            raise self.fault or ModelError(f"the import `{self.name}` cannot be read")
        return self.document


def tag(xml: Element) -> str:
    return str(xml.tag).rpartition("}")[2]


def children(xml: Element, name: str = "*") -> Iterator[Element]:
    """The children of that name in the parent's own namespace, whichever version that is."""
    return xml.iterchildren(str(xml.tag).removesuffix(tag(xml)) + name)


def child(xml: Element, name: str) -> Element | None:
    return next(children(xml, name), None)


def text_of(xml: Element | None) -> str:
    """An element's text, around any comments in it."""
    if xml is None:
        return ""
    return (xml.text or "") + "".join([inner.tail or "" for inner in xml])


def name_of(xml: Element | None, attribute: str = "name") -> str:
    """A name as FEEL reads it: line breaks typed into a diagram's shape count as a space."""
    return "" if xml is None else one_line(xml.get(attribute, ""))


def read_file(path: Path) -> bytes:
    with reading("the file", path, ModelError), path.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def folder_reader(folder: Path) -> Read:
    def read(name: str) -> bytes:
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise ModelError("it links to a file outside the model's folder")
        return read_file(folder / name)

    return read


def open_documents(
    data: bytes, file: str, read: Read | None, siblings: Iterable[str]
) -> list[Document]:
    """The file, then all that it imports, directly or not."""
    first = _document(data, file)
    folder = _Folder(first, read, list(siblings))
    documents = [first]
    for document in documents:
        for xml in children(document.root, "import"):
            found = folder.resolve(document, xml)
            document.imports.append(found)
            if found.document and found.document not in documents:
                found.document.prefix = document.prefix + (found.name and f"{found.name}.")
                documents.append(found.document)
        if len(documents) > MAX_FILES:
            raise ModelError(f"the model imports more than {MAX_FILES} files", Place(file))
    return documents


def _document(data: bytes, file: str) -> Document:
    if len(data) > MAX_BYTES:
        raise ModelError(f"the file is larger than {MAX_BYTES >> 20} MB", Place(file))
    root = parse_xml(data, file)
    if tag(root).lower() != "definitions" or not _DMN.match(str(root.tag), 1):
        raise ModelError(
            f"this is not a DMN model: its root element is `{root.tag!s}`",
            Place(file, root.sourceline),
            "a model starts with `<definitions>` in a namespace under `omg.org/spec/DMN/`",
        )
    if tag(root) == "Definitions":
        upgrade_draft(root, file)
    else:
        check_markup(root, file)
    return Document(root, file, data)


class _Folder:
    """Finds an import by its location or, failing that, by its namespace."""

    def __init__(self, first: Document, read: Read | None, siblings: list[str]) -> None:
        self._read = read
        self._siblings = siblings
        self._base = Path(first.file).parent
        self._opened = {Path(first.file).name: first}

    def resolve(self, importer: Document, xml: Element) -> Import:
        name, namespace = name_of(xml), xml.get("namespace", "")
        try:
            return Import(name, namespace, self._find(importer, xml), None)
        except (LabError, OSError) as error:
            cause = error.message if isinstance(error, LabError) else error.strerror
            what = xml.get("locationURI") or name or namespace
            help = "put the imported DMN file in the model's folder, and name it in `locationURI`"
            fault = ModelError(f"cannot import `{what}`: {cause}", importer.place(xml), help)
            return Import(name, namespace, None, fault)

    def _find(self, importer: Document, xml: Element) -> Document:
        kind, namespace = xml.get("importType", ""), xml.get("namespace", "")
        if kind and not _DMN.match(kind):
            raise ModelError(f"only DMN models can be imported, and this is `{kind}`")
        fault: Exception = ModelError(f"no file beside the model has the namespace `{namespace}`")
        if location := xml.get("locationURI"):
            try:
                return self._open(self._confined(importer, location))
            except (LabError, OSError) as error:
                fault = error
        for sibling in self._siblings:
            try:
                document = self._open(sibling)
            except (LabError, OSError):
                continue
            if document is not importer and document.namespace == namespace:
                return document
        raise fault

    def _confined(self, importer: Document, location: str) -> str:
        here = next(name for name, document in self._opened.items() if document is importer)
        location = unquote(location).replace("\\", "/")
        name = posixpath.normpath(posixpath.join(posixpath.dirname(here), location))
        if ":" in location or "\0" in location or name.split("/")[0] in ("", ".."):
            raise ModelError("it is outside the model's folder")
        return name

    def _open(self, name: str) -> Document:
        if name not in self._opened:
            try:
                data = self._read(name) if self._read else None
            except KeyError:
                data = None
            if data is None:
                raise ModelError("there is no such file")
            self._opened[name] = _document(data, str(self._base / name))
        return self._opened[name]
