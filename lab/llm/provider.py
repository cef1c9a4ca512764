"""One request through litellm, which nothing else imports."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from lab.errors import Place, UsageError
from lab.llm.budget import Price
from lab.llm.completion import Completion, ToolUse
from lab.llm.retries import Refusal

_BUNDLED = (
    *("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS"),
    *("AUTOROUTER_PRESETS", "POLICY_TEMPLATES"),
)
_importing = threading.Lock()

UNLISTED = {"input_cost_per_token": 1e-9, "output_cost_per_token": 1e-9}
"""Stands in for a missing price, which litellm would seek anew for each reply. It is not used."""


class Route(NamedTuple):
    provider: str
    price: Price | None
    """From the list that comes with litellm."""


@cache
def route(model: str, *, own_server: bool) -> Route:
    litellm = _litellm()
    try:
        name, provider, *_ = litellm.get_llm_provider(model)
    except litellm.BadRequestError:
        if not own_server:
            help = "write it as `PROVIDER/MODEL`, or name an OpenAI-style server with `--api-base`"
            raise UsageError("no provider is known for the model", Place(model), help) from None
        name, provider = model, "openai"
    # litellm takes a bare `claude-...` for Anthropic's, but a server of one's own is OpenAI-style.
    is_gateway = own_server and "/" not in model
    return Route("openai" if is_gateway else provider, _listed_price(model, provider, name))


def _listed_price(model: str, provider: str, name: str) -> Price | None:
    for listed in (model, f"{provider}/{name}", name):
        entry = _litellm().model_cost.get(listed) or {}
        prices = [entry.get(f"{side}_cost_per_token") for side in ("input", "output")]
        if None not in prices and (listed != name or entry.get("litellm_provider") == provider):
            return Price(*(1e6 * (each or 0) for each in prices))
    return None


def send(request: Mapping[str, Any]) -> Completion:
    """Raises `Refusal`, whose text may hold a key. Tokens are zero where the server counts none."""
    litellm = _litellm()
    started = time.perf_counter()
    try:
        response = litellm.completion(**request, max_retries=0)
    except Exception as error:  # each provider raises its own
        status = getattr(error, "status_code", None)
        headers = getattr(error, "litellm_response_headers", None) or getattr(
            getattr(error, "response", None), "headers", None
        )
        # An unreadable reply comes with its own status, 200.
        status = status if isinstance(status, int) and status >= 300 else 500
        raise Refusal(str(error), status, headers) from None
    if not response.choices:
        raise Refusal("the reply holds no message", 502)
    choice = response.choices[0]
    # litellm reports a provider that broke off, or a reason that it does not know, as `stop`.
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    if native == "error":
        raise Refusal("the provider broke off its reply", 502)
    if choice.finish_reason == "content_filter":
        raise Refusal("the provider's content filter withheld the reply", 400)
    uses = choice.message.tool_calls or ()
    usage = getattr(response, "usage", None)
    read = getattr(usage, "prompt_tokens", 0) or 0
    total = getattr(usage, "total_tokens", 0) or 0
    return Completion(
        choice.message.content or "",
        tuple(ToolUse(use.function.name or "", use.function.arguments or "") for use in uses),
        read,
        max(getattr(usage, "completion_tokens", 0) or 0, total - read),
        response._hidden_params.get("response_cost"),
        time.perf_counter() - started,
        choice.finish_reason == "length",
    )


def _litellm() -> ModuleType:
    with _importing:
        return _imported()


@cache
def _imported() -> ModuleType:
    # Left to itself, litellm reads `.env` and fetches these files when it is imported.
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    for name in _BUNDLED:
        os.environ.setdefault(f"LITELLM_LOCAL_{name}", "True")
    import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    return litellm
