"""A `<decisionTable>` as a `Table`."""

from __future__ import annotations

from lxml import etree

from lab import feel
from lab.dmn.document import child, children, name_of, text_of
from lab.dmn.formulas import Formulas
from lab.dmn.items import WHOLE, unwrapped
from lab.dmn.table import AGGREGATIONS, HIT_POLICIES, Input, Output, Rule, Table
from lab.errors import did_you_mean
from lab.feel import types
from lab.feel.types import Type
from lab.xmlfile import Element

MAX_RULES = 20_000
MAX_COLUMNS = 200


def read_table(xml: Element, name: str, formulas: Formulas) -> Table:
    headers, rows = list(children(xml, "input")), list(children(xml, "rule"))
    outputs = _outputs(xml, formulas)
    if len(rows) > MAX_RULES or len(headers) + len(outputs) > MAX_COLUMNS:
        problem = f"a table has more than {MAX_RULES:,} rules or {MAX_COLUMNS} columns"
        raise formulas.fault(problem, xml, "split it into several decisions")
    inputs = tuple(_input(header, formulas) for header in headers)
    aliases = [_input_variable(header) or _default_variable(formulas) for header in headers]
    policy = _choice(xml, "hitPolicy", HIT_POLICIES, formulas) or "UNIQUE"
    aggregation = _choice(xml, "aggregation", AGGREGATIONS, formulas)
    return Table(
        name,
        formulas.document.place(xml),
        policy,
        # Editors leave the aggregation behind when the hit policy is changed.
        aggregation if policy == "COLLECT" else None,
        inputs,
        outputs,
        tuple(_rule(row, n, aliases, len(outputs), formulas) for n, row in enumerate(rows, 1)),
    )


def output_names(xml: Element) -> list[str]:
    """A distinct key for each output column. Editors allow a name to be empty or repeated."""
    names: list[str] = []
    for number, output in enumerate(children(xml, "output"), 1):
        name = name_of(output) or name_of(output, "label") or "output"
        names.append(f"{name} {number}" if name in names else name)
    return names


def _choice(xml: Element, key: str, choices: tuple[str, ...], formulas: Formulas) -> str | None:
    written = xml.get(key, "")
    choice = written.strip().upper().replace("_", " ")
    if choice and choice not in choices:
        help = did_you_mean(choice, choices) or f"use one of {', '.join(choices)}"
        raise formulas.fault(f"unknown {key} `{written}`", xml, help)
    return choice or None


def _input_variable(xml: Element) -> str | None:
    named = (value for key, value in xml.items() if etree.QName(key).localname == "inputVariable")
    return next(named, "").strip() or None


def _default_variable(formulas: Formulas) -> str | None:
    return "cellInput" if formulas.document.vendor else None


def _input(xml: Element, formulas: Formulas) -> Input:
    header = child(xml, "inputExpression")
    if header is None:
        raise formulas.fault("an input column has no `inputExpression`", xml)
    text = text_of(child(header, "text")).strip()
    expression = formulas.expression(header, "an input column")
    if expression is None and (variable := _input_variable(xml)):
        expression = feel.parse(variable, names=[variable])
    return Input(
        name_of(xml, "label") or text,
        expression,
        formulas.items.of(header),
        _allowed(child(xml, "inputValues"), formulas),
        header.get("typeRef") in WHOLE,
    )


def _outputs(xml: Element, formulas: Formulas) -> tuple[Output, ...]:
    names = output_names(xml)
    if not names:
        raise formulas.fault("a table has no output column", xml, "add an `<output>`")
    return tuple(
        Output(
            name if len(names) > 1 else "",
            name_of(output, "label") or name,
            _output_type(output, len(names) == 1, formulas),
            _allowed(child(output, "outputValues"), formulas),
            formulas.expression(child(output, "defaultOutputEntry"), "the default output"),
        )
        for name, output in zip(names, children(xml, "output"), strict=True)
    )


def _output_type(xml: Element, alone: bool, formulas: Formulas) -> Type | None:
    declared = formulas.items.of(xml)
    # Camunda's editor calls every new column a string, and its engine does not hold a table to it.
    if formulas.document.vendor and not isinstance(declared, types.Defined):
        return None
    # On a lone output, tools write the type of one cell or of the whole result.
    return None if alone and isinstance(unwrapped(declared)[0], types.ListOf) else declared


def _allowed(xml: Element | None, formulas: Formulas) -> feel.Tests | None:
    if xml is None:
        return None
    tests = formulas.tests(xml, "the allowed values")
    return None if tests.anything else tests


def _rule(
    xml: Element, number: int, aliases: list[str | None], outputs: int, formulas: Formulas
) -> Rule:
    where = f"rule {number}"
    cells, results = list(children(xml, "inputEntry")), list(children(xml, "outputEntry"))
    if len(cells) != len(aliases) and cells and all(map(_is_blank, cells)):
        cells = cells[:1] * len(aliases)  # Whichever columns these stand in, the rule is the same.
    if (len(cells), len(results)) != (len(aliases), outputs):
        raise formulas.fault(
            f"{where} has {len(cells)} input and {len(results)} output cells, but the table has "
            f"{len(aliases)} input and {outputs} output columns,",
            xml,
            "give the rule one cell for each column; `-` matches anything",
        )
    notes = [
        child(xml, "description"),
        *(child(a, "text") for a in children(xml, "annotationEntry")),
    ]
    return Rule(
        number,
        xml.get("id"),
        formulas.document.place(xml),
        "; ".join(filter(None, (text_of(note).strip() for note in notes))),
        tuple(formulas.tests(c, where, alias) for c, alias in zip(cells, aliases, strict=True)),
        tuple(None if _is_blank(cell) else formulas.expression(cell, where) for cell in results),
    )


def _is_blank(cell: Element) -> bool:
    return text_of(child(cell, "text")).strip() in ("", "-")
