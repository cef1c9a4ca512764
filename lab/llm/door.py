"""How one run calls its models: the settings, the cache and the budget that its clients share."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from lab.errors import UsageError
from lab.files import FilePath
from lab.llm.budget import Budget, Price
from lab.llm.cache import Cache
from lab.llm.client import Client
from lab.llm.keys import public_url

_ADDRESSED = re.compile(r"(.*?)(?:@(https?://.*))?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Door:
    api_base: str | None = field(default=None, repr=False)
    """The server of each model that is not written as `NAME@URL`."""
    concurrency: int = 8
    retries: int = 4
    timeout: float = 600
    temperature: float | None = None
    max_reply_tokens: int | None = None
    max_cost: float | None = None
    """In US dollars, for all the calls made through this door."""
    max_tokens: int | None = None
    """Read and written, for all the calls made through this door."""
    price: Sequence[str] | None = None
    """Each `IN,OUT` or `MODEL=IN,OUT`, in dollars a million tokens."""
    cache: FilePath | None = None
    cache_only: bool = False
    no_cache: bool = False

    def __post_init__(self) -> None:
        if self.cache_only and self.no_cache:
            raise UsageError("`--cache-only` and `--no-cache` exclude each other")
        least = {"retries": 0, "timeout": 0.001, "temperature": 0, "max_reply_tokens": 1}
        for name, lowest in least.items():
            if (value := getattr(self, name)) is not None and not lowest <= value < math.inf:
                raise UsageError(f"`--{name.replace('_', '-')}` must be at least {lowest}")

    @cached_property
    def budget(self) -> Budget:
        return Budget(max_cost=self.max_cost, max_tokens=self.max_tokens)

    def caching_in(self, out: FilePath | None) -> Self:
        """With the cache in `out/cache`, unless it has a place already."""
        return self if self.cache or out is None else replace(self, cache=Path(out, "cache"))

    def client(self, model: str) -> Client:
        """`model` is `NAME` or `NAME@URL`. Raises `UsageError` if it could never be called."""
        found = _ADDRESSED.fullmatch(model.strip())
        name, address = (found[1], found[2] or self.api_base) if found else ("", None)
        if not name:
            raise UsageError("the model has no name", help="write it as `PROVIDER/MODEL`")
        if address and not re.match(r"(?i)https?://[^/\s]", address):
            message = f"`{public_url(address).rpartition('@')[2]}` is not a server's address"
            raise UsageError(message, help="write it as `http://127.0.0.1:8089/v1`")
        prices = dict(
            map(_price, [self.price] if isinstance(self.price, str) else self.price or ())
        )
        client = Client(
            name,
            api_base=address,
            temperature=self.temperature,
            max_tokens=self.max_reply_tokens,
            timeout=self.timeout,
            retries=self.retries,
            price=prices.get(name) or prices.get(""),
            cache=self._cache(),
            budget=self.budget,
        )
        client.check()
        return client

    def _cache(self) -> Cache | None:
        if self.cache_only and not self.cache:
            raise UsageError("`--cache-only` needs a cache", help="name its folder with `--cache`")
        return Cache(self.cache, only=self.cache_only) if self.cache and not self.no_cache else None


def _price(text: str) -> tuple[str, Price]:
    model, _, amounts = text.rpartition("=")
    found = re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*,\s*\$?(\d*\.?\d+)\s*", amounts)
    if not found:
        help = "write dollars a million tokens as `IN,OUT` or `MODEL=IN,OUT`, such as `0.15,0.60`"
        raise UsageError(f"`{text}` is not a price", help=help)
    return model.strip(), Price(float(found[1]), float(found[2]))
