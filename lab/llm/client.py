"""One chat completion from a model that the user has named."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import msgspec

from lab.errors import LabError, Place
from lab.memory import jsontext

_BUNDLED = (
    *("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS"),
    *("AUTOROUTER_PRESETS", "POLICY_TEMPLATES"),
)


class LlmError(LabError):
    """The provider gave no answer. That says nothing about the work."""


class ToolUse(NamedTuple):
    name: str
    arguments: str
    """JSON text, as the model wrote it."""


class Completion(NamedTuple):
    text: str
    tool_uses: tuple[ToolUse, ...]
    tokens: int


@dataclass(frozen=True, slots=True)
class Client:
    model: str
    """As litellm names it, such as `openai/gpt-4o-mini`."""
    api_base: str | None = field(default=None, kw_only=True)
    api_key: str | None = field(default=None, kw_only=True, repr=False)
    """By default the provider's usual environment variable, which a server of your own gets too."""
    temperature: float | None = field(default=None, kw_only=True)
    max_tokens: int | None = field(default=None, kw_only=True)
    timeout: float = field(default=600, kw_only=True)
    retries: int = field(default=2, kw_only=True)

    def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        schema: Mapping[str, Any] | None = None,
    ) -> Completion:
        """With `tools`, it must call one. With a `schema`, its text is asked to be such JSON."""
        litellm = _litellm()
        options: dict[str, Any] = {}
        if tools:
            functions = [{"type": "function", "function": tool} for tool in tools]
            options = {"tools": functions, "tool_choice": "required"}
        if schema:
            shape = {"name": "answer", "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        key = self._key()
        try:
            response = litellm.completion(
                model=self.model,
                messages=list(messages),
                api_base=self.api_base,
                api_key=key,
                temperature=self.temperature,
                max_tokens=self.max_tokens,
                timeout=self.timeout,
                max_retries=self.retries,
                # Exact numbers in a contract's schemas become plain ones.
                **msgspec.json.decode(jsontext.encode(options)),
            )
            message = response.choices[0].message
        except Exception as error:  # each provider raises its own
            cause = str(error).strip().partition("\n")[0]
            cause = cause.replace(key, "…") if key else cause
            help = "check the model's name, its key, and that its server is up"
            raise LlmError(
                f"the model gave no answer: {cause[:500]}", Place(self.model), help
            ) from None
        uses = (
            ToolUse(use.function.name or "", use.function.arguments)
            for use in message.tool_calls or ()
        )
        usage = getattr(response, "usage", None)
        # A server that counts nothing must not slip past a budget.
        tokens = (usage and usage.total_tokens) or len(f"{messages}{tools}{message}") // 4
        return Completion(message.content or "", tuple(uses), tokens)

    def _key(self) -> str | None:
        if self.api_key is None and self.api_base and self.model.startswith("openai/"):
            # A local server needs no key, but the client will not call without one.
            return os.environ.get("OPENAI_API_KEY") or "no-key"
        return self.api_key


@cache
def _litellm() -> ModuleType:
    # Left to itself, litellm reads `.env` and fetches these files when it is imported.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    for name in _BUNDLED:
        os.environ.setdefault(f"LITELLM_LOCAL_{name}", "True")
    import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    return litellm
