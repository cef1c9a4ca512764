"""FEEL, the expression language of DMN 1.1 to 1.5, and simple JUEL read into the same tree.

`evaluate` and `explain` take and give Python values. `parse(...).compile()` gives a function for
many scopes of FEEL values, in standard or strict mode. docs/feel.md is the reference.
"""

from lab.feel import tree, types
from lab.feel.boundary import to_feel, to_json, to_python
from lab.feel.comparison import equal, key, order
from lab.feel.compiler import compile_tree, constant
from lab.feel.evaluation import Explanation, builtin, call, coerce, evaluate, explain, temporal
from lab.feel.expression import Expression, Tests, parse, parse_tests, parse_type
from lab.feel.faults import Failed, Null, Undecided, Unknown, fail, watch
from lab.feel.names import Names
from lab.feel.reads import reads_of
from lab.feel.temporals import Date, DateTime, DaysDuration, Time, YearsDuration
from lab.feel.tree import walk
from lab.feel.types import conforms
from lab.feel.values import (
    NOW,
    VARIABLE,
    Evaluator,
    Function,
    Opaque,
    Parameter,
    Path,
    Range,
    Scope,
    Value,
    kind,
    show,
)

__all__ = [
    "NOW",
    "VARIABLE",
    "Date",
    "DateTime",
    "DaysDuration",
    "Evaluator",
    "Explanation",
    "Expression",
    "Failed",
    "Function",
    "Names",
    "Null",
    "Opaque",
    "Parameter",
    "Path",
    "Range",
    "Scope",
    "Tests",
    "Time",
    "Undecided",
    "Unknown",
    "Value",
    "YearsDuration",
    "builtin",
    "call",
    "coerce",
    "compile_tree",
    "conforms",
    "constant",
    "equal",
    "evaluate",
    "explain",
    "fail",
    "key",
    "kind",
    "order",
    "parse",
    "parse_tests",
    "parse_type",
    "reads_of",
    "show",
    "temporal",
    "to_feel",
    "to_json",
    "to_python",
    "tree",
    "types",
    "walk",
    "watch",
]
