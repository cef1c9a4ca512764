"""Writes a replay's results, and the evidence package beside them."""

from __future__ import annotations

from pathlib import Path

from lab.report.answer import headline
from lab.report.package import folder
from lab.report.package.junit import junit
from lab.report.package.notebook import ReportError, Template
from lab.report.package.summary import summary
from lab.workbench import Replay


def build(
    result: Replay, out: Path, template: Template
) -> tuple[dict[str, bytes], ReportError | None]:
    """The files that were written, and why the report is not among them, if it is not."""
    folder.retract(out)
    result.save(out)
    report, failure = {}, None
    try:
        notebook, page = template.run({"results": str(out.resolve())}, headline(result))
        report = {folder.NOTEBOOK: notebook, folder.PAGE: page}
    except ReportError as error:
        failure = error
    # A team's template can write anywhere, and the verdict must not depend on it.
    result.save(out)
    unbuilt = failure.message if failure else None
    files = {
        folder.SUMMARY: summary(result, unbuilt),
        folder.JUNIT: junit(result, unbuilt),
    } | report
    folder.write(out, files)
    return files, failure
