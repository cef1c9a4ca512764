"""The gate as JUnit XML. Inconclusive is a failure there: a skipped test would show green."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from lab.report.answer import gravest_first
from lab.report.wording import ANSWERS, clip
from lab.workbench import Replay

_CASES = 200
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class _Case(NamedTuple):
    group: str
    name: str
    outcome: str | None = None
    """`failure` or `error`; None if it passed."""
    kind: str = ""
    message: str = ""


def junit(result: Replay, unbuilt: str | None) -> bytes:
    """`unbuilt` says why there is no report, if there is none."""
    report = _Case("gate", "the report is built", unbuilt and "error", "report", unbuilt or "")
    cases = [*_gate(result), report, *_attempts(result)]
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(case.outcome == "failure" for case in cases)),
        "errors": str(sum(case.outcome == "error" for case in cases)),
    }
    name = _text(result.candidate.name)
    root = etree.Element("testsuites", counts, name="lab gate")
    suite = etree.SubElement(root, "testsuite", counts, name=name, skipped="0")
    properties = etree.SubElement(suite, "properties")
    for key, value in _properties(result).items():
        etree.SubElement(properties, "property", name=key, value=_text(value))
    for case in cases:
        element = etree.SubElement(
            suite, "testcase", classname=f"{name}.{case.group}", name=_text(case.name)
        )
        if case.outcome:
            message = _text(case.message)
            etree.SubElement(element, case.outcome, type=case.kind, message=message).text = message
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _properties(result: Replay) -> dict[str, object]:
    return {
        "gate": result.gate,
        "baseline": result.baseline.hash,
        "candidate": result.candidate.hash,
        "dataset_version": result.dataset.version,
        **{f"wins.{change}": count for change, count in result.wins.items()},
        **{f"failures.{change}": count for change, count in result.failures.items()},
    }


def _gate(result: Replay) -> Iterator[_Case]:
    reasons = gravest_first(result)
    outcome = None if result.passed else "failure"
    answer = f"{result.gate.upper()}: {ANSWERS[result.gate][1]}"
    if len(reasons) > _CASES:
        answer += f" Left out: {len(reasons) - _CASES:,} reasons, which are in verdict.json."
    if not result.passed and (more := result.concerns.filter(accepted=False).height - _CASES) > 0:
        answer += f" Left out: {more:,} findings, which are in concerns.parquet."
    yield _Case("gate", "the candidate may ship", outcome, result.gate, answer)
    for reason in reasons[:_CASES]:
        name = f"{reason.code}: {clip(reason.text, 200)}"
        yield _Case("reasons", name, "failure", reason.gate, str(reason))


def _attempts(result: Replay) -> Iterator[_Case]:
    """None under a pass, though `max_lost` may have let some wins go."""
    if result.passed:
        return
    for row in result.concerns.filter(accepted=False).head(_CASES).iter_rows(named=True):
        name = f"{clip(row['task'], 200)}, attempt {row['attempt']}: {row['kind']}"
        message = f"entry {row['entry']}, {row['step']}: {row['reason']} [{row['id']}]"
        yield _Case("attempts", name, "failure", row["kind"], message)


def _text(value: object) -> str:
    return _NOT_XML.sub("\ufffd", clip(value, 2000))
