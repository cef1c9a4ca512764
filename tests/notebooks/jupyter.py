"""JupyterLab on loopback, as `lab notebook` starts it, with none of this user's settings."""

import contextlib
import json
import os
import subprocess
import sys
import time

import nbformat

PATIENCE = 90
"""Seconds. Only a test that fails waits that long."""


@contextlib.contextmanager
def serving(workspace, scratch):
    """Gives the server's address and its token."""
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(scratch / name) for name in homes}
    command = [sys.executable, "-m", "lab", "notebook", "--workspace", workspace]
    # Looking for language servers takes seconds.
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options += ["--LanguageServerManager.autodetect=False"]
    scratch.mkdir(parents=True, exist_ok=True)
    with (log := scratch / "jupyter.log").open("w") as file:
        server = subprocess.Popen([*command, *options], env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        (found,) = (scratch / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        info = json.loads(found.read_text())
        yield info["url"], info["token"]
    finally:
        server.terminate()
        server.wait(PATIENCE)


def write(path, *sources):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def run_cell(page, index):
    page.set_default_timeout(PATIENCE * 1000)
    page.get_by_text("(ipykernel) | Idle").wait_for()
    page.locator(".jp-CodeCell .cm-content").nth(index).click()
    page.keyboard.press("Control+Enter")
