"""The files of the evidence package, in the folder of a replay's results."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from lab.files import replace_files, writing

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
    with writing("the report", out):
        if summary.is_file() and summary.read_bytes().startswith(MARK.encode()):
            for name in FILES:
                (out / name).unlink(missing_ok=True)


def write(out: Path, files: Mapping[str, bytes]) -> None:
    with writing("the report", out):
        replace_files(out, files)
