"""One trial's talk with a model: it serves references when asked, and counts what is spent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lab.errors import Place
from lab.evals.shadow import briefing, strict_json
from lab.evals.shadow.actions import READ, Invalid
from lab.llm import Client, Completion, LlmError

MAX_READS = 12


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

    def answer(self, message: str, schema: Mapping[str, Any] | None = None) -> str:
        text = self._say(message, schema)
        for _ in range(MAX_READS):
            if (path := _path_asked_for(text)) is None:
                break
            found = self._references.get(path := path.removeprefix("./"))
            if found is not None and path not in self.read:
                self.read.append(path)
            text = self._say(briefing.reference(path, found), schema)
        self.exchanges.append((message, text))
        if _path_asked_for(text) is not None:
            raise Invalid(f"it asked for more than {MAX_READS} files, and never answered")
        if not text.strip():
            raise Invalid("the answer is empty")
        return text

    def values(self, message: str, schema: Mapping[str, Any] | None = None) -> list[Any]:
        """The JSON values of its answer: at least one."""
        try:
            values = strict_json.values_in_reply(self.answer(message, schema))
        except ValueError as error:
            raise Invalid(f"the answer is not JSON: {getattr(error, 'msg', error)}") from None
        if not values:
            raise Invalid("the answer is empty")
        return values

    def _say(self, message: str, schema: Mapping[str, Any] | None) -> str:
        self._messages.append({"role": "user", "content": message})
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
            return path
    return None
