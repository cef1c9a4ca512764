"""Where the GenAI, OpenInference and vendors' conventions keep what a span did."""

from __future__ import annotations

import re
from typing import Any

from lab.importers.feedback import Feedback
from lab.importers.shapes import parsed, total
from lab.importers.spans import Span

_FAMILIES = ("gen_ai.", "openinference", "llm.", "traceloop.", "ai.", "tool.")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
_TOOLS = ("tool", "execute_tool", "ai.toolcall")
_MODELS = ("llm", "chat", "call_llm", "generate_content", "text_completion")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_INPUT = ("input.value", "traceloop.entity.input")
_OUTPUT = ("output.value", "gen_ai.output", "traceloop.entity.output")
_MODEL = ("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
)
# Such as gen_ai.tool.call.arguments, gcp.vertex.agent.tool_call_args and ai.toolCall.args.
_ARGUMENTS = re.compile(r"tool[._]?(call[._])?(args|arguments|input)$", re.IGNORECASE)
_RESULT = re.compile(r"tool[._]?(call[._])?(result|response|output)$", re.IGNORECASE)
_WRAPPERS = ("message", "tool_call", "message_content")


def is_about_an_agent(attributes: dict[str, Any]) -> bool:
    return any(key.startswith(_FAMILIES) for key in attributes)


def session(attributes: dict[str, Any]) -> str | None:
    return _text(attributes, ("gen_ai.conversation.id", "session.id"))


def evaluation(attributes: dict[str, Any]) -> Feedback:
    return Feedback(
        str(attributes.get("gen_ai.evaluation.name")),
        _first(attributes, ("gen_ai.evaluation.score.label", "gen_ai.evaluation.score.value")),
        _text(attributes, ("gen_ai.evaluation.explanation",)),
    )


def describe(span: Span, attributes: dict[str, Any]) -> None:
    """Fills in the span's kind, input and output."""
    attributes = _flat(attributes)
    kinds = {
        str(attributes[key]).lower() for key in (*_KINDS, "ai.operationId") if key in attributes
    }
    span.input, span.output = _first(attributes, _INPUT), _first(attributes, _OUTPUT)
    if kinds.intersection(_TOOLS) or (not kinds and "gen_ai.tool.name" in attributes):
        _describe_tool(span, attributes)
        return
    prompt = _messages(attributes, "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt")
    reply = _messages(
        attributes, "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion"
    )
    if kinds.intersection(_MODELS) or (not kinds and (prompt or reply)):
        span.kind, span.model = "llm", _text(attributes, _MODEL)
        span.tokens = total(_first(attributes, names) for names in _TOKENS)
        span.input, span.output = prompt or span.input, reply or _any_agent_calls(span.output)
    else:
        span.output = None


def _describe_tool(span: Span, attributes: dict[str, Any]) -> None:
    name = _text(attributes, _TOOL_NAME) or span.name.removeprefix("execute_tool ")
    if name.startswith("(merged"):  # Google's ADK sums up parallel calls in one more span
        return
    span.kind, span.name, span.call_id = "tool", name, _text(attributes, _CALL_ID)
    span.input = _first(attributes, (*filter(_ARGUMENTS.search, attributes), *_INPUT))
    span.output = _first(attributes, (*filter(_RESULT.search, attributes), *_OUTPUT))
    if error := _text(attributes, ("error.type",)):
        span.error = f"{error}: {span.error}" if span.error else error


def _messages(attributes: dict[str, Any], *names: str) -> Any:
    for name in names:
        if attributes.get(name):
            return _plain(parsed(attributes[name]))
        tree: dict[str, Any] = {}
        for key, value in attributes.items():
            if key.startswith(f"{name}."):
                _plant(tree, key[len(name) + 1 :].split("."), value)
        if tree:
            return _plain(tree)
    return None


def _plant(tree: dict[str, Any], path: list[str], value: Any) -> None:
    for step in path[:-1]:
        if not isinstance(tree.get(step), dict):
            tree[step] = {}
        tree = tree[step]
    tree[path[-1]] = value


def _plain(value: Any) -> Any:
    """Numbered keys become lists, and OpenInference's wrappers fall away."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict) or not value:
        return value
    if all(key.isdecimal() for key in value):
        return [_plain(value[key]) for key in sorted(value, key=int)]
    if len(value) == 1 and (only := next(iter(value))) in _WRAPPERS:
        return _plain(value[only])
    nested = {key: _plain(value[key]) for key in ("contents", "tool_calls") if key in value}
    if "contents" in nested:
        nested["content"] = nested.pop("contents")
    return value | nested


def _any_agent_calls(output: Any) -> Any:
    calls = parsed(output)
    if not isinstance(calls, list) or not all(
        isinstance(c, dict) and "tool.name" in c for c in calls
    ):
        return output
    asked = [{"name": call["tool.name"], "arguments": call.get("tool.args")} for call in calls]
    return {"role": "assistant", "tool_calls": asked}


def _flat(attributes: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Phoenix nests attributes where OTLP joins their names with dots."""
    flat: dict[str, Any] = {}
    for key, value in attributes.items():
        is_family = not prefix and "." not in key and not _ARGUMENTS.search(key)
        if isinstance(value, dict) and (is_family or key == "span") and not _RESULT.search(key):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _first(attributes: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _text(attributes: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    value = _first(attributes, keys)
    return None if value in (None, "") else str(value)
