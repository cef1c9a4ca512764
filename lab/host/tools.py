"""Tools: plain Python functions, declared mocks, and skills' scripts."""

from __future__ import annotations

import inspect
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from lab.activity import Activity
from lab.errors import Place, UsageError, did_you_mean
from lab.host.ports import Outcome, ToolCall
from lab.host.rows import OUTSIDE_DEPTH, as_json, storable
from lab.memory import jsontext

KEY = "idempotency_key"


class ToolFailed(Exception):
    """Raise it from a tool that failed and is sure that it changed nothing."""


@dataclass
class Mock:
    """A tool that gives a fixed output, or fails with `error`. It keeps the calls it took."""

    output: Any = None
    error: str = ""
    calls: list[dict[str, Any]] = field(default_factory=list)
    _keys: set[str] = field(default_factory=set, repr=False)

    def __call__(self, idempotency_key: str | None = None, **args: Any) -> Any:
        if self.error:
            raise ToolFailed(self.error)
        if idempotency_key not in self._keys:
            self.calls.append(args)
        if idempotency_key is not None:
            self._keys.add(idempotency_key)
        return self.output


class Toolbox:
    """Functions by tool name, each called with the step's arguments as keywords.

    A function with an `idempotency_key` parameter is given one for each write. A function with an
    attribute `unready` is asked by the precheck why it could not be reached.
    """

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = dict(functions)
        for name, function in functions.items():
            if not callable(function) or inspect.iscoroutinefunction(function):
                help = "give a function that is not `async`, or a `Mock`"
                raise UsageError(f"the tool `{name}` is not a plain function", help=help)
        self._signatures = {name: inspect.signature(f) for name, f in functions.items()}

    def has(self, tool: str) -> bool:
        return tool in self._functions

    def unready(self, tool: str) -> str | None:
        ask = getattr(self._functions[tool], "unready", None)
        try:
            return ask() if ask else None
        except Exception as error:  # the user's own code
            return f"{type(error).__name__}: {error}"

    def honours_keys(self, tool: str) -> bool:
        return KEY in self._signatures[tool].parameters

    def invoke(self, call: ToolCall) -> Outcome:
        signature = self._signatures[call.tool]
        parameters = signature.parameters
        # A copy: whatever the function does to its arguments, a retry sends what was released.
        args = {
            name: float(value) if _wants_float(parameters.get(name), value) else value
            for name, value in as_json(call.args).items()
        }
        if KEY in parameters:
            args[KEY] = call.key
        try:
            signature.bind(**args)
        except TypeError as error:
            return Outcome("failed", error=f"its function does not take these arguments: {error}")
        try:
            output = self._functions[call.tool](**args)
            storable([output], OUTSIDE_DEPTH)  # as deep as it lies in its outcome
        except ToolFailed as failure:
            return Outcome("failed", error=str(failure))
        except (Exception, SystemExit) as error:
            # A write that broke off may have got through first.
            cause = f"{type(error).__name__}: {error}"
            return Outcome("uncertain" if call.key else "failed", error=cause)
        return Outcome("ok", output)


def script_tool(activity: Activity, path: str, *, timeout: float = 60) -> Callable[..., Any]:
    """A skill's Python script as a tool: arguments in on stdin, the output back on stdout, as JSON.

    It runs in an empty folder with an empty environment. That is no sandbox: register only scripts
    that you would run yourself.
    """
    scripts = [
        name for name in activity.files if name.startswith("skills/") and name.endswith(".py")
    ]
    if path not in scripts:
        raise UsageError(
            f"no skill has the script `{path}`", Place(activity.origin), did_you_mean(path, scripts)
        )

    def run(**args: Any) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "script.py")).write_bytes(activity.files[path])
            done = subprocess.run(
                [sys.executable, "-I", "-X", "utf8", script],
                input=jsontext.encode(args),
                capture_output=True,
                encoding="utf-8",
                cwd=folder,
                env={},
                timeout=timeout,
            )
        if done.returncode:
            raise RuntimeError(f"the script exited {done.returncode}: {done.stderr.strip()[-300:]}")
        return jsontext.decode(done.stdout)

    return run


def _wants_float(parameter: inspect.Parameter | None, value: Any) -> bool:
    return (
        isinstance(value, Decimal)
        and parameter is not None
        and parameter.annotation in (float, "float")
    )
