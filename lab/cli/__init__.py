"""The `lab` command: argument parsing and printing."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import sys
import traceback
from typing import NoReturn

from lab.errors import LabError

BAD_INPUT = 2
CRASH = 70
INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> None:
    """Runs a command. Exits 0, 1 and 3 are verdicts, so nothing unforeseen may end in them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Jupyter brings this along. jsonschema would load it, for a second, to check formats we don't.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # On its way out, Python would spend over a second collecting what litellm or MLflow imported.
    atexit.register(gc.freeze)
    gc.set_threshold(50_000)  # by default, the collector keeps walking those libraries
    try:
        from lab.cli.app import app

        app(prog_name="lab")
    except LabError as error:
        _leave(BAD_INPUT, f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except SystemExit as stop:
        # Typer turns a closed pipe into 1, which here would read as a failed gate.
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(PIPE_CLOSED)
        raise
    except BaseException:  # a panic in a Rust library is no Exception
        blame = "error: the lab crashed; this is a fault in the lab, not a verdict"
        _leave(CRASH, traceback.format_exc() + blame)


def _leave(code: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)
    sys.exit(code)
