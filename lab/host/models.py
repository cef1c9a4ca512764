"""An LLM in the host's two seats: the agent of a loop, and a tool that steps and reviews call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from lab.host import briefing
from lab.host.actions import Action, Malformed, Turn
from lab.host.context import Context
from lab.host.ports import Reply
from lab.llm import Client, ToolUse
from lab.memory import jsontext


class LlmAgent:
    """A provider's error raises `LlmError` and leaves the task where it was, ready to resume."""

    def __init__(self, client: Client) -> None:
        self.name = client.model
        self._client = client

    def decide(self, context: Context) -> Turn:
        offers = briefing.offers(context)
        tools = [
            {"name": name, "description": offer.description, "parameters": offer.parameters}
            for name, offer in offers.items()
        ]
        completion = self._client.complete(briefing.messages(context), tools=tools)
        chosen = tuple(_action(use, offers) for use in completion.tool_uses)
        return Turn(
            chosen or (Malformed("it called no function"),), completion.text, completion.tokens
        )

    def reply(self, about: str, prompt: str, schema: Mapping[str, Any]) -> Reply:
        asked = (
            f"{prompt}\n\nAnswer only with JSON that fits this schema: {jsontext.encode(schema)}"
        )
        completion = self._client.complete([{"role": "user", "content": asked}], schema=schema)
        try:
            return Reply(jsontext.decode(completion.text), completion.tokens)
        except jsontext.UNREADABLE:
            return Reply(None, completion.tokens, f"its reply is not JSON: {completion.text[:200]}")


def _action(use: ToolUse, offers: Mapping[str, briefing.Offer]) -> Action:
    if (offer := offers.get(use.name)) is None:
        return Malformed(f"`{use.name}` cannot be called now; call one of {', '.join(offers)}")
    try:
        arguments = jsontext.decode(use.arguments or "{}")
        if not isinstance(arguments, dict):
            return Malformed(f"the arguments of `{use.name}` are not an object")
        return offer.action(arguments)
    except msgspec.ValidationError as error:
        return Malformed(f"the arguments of `{use.name}` do not fit it: {error}")
    except jsontext.UNREADABLE:
        return Malformed(f"the arguments of `{use.name}` are not JSON")
