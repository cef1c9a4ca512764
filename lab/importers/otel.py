"""OpenTelemetry spans, under the GenAI or the OpenInference conventions."""

from __future__ import annotations

import base64
import binascii
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from lab.errors import InputError, Place
from lab.importers import conventions, feedback
from lab.importers.reading import Documents, Reading
from lab.importers.shapes import at, fit, listed, parsed, snake_keys, stamp
from lab.importers.spans import Span, trace_of
from lab.importers.trace import Trace

_NESTS = (
    *("resource_spans", "batches", "scope_spans", "instrumentation_library_spans", "spans"),
    *("trace", "traces", "data", "result"),
)
_Id = str | int | None
_Attributes = dict[str, Any] | list[dict[str, Any]] | None


class _Context(msgspec.Struct):
    trace_id: _Id = None
    span_id: _Id = None


class _Event(msgspec.Struct):
    name: str = ""
    attributes: _Attributes = None


class RawSpan(_Context):
    """A span as OTLP, the Python SDK or MLflow writes it, with its keys in snake case."""

    name: str = ""
    context: _Context | None = None
    parent: _Context | str | None = None
    parent_id: _Id = None
    parent_span_id: _Id = None
    start_time_unix_nano: _Id = None
    end_time_unix_nano: _Id = None
    start_time: Any = None
    end_time: Any = None
    status: dict[str, Any] | str | None = None
    status_code: str | int | None = None
    status_message: str | None = None
    span_kind: str | None = None
    attributes: _Attributes = None
    events: list[_Event] | None = None


def recognises(document: Any) -> bool:
    marks = {*_NESTS, "span_id", "context", "context.span_id"}
    return any(isinstance(d, dict) and marks & snake_keys(d).keys() for d in listed(document)[:1])


def traces(documents: Documents, reading: Reading) -> Iterator[Trace]:
    """A collector writes spans as they end, so a trace is whole only when every file is read."""
    gathered: dict[str, _Gathered] = defaultdict(_Gathered)
    for document, whole in documents:
        for raw, place in _spans(document, whole):
            found = fit(raw, RawSpan, place, "a span")
            trace_id = hex_id((found.context or found).trace_id, 32)
            if not trace_id:
                raise InputError("the span has no trace id", place, "check the FORMAT given")
            gathered[trace_id].add(found, place)
    for trace_id, each in gathered.items():
        if not each.is_an_agents:
            reading.passed_over["traces without any GenAI or OpenInference attribute"] += 1
            continue
        trace = trace_of(trace_id, each.spans, each.spans[0].place, reading)
        trace.group = each.session
        yield feedback.apply(trace, each.feedback, reading)


class _Gathered:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.feedback: list[feedback.Feedback] = []
        self.session: str | None = None
        self.is_an_agents = False

    def add(self, raw: RawSpan, place: Place) -> None:
        attributes = attributes_of(raw.attributes)
        if raw.span_kind:  # where Phoenix moves it
            attributes.setdefault("openinference.span.kind", raw.span_kind)
        for event in raw.events or []:
            fields = attributes_of(event.attributes)
            if event.name == "gen_ai.evaluation.result":
                self.feedback.append(conventions.evaluation(fields))
            elif event.name.startswith("gen_ai."):
                attributes = fields | attributes
        span = bare_span(raw, place)
        conventions.describe(span, attributes)
        self.spans.append(span)
        self.session = self.session or conventions.session(attributes)
        self.is_an_agents = self.is_an_agents or conventions.is_about_an_agent(attributes)


def bare_span(raw: RawSpan, place: Place) -> Span:
    """Its ids, times and status. What it did is in its attributes."""
    parent = raw.parent.span_id if isinstance(raw.parent, _Context) else raw.parent
    return Span(
        hex_id((raw.context or raw).span_id, 16) or str(place),
        hex_id(raw.parent_span_id or raw.parent_id or parent, 16),
        raw.name,
        "other",
        place,
        stamp(raw.start_time_unix_nano, place, 10**9) or stamp(raw.start_time, place),
        stamp(raw.end_time_unix_nano, place, 10**9) or stamp(raw.end_time, place),
        error=_error(raw),
    )


def hex_id(written: str | int | None, digits: int) -> str | None:
    """One spelling for ids that come as integers, in hexadecimal or in base64."""
    if not written:
        return None
    if isinstance(written, int):
        return f"{written:0{digits}x}"
    if re.fullmatch(r"(0x)?[0-9a-fA-F]+", written):
        return written.removeprefix("0x").lower().zfill(digits)
    try:
        decoded = base64.b64decode(written, validate=True).hex()
    except (binascii.Error, ValueError):
        return written
    return decoded if len(decoded) == digits else written


def attributes_of(attributes: _Attributes) -> dict[str, Any]:
    if isinstance(attributes, list):
        return {str(item.get("key")): _value(item.get("value")) for item in attributes}
    return dict(attributes or {})


def _value(boxed: Any) -> Any:
    if not isinstance(boxed, dict):
        return boxed
    for kind, value in snake_keys(boxed).items():
        if kind in ("array_value", "kvlist_value") and isinstance(value, dict):
            items = [item for item in listed(value.get("values")) if isinstance(item, dict)]
            return list(map(_value, items)) if kind == "array_value" else attributes_of(items)
        return parsed(value) if kind == "int_value" else value
    return None


def _spans(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _spans(item, at(place, f"[{index}]"))
        return
    written = fit(value, dict[str, Any], place, "an OpenTelemetry export")
    if "context.span_id" in written:
        written = _from_columns(written)
    fields = snake_keys(written)
    nests = [key for key, name in zip(written, fields, strict=False) if name in _NESTS]
    if fields.keys() & {"span_id", "context", "name"} and "spans" not in fields:
        yield fields, place
        return
    for key in nests:
        yield from _spans(written[key] or [], at(place, f".{key}"))


def _from_columns(row: dict[str, Any]) -> dict[str, Any]:
    """A row of Phoenix's frame of spans has a column for each id and each attribute."""
    fields = {key.removeprefix("context."): value for key, value in row.items()}
    named = ((key.partition("attributes."), value) for key, value in row.items())
    found = {name: v for (before, _, name), v in named if not before and v is not None}
    return fields | {"attributes": found}


def _error(raw: RawSpan) -> str | None:
    status = raw.status if isinstance(raw.status, dict) else {"code": raw.status}
    code = str(status.get("code") or status.get("status_code") or raw.status_code).upper()
    if code != "2" and not code.endswith("ERROR"):
        return None
    thrown = [attributes_of(e.attributes) for e in raw.events or [] if e.name == "exception"]
    causes = [f"{e.get('exception.type')}: {e.get('exception.message')}" for e in thrown]
    stated = status.get("message") or status.get("description") or raw.status_message
    return str(stated or "".join(causes[-1:]))
