"""Completions from a model that the user has named: cached, paced, and kept within a budget."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import msgspec

from lab.errors import Place
from lab.llm import provider
from lab.llm.budget import Budget, Charge, Price
from lab.llm.cache import Cache
from lab.llm.completion import Completion, LlmError, NotCached, ToolUse
from lab.llm.keys import Keys, public_url
from lab.llm.pool import pause
from lab.llm.retries import Pace, Refusal
from lab.memory import jsontext

CAPPED_REPLY_TOKENS = 4096
"""Under a cap a reply needs a limit. This is it, unless the client has one."""

_TEMPLATE_TOKENS = 500
"""Allowed for what a provider adds around the messages and tools."""

_HELP = {
    401: "set the provider's key in its environment variable, such as OPENAI_API_KEY",
    404: "check the model's name, and the server's address, which often ends in /v1",
    408: "raise `--timeout`",
    429: "lower `--concurrency`, or raise `--retries`",
}
_asking: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_asking_lock = threading.Lock()


@dataclass(frozen=True)
class Client:
    """Safe to share between threads."""

    model: str
    """As litellm names it, such as `openai/gpt-4o-mini`."""
    _: KW_ONLY
    api_base: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    """By default the provider's usual environment variable, which a server of your own gets too."""
    temperature: float | None = None
    max_tokens: int | None = None
    """Of one reply."""
    timeout: float = 600
    retries: int = 4
    price: Price | None = None
    """By default, that in litellm's list."""
    cache: Cache | None = None
    budget: Budget = field(default_factory=Budget, repr=False, compare=False)
    _pace: Pace = field(default_factory=Pace, init=False, repr=False, compare=False)

    @cached_property
    def server(self) -> str | None:
        """The address that stands in for the provider's own, without any key in it."""
        prefix = self.model.partition("/")[0].upper() if "/" in self.model else "OPENAI"
        named = (os.environ.get(f"{prefix}_{suffix}") for suffix in ("BASE_URL", "API_BASE"))
        address = self.api_base or next(filter(None, named), None)
        return public_url(address).rstrip("/") if address else None

    def check(self) -> None:
        """Raises `UsageError` now for what would stop every call."""
        if not (self.cache and self.cache.only):
            self.budget.admit(self.model, self._price)

    def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        tools: Sequence[Mapping[str, Any]] = (),
        schema: Mapping[str, Any] | None = None,
        repeat: int = 0,
    ) -> Completion:
        """With `tools`, it must call one. With a `schema`, its text is asked to be such JSON.

        Each `repeat` of one request is a call, and a cache entry, of its own.
        """
        request = self._request(messages, tools, schema)
        if self.cache is None:
            return self._ask(request)
        key = self.cache.key(request | {"server": self.server}, repeat)
        # Equal requests get one reply, or a later run from the cache could differ from this one.
        with _asking_lock:
            turn = _asking.setdefault(key, threading.Lock())
        with turn:
            return self.cache.get(key) or self._ask_and_keep(request, self.cache, key)

    def _request(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]],
        schema: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.model, "messages": list(messages)}
        temperature = None if self.temperature is None else float(self.temperature)
        request |= {"temperature": temperature, "max_tokens": self.max_tokens}
        if tools:
            functions = [{"type": "function", "function": tool} for tool in tools]
            request |= {"tools": functions, "tool_choice": "required"}
        if schema:
            shape = {"name": "answer", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        # Exact numbers in a contract's schemas become plain ones.
        return dict(msgspec.json.decode(jsontext.encode(request)))

    def _ask_and_keep(self, request: dict[str, Any], cache: Cache, key: str) -> Completion:
        if cache.only:
            help = "run once without `--cache-only`, with the same model, address and settings"
            raise NotCached("the cache has no reply to this request", Place(self.model), help)
        cache.prepare()
        completion = self._ask(request)
        # A limit that the cap imposed is not part of the key.
        if not (completion.cut_off and self.budget.capped and self.max_tokens is None):
            cache.put(key, completion)
        return completion

    def _ask(self, request: dict[str, Any]) -> Completion:
        self.check()
        if self.budget.capped and self.max_tokens is None:
            request = request | {"max_tokens": CAPPED_REPLY_TOKENS}
        try:
            return self._pace.call(lambda: self._attempt(request), self.retries)
        except Refusal as refusal:
            cause = self._keys.out_of_error(str(refusal)).strip().partition("\n")[0]
            help = _HELP.get(refusal.status, "check the model's name, and that its server is up")
        # Raised out here, the error keeps no link to the provider's, which may quote the key.
        raise LlmError(f"the model gave no answer: {cause[:500]}", Place(self.model), help)

    def _attempt(self, request: dict[str, Any]) -> Completion:
        size = len(msgspec.json.encode(request))
        # No token is shorter than a byte.
        most = self._charge(size + _TEMPLATE_TOKENS, request["max_tokens"] or 0)
        with self.budget.spending(most) as charge:
            pause(0)
            try:
                completion = self._settled(provider.send(request | self._connection()), size)
            except Refusal as refusal:
                if refusal.timed_out and self.budget.capped:  # it may yet be answered, and billed
                    charge.tokens, charge.cost = most.tokens, most.cost
                raise
            charge.tokens, charge.cost = completion.tokens, completion.cost
        return completion

    def _settled(self, reply: Completion, request_bytes: int) -> Completion:
        """With its tokens and cost filled in, and any key that the server echoed taken out."""
        said = reply.text + "".join(use.arguments for use in reply.tool_uses)
        # A server that counts nothing must not slip past a budget.
        read = reply.input_tokens or request_bytes // 3
        written = reply.output_tokens or len(said.encode(errors="replace")) // 3
        listed = reply.cost if self.price is None and self._price and reply.input_tokens else None
        clean = self._keys.out_of_reply
        return replace(
            reply,
            text=clean(reply.text),
            tool_uses=tuple(ToolUse(*map(clean, use)) for use in reply.tool_uses),
            input_tokens=read,
            output_tokens=written,
            cost=listed or self._charge(read, written).cost,
        )

    def _charge(self, read: int, written: int) -> Charge:
        return Charge(read + written, self._price.of(read, written) if self._price else None)

    def _connection(self) -> dict[str, Any]:
        key = self.api_key
        if key is None and self.server and self._route.provider == "openai":
            # A local server needs no key, but the client will not call without one.
            key = os.environ.get("OPENAI_API_KEY") or "no-key"
        return {
            "custom_llm_provider": self._route.provider,
            "api_base": self.api_base,
            "api_key": key,
            "timeout": self.timeout,
            **({} if self._route.price else provider.UNLISTED),
        }

    @cached_property
    def _route(self) -> provider.Route:
        return provider.route(self.model, own_server=bool(self.api_base))

    @cached_property
    def _price(self) -> Price | None:
        listed = self._route.price
        return self.price or listed

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self.api_key, self.api_base)
