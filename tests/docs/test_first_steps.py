"""What a newcomer types first."""

import tomllib
from pathlib import Path

from tests.docs.pages import ROOT

CHATS = ROOT / "datasets" / "support" / "chats.jsonl"


def test_the_version_is_the_project_s(cli):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert cli("--version") == (0, f"replay-lab {project['version']}\n", "")


def test_an_import_without_a_format_asks_for_one(cli, tmp_path):
    done = cli("import", "chats.jsonl", "--into", tmp_path / "tasks")
    assert done.code == 2 and "name the file's format before it: one of tau, openai" in done.err


def test_traces_given_as_a_dataset_are_to_be_imported_and_not_overwritten(cli):
    done = cli("info", CHATS)
    assert done.code == 2 and f"lab import FORMAT {CHATS} --into FOLDER" in done.err


def test_the_gate_takes_the_options_of_its_siblings(reader):
    gate = "lab gate runs/tasks --baseline baseline --candidate candidate --out plain --no-report"
    reader.type(f"{gate} --jobs 2 --scheduler cluster")
    assert reader.code == 2 and "cannot go with `scheduler`" in reader.out
    reader.shell(f"{gate} --jobs 1")
    assert "Tracked as run" in reader.out and not Path("plain/report.html").exists()
