import shutil

import pytest

from tests.docs.pages import ROOT, blocks
from tests.docs.reader import Reader
from tests.tracking.stores import empty_store, store  # noqa: F401


@pytest.fixture(scope="session")
def tutorial(cli, empty_store, tmp_path_factory):  # noqa: F811
    """The folder that the tutorial leaves, and its reader. It fails if the tutorial does."""
    folder, reader = tmp_path_factory.mktemp("tutorial"), Reader(cli, {})
    (folder / "runs").mkdir()
    shutil.copyfile(empty_store, folder / "runs" / "mlflow.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        for block in blocks("docs/tutorial.md", "python", "console", "sh", "toml"):
            if block.language == "toml":
                (folder / "gate.toml").write_text(block.text, encoding="utf-8")
            else:
                reader.follow(block)
    return folder, reader


@pytest.fixture
def reader(cli, tutorial, store, tmp_path, monkeypatch):  # noqa: F811
    """One who has done the tutorial, in a clone."""
    folder, first = tutorial
    shutil.copytree(folder, tmp_path / "clone", ignore=shutil.ignore_patterns("ml*", ".ml*"))
    for name in ("datasets", "docs", "notebooks"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name)
    monkeypatch.chdir(tmp_path / "clone")
    lab = first.names["lab"]
    names = {name: first.names[name] for name in ("lab", "baseline", "candidate")}
    return Reader(cli, names | {"tasks": lab.Dataset.open("runs/tasks")})
