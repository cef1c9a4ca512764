"""Synthetic datasets as earlier releases stored them. They are never written again."""

import shutil
from pathlib import Path

import pytest

from lab.memory import Dataset, Entry, jsontext
from lab.memory.table import FORMAT_VERSION
from tests.memory.histories import task

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_opens_whole_and_takes_more(version, tmp_path):
    dataset = Dataset.open(shutil.copytree(STORED / f"format_{version}", tmp_path / "d"))
    lines = (STORED / f"format_{version}.jsonl").read_bytes().splitlines()
    expected = [Entry.model_validate(jsontext.decode(line)) for line in lines]
    found = [entry for name in dataset.task_ids() for entry in dataset.entries(name)]
    assert found == expected
    assert found[0].time.isoformat() == "2024-05-15T15:00:00.250000+08:00"
    assert dataset.attempts()["label"].to_list() == ["failure", "win", "win"]
    assert [record["reason"] for record in dataset.purges()] == ["on request"]

    assert dataset.append(expected).entries == 0
    dataset.append(task("new", args={"email": "ann@example.com"}))
    assert dataset.entries("new")[2].detail["email"] == found[0].detail["data"]["email"]
