"""Gives a code to what the loader refuses, where that breaks a criterion of the review."""

from __future__ import annotations

import re

from lab.activity.review.problem import Problem, error
from lab.errors import ExpressionError, LabError

_UNREADABLE = re.compile(r"malformed |the file is not UTF-8|cannot (open|read) ")
# The first row that matches decides: a code, then a pattern over `file key.path: message`.
_CODES = [
    (code, re.compile(pattern))
    for code, pattern in (
        ("G02", r"activity\.toml (triggers?|schedule|cron|on|start_on)\b"),
        ("G03", r"activity\.toml inputs?\b"),
        ("G05", r"activity\.toml owners\b"),
        ("F03", r"flow\.toml steps\S*\.(skip_if|run_if)\b"),
        ("M01", r"[^:]*: unknown (name|function|field)|.*which (the task view does not hold|no `)"),
        ("G04", r"activity\.toml ports\b"),
        ("G15", r"activity\.toml criteria\b(?!\S*\.condition:)"),
        ("G17", r"activity\.toml ledger\b"),
        ("G09", r"activity\.toml (cards|max_calls)\b"),
        ("G10", r"\S+\.toml (listeners|steps\S*\.listener)\b|.*: the timer .* has "),
        ("G01", r"activity\.toml .*"),
        ("F04", r"flow\.toml steps\S*\.(goto|next|switch|branch\w*|cases|routes?|else)\b"),
        ("F05", r"flow\.toml steps\S*\.on_failure\b"),
        ("F06", r"flow\.toml steps\S*\.(template|output_schema)\b|flow\.toml .*calls an LLM"),
        ("F02", r"flow\.toml steps\S*\.kind: Input should be"),
        ("F01", r"flow\.toml "),
        ("C01", r"(?i)[^:]*\.cmmn "),
        ("M07", r"(?i)[^:]*\.dmn "),
    )
]


def as_problem(refusal: LabError) -> Problem | None:
    """None if a file cannot be read at all, or an expression cannot be parsed."""
    place = refusal.place
    file = (place.file or "").replace("\\", "/").rpartition("/")[2]
    subject = f"{file} {place.within or ''}: {refusal.message}"
    code = next((code for code, pattern in _CODES if pattern.match(subject)), None)
    is_syntax = isinstance(refusal, ExpressionError) and code not in ("M01", "F03")
    if code is None or is_syntax or _UNREADABLE.match(refusal.message):
        return None
    return error(code, refusal.message, place, refusal.help)
