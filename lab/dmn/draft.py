"""Rewrites the DMN 1.0 draft's tables, whose rules point at cells by id, in the later layout."""

from __future__ import annotations

from copy import deepcopy

from lxml import etree

from lab.errors import ModelError, Place
from lab.xmlfile import Element


def upgrade_draft(root: Element, file: str) -> None:
    namespace = f"{{{etree.QName(root).namespace}}}"
    for xml in list(root.iterchildren(f"{namespace}ItemDefinition")):
        root.remove(xml)
    for xml in root.iter(f"{namespace}*"):
        name = etree.QName(xml).localname
        xml.tag = namespace + name[0].lower() + name[1:]
    for table in root.iter(f"{namespace}decisionTable"):
        clauses = table.findall(f"{namespace}clause")
        for rule in table.iterchildren(f"{namespace}rule"):
            _copy_cells(rule, clauses, namespace, file)
        for clause in clauses:
            clause.tag = namespace + _side(clause, namespace)
            for key, value in clause.items():
                if etree.QName(key).localname == "output":
                    clause.set("name", value)


def _side(clause: Element, namespace: str) -> str:
    return "output" if clause.find(f"{namespace}inputExpression") is None else "input"


def _copy_cells(rule: Element, clauses: list[Element], namespace: str, file: str) -> None:
    pointers = rule.iterchildren(f"{namespace}condition", f"{namespace}conclusion")
    wanted = {(pointer.text or "").strip() for pointer in pointers}
    for clause in clauses:
        entry = f"{namespace}{_side(clause, namespace)}Entry"
        cell = next((xml for xml in clause.iterchildren(entry) if xml.get("id") in wanted), None)
        if cell is None:
            etree.SubElement(rule, entry)
        else:
            wanted.remove(cell.get("id", ""))
            rule.append(deepcopy(cell))
    if wanted:
        raise ModelError(
            f"the rule points at `{min(wanted)}`, which is no cell of a column of its own",
            Place(file, rule.sourceline),
            "save the table as DMN 1.1 or later",
        )
