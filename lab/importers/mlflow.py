"""MLflow traces, as `Trace.to_json` writes them in MLflow 2 and 3."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from lab.errors import InputError, Place
from lab.importers import feedback
from lab.importers.otel import RawSpan, attributes_of, bare_span
from lab.importers.reading import Documents, Reading
from lab.importers.shapes import at, fit, listed, parsed, placed, total
from lab.importers.spans import Span, trace_of
from lab.importers.trace import Trace, text_of


class _Value(msgspec.Struct):
    value: Any = None


class _Assessment(msgspec.Struct):
    assessment_name: str | None = None
    name: str | None = None
    feedback: _Value | None = None
    rationale: str | None = None
    span_id: str | None = None
    valid: bool | None = None


class _Info(msgspec.Struct):
    trace_id: str | None = None
    request_id: str | None = None
    trace_metadata: dict[str, Any] | None = None
    assessments: list[_Assessment] | None = None


class _Data(msgspec.Struct):
    spans: list[RawSpan]


class _Trace(msgspec.Struct):
    info: _Info
    data: _Data


def recognises(document: Any) -> bool:
    marks = {"info", "traces", "trace"}
    return any(isinstance(d, dict) and d.keys() & marks for d in listed(document)[:1])


def traces(documents: Documents, reading: Reading) -> Iterator[Trace]:
    for document, place in documents:
        if isinstance(document, dict) and "traces" in document:
            document, place = document["traces"], at(place, ".traces")
        for item, within in placed(document, place):
            yield _trace(item, within, reading)


def _trace(raw: Any, place: Place, reading: Reading) -> Trace:
    if isinstance(raw, dict) and "trace" in raw:  # a row of `mlflow.search_traces`
        raw = raw["trace"]
    found = fit(parsed(raw), _Trace, place, "an MLflow trace")
    name = found.info.trace_id or found.info.request_id
    if not name:
        raise InputError("the trace has no `trace_id`", at(place, ".info"))
    spans = [_span(s, at(place, f".data.spans[{i}]")) for i, s in enumerate(found.data.spans)]
    _remove_numbering(spans, found)
    trace = trace_of(name, spans, place, reading)
    session = (found.info.trace_metadata or {}).get("mlflow.trace.session")
    trace.group = None if session is None else str(session)
    parts = {span.id for span in spans if span.parent}
    given = [
        feedback.Feedback(
            each.assessment_name or each.name or "", each.feedback.value, each.rationale
        )
        for each in found.info.assessments or []
        if each.feedback and each.valid is not False and each.span_id not in parts
    ]
    return feedback.apply(trace, given, reading)


def _remove_numbering(spans: list[Span], found: _Trace) -> None:
    """Older MLflow names two calls of `pay` `pay_1` and `pay_2`, which no guard would meet.

    A tool may really have such a name, so a function's name or a model's call must bear it out.
    """
    series: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.kind == "tool" and (numbered := re.fullmatch(r"(.+)_[1-9]\d*", span.name)):
            series[numbered[1]].append(span)
    if not series:
        return
    functions = (
        attributes_of(s.attributes).get("mlflow.spanFunctionName") for s in found.data.spans
    )
    replies = (text_of(span.output) for span in spans if span.kind == "llm")
    named = " ".join((*map(str, functions), *replies))
    for name, calls in series.items():
        always_numbers = found.info.trace_id is None and len(calls) > 1  # MLflow 2
        if (always_numbers or f'"{name}"' in named) and f'"{calls[0].name}"' not in named:
            for span in calls:
                span.name = name


def _span(raw: RawSpan, place: Place) -> Span:
    span = bare_span(raw, place)
    attributes = attributes_of(raw.attributes)

    def read(name: str) -> Any:
        return parsed(attributes.get(name))  # each value is JSON text of its own

    kind = read("mlflow.spanType")
    span.input, span.output = read("mlflow.spanInputs"), read("mlflow.spanOutputs")
    if kind == "TOOL":
        span.kind = "tool"
        span.call_id = str(read("tool_call_id") or "") or None
    elif kind in ("CHAT_MODEL", "LLM"):
        span.kind = "llm"
        if isinstance(usage := read("mlflow.chat.tokenUsage"), dict):
            span.tokens = total([usage.get("total_tokens")])
        asked = span.input.get("model") if isinstance(span.input, dict) else None
        span.model = str(read("mlflow.llm.model") or asked or "") or None
    return span
