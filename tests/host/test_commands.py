"""`lab run`, `lab simulate` and `lab audit`."""

import io
import json
import re
from datetime import timedelta

import pytest

import lab
from lab.activity import Activity
from lab.host import Recorder
from lab.memory import Dataset
from tests.host.kit import EXAMPLES, orders
from tests.host.test_flows import FETCH, NOTIFY, flow

QUOTATION = EXAMPLES / "quotation" / "baseline"
DATA = """{"request_id": "R1", "customer_id": "客户1", "product": "pump", "quantity": 3,
    "delivery_weeks": 2}"""
ANSWERS = '{"release": {"verdict": "release"}, "landing": {"action": "retry"}}'


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_seed_gives_the_same_entries_and_nothing_collides(cli):
    def simulate(into, seed, tasks, activity=QUOTATION):
        done = cli("simulate", activity, "--tasks", tasks, "--seed", seed, "--into", into)
        assert done.code == 0, done.err
        return done.out

    simulate("a", 1, 6)
    simulate("b", 1, 3)
    assert "Added 3 synthetic tasks" in simulate("b", 1, 6)
    one, other = (Dataset.open(name).scan().collect().sort("task", "seq") for name in "ab")
    assert one.equals(other)
    simulate("a", 2, 6)
    simulate("a", 1, 6, QUOTATION.with_name("candidate"))
    starts = Dataset.open("a").scan().filter(type="start").collect()
    assert (starts["task"].n_unique(), starts["group"].n_unique()) == (18, 12)


@pytest.mark.parametrize(
    ("simulation", "complaints"),
    [
        (None, ["declares no simulation"]),
        ("dta = '1'", ["simulation.toml:1", "did you mean `data`"]),
        ("\n\ndata = '{id: fact.id}'", ["simulation.toml:3", "did you mean `facts`"]),
        ("data = '5'", ["simulation.toml:1", "a context is needed"]),
        ("data = '{}'", ["simulation.toml", "'id' is a required property"]),
        ("data = '{id: pick([])}'", ["simulation.toml:1", "nothing can be drawn"]),
        ("extends = 'simulation.toml'", ["in a circle"]),
        ("extends = 'none.toml'", ["none.toml", "cannot read"]),
        ("[[agent]]\nstep = 'drafft'", ["did you mean `draft`"]),
        ("data = '{id: \"1\"}'\n[[agent]]\nstep = 'ping'", ["add `[tools.ping]`"]),
    ],
)
def test_a_bad_simulation_is_named_and_writes_nothing(simulation, complaints, cli, tmp_path):
    orders(files=simulation and {"simulation.toml": simulation}).save("orders")
    done = cli("simulate", "orders", "--into", "d")
    assert done.code == 2
    assert all(complaint in done.err for complaint in complaints), done.err
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize("version", ["baseline", "candidate"])
def test_a_derived_activity_simulates_too(version, cli):
    activity = Activity.load(QUOTATION.with_name(version))
    activity.require("draft_quote", "args.discount >= 0").save("derived")
    assert cli("simulate", "derived", "--tasks", 2, "--into", "d").code == 0


def test_a_simulation_extends_another_table_by_table(tmp_path):
    base = (QUOTATION / "simulation.toml").as_posix()
    (tmp_path / "s.toml").write_text(f"extends = '{base}'\nfacts.quantity = '7'\nmessage = '\"x\"'")
    tasks = lab.simulate(QUOTATION, tasks=2, into="d", simulation="s.toml").dataset
    starts = [tasks.entries(task)[0].detail for task in tasks.task_ids()]
    assert [(each["data"]["quantity"], each["message"]) for each in starts] == [(7, "x")] * 2


def test_python_takes_answers_by_name():
    assert lab.run(QUOTATION, json.loads(DATA), desk=json.loads(ANSWERS)).ending == "released"


def test_a_simulation_never_overwrites_the_ledger():
    data, customer = json.loads(DATA), {"tier": "gold", "region": "mine", "overdue": 0}
    lab.run(QUOTATION, data, ledger={"crm.customer": customer})
    assert lab.run(QUOTATION, data).recorder.row("crm.customer") == customer


def test_nobody_waits_for_a_mock_to_be_retried(tmp_path, monkeypatch):
    monkeypatch.delattr("time.sleep")
    retried = FETCH + 'on_failure = { retries = 1, interval = "PT4M" }'
    flow(retried).save("orders")
    (tmp_path / "orders" / "simulation.toml").write_text("tools.look_up.fails = 'true'")
    task = lab.run("orders", {"id": "A"})
    first, second = (entry.time for entry in task.entries if entry.type == "request")
    assert (task.ending, second - first >= timedelta(minutes=4)) == ("blocked", True)


def test_a_task_is_left_waiting_and_resumed_at_the_terminal(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    done = cli("run", QUOTATION, "--data", DATA, "--task", "t1", "--view", "view.html")
    assert (done.code, "waiting for release" in done.out) == (3, True), done
    assert "Quote R1 for 客户1" in (tmp_path / "view.html").read_text(encoding="utf-8")
    monkeypatch.setattr("sys.stdin", io.StringIO("release\n"))
    done = cli("run", QUOTATION, "--resume", "t1")
    assert (done.code, "Task t1 ended as released" in done.out) == (0, True), done
    dataset = Dataset.open("runs/quotation-synthetic")
    assert dataset.attempts().select("label", "source").rows() == [("win", "synthetic")]
    assert cli("audit", dataset.path).code == 0


def test_a_task_runs_on_tools_from_a_file(cli, tmp_path):
    flow(FETCH + NOTIFY).save("orders")
    (tmp_path / "tools.py").write_text(
        "def look_up(id): return {'price': 4}\nTOOLS = {'notify': lambda to: print('sent', to)}"
    )
    (tmp_path / "data.json").write_text('{"id": "A"}', encoding="utf-8-sig")
    done = cli(
        "run",
        "orders",
        "--data",
        "data.json",
        "--tools",
        "tools.py",
        "--answers",
        ANSWERS,
        "--into",
        "d",
    )
    assert (done.code, "sent buyer of 4" in done.out) == (0, True), done
    assert Dataset.open("d").attempts()["source"].to_list() == [None]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--data", "{oops"], "not JSON"),
        (["--data", "[1]"], "takes a JSON object"),
        (["--data", "none.json"], "cannot read the file"),
        (["--data", "{}"], "does not fit the contract"),
        (["--ledger", '{"crm.customer": 5}'], "is no object"),
        (["--tools", "none.py"], "cannot load the tools"),
        (["--resume", "t9"], "no task `t9` is running"),
        (["--api-base", "http://127.0.0.1:1"], "no model"),
        (["--answers", '{"relese": {}}'], "did you mean `release`"),
        (["--reviewer", "openai/other"], "no criterion has a reviewer"),
        (["--workspace", "."], "cannot use the workspace"),
    ],
)
def test_bad_options_exit_2(options, complaint, cli):
    done = cli("run", QUOTATION, *options)
    assert (done.code, complaint in done.err) == (2, True), done


def test_the_audit_exits_by_what_it_found(cli):
    Dataset.create("d")
    assert cli("audit", "d").code == 3
    task = Recorder(task="t")
    task.end("released")
    task.save("d")
    done = cli("audit", "d", "--json")
    assert done.code == 1
    assert [(b["code"], b["task"], b["seq"]) for b in json.loads(done.out)["breaches"]] == [
        ("G06", "t", 1)
    ]
    assert "G08  not checked" in cli("audit", "d").out


def test_the_programs_in_the_docs_run(tmp_path):
    (tmp_path / "datasets").symlink_to(EXAMPLES)
    page = (EXAMPLES.parent / "docs" / "host.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", page)), {})
    found = lab.audit("runs/mine")
    assert (found.tasks, found.passed) == (2, True)
