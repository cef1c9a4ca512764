import json
import pickle
import random
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import polars as pl
import pytest
from deltalake import DeltaTable
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.api.datasets import import_traces
from lab.errors import DatasetError, InputError, LabError
from lab.memory import Dataset, Entry, Envelope, Governance, Row, jsontext, spool
from tests.memory.histories import task

START = Row("t", 0, "start")
ASK = Row("t", 1, "request", "pay", "allowed", {})
END = Row("t", 1, "end", status="finished")

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**40), 10**40)
    | st.decimals(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)
zones = st.integers(-14 * 60, 14 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
times = st.none() | st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=zones)


@pytest.fixture
def dataset(tmp_path):
    return Dataset.writer(tmp_path / "数据 100% [a]")


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@settings(max_examples=6)
@given(st.lists(st.tuples(values, times), min_size=8, max_size=20))
def test_export_then_import_gives_the_same_entries(tmp_path_factory, contents):
    folder = tmp_path_factory.mktemp("exchange")
    marks = Governance(
        access="财务", retain_until=datetime(2030, 1, 1, tzinfo=UTC), learnable=False
    )
    stamp = {"envelope": Envelope(llm="模型", skills={"报价": "1"}), "governance": marks}
    exact = {"价格": Decimal("0.10000000000000000000001"), "n": 2**200, "text": '张三 "\n\u2028'}
    entries = [
        Entry(task="任务 007", seq=0, type="start", detail={"data": exact}, group="组", **stamp)
    ]
    entries += [
        Entry(task="任务 007", seq=seq, type="event", name="x", detail=value, time=time, **stamp)
        for seq, (value, time) in enumerate(contents, 1)
    ]
    first = Dataset.writer(folder / "first")
    first.append(entries)
    first.export(folder / "out.jsonl.gz")
    second = import_traces("jsonl", folder / "out.jsonl.gz", into=folder / "second").dataset
    found = second.entries("任务 007")
    assert found == entries
    assert [e.time and e.time.isoformat() for e in found] == [
        e.time and e.time.isoformat() for e in entries
    ]


def test_an_exported_line_is_an_entry(dataset, tmp_path):
    dataset.append(task("a", time=datetime(2024, 5, 1, tzinfo=UTC)))
    dataset.export(tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [Entry.model_validate(jsontext.decode(line)) for line in lines] == dataset.entries("a")


def test_a_snapshot_stays_put_and_older_versions_open(dataset):
    dataset.append(task("a"))
    reader = Dataset.open(dataset.path)
    dataset.append(task("b", label="failure"))
    assert reader.info()["tasks"] == Dataset.open(dataset.path, version=1).info()["tasks"] == 1
    assert pickle.loads(pickle.dumps(dataset)).info() == {
        "tasks": 2,
        "entries": 14,
        "wins": 1,
        "failures": 1,
        "steps": {"look_up": 2},
    }
    with pytest.raises(DatasetError, match="no version 9"):
        Dataset.open(dataset.path, version=9)


def test_it_is_a_delta_table_that_other_tools_read(tmp_path):
    Dataset.writer(tmp_path / "d").append(task("a"))
    assert sorted(pl.read_delta(str(tmp_path / "d"))["seq"]) == list(range(7))


def test_known_entries_add_nothing_and_contradictions_are_refused(dataset):
    dataset.append(task("a")[:3])
    assert dataset.append(task("a") + task("a")).entries == 4
    version = dataset.version
    assert dataset.append(task("a")).entries == 0
    with pytest.raises(DatasetError, match="other content"):
        dataset.append(task("b") + task("a", args={"id": "other"}))
    assert Dataset.open(dataset.path).version == version


def test_the_order_of_keys_does_not_make_another_entry(dataset):
    dataset.append(task("a", args={"x": 1, "y": True}))
    assert dataset.append(task("a", args={"y": True, "x": 1})).entries == 0
    with pytest.raises(DatasetError, match="other content"):
        dataset.append(task("a", args={"y": 1, "x": True}))


def test_history_cannot_be_filled_in_afterwards(dataset):
    dataset.append([START, ASK._replace(seq=5)])
    with pytest.raises(DatasetError):
        dataset.append([ASK])


def test_the_latest_signal_counts_and_a_repeated_one_adds_nothing(dataset):
    dataset.append(task("a"))
    for label in ("failure", "failure", "win", "failure"):
        dataset.signal("a", label, reason="客户投诉", corrections={"total": 5})
        assert dataset.attempts()["label"].to_list() == [label]
    assert [e.status for e in dataset.entries("a")[6:]] == ["win", "failure", "win", "failure"]
    for wrong in ({"task": "b"}, {"task": "a", "ref": 10}):
        with pytest.raises(InputError):
            dataset.signal(label="win", **wrong)


def test_inputs_are_read_without_the_files_of_outputs(dataset):
    dataset.append(task("a"))
    for file in dataset.path.glob("input=false/*"):
        file.unlink()
    assert dataset.scan(inputs_only=True).collect()["seq"].to_list() == [0, 2, 3, 4, 5, 6]


def test_entries_in_any_order_and_any_number_of_batches_end_up_in_order(dataset, monkeypatch):
    monkeypatch.setattr(spool, "_GROUP_TASKS", 7)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 10_000)
    Dataset.writer(dataset.path.with_name("source")).append(
        row for number in range(30) for row in task(f"t{number}")
    )
    frame = Dataset.open(dataset.path.with_name("source")).frame()
    dataset.append(frame.sample(fraction=1, shuffle=True, seed=1).iter_slices(50))
    assert dataset.frame().sort("task", "seq").equals(frame.sort("task", "seq"))
    assert dataset.scan(True).collect()["seq"].to_list() == [0, 2, 3, 4, 5, 6] * 30


def test_many_small_appends_leave_few_files(dataset, monkeypatch):
    monkeypatch.setattr("lab.memory.upkeep._SMALL_FILES", 3)
    rows = task("a") + task("b")[:1]
    for row in rows:
        dataset.append([row])
    assert [e.type for e in dataset.entries("a")] == [row.type for row in task("a")]
    assert dataset.info()["entries"] == len(rows)
    assert len(DeltaTable(dataset.path).file_uris()) <= 4
    assert Dataset.open(dataset.path, version=4).info()["entries"] == 4


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([ASK], "does not begin with a `start`"),
        ([START, START._replace(seq=1)], "second `start`"),
        ([START, ASK, ASK._replace(name="other")], "two different entries"),
        ([START, END, ASK._replace(seq=2)], "only signals can follow"),
        ([START, END, END._replace(seq=2)], "only signals can follow"),
        ([START, ASK, Row("t", 2, "result", "pay", "ok")], "latest allowed request"),
        ([START, ASK, Row("t", 2, "result", "ship", "ok", ref=1)], "latest allowed request"),
        (
            [START, ASK._replace(status="refused"), Row("t", 2, "result", "pay", "ok", ref=1)],
            "latest",
        ),
        ([START, ASK, ASK._replace(seq=2), Row("t", 3, "result", "pay", "ok", ref=1)], "latest"),
        ([START, ASK, *(Row("t", n, "result", "pay", "ok", ref=1) for n in (2, 3))], "latest"),
        ([START, Row("t", 1, "write", "a.b", detail={"key": 1, "patch": {}})], "wrong shape"),
        ([START, Row("t", 1, "write", "a.b", detail={"key": {}})], "wrong shape"),
        ([START, Row("t", 1, "write", "a.b", "", {"key": {}, "patch": {}}, 0)], "allowed request"),
        ([START, Row("t", 1, "ledger", "plain", detail={})], "domain.object"),
        ([START, Row("t", 1, "ledger", "a.b", detail=[1])], "wrong shape"),
        ([START._replace(detail={"data": "text"})], "wrong shape"),
        ([START, Row("t", 5, "signal", status="win", ref=3)], "points to no entry"),
        ([START, ASK._replace(detail={"x": [float("nan")]})], "not a JSON number"),
        ([START, ASK._replace(detail=Decimal("Infinity"))], "cannot be stored"),
        ([START, ASK._replace(detail=object())], "cannot be stored"),
        ([START, ASK._replace(detail=nested(101))], "nested more than 100"),
        ([START, ASK._replace(type="reqest")], "did you mean `request`"),
        ([START, ASK._replace(status="ok")], "cannot have the status"),
        ([START, ASK._replace(name="")], "needs a name"),
        ([START._replace(time=datetime(2024, 1, 1))], "not a time with a zone"),
        ([START._replace(task="")], "needs a task"),
        ([START._replace(seq="0")], "wrong type"),
        ([{"task": "t"}], "not an entry"),
    ],
)
def test_what_replay_could_not_trust_is_refused_and_leaves_nothing(dataset, rows, cause):
    with pytest.raises(LabError) as caught:
        dataset.append(task("sound") + rows)
    assert cause in str(caught.value)
    assert list(dataset.path.parent.iterdir()) == []


def test_brackets_in_text_are_not_nesting(dataset):
    dataset.append([START, ASK._replace(detail={"text": "[" * 300, "deep": nested(99)})])
    assert dataset.info()["entries"] == 2


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DatasetError, match="not a dataset"):
        Dataset.create(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_empty_dataset_opens_and_is_empty(tmp_path):
    Dataset.create(tmp_path)
    empty = Dataset.open(tmp_path)
    assert empty.info() == {"tasks": 0, "entries": 0, "wins": 0, "failures": 0, "steps": {}}
    assert empty.tasks().height == empty.frame().height == empty.export(tmp_path / "x.jsonl") == 0


def test_tasks_attempts_and_entries_as_frames(dataset):
    rows = task("a") + task("b", label=None)
    random.Random(0).shuffle(rows)
    dataset.append(rows)
    tasks = dataset.tasks().sort("task").to_pandas()
    assert tasks[["task", "label", "attempts", "steps", "entries"]].values.tolist() == [
        ["a", "win", 1, 1, 7],
        ["b", "unlabelled", 1, 1, 6],
    ]
    assert len(dataset.frame().to_pandas()) == 13
