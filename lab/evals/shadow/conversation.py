"""One trial's talk with a model: it serves references when asked, and counts what is spent."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from lab.errors import Place
from lab.evals.shadow import briefing, strict_json
from lab.evals.shadow.actions import READ, Invalid
from lab.llm import Client, Completion, LlmError

MAX_READS = 12

Shape: TypeAlias = Callable[[Collection[str]], Mapping[str, Any]]
"""Gives the schema that the server is to hold a reply to, from the files that are still unread."""


class Conversation:
    def __init__(
        self, client: Client, repeat: int, system: str, references: Mapping[str, str]
    ) -> None:
        self._client, self._repeat, self._references = client, repeat, references
        self._messages = [{"role": "system", "content": system}]
        self.completions: list[Completion] = []
        self.read: list[str] = []
        self.exchanges: list[tuple[str, str]] = []
        """What it was told and what it answered, without the reading in between."""

    def answer(self, message: str, shape: Shape | None = None) -> str:
        asked: list[str] = []
        text = self._say(message, shape)
        while (path := _path_asked_for(text)) and path not in asked and len(asked) < MAX_READS:
            asked.append(path)
            found = self._references.get(path)
            if found is not None and path not in self.read:
                self.read.append(path)
            text = self._say(briefing.reference(path, found), shape)
        self.exchanges.append((message, text))
        if path:
            what = f"`{path}` again" if path in asked else f"more than {MAX_READS} files"
            raise Invalid(f"it asked for {what}, and never answered")
        if not text.strip():
            raise Invalid("the answer is empty")
        return text

    def values(self, message: str, shape: Shape | None = None) -> list[Any]:
        """The JSON values of its answer: at least one."""
        try:
            values = strict_json.values_in_reply(self.answer(message, shape))
        except ValueError as error:
            raise Invalid(f"the answer is not JSON: {getattr(error, 'msg', error)}") from None
        if not values:
            raise Invalid("the answer is empty")
        return values

    def _say(self, message: str, shape: Shape | None) -> str:
        self._messages.append({"role": "user", "content": message})
        unread = [path for path in self._references if path not in self.read]
        schema = shape(unread) if shape else None
        completion = self._client.complete(self._messages, schema=schema, repeat=self._repeat)
        self.completions.append(completion)
        if completion.cut_off:
            self.exchanges.append((message, completion.text))
            cause = f"the reply was cut off after {completion.output_tokens:,} tokens"
            raise LlmError(cause, Place(self._client.model), "raise `--max-reply-tokens`")
        self._messages.append({"role": "assistant", "content": completion.text})
        return completion.text


def _path_asked_for(text: str) -> str | None:
    try:
        values = strict_json.values_in_reply(text) if READ in text else []
    except ValueError:
        return None
    match values:
        case [{"action": action, "payload": {"path": str(path)}}] if action == READ:
            return path.removeprefix("./")
    return None
