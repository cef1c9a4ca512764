"""The only door to litellm."""

from lab.llm.budget import Budget, Price
from lab.llm.cache import Cache
from lab.llm.client import Client
from lab.llm.completion import CapReached, Completion, LlmError, NotCached, ToolUse
from lab.llm.door import Door
from lab.llm.pool import run_all

__all__ = [
    "Budget",
    "Cache",
    "CapReached",
    "Client",
    "Completion",
    "Door",
    "LlmError",
    "NotCached",
    "Price",
    "ToolUse",
    "run_all",
]
