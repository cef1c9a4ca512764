import json
from datetime import datetime

import pytest

from lab.api.datasets import select
from lab.errors import ExpressionError, UsageError
from lab.memory import Dataset, Envelope, Governance
from tests.memory.histories import task


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    def stamped(name, time, version, source, **rest):
        envelope = Envelope(version=version, source=source, llm=f"llm-{version[0]}")
        return task(name, time=time and datetime.fromisoformat(time), envelope=envelope, **rest)

    dataset = Dataset.writer(tmp_path_factory.mktemp("selection"))
    dataset.append(
        stamped("a", "2024-05-01T10:00Z", "abc123", "五月.json", args={"amount": 5})
        + stamped(
            "b", "2024-05-31T23:59Z", "abc123", "五月.json", args={"amount": 50}, label="failure"
        )
        + stamped("c", "2024-06-01T09:00+08:00", "def456", "june.json", label=None)
        + stamped("d", None, "def456", "x[1].json", governance=Governance(learnable=False))
    )
    return dataset


@pytest.mark.parametrize(
    ("conditions", "chosen"),
    [
        ({"since": "2024-05-02"}, "bc"),
        ({"until": "2024-05-31"}, "ab"),
        ({"since": "2024-06-01T08:00+08:00"}, "c"),
        ({"version": "abc"}, "ab"),
        ({"label": ["win", "unlabelled"]}, "acd"),
        ({"source": "五月*", "label": "win"}, "a"),
        ({"source": "x[1].json"}, "d"),
        ({"llm": "llm-d"}, "cd"),
        ({"task": ["a", "c"]}, "ac"),
        ({"learnable": True}, "abc"),
        ({"where": "results[1].input.amount > 10"}, "b"),
        ({"where": "count(results) = 1", "version": "def"}, "cd"),
    ],
)
def test_whole_tasks_are_chosen(dataset, conditions, chosen):
    some = select(dataset, **conditions)
    assert "".join(some.task_ids()) == chosen
    assert some.info()["entries"] == sum(len(dataset.entries(name)) for name in chosen)
    assert json.loads(json.dumps(some.selection)).keys() >= conditions.keys()


def test_choices_narrow_each_other_and_are_all_named(dataset):
    some = dataset.select(label=["win", "failure"]).select(label=["failure", "unlabelled"])
    assert some.task_ids().to_list() == ["b"]
    assert some.selection == {
        "of": {"label": ["win", "failure"]},
        "label": ["failure", "unlabelled"],
    }


def test_a_misspelling_is_refused(dataset):
    with pytest.raises(UsageError, match=r"did you mean `june\.json`"):
        dataset.select(source=["五月.json", "jnue.json"])
    with pytest.raises(UsageError, match="ISO 8601"):
        dataset.select(since="01/02/2024")
    with pytest.raises(ExpressionError, match="did you mean `results`"):
        select(dataset, "count(result) > 0")


def test_the_commands_choose_too_and_say_what_was_undecided(dataset, cli, tmp_path):
    shown = cli("info", dataset.path, "--json", "--where", "results[1].input.amount > 1")
    assert json.loads(shown.out)["tasks"] == 2 and "undecided: 2" in shown.err
    assert json.loads(cli("info", dataset.path, "--json", "--as-of", 0).out)["tasks"] == 0
    cli("export", dataset.path, "--label", "failure", "--out", tmp_path / "b.jsonl")
    assert {json.loads(line)["task"] for line in (tmp_path / "b.jsonl").open()} == {"b"}
