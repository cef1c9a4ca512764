"""The `lab` command: argument parsing and printing."""

from __future__ import annotations

import io
import sys
import traceback

from lab.errors import LabError

BAD_INPUT = 2
CRASH = 70
INTERRUPTED = 130


def main() -> None:
    """Runs a command. Exits 0, 1 and 3 are verdicts, so nothing unforeseen may end in them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from lab.cli.app import app

        app(prog_name="lab")
    except LabError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except SystemExit:
        raise
    except BaseException:  # a panic in a Rust library is no Exception
        traceback.print_exc()
        print("error: the lab crashed; this is a fault in the lab, not a verdict", file=sys.stderr)
        sys.exit(CRASH)
