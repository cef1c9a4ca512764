"""Increments on decision tables."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from lab import dmn, feel
from lab.activity.increments.base import Edits, Increment, checked, must_be_new, must_exist
from lab.activity.increments.xmltext import Tag, XmlText, fresh_id
from lab.activity.package import Package
from lab.dmn.document import child, children, name_of
from lab.dmn.table import HIT_POLICIES
from lab.errors import ExpressionError, Place, UsageError
from lab.xmlfile import Element, parse_xml

_DMN = "https://www.omg.org/spec/DMN/20230324/MODEL/"
_AFTER_INPUTS = ("output", "annotation", "rule")


def _as_feel(value: object) -> object:
    """A number or a truth value means the same in FEEL."""
    return feel.show(feel.to_feel(value)) if isinstance(value, int | float | Decimal) else value


Cell = Annotated[str, BeforeValidator(_as_feel)]


class _TableFile:
    """A table, as the model has it and as its file does."""

    def __init__(self, package: Package, name: str) -> None:
        tables = {t.name: t for model in package.logic.models.values() for t in model.tables}
        must_exist("table", name, tables, package)
        self.package = package
        self.table: dmn.Table = tables[name]
        shown = str(self.table.place.file)
        self.file = next(n for n in package.files if Path(package.origin, n) == Path(shown))
        self.text = XmlText(package.files[self.file], parse_xml(package.files[self.file], shown))
        self.xml = self._element()
        self.rows = list(children(self.xml, "rule"))

    @property
    def edits(self) -> Edits:
        return {self.file: self.text.data}

    def _element(self) -> Element:
        everywhere = self.text.root.iter("{*}decisionTable")
        found = [xml for xml in everywhere if xml.sourceline == self.table.place.line]
        if len(found) > 1:
            found = [xml for xml in found if name_of(xml.getparent()) == self.table.name]
        if len(found) != 1:
            help = "save the file as DMN 1.1 or later, with each table on a line of its own"
            raise UsageError(f"cannot edit the table `{self.table.name}`", self.table.place, help)
        return found[0]

    def row(self, number: int) -> Element:
        if not 1 <= number <= len(self.rows):
            message = f"the table `{self.table.name}` has no rule {number}"
            raise UsageError(message, self.table.place, f"it has {len(self.rows)}, counted from 1")
        return self.rows[number - 1]

    def column(self, name: str | int) -> int:
        """Its position among the inputs and then the outputs, from 0."""
        names = [(column.label, column.text) for column in self.table.inputs]
        names += [(column.label, column.name) for column in self.table.outputs]
        found = [n for n, known in enumerate(names) if name in known]
        if not found and str(name).isdecimal() and 1 <= int(name) <= len(names):
            return int(name) - 1
        must_exist(
            "column", str(name), [str(name)] if found else [n for n, _ in names], self.package
        )
        if len(found) > 1:
            message = f"the table `{self.table.name}` has {len(found)} columns `{name}`"
            raise UsageError(message, self.table.place, "give the column's number, from 1")
        return found[0]

    def set_cell(self, number: int, column: int, text: str) -> None:
        row = self.row(number)
        _check_cell(text, column < len(self.table.inputs), self.table.name, self.package)
        cell = [*children(row, "inputEntry"), *children(row, "outputEntry")][column]
        rule = self.table.rules[number - 1]
        if text.strip() == (*rule.inputs, *rule.outputs)[column]:
            return
        if (holder := child(cell, "text")) is None:
            self.text.add(cell, Tag("text", {}, text))
        else:
            self.text.set_text(holder, text)


class AddTable(Increment):
    """Adds a decision of one table, in a file of its own."""

    kind: Literal["add_table"] = "add_table"
    name: str
    inputs: tuple[str, ...]
    """The FEEL of each input column."""
    rules: tuple[tuple[Cell, ...], ...] = ()
    """The cells of each rule: its tests, then its results."""
    outputs: tuple[str, ...] = ()
    """The names of the output columns, if there are several."""
    hit_policy: str = "UNIQUE"

    def edits(self, package: Package) -> Edits:
        must_be_new("table", self.name, package.logic.names, package)
        must_exist("hit policy", self.hit_policy.upper(), HIT_POLICIES, package)
        context = f"an input column of `{self.name}`"
        reads = {path[0] for text in self.inputs for path in checked(text, context, package).reads}
        for cells in self.rules:
            reads |= _check_rule(
                cells, len(self.inputs), len(self.outputs) or 1, self.name, package
            )
        stems = {Path(name).stem.lower() for name in package.files}
        stem = fresh_id(self.name.lower(), stems) or fresh_id("table", stems)
        return {f"{stem}.dmn": self._document(sorted(reads & package.logic.names), stem).document()}

    def _document(self, reads: list[str], stem: str) -> Tag:
        ids = {"decision"}
        given = {fresh_id(f"input {name}", ids): name for name in reads}
        table = [
            *map(_input_column, self.inputs),
            *([Tag("output", {"name": name}) for name in self.outputs] or [Tag("output")]),
            *(_rule({}, cells, len(self.inputs)) for cells in self.rules),
        ]
        decision = [
            Tag("variable", {"name": self.name}),
            *(
                Tag(
                    "informationRequirement", {}, [Tag("requiredInput", {"href": f"#{id}"})], "flat"
                )
                for id in given
            ),
            Tag("decisionTable", {"hitPolicy": self.hit_policy.upper()}, table),
        ]
        parts = [
            *(Tag("inputData", {"id": id, "name": name}) for id, name in given.items()),
            Tag("decision", {"id": "decision", "name": self.name}, decision),
        ]
        header = {"xmlns": _DMN, "name": self.name, "namespace": f"urn:replay-lab:{stem}"}
        return Tag("definitions", header, parts)

    def __str__(self) -> str:
        return f"add the table `{self.name}`"


class RemoveTable(Increment):
    """Removes the decision that the table makes. Nothing may read it any more."""

    kind: Literal["remove_table"] = "remove_table"
    name: str

    def edits(self, package: Package) -> Edits:
        must_exist("decision", self.name, package.logic.decisions, package)
        file = _TableFile(package, self.name)
        decision = next(file.xml.iterancestors("{*}decision"))
        file.text.remove_with_drawing(decision)
        kept = ("{*}decision", "{*}businessKnowledgeModel", "{*}itemDefinition")
        return file.edits if list(file.text.root.iter(*kept)) != [decision] else {file.file: None}

    def __str__(self) -> str:
        return f"remove the table `{self.name}`"


class AddRule(Increment):
    kind: Literal["add_rule"] = "add_rule"
    table: str
    cells: tuple[Cell, ...]
    """Its tests, then its results."""
    at: int | None = None
    """The number that it gets, from 1. By default it comes last."""
    note: str = ""

    def edits(self, package: Package) -> Edits:
        file = _TableFile(package, self.table)
        inputs = len(file.table.inputs)
        _check_rule(self.cells, inputs, len(file.table.outputs), self.table, package)
        id = {"id": file.text.new_id(f"rule {self.table} {len(file.rows) + 1}")}
        rule = _rule(id, self.cells, inputs, self.note, len(list(children(file.xml, "annotation"))))
        if self.at is None or self.at == len(file.rows) + 1:
            file.text.add(file.xml, rule)
        else:
            file.text.add_before(file.row(self.at), rule)
        return file.edits

    def __str__(self) -> str:
        rule = "a rule" if self.at is None else f"rule {self.at}"
        return f"add {rule} to `{self.table}`: {' | '.join(self.cells)}"


class ChangeRule(Increment):
    kind: Literal["change_rule"] = "change_rule"
    table: str
    rule: int
    cells: tuple[Cell, ...]

    def edits(self, package: Package) -> Edits:
        file = _TableFile(package, self.table)
        _check_rule(
            self.cells, len(file.table.inputs), len(file.table.outputs), self.table, package
        )
        for column, text in enumerate(self.cells):
            file.set_cell(self.rule, column, text)
        return file.edits

    def __str__(self) -> str:
        return f"change rule {self.rule} of `{self.table}` to {' | '.join(self.cells)}"


class RemoveRule(Increment):
    kind: Literal["remove_rule"] = "remove_rule"
    table: str
    rule: int

    def edits(self, package: Package) -> Edits:
        file = _TableFile(package, self.table)
        file.text.remove(file.row(self.rule))
        return file.edits

    def __str__(self) -> str:
        return f"remove rule {self.rule} of `{self.table}`"


class SetCell(Increment):
    kind: Literal["set_cell"] = "set_cell"
    table: str
    rule: int
    column: str | int
    """Its label, its expression, or its number from 1."""
    text: Cell
    """`-` clears a test."""

    def edits(self, package: Package) -> Edits:
        file = _TableFile(package, self.table)
        file.set_cell(self.rule, file.column(self.column), self.text)
        return file.edits

    def __str__(self) -> str:
        return f"set `{self.column}` in rule {self.rule} of `{self.table}` to {self.text}"


class AddColumn(Increment):
    """Adds an input column, with `-` in every rule."""

    kind: Literal["add_column"] = "add_column"
    table: str
    expression: str

    def edits(self, package: Package) -> Edits:
        file = _TableFile(package, self.table)
        checked(self.expression, f"an input column of `{self.table}`", package)
        file.text.add(file.xml, _input_column(self.expression), before=_AFTER_INPUTS)
        for row in file.rows:
            file.text.add(row, _cell("inputEntry", "-"), before=["outputEntry"])
        return file.edits

    def __str__(self) -> str:
        return f"add the column `{self.expression}` to `{self.table}`"


def _check_rule(
    cells: Sequence[str], inputs: int, outputs: int, table: str, package: Package
) -> set[str]:
    """Gives the names that the cells read."""
    if len(cells) != inputs + outputs:
        raise UsageError(
            f"a rule of `{table}` has {inputs + outputs} cells, and this has {len(cells)}",
            Place(text=" | ".join(cells)),
            f"give {inputs} tests, then {outputs} results; `-` matches anything",
        )
    read = (_check_cell(text, n < inputs, table, package) for n, text in enumerate(cells))
    return {path[0] for paths in read for path in paths}


def _check_cell(text: str, is_test: bool, table: str, package: Package) -> frozenset[feel.Path]:
    if text.strip() in ("", "-"):
        return frozenset()
    try:
        return (feel.parse_tests if is_test else feel.parse)(text, names=package.logic.names).reads
    except ExpressionError as error:
        raise error.located(Place(), f"a cell of `{table}`") from None


def _cell(name: str, text: str) -> Tag:
    return Tag(name, {}, [Tag("text", {}, text)], "flat")


def _input_column(expression: str) -> Tag:
    return Tag("input", {}, [_cell("inputExpression", expression)])


def _rule(
    attributes: dict[str, str], cells: Sequence[str], inputs: int, note: str = "", notes: int = 0
) -> Tag:
    """`notes` is the number of the table's annotation columns."""
    parts = [Tag("description", {}, note)] if note and not notes else []
    parts += [_cell("inputEntry", text.strip() or "-") for text in cells[:inputs]]
    parts += [_cell("outputEntry", text) for text in cells[inputs:]]
    parts += [_cell("annotationEntry", "" if column else note) for column in range(notes)]
    return Tag("rule", attributes, parts)
