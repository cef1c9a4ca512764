"""Decisions over FEEL: DMN 1.1 to 1.5, at conformance level 3."""

from lab.dmn.analysis import TableFault, analyse
from lab.dmn.decision import Decision
from lab.dmn.diff import TableChange, diff_tables
from lab.dmn.errors import DecisionError
from lab.dmn.explanation import Explanation, Hit, Missing
from lab.dmn.model import Model, load, parse
from lab.dmn.table import Rule, Table
from lab.dmn.testing import CaseResult, run_tests

__all__ = [
    "CaseResult",
    "Decision",
    "DecisionError",
    "Explanation",
    "Hit",
    "Missing",
    "Model",
    "Rule",
    "Table",
    "TableChange",
    "TableFault",
    "analyse",
    "diff_tables",
    "load",
    "parse",
    "run_tests",
]
