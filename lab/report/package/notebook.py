"""Runs a report's notebook through papermill, and turns it into one page."""

from __future__ import annotations

import logging
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill  # type: ignore[import-untyped]
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from markupsafe import Markup
from nbclient.exceptions import CellTimeoutError
from nbconvert import HTMLExporter

from lab.errors import InputError, LabError, Place
from lab.report.view import TEMPLATES, page, stylesheet
from lab.report.wording import clip

CELL_SECONDS = 600


class ReportError(LabError):
    """The report's notebook did not run to its end. The verdict stands."""


@dataclass(frozen=True, slots=True)
class Template:
    path: Path
    notebook: nbformat.NotebookNode

    @classmethod
    def read(cls, path: Path) -> Template:
        try:
            text = path.read_text(encoding="utf-8-sig")
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
            nbformat.validate(notebook)
        except OSError as error:
            message = f"cannot read the template: {error.strerror}"
            raise InputError(message, Place(str(path))) from None
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            message = f"the template is not a notebook: {clip(error, 200).splitlines()[0]}"
            help = "start from a copy of release-report.ipynb"
            raise InputError(message, Place(str(path)), help) from None
        return cls(path, notebook)

    def run(self, parameters: Mapping[str, str], title: str) -> tuple[bytes, bytes]:
        """The executed notebook, and the page."""
        executed = self._execute(parameters)
        exporter = HTMLExporter(  # type: ignore[no-untyped-call]
            template_name="basic",
            template_file="cells.html.j2",
            extra_template_paths=[str(TEMPLATES)],
            exclude_input=True,
            exclude_input_prompt=True,
            exclude_output_prompt=True,
            embed_images=True,
        )
        try:
            resources = {"metadata": {"path": str(self.path.parent)}}
            cells, _ = exporter.from_notebook_node(executed, resources)
        except Exception as error:
            raise self._failed(f"it cannot be made into a page: {error}") from None
        # Each view brings the stylesheet, and the page has it once.
        body = Markup(cells.replace(f"<style>{stylesheet()}</style>", ""))
        return nbformat.writes(executed).encode(), page(title, body).encode()  # type: ignore[no-untyped-call]

    def _execute(self, parameters: Mapping[str, str]) -> nbformat.NotebookNode:
        # Its warnings are about parameters that a template has no use for.
        logging.getLogger("papermill").setLevel(logging.ERROR)
        try:
            executed: nbformat.NotebookNode = papermill.execute_notebook(
                self.notebook,
                None,
                dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                execution_timeout=CELL_SECONDS,
                kernel_manager_class=_OwnKernel,
            )
        except papermill.PapermillExecutionError as error:
            raise self._failed(f"{error.ename}: {error.evalue}", error.source) from None
        except CellTimeoutError:
            raise self._failed(f"a cell ran for more than {CELL_SECONDS} seconds") from None
        except (RuntimeError, OSError, papermill.PapermillException) as error:
            raise self._failed(f"the kernel stopped: {error}") from None
        # papermill takes `SystemExit(0)` for success, though the cells after it never ran.
        for cell in executed.cells:
            for output in cell.get("outputs", ()):
                if output.output_type == "error":
                    raise self._failed(f"{output.ename}: {output.evalue}", cell.source)
            if cell.cell_type == "code" and cell.source.strip() and not cell.execution_count:
                raise self._failed("a cell did not run", cell.source)
        return executed

    def _failed(self, cause: str, source: str | None = None) -> ReportError:
        help = "mend the template, or leave out `--template`; the verdict does not depend on it"
        place = Place(str(self.path), text=source)
        return ReportError(f"the report was not built: {clip(cause)}", place, help)


class _OwnKernel(AsyncKernelManager):
    """This interpreter, whichever kernels are installed; on sockets that no other run can take."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self._sockets = tempfile.TemporaryDirectory()
        if os.name == "posix":
            self.transport, self.ip = "ipc", str(Path(self._sockets.name, "kernel"))

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # Shutting down interrupts the kernel, which it may log as an error.
        quiet = "--IPKernelApp.log_level=CRITICAL"
        options["extra_arguments"] = [*options.get("extra_arguments", ()), quiet]
        await super().start_kernel(**options, stdin=subprocess.DEVNULL)

    async def cleanup_resources(self, restart: bool = False) -> None:  # type: ignore[override]
        await super().cleanup_resources(restart)
        self._sockets.cleanup()
