"""`lab notebook --copy-only`, and the examples that the notebooks open."""

import pytest

import lab
from tests.conftest import ROOT
from tests.notebooks import support_chats


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_copies_what_is_missing_and_keeps_every_edit(cli, tmp_path):
    workspace, shipped = tmp_path / "我的 work", contents(ROOT / "notebooks")
    assert cli("notebook", "--workspace", workspace, "--copy-only").code == 0
    assert contents(workspace) == shipped

    (workspace / "1-tour.ipynb").write_text("mine")
    (workspace / "release-report.ipynb").unlink()
    again = cli("notebook", "--workspace", workspace, "--copy-only")

    assert contents(workspace) == shipped | {"1-tour.ipynb": b"mine"}
    assert "kept    1-tour.ipynb" in again.out
    assert "copied  release-report.ipynb" in again.out


def test_a_workspace_that_is_a_file_is_named(cli, tmp_path):
    (file := tmp_path / "notes.txt").write_text("mine")
    outcome = cli("notebook", "--workspace", file, "--copy-only")
    assert (outcome.code, file.read_text()) == (2, "mine")
    assert str(file) in outcome.err


def test_a_folder_without_its_option_copies_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("notebook", "mine", "--copy-only").code == 2
    assert not any(tmp_path.iterdir())


def test_a_misspelt_example_gets_a_hint():
    with pytest.raises(lab.LabError, match="did you mean `quotation/baseline`"):
        lab.example("quotation/basline")


def test_the_support_chats_are_what_their_script_writes():
    for name, text in support_chats.files().items():
        assert lab.example(f"support/{name}").read_text(encoding="utf-8") == text
