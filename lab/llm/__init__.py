"""The only door to litellm."""

from lab.llm.client import Client, Completion, LlmError, ToolUse

__all__ = ["Client", "Completion", "LlmError", "ToolUse"]
