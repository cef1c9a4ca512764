"""Each notebook runs under papermill, and its outputs bear out what its text says."""

import re
import shutil

import lxml.html
import nbformat
import pytest

import lab
from lab.report.package.notebook import Template
from tests.conftest import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
LISTENER = """
def _note_hosts(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect" and type(arguments[1]) is tuple:
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        with open({file!r}, "a") as file:
            print(host, file=file)

__import__("sys").addaudithook(_note_hosts)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives the text of each cell's output. A kernel must not warn, nor ask for another host."""
    startup, hosts = tmp_path / "ipython/profile_default/startup", tmp_path / "hosts"
    startup.mkdir(parents=True)
    (startup / "listen.py").write_text(
        LISTENER.format(file=str(hosts)) + f"open({str(hosts)!r}, 'w')"
    )
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/own/mlflow.db")
    monkeypatch.chdir(tmp_path)

    def execute(name, **parameters):
        template = Template.read(ROOT / "notebooks" / f"{name}.ipynb")
        executed, _ = template.run({"out": "out", **parameters}, name)
        outputs = [o for c in nbformat.reads(executed, 4).cells for o in c.get("outputs", ())]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        assert set(hosts.read_text().split()) <= {"127.0.0.1"}
        assert not (tmp_path / "own").exists()
        return [text_of(output) for output in outputs]

    return execute


def text_of(output):
    if "text/html" not in output.get("data", ()):
        return output.get("text") or output.data["text/plain"]
    root = lxml.html.fragment_fromstring(output.data["text/html"], create_parent=True)
    return " ".join(" ".join(root.xpath("//text()[not(parent::style)]")).split())


def failure_share(dataset):
    wins, failures = map(int, re.search(r"Wins (\d+) .*? Failures (\d+)", dataset).groups())
    return failures / (wins + failures)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_is_committed_clean_and_its_links_lead_somewhere(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert sum("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells) == 1
    text = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert set(re.findall(r"\]\((.*?)\)", text)) <= {each.name for each in NOTEBOOKS}


def test_the_tour_fails_a_cap_of_3_and_its_advice_passes(run):
    activity, _, verdict, explorer, report = run("1-tour", size=60)
    assert "Discount cap" in activity
    assert "FAIL" in verdict and "FAIL on all 60 tasks" in explorer
    assert report.split() == ["fail", "out/report/report.html"]
    result = lab.open_replay("out/report")
    advised = result.candidate.set_cell("Discount cap", 7, "output", 5)
    assert lab.replay(result.dataset, result.baseline, advised).passed


def test_exploring_a_dataset_leads_to_the_rule_about_debt(run):
    everything, _, comments, indebted, timeline = run("2-explore-a-dataset", size=60)
    assert failure_share(indebted) > failure_share(everything)
    assert "They owe us too much" in comments and "They owe us too much" in timeline
    assert "missed" in timeline


def test_a_sweep_mends_the_first_guess(run):
    _, guess, _, later, slices = run("3-author-an-increment")
    assert "FAIL" in guess and "PASS" in later and "gold" in slices
    rules = [rule.text for rule in lab.Activity.load("out/candidate").logic.rules]
    assert "args.discount <= 3 or crm.customer.overdue <= 5000" in rules


def test_a_distilled_proposal_goes_live_in_a_store_of_its_own(run, empty_store, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copyfile(empty_store, tmp_path / "out" / "mlflow.db")
    found, dossier, lineage = run("4-distil-and-review")
    assert "Discount cap" in found and "READY" in dossier
    assert "quotation@2 ✓ live" in lineage


def test_models_rules_and_skills_are_compared(run, server):
    server.answer = lambda request: "no action at all"
    models, rules, replayed, skills = run(
        "5-compare-models-and-skills", models=["openai/mock"], api_base=server.url
    )
    assert "synthetic-hasty against synthetic-careful ✕ worse" in models
    assert "at most 100 ✕ fail" in rules and "at most the total ✓ pass" in rules
    assert "INCONCLUSIVE" in replayed
    assert "teammate" in skills and server.requests


def test_own_traces_are_masked_and_gated(run):
    imported, _, timeline, explorer = run("6-bring-your-own-traces")
    assert "Added 80 tasks" in imported and "PASS" in explorer
    assert "pseudonym:" in timeline and "@example.com" not in timeline
    missed = lab.replay("out/tasks", "out/baseline", "out/candidate").attempts.filter(
        change="missed"
    )
    labels = lab.example("support/labels.csv").read_text().splitlines()
    assert list(missed["task"]) == [line.split(",")[0] for line in labels if "curt" in line]
