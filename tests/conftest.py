import contextlib
import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from lab.cli import main
from tests.llm.server import Server
from tests.tracking.stores import empty_store, store  # noqa: F401

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def corpora():
    folder = ROOT.parent / "shared" / "corpora"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/corpora")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the `lab` command in this process."""

    def run(*arguments):
        out, err, code = io.StringIO(), io.StringIO(), 0
        with (
            pytest.MonkeyPatch.context() as patch,
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            patch.setattr(sys, "argv", ["lab", *map(str, arguments)])
            try:
                main()
            except SystemExit as stop:
                code = stop.code or 0
        return Outcome(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture
def server():
    """A scripted model server."""
    with Server() as running:
        yield running
