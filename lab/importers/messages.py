"""Conversations, as OpenAI, Anthropic and their look-alikes write them, to words and steps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from lab.errors import InputError, Place
from lab.importers.dialects import plain_parts, unboxed
from lab.importers.shapes import at, fit, literal, parsed, placed, snake_keys, stamp
from lab.importers.trace import Said, Step, text_of

_ROLES = {"human": "user", "developer": "system"}
_ROLES |= dict.fromkeys(("ai", "aimessagechunk", "model"), "assistant")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "function_call")
_MCP_RESULT = {"content", "isError", "structuredContent", "meta", "_meta"}
_RESULTS = ("tool_result", "tool_call_response", "function_call_output")


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None
    input: Any = None
    args: Any = None


class _Call(_Function):
    id: str | int | None = None
    call_id: str | None = None
    function: _Function | None = None
    custom: _Function | None = None
    requestor: str | None = None


class _Result(msgspec.Struct):
    """A `tool` message, or a block that holds a result."""

    id: str | int | None = None
    tool_call_id: str | int | None = None
    tool_use_id: str | None = None
    call_id: str | None = None
    name: str | None = None
    content: Any = None
    output: Any = None
    response: Any = None
    result: Any = None
    error: Any = None
    is_error: bool | None = None
    status: Any = None


class _Message(msgspec.Struct):
    role: str | None = None
    type: str | None = None
    content: Any = None
    parts: list[Any] | None = None
    tool_calls: list[Any] | None = None
    function_call: dict[str, Any] | None = None
    tool_messages: list[Any] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    summary: Any = None
    refusal: Any = None
    timestamp: Any = None


class Conversation:
    """Reads messages in order, and pairs each result with the open call that it answers."""

    def __init__(self, passed_over: Counter[str], waiting: Iterable[Step] = ()) -> None:
        self.items: list[Said | Step] = []
        self._passed_over = passed_over
        self._open = list(waiting)
        self._turn = 0
        """Where the open calls of the latest turn begin."""
        self._by_user: set[int] = set()
        self._time: datetime | None = None

    def read(self, messages: list[Any], place: Place) -> list[Said | Step]:
        return self.read_each(placed(messages, place))

    def read_each(self, messages: Iterable[tuple[Any, Place]]) -> list[Said | Step]:
        for message, place in messages:
            self.add(message, place)
        if self._by_user:
            self._passed_over["tool calls made by the user, kept as messages"] += len(self._by_user)
        return [self._as_recorded(item) for item in self.items]

    def add(self, raw: Any, place: Place) -> None:
        raw = snake_keys(unboxed(raw))
        message = fit(raw, _Message, place, "a message")
        self._time = stamp(message.timestamp, place)
        role = (message.role or message.type or "").lower()
        role = _ROLES.get(role, role)
        if role in ("tool", "function") and not _holds_results(message):
            for result in message.tool_messages or [raw]:
                self._result(result, place)
        elif role == "reasoning":
            self._say("thought", _joined(message.summary or message.content))
        elif message.role is None and role not in ("user", "assistant", "system"):
            if not role:
                raise InputError("the message has no `role`", place, "check the FORMAT given")
            for block in plain_parts(raw):
                self._block(block, "assistant", place)
        else:
            self._speech(message, role, place)

    def _speech(self, message: _Message, role: str, place: Place) -> None:
        if role == "assistant":
            self._turn = len(self._open)
        self._say("thought", message.reasoning_content or message.reasoning)
        content = message.parts or message.content or message.refusal
        blocks = content if isinstance(content, list) else [content]
        calls = message.tool_calls or ([message.function_call] if message.function_call else [])
        for index, part in enumerate(blocks):
            for block in plain_parts(part):
                # LangChain lists a call both among the blocks and under `tool_calls`.
                if not (calls and isinstance(block, dict) and block.get("type") in _CALLS):
                    self._block(block, role, at(place, f".content[{index}]"))
        for index, call in enumerate(calls):
            self._call(call, role, at(place, f".tool_calls[{index}]"))

    def _block(self, block: Any, role: str, place: Place) -> None:
        kind = str(block.get("type")) if isinstance(block, dict) and "type" in block else None
        if kind is None or kind in _TEXTS:
            text = block if kind is None else _words(block)
            if role == "assistant":
                self._say("narration", text)
            else:
                self._say("message", text, role)
        elif kind in ("thinking", "reasoning"):
            self._say("thought", block.get("thinking") or _words(block))
        elif kind in _CALLS or kind == "custom_tool_call":
            self._call(block, role, place)
        elif kind.endswith(_RESULTS) or kind == "custom_tool_call_output":
            self._result(block, place)
        else:
            self._passed_over[f"`{kind}` parts of messages, which are neither text nor a step"] += 1

    def _say(self, type_: str, text: Any, role: str = "") -> None:
        if text:
            self.items.append(Said(type_, text_of(text), role, self._time))

    def _call(self, raw: Any, role: str, place: Place) -> None:
        call = fit(raw, _Call, place, "a tool call")
        function = call.function or call.custom or call
        if not function.name:
            raise InputError("the tool call has no name", place)
        args = _first(function.arguments, function.input, function.args)
        args = {} if args in (None, "") else parsed(args)
        step = Step(function.name, args, self._time, _key(call.call_id, call.id))
        self.items.append(step)
        self._open.append(step)
        if "user" in (role, call.requestor):
            self._by_user.add(id(step))

    def _result(self, raw: Any, place: Place) -> None:
        result = fit(raw, _Result, place, "a tool result")
        content = _first(result.content, result.output, result.response, result.result)
        output, failed = unwrapped(content)
        key = _key(result.tool_call_id, result.tool_use_id, result.call_id, result.id)
        step = self._take(key, result.name)
        if step is None:
            self._passed_over["tool results that answer no call, kept as messages"] += 1
            self._say("message", output, "tool")
            return
        failed |= bool(result.error or result.is_error) or result.status in ("error", "failed")
        failed |= isinstance(output, dict) and str(output.get("type")).endswith("_result_error")
        output = result.error if output is None and isinstance(result.error, str) else output
        step.finish(output, error=failed, time=self._time)

    def _take(self, key: str | None, name: str | None) -> Step | None:
        """Ids are reused, so the latest turn is searched first, and then back from there."""
        turn = min(self._turn, len(self._open))
        for index in (*range(turn, len(self._open)), *range(turn - 1, -1, -1)):
            step = self._open[index]
            if step.call_id == key if step.call_id and key else name in (None, step.name):
                self._turn -= index < turn
                return self._open.pop(index)
        return None

    def _as_recorded(self, item: Said | Step) -> Said | Step:
        if isinstance(item, Said) or id(item) not in self._by_user:
            return item
        call = {"tool": item.name, "input": item.args, "output": item.output}
        return Said("message", call, "user tool", item.time)


def unwrapped(output: Any) -> tuple[Any, bool]:
    """A tool's output without the wrapping of MCP or LangChain, and whether that flags an error."""
    output, failed = literal(output), False
    if isinstance(output, list):
        output = literal(_joined(output))
    inner = unboxed(output)
    if isinstance(inner, dict) and "content" in inner:
        is_message = "tool" in (inner.get("type"), inner.get("role")) and "tool_call_id" in inner
        if is_message or (
            inner.keys() <= _MCP_RESULT and _joined(inner["content"]) != inner["content"]
        ):
            failed = inner.get("isError") is True or inner.get("status") == "error"
            output = inner.get("structuredContent") or literal(_joined(inner["content"]))
    return output, failed or (isinstance(output, dict) and output.get("isError") is True)


def _holds_results(message: _Message) -> bool:
    """As against being a result itself."""
    first = message.content[0] if isinstance(message.content, list) and message.content else None
    return message.parts is not None or (isinstance(first, dict) and "toolCallId" in first)


def _first(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _key(*ids: str | int | None) -> str | None:
    return next((str(id_) for id_ in ids if id_ not in (None, "")), None)


def _words(block: dict[str, Any]) -> Any:
    return _first(block.get("text"), block.get("content"), block.get("refusal"))


def _joined(content: Any) -> Any:
    """Blocks that are all text, as one text."""
    kinds = (*_TEXTS, "summary_text", "reasoning_text")
    if not (isinstance(content, list) and content):
        return content
    if all(isinstance(block, dict) and block.get("type") in kinds for block in content):
        return "\n".join(text_of(_words(block) or "") for block in content)
    return content
