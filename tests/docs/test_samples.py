"""Each sample of a file, read by the code that reads such files."""

import json
import shutil
from pathlib import Path

import pytest
from lxml import etree

import lab
from lab.activity import increments
from lab.evals.rerun.mocks import load_mocks
from lab.flow import parse as parse_flow
from tests.docs.pages import PAGES, REFUND, REFUND_CASE, ROOT, blocks

FORMATS = ("toml", "json", "xml", "feel", "markdown")


def saved(text, name="sample"):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def refund_with(text, name):
    shutil.copytree(REFUND, "refund")
    saved(text, f"refund/{name}")
    return lab.Activity.load("refund")


def manifest(text, cli):
    assert not refund_with(text, "activity.toml").refresh_manual().check()


def skill(text, cli):
    assert refund_with(text, "skills/refund-care/SKILL.md").skills["refund-care"].version == "1.2"


def simulation(text, cli):
    lab.simulate(REFUND, tasks=3, into="tasks", simulation=saved(text))
    assert lab.Dataset.open("tasks").info()["steps"]["lookup"] >= 3


def flow(text, cli):
    assert parse_flow(text.encode(), "flow.toml").elements


def gate_file(text, cli):
    assert lab.GatePolicy.load(saved(text)).min_wins == lab.GatePolicy().min_wins


def mocks(text, cli):
    assert load_mocks(saved(text), lab.Activity.load(lab.example("quotation/baseline")))


def entry(text, cli):
    assert lab.Entry.model_validate_json(text).kind == "action"


def some_increments(text, cli):
    assert json.loads(increments.dumps(increments.loads(text))) == json.loads(text)


def scenario(text, cli):
    shutil.copy(REFUND_CASE, ".")
    assert cli("cmmn", "test", saved(text, "refund.json")).code == 0


def guarded_step(text, cli):
    file_item, plan = text.split("...\n")
    case = f"""<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"><case id="c">
        <caseFileModel>{file_item}</caseFileModel>
        <casePlanModel id="p">{plan}<task id="refund_task"/></casePlanModel></case></definitions>"""
    assert "refund" in lab.cmmn.ActivityCase(lab.cmmn.load(saved(case))).elements


def decision_tests(text, cli):
    shutil.copy(ROOT / "docs" / "examples" / etree.fromstring(text)[0].text, ".")
    assert cli("dmn", "test", saved(text, "tests.xml")).out.startswith("1 passed, 0 failed")


def evals(text, cli):
    shutil.copytree(lab.example("teammate"), ".", dirs_exist_ok=True)
    if not text.startswith("{"):
        text = f'{{{text}, "evals": [{{"id": 1, "fixture": {{}}, "expected_action": "refund"}}]}}'
    done = cli("skill", "check", "candidate", "--evals", saved(text, "evals.json"))
    assert done.code == 0, done.err


def guard(text, cli):
    lab.feel.parse(text).check_names(
        ["results", "args"], item_fields={"results": ("step", "input", "output")}
    )


LOADERS = {
    ("docs/activities.md", "toml"): manifest,
    ("docs/activities.md", "markdown"): skill,
    ("docs/cmmn.md", "json"): scenario,
    ("docs/cmmn.md", "xml"): guarded_step,
    ("docs/datasets.md", "json"): entry,
    ("docs/dmn.md", "xml"): decision_tests,
    ("docs/flows.md", "toml"): flow,
    ("docs/increments.md", "json"): some_increments,
    ("docs/replay.md", "feel"): guard,
    ("docs/replay.md", "toml"): gate_file,
    ("docs/reruns.md", "toml"): mocks,
    ("docs/simulations.md", "toml"): simulation,
    ("docs/skills.md", "json"): evals,
    ("docs/tutorial.md", "toml"): gate_file,
}


@pytest.mark.parametrize(
    "block", [b for page in PAGES for b in blocks(page, *FORMATS)], ids=lambda block: block.place
)
def test_the_sample_loads(block, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOADERS[block.page, block.language](block.text, cli)


def test_no_block_escapes_these_tests_by_its_language():
    known = (*FORMATS, "sh", "console", "python", "text")
    others = {(b.page, b.language) for p in PAGES for b in blocks(p) if b.language not in known}
    assert others == {("docs/tutorial.md", "yaml")}
