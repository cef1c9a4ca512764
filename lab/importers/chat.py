"""Files of OpenAI and Anthropic conversations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from lab.errors import InputError, Place
from lab.importers import feedback
from lab.importers.messages import Conversation
from lab.importers.reading import Documents, Reading
from lab.importers.shapes import at, digest, fit, parsed, placed, stamp
from lab.importers.trace import Trace

_MARKS = {"messages", "request", "body", "input", "role", "message", "sessionId", "leafUuid"}
_THREADS = ("conversation_id", "session_id", "sessionId", "thread_id", "task_id")
_TIMES = ("timestamp", "created_at", "created")
_OUTCOMES = ("label", "success", "passed", "reward", "feedback")


class _Record(msgspec.Struct):
    messages: list[Any] | None = None
    input: list[Any] | str | None = None
    system: Any = None
    instructions: Any = None
    model: str | None = None
    id: str | int | None = None
    conversation_id: str | int | None = None
    custom_id: str | None = None
    task: Any = None
    task_id: str | int | None = None
    group: str | int | None = None


def recognises(document: Any) -> bool:
    while isinstance(document, list) and document:
        document = document[0]
    return isinstance(document, dict) and bool(_MARKS & document.keys())


def traces(documents: Documents, reading: Reading) -> Iterator[Trace]:
    loose: dict[str, list[tuple[Any, Place]]] = {}
    thread = ""
    for document, place in documents:
        if _is_message(document):
            thread = _thread(document) or thread
            loose.setdefault(thread, []).append((document, place))
        elif isinstance(document, list) and not (document and _is_message(document[0])):
            yield from (_trace(item, within, reading) for item, within in placed(document, place))
        elif isinstance(document, list) and any(map(_thread, document)):
            yield from traces(placed(document, place), reading)
        else:
            yield _trace(document, place, reading)
    yield from _threads(loose, reading)


def _threads(loose: dict[str, list[tuple[Any, Place]]], reading: Reading) -> Iterator[Trace]:
    """A message a line. Lines before the first that names its conversation belong to that one."""
    if len(loose) > 1 and (opening := loose.pop("", None)):
        next(iter(loose.values()))[:0] = opening
    for name, messages in loose.items():
        items, place = Conversation(reading.passed_over).read_each(messages), messages[0][1]
        if not items and len(loose) == 1:
            raise InputError(
                "no line holds a message with content", place, "check the FORMAT given"
            )
        yield Trace(name or digest([message for message, _ in messages]), place, items)


def _thread(message: Any) -> str:
    names = (message.get(key) for key in _THREADS) if isinstance(message, dict) else ()
    return next((str(name) for name in names if name not in (None, "")), "")


def replies(response: Any) -> list[Any]:
    """The messages in a model's response, whichever API gave it."""
    if isinstance(response, list):
        return [message for item in response for message in replies(item)]
    if not isinstance(response, dict):
        return [{"role": "assistant", "content": response}] if response else []
    if str(response.get("type")).endswith("_call_output"):
        return [response]
    if isinstance(choices := response.get("choices") or response.get("generations"), list):
        return replies(choices[:1])
    for key in ("message", "body", "output", "messages"):
        if isinstance(response.get(key), dict | list) and "role" not in response:
            return replies(response[key])
    if "role" in response or "type" in response:
        return [response]
    if "tool_calls" in response:
        return [{"role": "assistant", **response}]
    return [{"role": "assistant", "content": [response.get("content") or response]}]


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict) or {"messages", "request"} & value.keys():
        return False
    return "role" in value or ("type" in value and "input" not in value)


def _trace(raw: Any, place: Place, reading: Reading) -> Trace:
    conversation = Conversation(reading.passed_over)
    if isinstance(raw, list):
        return Trace(digest(raw), place, conversation.read(raw, place))
    fields = fit(raw, dict[str, Any], place, "a conversation")
    request = fields.get("request") or fields.get("body")
    fields = {**request, **fields} if isinstance(request, dict) else fields
    if isinstance(fields.get("messages"), str):  # as a database's column holds them
        fields["messages"] = parsed(fields["messages"])
    record = fit(fields, _Record, place, "a conversation")
    items = conversation.read_each(_messages(record, fields, place))
    ids = (record.id, record.conversation_id, record.custom_id, record.task_id, record.task)
    name = next((str(id_) for id_ in ids if isinstance(id_, str | int) and id_ != ""), None)
    group = next((str(id_) for id_ in (record.group, record.task_id) if id_ is not None), None)
    trace = Trace(name or digest(raw), place, items, group=group, llm=record.model)
    trace.started = stamp(next(filter(None, map(fields.get, _TIMES)), None), place)
    names = dict.fromkeys((*_OUTCOMES, *reading.options.feedback))
    return feedback.apply(trace, [feedback.Feedback(n, fields.get(n)) for n in names], reading)


def _messages(record: _Record, fields: dict[str, Any], place: Place) -> Iterable[tuple[Any, Place]]:
    asked = record.input if record.messages is None else record.messages
    if asked is None:
        raise InputError("the conversation has no `messages`", place, "check the FORMAT given")
    if system := record.system or record.instructions:
        yield {"role": "system", "content": system}, at(place, ".system")
    if isinstance(asked, str):
        asked = [{"role": "user", "content": asked}]
    for index, message in enumerate(asked):
        yield message, at(place, f".messages[{index}]")
    own = {key: fields[key] for key in ("choices", "output") if fields.get(key)}
    for message in replies(fields.get("response") or own or None):
        yield message, at(place, ".response")
