"""The manual's shell and Python examples, page by page."""

import gzip
import io
import itertools
import shutil
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import yaml

import lab
from tests.docs.pages import PAGES, REFUND, REFUND_CASE, blocks

TUTORIAL, README = "docs/tutorial.md", "README.md"
RUNNABLE = ("sh", "console", "python")
FINE = b"""<log><trace><string key="concept:name" value="fine-1"/><event>
<string key="concept:name" value="Payment"/><float key="paymentAmount" value="35"/>
</event></trace></log>"""


@pytest.fixture
def no_report(monkeypatch):
    """The report's kernel takes seconds. The tutorial and the README start it."""
    monkeypatch.setattr("lab.api.reports.package", lambda *arguments: ({}, None))


def test_the_tutorial_meets_each_verdict_and_leaves_a_report(tutorial):
    runs = tutorial[0] / "runs"
    verdicts = [lab.open_replay(runs / name).gate for name in ("capped", "check", "gate")]
    assert verdicts == ["fail", "inconclusive", "pass"]
    assert "不想要了" in (runs / "gate" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("proposed", "code"), [("candidate", 0), ("baseline", 1)])
def test_the_tutorial_s_job_passes_a_pull_request_unless_it_drops_the_rule(
    reader, no_report, proposed, code
):
    shutil.copytree(".", "base", ignore=shutil.ignore_patterns("datasets", "runs"))
    shutil.rmtree("activity")
    shutil.copytree(proposed, "activity")
    (workflow,) = blocks(TUTORIAL, "yaml")
    for step in yaml.safe_load(workflow.text)["jobs"]["gate"]["steps"]:
        if step.get("run", "").startswith("lab "):
            assert reader.code == 0
            reader.type(step["run"])
    assert reader.code == code
    assert lab.open_replay("evidence").failures["reopened"] == 6 * code


def test_the_readme_leads_from_traces_to_a_verdict(reader):
    for made in ("runs", "baseline", "candidate"):
        shutil.rmtree(made)
    (commands,) = [block for block in blocks(README, "sh") if block.text.startswith("lab ")]
    *preparing, gating = commands.text.splitlines()
    reader.shell("\n".join(preparing))
    reader.type(gating)
    assert reader.code == 1 and "Wins lost: 3 of 24" in reader.out
    assert Path("runs/gate/report.html").is_file()

    reader.names.clear()
    for block in blocks(README, "python"):
        reader.follow(block)
    assert reader.names["result"].wins["lost"] == 3


def importing(reader):
    Path("fines.xes.gz").write_bytes(gzip.compress(FINE))
    reader.names["frame"] = pl.DataFrame({"order": ["A1", "A1"], "step": ["下单", "付款"]})


def cases(reader):
    shutil.copy(REFUND_CASE, ".")
    Path("refund.json").write_text(blocks("docs/cmmn.md", "json")[0].text, encoding="utf-8")


def review(reader):
    manifest = shutil.copytree(REFUND, Path("refund"))
    manifest /= "activity.toml"
    manifest.write_bytes(manifest.read_bytes().replace(b"shop.order.total", b"shpo.order.total"))


def releasing(reader):
    reader.placeholders["ID"] = lambda: lab.proposals()[-1].id
    reader.names.update(agent=lab.host.ScriptedAgent([]), tools={})


def reruns(reader):
    (skill,) = blocks("docs/activities.md", "markdown")
    Path("refund-care").mkdir()
    Path("refund-care/SKILL.md").write_text(skill.text, encoding="utf-8")


def notebooks(reader):
    reader.names["result"] = lab.open_replay("runs/capped")


PREPARED = {
    "docs/importing.md": importing,
    "docs/cmmn.md": cases,
    "docs/review.md": review,
    "docs/releasing.md": releasing,
    "docs/reruns.md": reruns,
    "docs/notebooks.md": notebooks,
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in (TUTORIAL, README) and blocks(page, *RUNNABLE)]
)
def test_the_examples_of(page, reader, no_report, monkeypatch):
    # A synthetic task follows from its id, and these ask nothing of a person but the release.
    ids = (SimpleNamespace(hex=f"{number:012}") for number in itertools.count())
    monkeypatch.setattr("lab.api.runs.uuid", SimpleNamespace(uuid4=ids.__next__))
    monkeypatch.setattr("sys.stdin", io.StringIO("release\n"))
    if page in PREPARED:
        PREPARED[page](reader)
    for block in blocks(page, *RUNNABLE):
        reader.follow(block)


@pytest.mark.parametrize(
    ("method", "example", "told"),
    [
        ("shell", "lab info runs/none", "no dataset"),
        ("shell", "lab rerun runs/tasks --model m --activity a --uot b", "--uot"),
        ("console", "$ lab check baseline\nbaseline: 1 error...\n", "0 errors"),
        ("python", "lab.rerun(tasks, baseline, 'openai/m')", "'out'"),
        ("python", "r = lab.rerun(tasks, baseline, 'openai/m', out='o'); r.winz", "r.winz"),
    ],
)
def test_a_wrong_example_is_noticed(reader, method, example, told):
    with pytest.raises(Exception, match=told):
        getattr(reader, method)(example)
