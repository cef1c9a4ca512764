"""The files of the evidence package, in the folder of a replay's results."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path

from lab.errors import Place, UsageError

NOTEBOOK = "report.ipynb"
PAGE = "report.html"
JUNIT = "junit.xml"
SUMMARY = "summary.md"
FILES = (NOTEBOOK, PAGE, JUNIT, SUMMARY)
MARK = "<!-- replay-lab gate -->"
"""The summary's first line. It tells the lab's package from a user's files of the same names."""


def retract(out: Path) -> None:
    """Removes an earlier package, which must not be read as that of a later replay."""
    summary = out / SUMMARY
    try:
        if summary.is_file() and summary.read_bytes().startswith(MARK.encode()):
            for name in FILES:
                (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(out, error) from None


def write(out: Path, files: Mapping[str, bytes]) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as staging:
            for name, data in files.items():
                Path(staging, name).write_bytes(data)
            for name in files:
                Path(staging, name).replace(out / name)
    except OSError as error:
        raise _unwritable(out, error) from None


def _unwritable(out: Path, error: OSError) -> UsageError:
    return UsageError(f"cannot write the report: {error.strerror}", Place(str(out)))
