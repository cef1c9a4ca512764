"""Built-ins that relate points and ranges, and `range()`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lab.errors import ExpressionError
from lab.feel import iso8601, tree
from lab.feel.builtins.registry import BUILTINS, builtin
from lab.feel.calls import invoke
from lab.feel.comparison import positions
from lab.feel.faults import Fault
from lab.feel.limits import spend
from lab.feel.values import Range, Value, brief

_POINT = "number|string|date|time|date and time|duration"
_CONSTRUCTORS = ("date", "time", "date and time", "duration")

_Place = tuple[int, Value, int]
"""Below, on or above the scale; where on it; and a nudge inwards for an open end."""


class _Extent(NamedTuple):
    start: _Place
    end: _Place


_Relation = Callable[[_Extent, _Extent], bool]

# Each relation, the name of its converse, and what it relates: points (p) or ranges (r).
_RELATIONS: list[tuple[str, str | None, str, _Relation]] = [
    ("before", "after", "pp pr rp rr", lambda a, b: a.end < b.start),
    ("meets", "met by", "rr", lambda a, b: a.end == b.start),
    ("overlaps", None, "rr", lambda a, b: a.start <= b.end and b.start <= a.end),
    ("overlaps before", "overlaps after", "rr", lambda a, b: a.start < b.start <= a.end <= b.end),
    ("finishes", "finished by", "pr rr", lambda a, b: a.end == b.end and a.start >= b.start),
    ("during", "includes", "pr rr", lambda a, b: b.start <= a.start and a.end <= b.end),
    ("starts", "started by", "pr rr", lambda a, b: a.start == b.start and a.end <= b.end),
    ("coincides", None, "pp rr", lambda a, b: a == b),
]
_PARAMETERS = {
    "pp": ("point1", "point2"),
    "pr": ("point", "range"),
    "rp": ("range", "point"),
    "rr": ("range1", "range2"),
}


def _register(name: str, forms: list[str], relation: _Relation) -> None:
    def run(a: Value, b: Value) -> bool:
        form = "".join("r" if type(value) is Range else "p" for value in (a, b))
        if form not in forms:
            raise Fault(f"`{name}` does not take ({', '.join(_PARAMETERS[form])})")
        spend(30)
        return relation(*_extents(a, b))

    for form in forms:
        listed = ", ".join(f"{parameter}: {_POINT}|range" for parameter in _PARAMETERS[form])
        builtin(f"{name}({listed}) -> boolean")(run)


def _converse(relation: _Relation) -> _Relation:
    return lambda a, b: relation(b, a)


for _name, _other, _forms, _relation in _RELATIONS:
    _register(_name, _forms.split(), _relation)
    if _other:
        _register(_other, [form[::-1] for form in _forms.split()], _converse(_relation))


def _extents(*values: Value) -> list[_Extent]:
    spans = [value if type(value) is Range else Range.bounded("=", value) for value in values]
    if any(span.operator == "!=" for span in spans):
        raise Fault("`!=` is not one interval")
    anchor = spans[0].endpoint

    def place(value: Value, included: bool, inwards: int, unbounded: bool) -> _Place:
        if unbounded:
            return -inwards, 0, 0
        return 0, positions(value, anchor)[0], 0 if included else inwards

    return [
        _Extent(
            place(span.start, span.start_included, 1, span.operator in ("<", "<=")),
            place(span.end, span.end_included, -1, span.operator in (">", ">=")),
        )
        for span in spans
    ]


@builtin("range(from: string)")
def from_text(text: str) -> Range:
    # The parser needs the names of the built-ins, this one among them.
    from lab.feel.parser import Parser

    spend(50 * len(text))
    try:
        node = Parser(text).whole_expression()
    except ExpressionError:
        node = None
    if not isinstance(node, tree.Interval):
        raise Fault(f'{brief(text)} is not a range such as "[1..10]"')
    low, high = _endpoint(node.low), _endpoint(node.high)
    start, end = positions(low, high)
    if start > end:
        raise Fault(f"the range {brief(text)} ends before it starts")
    return Range(low, high, node.low_closed, node.high_closed)


def _endpoint(node: tree.Node) -> Value:
    match node:
        case tree.Literal(value) if value is not None:
            return value
        case tree.TemporalLiteral(text):
            return iso8601.read_temporal(text)
        case tree.Call(tree.Name(name), (tree.Literal(str(text)),)) if name in _CONSTRUCTORS:
            return invoke(BUILTINS[name].as_value(), [text])
    raise Fault("the ends of the range must be literals")
