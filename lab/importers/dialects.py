"""Other spellings of messages and their parts, as the OpenAI and Anthropic ones."""

from __future__ import annotations

from typing import Any

from lab.importers.shapes import snake_keys

_Fields = dict[str, Any]

# Bedrock's Converse API and Gemini give a part no type: its one filled key says what it is.
_KEYED = {
    "tool_use": "tool_use",
    "function_call": "tool_use",
    "tool_result": "tool_result",
    "function_response": "tool_result",
}
# OpenAI's built-in tools, with the field that holds each one's arguments.
_BUILT_IN = {
    "shell_call": "action",
    "local_shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
    "web_search_call": "action",
    "file_search_call": "queries",
    "code_interpreter_call": "code",
    "mcp_call": "arguments",
}
# Those that OpenAI runs itself hold their result too.
_HOSTED = {
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "mcp_call": "output",
}


def unboxed(message: Any) -> Any:
    """LangChain keeps a message's fields under `kwargs` or `data`, and some calls deeper still."""
    if not isinstance(message, dict):
        return message
    for box in ("kwargs", "data", "message"):
        inner = message.get(box)
        if isinstance(inner, dict) and "content" in inner and message.keys() & {"lc", "type"}:
            is_whole = "role" in inner or "type" in inner
            message = ({"timestamp": message.get("timestamp")} if is_whole else message) | inner
            break
    extra = message.get("additional_kwargs")
    if isinstance(extra, dict):
        return {
            **extra,
            **{key: value for key, value in message.items() if value or key not in extra},
        }
    return message


def plain_parts(part: Any) -> list[Any]:
    """One part of a message as typed blocks. Data that is no part stays as it is."""
    if not isinstance(part, dict):
        return [part]
    kind = part.get("type")
    if kind is None:
        return [_keyed(part)]
    if kind in ("tool-call", "tool-result"):
        return [_ai_sdk(snake_keys(part))]
    if isinstance(kind, str) and kind in _BUILT_IN:
        return _built_in(kind, part)
    if isinstance(kind, str) and kind.removesuffix("_output") in _BUILT_IN:
        return [part | {"type": "tool_result"}]
    return [part]


def _keyed(part: _Fields) -> _Fields:
    filled = {key: value for key, value in snake_keys(part).items() if value is not None}
    for key, kind in _KEYED.items():
        if isinstance(filled.get(key), dict):
            block: _Fields = snake_keys(filled[key])
            block |= {"type": kind, "id": block.get("tool_use_id") or block.get("id")}
            match block.get("content"):
                case [{"json": content}] | [{"text": content}]:
                    block["content"] = content
            return block
    if filled.keys() - {"thought", "thought_signature"} == {"text"}:
        return {"type": "reasoning" if filled.get("thought") else "text", "text": filled["text"]}
    return part


def _ai_sdk(part: _Fields) -> _Fields:
    block = part | {"id": part.get("tool_call_id"), "name": part.get("tool_name")}
    match part.get("output"):
        case {"type": str(kind), "value": value}:
            block |= {"output": value, "is_error": kind.startswith("error")}
    return block | {"type": part["type"].replace("-", "_")}


def _built_in(kind: str, item: _Fields) -> list[_Fields]:
    field = _BUILT_IN[kind]
    args = {field: item.get(field)} if field in ("queries", "code") else item.get(field)
    name, id_ = (
        item.get("name") or kind.removesuffix("_call"),
        item.get("call_id") or item.get("id"),
    )
    blocks = [{"type": "tool_use", "id": id_, "name": name, "input": args}]
    if kind in _HOSTED:
        outcome = {key: item.get(key) for key in ("error", "status")}
        output = item.get(_HOSTED[kind])
        if output is not None or outcome["error"] or outcome["status"] == "failed":
            blocks.append({"type": "tool_result", "id": id_, "output": output, **outcome})
    return blocks
