"""Reads model XML without entities, DTDs or the network."""

from __future__ import annotations

from pathlib import Path
from typing import TypeAlias

from lxml import etree

from lab.errors import ModelError, Place
from lab.files import reading

Element: TypeAlias = etree._Element


def parse_xml(data: bytes, file: str) -> Element:
    """The root element. Comments and CDATA are kept, so that an edit can write them back."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, strip_cdata=False)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        help = "in XML text, write `<` as `&lt;` and `&` as `&amp;`, and close every tag"
        raise ModelError(f"malformed XML: {error.msg}", Place(file, error.lineno), help) from None
    for entity in root.iter(etree.Entity):
        raise ModelError(
            f"the XML entity `{entity.text}` is not read",
            Place(file, entity.sourceline),
            "write its text in place",
        )
    return root


def read_xml(path: Path) -> Element:
    with reading("the file", path, ModelError):
        data = path.read_bytes()
    return parse_xml(data, str(path))
