"""Cells that are valid FEEL, and yet do not mean what a person who typed them would expect."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lab import feel
from lab.dmn.table import Rule, Table
from lab.feel import tree

_QUOTED_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|//[^\n]*|/\*.*?\*/""", re.DOTALL
)
_DATE = re.compile(r"\b(?:\d{4}([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d{4})\b")
_SPAN = re.compile(r"(?:^|,)\s*(\d+(?:\.\d+)?)\s*-\s*(\d+(?:\.\d+)?)\s*(?:,|$)")
_THOUSANDS = re.compile(r"(?<![\w.])\d{1,3},0\d\d(?!\d)|[<>=]\s*-?\d{1,3},\d{3}(?!\d)")
_TEMPORAL = ("date", "time", "date and time", "duration")


class Lookalike(NamedTuple):
    rule: Rule
    text: str
    reading: str
    """What FEEL makes of it."""
    help: str


def lookalikes(table: Table) -> Iterator[Lookalike]:
    """Each such text once, at the first rule that has it."""
    seen = set()
    for rule in table.rules:
        for cell in filter(None, (*rule.tests, *rule.results)):
            if (key := (type(cell), text := cell.text.strip())) not in seen:
                seen.add(key)
                if found := _misreading(cell):
                    yield Lookalike(rule, text, *found)


def _misreading(cell: feel.Tests | feel.Expression) -> tuple[str, str] | None:
    bare = _QUOTED_OR_COMMENT.sub('""', cell.text)
    if _DATE.search(bare):
        return "is arithmetic, not a date", 'write a date as `date("2024-05-14")`'
    if any(map(_is_no_date, tree.walk(cell.tree))):
        help = "write it as in `2024-05-14`, `2024-05-14T15:00:00` or `P3D`"
        return "has text that is no date, time or duration", help
    if not isinstance(cell, feel.Tests):
        return None
    if span := _SPAN.search(bare):
        return "is a subtraction, not a range", f"write `[{span[1]}..{span[2]}]`"
    if _THOUSANDS.search(bare):
        return "has a comma, which means or", "leave it out of a number, or put a space after it"
    for node in tree.walk(cell.tree):
        if isinstance(node, tree.Or | tree.And) and all(map(_is_plain_value, node.operands)):
            return "joins values as if they were conditions", "separate alternatives by commas"
    return None


def _is_plain_value(node: tree.Node) -> bool:
    return isinstance(node, tree.Literal) and not isinstance(node.value, bool)


def _is_no_date(node: tree.Node) -> bool:
    match node:
        case tree.TemporalLiteral():
            return feel.constant(node) is feel.VARIABLE
        case tree.Call(tree.Name(name), (tree.Literal(str()),)) if name in _TEMPORAL:
            return feel.constant(node) is feel.VARIABLE
    return False
