"""A workspace with the user's own copies of the notebooks, and the JupyterLab that serves it."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lab.api.reports import NOTEBOOKS
from lab.errors import Place, UsageError

_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    # The default manager searches PyPI.
    "--LabApp.extension_manager=readonly",
)


def copy_notebooks(workspace: Path) -> dict[str, bool]:
    """For each notebook, whether it was copied. A file of its name is never replaced."""
    copied = {}
    try:
        workspace.mkdir(parents=True, exist_ok=True)
        for notebook in sorted(NOTEBOOKS.glob("*.ipynb")):
            copy = workspace / notebook.name
            copied[notebook.name] = not (copy.exists() or copy.is_symlink())
            if copied[notebook.name]:
                # Half a copy would pass for the user's own, and stay.
                with tempfile.TemporaryDirectory(dir=workspace, prefix=".") as staging:
                    shutil.copyfile(notebook, staged := Path(staging, notebook.name))
                    staged.rename(copy)
    except OSError as error:
        message = f"cannot write the workspace: {error.strerror}"
        raise UsageError(
            message, Place(str(workspace)), "name another with `--workspace`"
        ) from None
    return copied


def jupyterlab_command(workspace: Path, options: Sequence[str] = ()) -> list[str]:
    """JupyterLab on this interpreter, with nothing in it that calls home."""
    root = f"--ServerApp.root_dir={workspace.resolve()}"
    return [sys.executable, "-m", "jupyterlab", root, *_OFFLINE, *options]
