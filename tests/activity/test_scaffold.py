import json

import polars as pl
import pytest

from lab.activity import Activity
from lab.api.activities import scaffold
from lab.errors import LabError
from lab.memory import Dataset, Row

NAMES = [
    *("查询 订单", "a/b", "a b", "a_b", "R&D <x>", 'say "hi"', "it's", "1", "case", "tasks"),
    *(" padded ", "two\nlines", "a.b", "back\\slash", "`tick`", "🙂", "]]>", "-->"),
]


def task(name, *entries):
    rows = [
        ("start", "", "", {"data": {}}),
        *entries,
        ("end", "", "finished"),
        ("signal", "", "win"),
    ]
    return [Row(name, seq, *row) for seq, row in enumerate(rows)]


def step(name, status="ok"):
    return [("request", name, "allowed", {}), ("result", name, status, 1)]


def dataset_of(folder, *tasks):
    rows = [row for rows in tasks for row in rows]
    dataset = Dataset.create(folder / "tasks")
    dataset.append(
        row._replace(ref=row.seq - 1) if row.type in ("result", "answer") else row for row in rows
    )
    return dataset


def verdicts(cli, dataset, activity, out):
    models = ("--baseline", activity, "--candidate", activity)
    assert cli("replay", dataset, *models, "--out", out).code in (0, 3)
    return set(pl.read_parquet(out / "attempts.parquet")["baseline"])


def test_steps_of_any_name_are_allowed_in_any_order(cli, tmp_path, assert_standard):
    steps = [entry for name in NAMES for entry in step(name)]
    backwards = [e for name in NAMES[::-1] for e in step(name, "failed") + step(name) + step(name)]
    dataset = dataset_of(tmp_path, task("a", *steps), task("b", *backwards), task("c"))
    assert cli("scaffold", dataset.path, "--out", tmp_path / "base").code == 0
    activity = Activity.load(tmp_path / "base")
    assert_standard(activity)
    assert set(activity.logic.steps) == set(activity.manifest.preauthorised) == set(NAMES)
    assert activity.check() == []
    assert verdicts(cli, dataset.path, tmp_path / "base", tmp_path / "out") == {"green"}
    for name in NAMES:
        activity = activity.require(name, "args.x = 1")
    assert {rule.owner for rule in activity.logic.rules} == set(NAMES)
    assert activity.check() == []


def test_calls_ledger_listeners_and_effects_are_declared(cli, tmp_path, assert_standard):
    declaration = {"steps": ["look", "post", "mail", "ask"], "write_tools": ["post", "mail"]}
    recorded = task(
        "a",
        ("ledger", "crm.客户", "", {"tier": "gold", "credit": None}),
        ("declaration", "", "", {**declaration, "rules": []}),
        *step("look"),
        *step("post", "intent"),
        ("drop", "intents.post", "", {"key": {"request": 6}}),
        *step("mail"),
        ("write", "quote.lines", "", {"key": {"sku": "x"}, "patch": {"price": 3}}),
        *[("call", "ask", "allowed", {}), ("answer", "ask", "ok", True)] * 2,
        *[("event", "reply", "", {})] * 2,
    )
    dataset = dataset_of(tmp_path, recorded)
    activity = scaffold(dataset, out=tmp_path / "base", name="desk")
    manifest = activity.manifest
    assert_standard(activity)
    assert activity.check() == []
    effects = {name: tool.effect for name, tool in manifest.tools.items()}
    assert effects == {"look": "read", "mail": "write", "post": "write"}
    assert (manifest.name, manifest.preauthorised, manifest.max_calls) == ("desk", ("mail",), 2)
    assert activity.logic.paradigm.elements["ask"].kind == "human"
    assert manifest.ledger["crm.客户"].fields == {"tier": "string", "credit": "any"}
    assert [(o.keys, o.writable) for o in manifest.ledger.values()] == [
        ((), False),
        (("sku",), True),
    ]
    assert list(manifest.listeners) == ["reply"]
    activity.require("post", 'crm.客户.tier = "gold"').save(tmp_path / "next")
    assert verdicts(cli, dataset.path, tmp_path / "next", tmp_path / "out") == {"green"}


@pytest.mark.parametrize("file", ["tau1_retail_gpt-4.1-mini.json", "tau2_telecom_gpt-4.1.json"])
def test_public_runs_replay_green(cli, corpora, tmp_path, file):
    tasks, base = tmp_path / "tasks", tmp_path / "base"
    assert cli("import", "tau", corpora / "tau" / file, "--into", tasks).code == 0
    assert cli("scaffold", tasks, "--out", base).code == 0
    assert json.loads(cli("check", base, "--json").out)["problems"] == []
    assert verdicts(cli, tasks, base, tmp_path / "out") == {"green"}


def test_a_dataset_without_steps_is_refused(tmp_path):
    with pytest.raises(LabError, match="0 different steps"):
        scaffold(dataset_of(tmp_path, task("a")))


def test_other_work_is_not_written_over(cli, copy, tmp_path):
    folder, dataset = copy("refund"), dataset_of(tmp_path, task("a", *step("x")))
    assert cli("scaffold", dataset.path, "--out", folder).code == 2
    assert Activity.load(folder).name == "refund"


def test_force_replaces_an_activity_and_nothing_else(cli, copy, tmp_path):
    folder, dataset = copy("refund"), dataset_of(tmp_path, task("a", *step("x")))
    (folder / ".keep").write_text("mine")
    assert cli("scaffold", dataset.path, "--out", folder, "--force").code == 0
    assert Activity.load(folder).hash == scaffold(dataset).hash
    assert (folder / ".keep").read_text() == "mine"
    amend = ("amend", folder, "--require", "x", "args.n > 1", "--out")
    other = copy("statement")
    assert "--force" in cli(*amend, other).err
    assert cli(*amend, other, "--force").code == 0
    assert Activity.load(other).hash == scaffold(dataset).require("x", "args.n > 1").hash
    for precious in (dataset.path, tmp_path):
        before = sorted(tmp_path.rglob("*"))
        assert cli(*amend, precious, "--force").code == 2
        assert sorted(tmp_path.rglob("*")) == before


def test_only_the_chosen_tasks_give_steps(cli, tmp_path):
    dataset = dataset_of(tmp_path, task("a", *step("x")), task("b", *step("y")))
    assert cli("scaffold", dataset.path, "--task", "b", "--out", tmp_path / "base").code == 0
    assert list(Activity.load(tmp_path / "base").logic.steps) == ["y"]
