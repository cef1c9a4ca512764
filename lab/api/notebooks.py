"""A workspace with the user's own copies of the notebooks, and the JupyterLab that serves it."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from lab.api.reports import NOTEBOOKS
from lab.files import replace_files, writing

_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    # The default manager searches PyPI.
    "--LabApp.extension_manager=readonly",
)
_SETTINGS = Path(__file__).parent / "jupyter"
"""They keep the page from asking whether it may fetch the news."""


def copy_notebooks(workspace: Path) -> dict[str, bool]:
    """For each notebook, whether it was copied. A file of its name is never replaced."""
    copied = {}
    with writing("the workspace", workspace, "name another with `--workspace`"):
        workspace.mkdir(parents=True, exist_ok=True)
        for notebook in sorted(NOTEBOOKS.glob("*.ipynb")):
            copy = workspace / notebook.name
            copied[notebook.name] = not (copy.exists() or copy.is_symlink())
            if copied[notebook.name]:
                # Half a copy would pass for the user's own, and stay.
                replace_files(workspace, {notebook.name: notebook.read_bytes()})
    return copied


def server_command(workspace: Path, options: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment of a JupyterLab in which nothing calls home."""
    root = f"--ServerApp.root_dir={workspace.resolve()}"
    searched = filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), str(_SETTINGS)])
    return (
        [sys.executable, "-m", "jupyterlab", root, *_OFFLINE, *options],
        {**os.environ, "JUPYTER_CONFIG_PATH": os.pathsep.join(searched)},
    )
