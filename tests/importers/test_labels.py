from datetime import UTC, datetime

import pytest

import lab
from lab.api.datasets import import_traces, label
from lab.errors import LabError
from lab.memory import Dataset, Row

LOG = """case,activity,timestamp,amount,email
007,Fine,2024-01-01,50,ann@x.cn
007,Payment,2024-01-02,,
007,Thanks,2024-01-03,,
8,Fine,2024-01-01,900,
8,Payment,2024-01-02,,
8,Collection,2024-01-03,,
9,Fine,2024-01-01,,
9,Payment,2024-01-02,,
"""
PAID = 'some r in results satisfies r.step = "Payment"'
COLLECTED = 'some r in results satisfies r.step = "Collection"'


def labels_of(dataset):
    return dict(Dataset.open(dataset.path).attempts().select("task", "label").rows())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "task,label,reason,group\n007,win,付清,g\n8,failure\n9,\n7,win\n"),
        (
            "l.csv",
            "\ufeffReview\r\n\r\nGroup;Task ID;LABEL;Reason\r\n"
            "g;007; Win ;付清\r\n;8;FAILED;\r\n;7;1;\r\n",
        ),
        (
            "l.jsonl.gz",
            '{"task": "007", "label": true, "reason": "付清", "group": "g"}\n\n'
            '{"Task": 8, "Label": "失败"}\n{"task": 7, "label": "win"}',
        ),
    ],
)
def test_a_label_file_labels_its_tasks_and_reports_unknown_ones(load, write, name, text):
    summary = load("csv", LOG, labels=write(name, text))
    assert labels_of(summary.dataset) == {"007": "win", "8": "failure", "9": "unlabelled"}
    assert summary.dataset.entries("007")[-1].detail == {"reason": "付清"}
    assert summary.dataset.attempts()["group"].to_list() == ["g", "8", "9"]
    assert "1 label for unknown tasks (7)" in str(summary)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("task,label\n8,win\n8,failure\n", "both a win and a failure\n.*:3"),
        ("task,label\n8,maybe\n", "`maybe` is not a label\n.*:2"),
        ("8,win\n", "no task column"),
    ],
)
def test_a_doubtful_label_file_is_refused(load, write, text, said):
    with pytest.raises(LabError, match=said):
        load("csv", LOG, labels=write("l.csv", text))


def test_a_task_that_matches_both_rules_is_a_failure_from_the_event_that_shows_it(load):
    dataset = load("csv", LOG, win=PAID, failure=COLLECTED).dataset
    assert labels_of(dataset) == {"007": "win", "8": "failure", "9": "win"}
    for task, step in (("007", "Payment"), ("8", "Collection")):
        entries = dataset.entries(task)
        cause = entries[entries[-1].detail["from_entry"]]
        assert (cause.type, cause.name) == ("request", step)


def test_refusing_the_outcome_itself_catches_nothing(load):
    dataset = load("csv", LOG, win=PAID, failure=COLLECTED).dataset
    baseline = lab.scaffold(dataset)

    def change(step, rule):
        attempts = lab.replay(dataset, baseline, baseline.require(step, rule)).attempts
        return attempts.filter(task="8")["change"].item()

    assert change("Collection", "false") != "caught"
    assert change("Fine", "args.amount < 100") == "caught"


def test_while_the_failure_rule_is_undecided_nothing_is_a_win(load):
    summary = load("csv", LOG, win=PAID, failure="log.amount > 100")
    assert labels_of(summary.dataset) == {"007": "win", "8": "failure", "9": "unlabelled"}
    assert summary.undecided == 1 and "Undecided" in str(summary)


def test_a_misspelt_rule_imports_nothing(load, tmp_path):
    with pytest.raises(LabError, match="did you mean `results`"):
        load("csv", LOG, win="count(result) > 0")
    assert not list(tmp_path.glob("*dataset*"))


def test_late_labels_overrule_and_repeat_nothing(cli, load, write):
    dataset = load("csv", LOG, win=PAID).dataset
    dataset.append([Row("running", 0, "start")])
    file = write("l.csv", "task,label\n007,failure\nnobody,win\n")
    first, second = cli("label", dataset.path, file), cli("label", dataset.path, "--labels", file)
    assert "0 wins and 1 failure" in first.out and "nobody" in first.out
    assert "0 wins and 0 failures" in second.out
    cli("label", dataset.path, "--failure", "count(results) < 3")
    assert labels_of(dataset) == {
        "007": "failure",
        "8": "win",
        "9": "failure",
        "running": "unlabelled",
    }


def test_a_conversation_without_an_id_is_labelled_by_its_file(write, tmp_path):
    files = [write(f"{name}.json", [{"role": "user", "content": name}]) for name in "ab"]
    given = write("l.csv", "task,label\na,win\n")
    dataset = import_traces("openai", files, into=tmp_path / "d", labels=given).dataset
    label(dataset, write("m.csv", "task,label\nb.json,failure\n"))
    assert dataset.tasks().select("source", "label").rows() == [
        ("a.json", "win"),
        ("b.json", "failure"),
    ]


def test_a_label_that_could_mean_either_of_two_traces_is_refused(write, tmp_path):
    files = [write("a.csv", LOG), write("b.csv", LOG.replace("900", "901"))]
    with pytest.raises(LabError, match="could mean either"):
        import_traces("csv", files, into=tmp_path / "d", labels=write("l.csv", "task,label\n8,win"))


def test_marks_and_pseudonyms_reach_every_entry_and_rules_still_compare(cli, write, tmp_path):
    log = write(
        "log.csv", LOG.replace("007,Payment,2024-01-02,,", "007,Payment,2024-01-02,,ann@x.cn")
    )
    marks = ("--access", "finance", "--retain-days", 30, "--no-learnable", "--sensitive", "email")
    rule = 'log.email = "ann@x.cn"'
    assert cli("import", "csv", log, "--into", tmp_path / "d", *marks, "--win", rule).code == 0
    dataset = Dataset.open(tmp_path / "d")
    entries = dataset.entries("007")
    assert "ann@x.cn" not in str(entries) and entries[-1].status == "win"
    marked = {
        (e.governance.access, e.governance.retain_until, e.governance.learnable) for e in entries
    }
    assert marked == {("finance", datetime(2024, 2, 2, tzinfo=UTC), False)}
    baseline = lab.scaffold(dataset)
    for rule, change in (("args.email = log.email", "kept"), ('args.email != "x"', "unknown")):
        replay = lab.replay(dataset, baseline, baseline.require("Payment", rule))
        assert replay.attempts.filter(task="007")["change"].item() == change


def test_a_label_files_own_row_number_is_not_the_task(load, write):
    labels = write("labels.csv", "id,case_id,label\n1,2,failure\n2,1,win")
    summary = load("csv", "case,activity\n1,a\n2,a", labels=labels)
    assert summary.dataset.attempts()["label"].to_list() == ["win", "failure"]
