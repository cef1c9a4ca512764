import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from deltalake import DeltaTable

from lab.errors import DatasetError
from lab.memory import Dataset
from tests.benchmarks.import_crashes import TASKS, entries, kill_imports, started, write_tasks
from tests.memory.histories import task

# A limit on the size of files fails a write as a full disk does. Raising it step by step moves
# the failure through the commit: first the data cannot be written, and then the log.
FILLING = """import json, resource, sys
from pathlib import Path
from lab.errors import DatasetError
from lab.memory import Dataset, Row
for limit in (0, 1000, 4000, 6500, 9000, 12000, 10**6):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for path in map(Path, sys.argv[1:]):
        try:
            Dataset.writer(path).append([Row("new", 0, "start"), Row("new", 1, "thought")])
            said = None
        except DatasetError as error:
            said = error.message
        print(json.dumps([path.name, said, path.exists() and Dataset.open(path).frame().height]))
"""


@pytest.fixture
def stored(tmp_path):
    dataset = Dataset.writer(tmp_path / "old")
    for name in "abc":
        dataset.append(task(name))
    return dataset.path


def test_a_killed_import_is_whole_or_absent(tmp_path):
    outcomes = kill_imports(tmp_path, 4)
    assert outcomes["whole"] + outcomes["absent"] == 4


def test_four_writers_at_once_each_land_whole(tmp_path):
    files = [write_tasks(tmp_path / f"{at}.jsonl", prefix) for at, prefix in enumerate("abca")]
    with ThreadPoolExecutor(4) as pool:
        writers = list(pool.map(lambda file: started(file, tmp_path / "d"), files))
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0] * 4
    assert entries(tmp_path / "d") == 3 * 3 * TASKS


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_full_disk_leaves_the_dataset_as_it_was(stored):
    command = [sys.executable, "-c", FILLING, stored, stored.with_name("new")]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    tries = [json.loads(line) for line in lines]
    assert tries[0][1].startswith("the dataset cannot be written") and tries[-1][1] is None
    for name, said, height in tries:
        assert height == {"old": 21, "new": 0}[name] + (0 if said else 2)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "cut at a line": lambda path: path.write_bytes(b"".join(path.open("rb").readlines()[:-1])),
    "flipped": flip,
}


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        *(("input=true/00000002*", how) for how in ("deleted", "cut", "flipped")),
        ("input=false/00000003*", "flipped"),
        *((f"_delta_log/*{n}.json", how) for n in (2, 3) for how in list(DAMAGE)[:4]),
    ],
)
def test_a_damaged_file_is_named_and_never_skipped(stored, cli, pattern, damage):
    (path,) = stored.glob(pattern)
    DAMAGE[damage](path)
    outcome = cli("info", stored)
    assert outcome.code == 2 and path.name in outcome.err
    with pytest.raises(DatasetError, match=path.name):
        Dataset.writer(stored).append(task("d"))


def test_a_newer_format_is_refused(stored):
    DeltaTable(stored).alter.set_table_properties(
        {"lab.formatVersion": "2"}, raise_if_not_exists=False
    )
    for opening in (Dataset.open, Dataset.create):
        with pytest.raises(DatasetError, match="format version 2"):
            opening(stored)
