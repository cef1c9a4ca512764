"""Langfuse traces: the web app's download, and what the API and the SDKs return."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from lab.errors import Place
from lab.importers import feedback
from lab.importers.reading import Documents, Reading
from lab.importers.shapes import at, fit, listed, moment, parsed, placed, snake_keys, total
from lab.importers.spans import Span, take_input, trace_of
from lab.importers.trace import Trace


class _Observation(msgspec.Struct):
    id: str
    type: str
    name: str | None = None
    parent_observation_id: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    input: Any = None
    output: Any = None
    level: str | None = None
    status_message: str | None = None
    model: str | None = None
    usage_details: dict[str, Any] | None = None


class _Score(msgspec.Struct):
    name: str
    value: Any = None
    string_value: str | None = None
    data_type: str | None = None
    comment: str | None = None
    observation_id: str | None = None


class _Trace(msgspec.Struct):
    id: str
    observations: list[Any]
    timestamp: str | None = None
    input: Any = None
    session_id: str | None = None
    scores: list[Any] | None = None


def recognises(document: Any) -> bool:
    marks = {"observations", "trace", "data"}
    return any(isinstance(d, dict) and d.keys() & marks for d in listed(document)[:1])


def traces(documents: Documents, reading: Reading) -> Iterator[Trace]:
    for document, place in documents:
        if isinstance(document, dict) and "data" in document and "id" not in document:
            document, place = document["data"], at(place, ".data")
        for item, within in placed(document, place):
            yield _trace(item, within, reading)


def _trace(raw: Any, place: Place, reading: Reading) -> Trace:
    if isinstance(raw, dict) and isinstance(raw.get("trace"), dict):
        raw = raw["trace"] | raw
    found = fit(snake_keys(raw), _Trace, place, "a Langfuse trace")
    spans = [_span(o, at(place, f".observations[{i}]")) for i, o in enumerate(found.observations)]
    trace = trace_of(found.id, spans, place, reading)
    take_input(trace, found.input)
    trace.group = found.session_id
    trace.started = trace.started or moment(found.timestamp, at(place, ".timestamp"))
    scores = [
        fit(snake_keys(score), _Score, at(place, f".scores[{index}]"), "a score")
        for index, score in enumerate(found.scores or [])
    ]
    return feedback.apply(trace, [_feedback(s) for s in scores if not s.observation_id], reading)


def _span(raw: Any, place: Place) -> Span:
    found = fit(snake_keys(raw), _Observation, place, "an observation with its content")
    return Span(
        found.id,
        found.parent_observation_id,
        found.name or found.id,
        "tool" if found.type == "TOOL" else "llm" if found.type == "GENERATION" else "other",
        place,
        moment(found.start_time, place),
        moment(found.end_time, place),
        _once(found.input),
        _once(found.output),
        (found.status_message or "") if found.level == "ERROR" else None,
        model=found.model,
        tokens=total([(found.usage_details or {}).get("total")]),
    )


def _once(value: Any) -> Any:
    """The download encodes values as JSON, even those that are JSON text already."""
    inner = parsed(value)
    return inner if isinstance(inner, str) and inner.startswith(("{", "[")) else value


def _feedback(score: _Score) -> feedback.Feedback:
    if score.data_type == "BOOLEAN" and score.value is not None:
        return feedback.Feedback(score.name, bool(score.value), score.comment)
    return feedback.Feedback(score.name, score.string_value or score.value, score.comment)
