"""Gives a command a group of options that several commands have."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def with_options(
    command: Command, parameter: str, group: type, make: Callable[..., Any]
) -> Command:
    """The fields of the dataclass `group` become options, and `parameter` gets `make(**them)`."""
    shared = inspect.signature(group, eval_str=True).parameters
    options = inspect.get_annotations(group, eval_str=True)
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [each for name, each in own.items() if name != parameter]
    parameters += [
        each.replace(kind=each.KEYWORD_ONLY, annotation=options[name])
        for name, each in shared.items()
    ]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        made = make(**{name: given.pop(name) for name in shared})
        command(**given, **{parameter: made})

    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering
