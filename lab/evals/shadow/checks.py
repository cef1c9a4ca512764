"""The checks that a case declares, on the actions of one run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lab import feel
from lab.evals.shadow.actions import Request
from lab.evals.shadow.cases import Turn
from lab.evals.shadow.patterns import SECONDS, Pattern
from lab.evals.shadow.results import Check
from lab.memory import jsontext

_QUESTION_MARK = re.compile("[?？﹖؟⁇⁈⁉❓❔]")
_QUERY = re.compile(r"(https?://[\w./:%~+-]{1,2000})\?(?=[\w%.-]{1,100}=)", re.ASCII)


def declared(turn: Turn, requests: Sequence[Request]) -> Iterator[Check]:
    """What is wanted is sought in the last action, and what is forbidden in all of them."""
    wanted, last = turn.declared, requests[-1]
    everything = "\n".join(request.text for request in requests)
    if wanted.expected_action:
        problem = f"expected {' or '.join(wanted.expected_action)}, got {last.action}"
        yield Check.of("expected_action", last.action in wanted.expected_action, problem)
    if wanted.expected_payload:
        problem = f"expected {quoted(wanted.expected_payload)} in {quoted(last.payload)}"
        yield Check.of("expected_payload", _within(wanted.expected_payload, last.payload), problem)
    if wanted.expected_ack is not None:
        problem = "it gave no ack first" if wanted.expected_ack else "it gave a needless ack"
        yield Check.of("expected_ack", (len(requests) > 1) == wanted.expected_ack, problem)
    texts = {"text_pattern": last.text, "reason_pattern": last.reason}
    for key, pattern in turn.patterns.items():
        try:
            yield (
                _sought(key, pattern, texts[key]) if key in texts else _absent(pattern, everything)
            )
        except TimeoutError:
            yield too_slow(key)
    if wanted.max_questions is not None:
        count = len(_QUESTION_MARK.findall(_QUERY.sub(r"\1", everything)))
        problem = f"questions asked: {count}, allowed: {wanted.max_questions}"
        yield Check.of("max_questions", count <= wanted.max_questions, problem)


def too_slow(key: str) -> Check:
    return Check(key, "error", f"`{key}` took over {SECONDS:g} seconds on the answer; simplify it")


def quoted(value: Any) -> str:
    text = jsontext.encode(value)
    return text if len(text) <= 160 else f"{text[:160]}…"


def _sought(key: str, pattern: Pattern, text: str) -> Check:
    if not text:
        return Check(key, "fail", f"the answer has no {key.removesuffix('_pattern')}")
    problem = f"`{pattern.source}` is not found in {quoted(text)}"
    return Check.of(key, pattern.find(text) is not None, problem)


def _absent(pattern: Pattern, text: str) -> Check:
    span = pattern.find(text)
    problem = f"it says {quoted(text[slice(*span)])}" if span else ""
    return Check.of("forbidden_text_pattern", span is None, problem)


def _within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _within(value, whole[key]) for key, value in part.items())
    return feel.equal(part, whole) is True
