"""Spans, from any tracing tool, to the words and steps of one trace."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from lab.errors import InputError, Place
from lab.importers.chat import replies
from lab.importers.messages import Conversation, unwrapped
from lab.importers.reading import Reading
from lab.importers.shapes import literal, parsed, total
from lab.importers.trace import Said, Step, Trace, text_of

_NO_TIME = datetime.min.replace(tzinfo=UTC)


@dataclass(slots=True, eq=False)
class Span:
    id: str
    parent: str | None
    name: str
    kind: Literal["tool", "llm", "other"]
    place: Place
    start: datetime | None = None
    end: datetime | None = None
    input: Any = None
    """A tool's arguments, or a model's prompt."""
    output: Any = None
    error: str | None = None
    """Set, if only to "", where the span failed."""
    call_id: str | None = None
    model: str | None = None
    tokens: int | None = None
    items: list[Said | Step] = field(default_factory=list)


def trace_of(id: str, spans: Iterable[Span], place: Place, reading: Reading) -> Trace:
    """A tool's span is a step. So is a call that a model asked for and no span shows."""
    by_id = {span.id: span for span in spans}
    ordered = sorted(by_id.values(), key=lambda span: _order(span, by_id))
    timeline = _Timeline(by_id, reading.passed_over)
    for span in ordered:
        if span.kind == "llm":
            timeline.converse(span)
    for span in ordered:
        if span.kind == "tool" or (span.kind == "other" and timeline.awaits(span)):
            timeline.execute(span)
        elif span.kind == "other":
            reading.passed_over["spans that are neither a tool's nor a model's"] += 1
    trace = Trace(
        id,
        place,
        [item for span in ordered for item in span.items],
        message=timeline.question,
        llm=next((span.model for span in ordered if span.model), None),
        started=min((span.start for span in ordered if span.start), default=None),
        ended=max((span.end for span in ordered if span.end), default=None),
    )
    trace.ending["tokens"] = total(timeline.tokens)
    if trace.started and trace.ended:
        trace.ending["seconds"] = round((trace.ended - trace.started).total_seconds(), 3)
    roots = (s for s in ordered if s.parent not in by_id and s.kind == "other" and s.input)
    if root := next(roots, None):
        take_input(trace, root.input)
    return trace


def take_input(trace: Trace, given: Any) -> None:
    """What a whole trace was called with, of any type, as the task's input."""
    given = parsed(parsed(given))  # Langfuse encodes it twice
    if isinstance(given, dict):
        trace.data = {name: value for name, value in given.items() if name != "messages"}
    elif isinstance(given, str):
        trace.message = given
    elif given is not None and not (isinstance(given, list) and trace.message):
        trace.data = {"value": given}


class _Timeline:
    def __init__(self, spans: dict[str, Span], passed_over: Counter[str]) -> None:
        self.question: str | None = None
        self.tokens: list[int | None] = []
        self._spans = spans
        self._passed_over = passed_over
        self._heard: set[tuple[str, str]] = set()
        self._asked: list[tuple[Step, Span]] = []
        """Calls that models asked for, which no tool's span has claimed yet."""
        self._last: tuple[Span, list[Any]] | None = None

    def converse(self, span: Span) -> None:
        self._hear(span)
        reply = self._read(replies(parsed(span.output)), span, span.end)
        gist = [(i.name, i.args) if isinstance(i, Step) else i.text for i in reply]
        if self._last and self._last[1] == gist and _inside(span, self._last[0]):
            self._passed_over["model spans that repeat the span around them"] += 1
            return
        if reply:
            self._last = (span, gist)
            self.tokens.append(span.tokens)
        span.items += reply
        self._asked += [(item, span) for item in reply if isinstance(item, Step)]

    def awaits(self, span: Span) -> bool:
        """Older tools give a tool's span no type, only the tool's name."""
        return any(step.name == span.name and _after(span, by) for step, by in self._asked)

    def execute(self, span: Span) -> None:
        args = _arguments(span.input)
        parent = self._spans.get(span.parent or "")
        nested = parent and parent.kind == "tool" and parent.name == span.name and parent.items
        if parent and nested and (args is None or _arguments(parent.input) in (args, None)):
            self._passed_over["tool spans that repeat the span around them"] += 1
            return
        asked = self._claim(span, args)
        if asked and not (isinstance(args, dict) and "kwargs" not in args):
            args = asked.args
        step = Step(span.name, {} if args is None else args, span.start)
        output, failed = unwrapped(span.output)
        if output is None and span.error is not None:
            step.finish(span.error, error=True, time=span.end)
        elif output is not None:
            failed |= span.error is not None
            step.finish(output, error=failed, cause=span.error or "", time=span.end)
        elif asked and asked.answered:
            step.finish(asked.output, error=asked.status != "ok", time=span.end)
        span.items.append(step)

    def _claim(self, span: Span, args: Any) -> Step | None:
        calls = [(s, by) for s, by in self._asked if s.name == span.name and _after(span, by)]
        if not calls:
            return None

        def likeness(call: tuple[Step, Span]) -> tuple[bool, bool, datetime]:
            step, by = call
            same_id = span.call_id is not None and step.call_id == span.call_id
            return same_id, step.args == args, by.start or _NO_TIME

        step, by = max(calls, key=likeness)
        self._asked.remove((step, by))
        by.items.remove(step)
        return step

    def _hear(self, span: Span) -> None:
        """A prompt repeats the history. What is new in it is a person's words, and results."""
        waiting = [step for step, _ in self._asked if step.call_id and not step.answered]
        conversation = Conversation(Counter(), waiting)
        heard = self._read(_prompt(span.input), span, span.start, conversation)
        said = [
            item for item in heard if isinstance(item, Said) and item.role in ("user", "system")
        ]
        if self.question is None:
            self.question = next((i.text for i in reversed(said) if i.role == "user"), None)
        for item in said:
            if (item.role, item.text) not in self._heard:
                self._heard.add((item.role, item.text))
                span.items.append(item)
        _answer_from_history([step for step, _ in self._asked], heard)

    def _read(
        self,
        messages: list[Any],
        span: Span,
        time: datetime | None,
        conversation: Conversation | None = None,
    ) -> list[Said | Step]:
        conversation = conversation or Conversation(self._passed_over)
        for message in messages:
            try:
                conversation.add(message, span.place)
            except InputError:
                self._passed_over["parts of a model's input or output that are no messages"] += 1
        for item in conversation.items:
            item.time = time
        return conversation.items


def _arguments(given: Any) -> Any:
    """Decorators record a call as `args` and `kwargs`. Arguments by position have no names."""
    match args := literal(given):
        case {"args": [], "kwargs": dict(named), **rest} if not rest:
            return named
    return args


def _answer_from_history(asked: list[Step], history: list[Said | Step]) -> None:
    """Pairs from the end, since a history may hold the same call from an earlier turn."""
    answered = [item for item in history if isinstance(item, Step) and item.answered]
    for step in reversed(asked):
        for echo in reversed(answered):
            ids = {step.call_id, echo.call_id} - {None}
            if len(ids) < 2 and (echo.name, echo.args) == (step.name, step.args):
                answered.remove(echo)
                if not step.answered:
                    step.finish(echo.output, error=echo.status != "ok", time=echo.time)
                break


def _prompt(given: Any) -> list[Any]:
    given = parsed(given)
    if isinstance(given, dict):
        given = given.get("messages") or given.get("input") or given.get("prompt") or []
    if not isinstance(given, list):
        return [{"role": "user", "content": text_of(given)}] if given else []
    return [m for item in given for m in (item if isinstance(item, list) else [item])]


def _order(span: Span, spans: dict[str, Span]) -> tuple[datetime, int, datetime]:
    """By start. Where clocks are too coarse to tell, a span comes after those around it."""
    depth, outer = 0, spans.get(span.parent or "")
    while outer and outer.start == span.start and depth < len(spans):
        depth, outer = depth + 1, spans.get(outer.parent or "")
    return span.start or _NO_TIME, depth, span.end or _NO_TIME


def _inside(span: Span, outer: Span) -> bool:
    """Two libraries that trace one call write two spans, which need not be related."""
    if span.parent == outer.id:
        return True
    return bool(span.end and outer.end and span.end < outer.end) and span.parent != outer.parent


def _after(span: Span, other: Span) -> bool:
    return (span.start or _NO_TIME) >= (other.start or _NO_TIME)
