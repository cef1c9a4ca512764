"""The table of contents in a large file's footer says what its entries do."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lab
from lab.coded import distinct_rows, indexes
from lab.memory import contents
from lab.memory.attempts import ATTEMPT_COLUMNS, attempts_of_ordered, in_task_order
from lab.memory.columns import Row
from lab.memory.contents import Contents


def task(name, steps=1, group=None):
    rows = [Row(name, 0, "start", group=group)]
    for seq in range(1, 2 * steps, 2):
        rows += [Row(name, seq, "request", "查询", "allowed", {"n": seq})]
        rows += [Row(name, seq + 1, "result", "查询", "ok", None, seq)]
    return rows


def listed(dataset):
    found = (Contents.read(dataset.path / file) for file in dataset.snapshot.inputs())
    return [each and each.pieces["task"].to_list() for each in found]


def test_only_a_large_file_has_one_and_any_delta_reader_passes_over_it(tmp_path):
    tasks = lab.Dataset.writer(tmp_path / "任务 [1]*")
    tasks.append(task("long", contents.LEAST_ROWS // 2))
    tasks.append(task("short"))
    assert listed(tasks) == [["long"], None]
    assert tasks.attempts()["task"].to_list() == ["long", "short"]
    plain = tasks.path.rename(tmp_path / "plain")
    assert pl.read_delta(str(plain)).height == contents.LEAST_ROWS + 4


def test_a_purge_takes_the_task_out_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "LEAST_ROWS", 1)
    tasks = lab.Dataset.writer(tmp_path / "tasks")
    tasks.append(task("gone") + task("kept"))
    tasks.purge("gone")
    assert listed(tasks) == [["kept"]]
    assert len(list(tasks.path.glob("input=true/*"))) == 1


@pytest.mark.parametrize("seed", range(3))
def test_attempts_are_the_same_however_the_entries_were_filed(tmp_path, monkeypatch, seed):
    """Tasks come in pieces, among late signals, and a purge and merges reorder the files."""
    monkeypatch.setattr(contents, "LEAST_ROWS", 6)
    monkeypatch.setattr("lab.memory.upkeep._SMALL_FILES", 4)
    rng, tasks = random.Random(seed), lab.Dataset.writer(tmp_path / "tasks")
    pending = {f"t{n}": task(f"t{n}", rng.randrange(4), rng.choice(["g", None])) for n in range(8)}
    tasks.append(task("doomed") + [rows.pop(0) for rows in pending.values()])
    for turn in range(8):
        rows = []
        for name in rng.sample(sorted(pending), rng.choice([1, 5])):
            own, pending[name] = pending[name][:3], pending[name][3:]
            label, group = rng.choice(["win", "failure"]), rng.choice([None, "h", f"g{turn}"])
            rows += own or [Row(name, None, "signal", "", label, group=group)]
        tasks.append(rows)
        if turn == 1:
            tasks.purge("doomed")
    expected = attempts_of_ordered(in_task_order(tasks.scan(True).collect()))
    assert_frame_equal(tasks.attempts(), expected.select(ATTEMPT_COLUMNS))
    some = tasks.restrict(["t1", "t5"], {}).attempts()
    assert_frame_equal(some, tasks.attempts().filter(pl.col("task").is_in(["t1", "t5"])))


@pytest.mark.parametrize("most", [1, 2**16 - 1, 2**16, 2**31])
def test_rows_are_told_apart_however_high_their_numbers(most):
    columns = [indexes([most, 0, most, 0]), indexes([1, 1, 1, 0])]
    assert [each.to_list() for each in distinct_rows(columns, 4)] == [[0, 1, 0, 2], [0, 1, 3]]
