"""Boxed expressions as FEEL trees, so that FEEL alone says what they mean."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from lab import feel
from lab.dmn.document import child, children, name_of, tag
from lab.dmn.errors import external_fault
from lab.dmn.formulas import Formulas
from lab.dmn.items import unwrapped
from lab.dmn.matching import TableLogic
from lab.dmn.table_reader import read_table
from lab.feel import tree, types
from lab.feel.types import Type
from lab.xmlfile import Element

MAX_NESTING = 40
ITEM = "item"

_NULL = tree.Literal(None)


def typed(node: tree.Node, type: Type | None) -> tree.Node:
    """`node` held to a declared type."""
    if type is None or (isinstance(node, tree.Coerce) and node.type is type):
        return node
    inner = node
    while isinstance(inner, tree.Coerce):
        inner = inner.operand
    logic = inner.build if isinstance(inner, tree.Native) else None
    # A table that collects gives a list even where its type is declared as that of one item.
    collects = isinstance(logic, TableLogic) and logic.table.gives_list
    if collects and not isinstance(unwrapped(type)[0], types.ListOf):
        type = types.ListOf(type)
    return tree.Coerce(node, type)


class Boxes:
    """Reads the logic of one decision or knowledge model. `name` is the way to each box."""

    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas
        self._items = formulas.items
        self._depth = 0
        self._readers: dict[str, Callable[[Element, str], tree.Node]] = {
            "literalExpression": self._literal,
            "decisionTable": self._table,
            "context": self._context,
            "invocation": self._invocation,
            "functionDefinition": self.function,
            "list": self._list,
            "relation": self._relation,
            "conditional": self._conditional,
            "filter": self._filter,
            "for": self._for,
            "some": self._quantified,
            "every": self._quantified,
        }

    def inside(self, xml: Element, name: str) -> tree.Node | None:
        """The expression that `xml` holds, if it holds one."""
        boxes = self._boxes(xml)
        if len(boxes) > 1:
            raise self._formulas.fault(f"`<{tag(xml)}>` holds two expressions", boxes[1])
        return self._read(boxes[0], name) if boxes else None

    def function(self, xml: Element, name: str) -> tree.FunctionDefinition:
        self._refuse_external(xml)
        parameters = tuple(
            feel.Parameter(self._name(parameter), self._items.of(parameter))
            for parameter in children(xml, "formalParameter")
        )
        with self._formulas.block(parameter.name for parameter in parameters):
            return tree.FunctionDefinition(parameters, self.inside(xml, name) or _NULL)

    def _boxes(self, xml: Element) -> list[Element]:
        if (tests := child(xml, "unaryTests")) is not None:
            raise self._formulas.fault("`<unaryTests>` has no value of its own", tests)
        return [inner for inner in children(xml) if tag(inner) in self._readers]

    def _read(self, xml: Element, name: str) -> tree.Node:
        if self._depth >= MAX_NESTING:
            raise self._formulas.fault(f"boxes nest more than {MAX_NESTING} deep", xml)
        self._depth += 1
        node = self._readers[tag(xml)](xml, name)
        self._depth -= 1
        declared = self._items.of(xml)
        if isinstance(node, tree.FunctionDefinition):
            return returning(node, declared)
        return typed(node, declared)

    def _literal(self, xml: Element, name: str) -> tree.Node:
        expression = self._formulas.expression(xml)
        return expression.node if expression else _NULL

    def _table(self, xml: Element, name: str) -> tree.Node:
        table = read_table(xml, name, self._formulas)
        self._formulas.tables.append(table)
        logic = TableLogic(table)
        return tree.Native(logic, logic.reads(), name)

    def _context(self, xml: Element, name: str) -> tree.Node:
        entries: dict[str, tree.Node] = {}
        result = None
        with self._formulas.block():
            for entry in children(xml, "contextEntry"):
                if result is not None:
                    raise self._formulas.fault("a context's result is not its last entry", entry)
                variable = child(entry, "variable")
                if not (key := name_of(variable)):
                    result = self.inside(entry, name)
                    continue
                if key in entries:
                    raise self._formulas.fault(f"a context has two entries named `{key}`", entry)
                if child(entry, "functionDefinition") is not None:
                    self._formulas.bind([key])  # A function may call itself.
                value = self.inside(entry, f"{name} / {key}") or _NULL
                entries[key] = typed(value, self._items.of(variable))
                self._formulas.bind([key])
        return tree.Context(tuple(entries.items()), result)

    def _invocation(self, xml: Element, name: str) -> tree.Node:
        function = self._required(xml, name)
        names, arguments = [], []
        for binding in children(xml, "binding"):
            parameter = child(binding, "parameter")
            names.append(self._name(binding if parameter is None else parameter))
            arguments.append(self.inside(binding, f"{name} / {names[-1]}") or _NULL)
        return tree.Call(function, tuple(arguments), tuple(names) or None)

    def _list(self, xml: Element, name: str) -> tree.List:
        boxes = enumerate(self._boxes(xml), 1)
        return tree.List(tuple(self._read(box, f"{name} / {number}") for number, box in boxes))

    def _relation(self, xml: Element, name: str) -> tree.Node:
        columns = [(self._name(c), self._items.of(c)) for c in children(xml, "column")]
        rows = []
        for number, row in enumerate(children(xml, "row"), 1):
            cells = self._list(row, f"{name} / {number}").items
            if len(cells) != len(columns):
                problem = f"a row has {len(cells)} cells for {len(columns)} columns"
                raise self._formulas.fault(problem, row)
            rows.append(_record(columns, cells))
        return tree.List(tuple(rows))

    def _conditional(self, xml: Element, name: str) -> tree.Node:
        condition, then, otherwise = (self._part(xml, p, name) for p in ("if", "then", "else"))
        return tree.If(condition, then, otherwise, boxed=True)

    def _filter(self, xml: Element, name: str) -> tree.Node:
        source = self._part(xml, "in", name)
        with self._formulas.block([ITEM]):
            return tree.Filter(source, self._part(xml, "match", name), boxed=True)

    def _for(self, xml: Element, name: str) -> tree.Node:
        iteration = self._iteration(xml, name)
        with self._formulas.block([iteration.name, "partial"]):
            return tree.For((iteration,), self._part(xml, "return", name))

    def _quantified(self, xml: Element, name: str) -> tree.Node:
        iteration = self._iteration(xml, name)
        with self._formulas.block([iteration.name]):
            condition = self._part(xml, "satisfies", name)
        return tree.Quantified(tag(xml), (iteration,), condition, boxed=True)

    def _iteration(self, xml: Element, name: str) -> tree.Iteration:
        return tree.Iteration(self._name(xml, "iteratorVariable"), self._part(xml, "in", name))

    def _part(self, xml: Element, part: str, name: str) -> tree.Node:
        if (holder := child(xml, part)) is None:
            raise self._formulas.fault(f"`<{tag(xml)}>` has no `<{part}>`", xml)
        return self._required(holder, f"{name} / {part}")

    def _required(self, xml: Element, name: str) -> tree.Node:
        if (node := self.inside(xml, name)) is None:
            raise self._formulas.fault(f"`<{tag(xml)}>` holds no expression", xml)
        return node

    def _name(self, xml: Element, attribute: str = "name") -> str:
        if not (name := name_of(xml, attribute)):
            raise self._formulas.fault(f"`<{tag(xml)}>` has no `{attribute}`", xml)
        return name

    def _refuse_external(self, xml: Element) -> None:
        # DMN 1.1 had no `kind`, so Drools wrote an initial in its own namespace.
        kind = next((str(v) for k, v in xml.items() if k.rpartition("}")[2] == "kind"), "FEEL")
        if (kind := {"F": "FEEL", "J": "Java", "P": "PMML"}.get(kind, kind)) != "FEEL":
            raise external_fault(kind, self._formulas.owner, self._formulas.document.place(xml))


def returning(function: tree.FunctionDefinition, declared: Type | None) -> tree.Node:
    """A function whose result is held to the output of its function type, if it has one."""
    shape = unwrapped(declared)[0]
    if isinstance(shape, types.FunctionOf):
        return replace(function, returns=shape.returns)
    return function


def _record(columns: list[tuple[str, Type | None]], cells: tuple[tree.Node, ...]) -> tree.Node:
    """A relation's row. Unlike a context's entries, its cells do not see one another."""
    record = tree.FunctionDefinition(
        tuple(feel.Parameter(name) for name, _ in columns),
        tree.Context(tuple((name, typed(tree.Name(name), type)) for name, type in columns)),
    )
    return tree.Call(record, cells)
