"""However a dataset is cut, and wherever its shards are replayed, the result is the same."""

import os
import signal
import threading
import time

import distributed
import pytest

import lab
from tests.workbench.shop import fail, order, shop, task, wins
from tests.workbench.test_properties import assert_same

SHOP = shop()
CAPPED = shop(
    requires={"draft": "args.discount <= Cap"},
    decisions={"Cap": ("input.data.tier", {'"gold"': 20, "-": 10})},
)


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    """Six appends. Some tasks are disputed, and one is finished, in a later append."""
    dataset = lab.Dataset.writer(tmp_path_factory.mktemp("spread") / "tasks")
    slow = task(SHOP, "slow", tier="gold")
    slow.step("lookup")
    begun = list(slow.rows)
    dataset.append(begun)
    for n in range(4):
        runs = [*wins(SHOP, 6, f"w{n}-", tier="gold"), order(SHOP, f"f{n}", 15, fail, tier="tin")]
        dataset.append([row for run in runs for row in run.rows])
    slow.step("draft", {"discount": 25})
    dataset.append(fail(slow).rows[len(begun) :])
    for name in ("w0-1", "w3-2"):
        dataset.signal(name, "failure")
    return dataset


@pytest.fixture
def whole(tasks, monkeypatch):
    """The replay in one shard. After it, each file is a shard."""
    result = lab.replay(tasks, SHOP, CAPPED)
    assert (result.gate, result.wins["kept"], result.failures["caught"]) == ("pass", 22, 5)
    monkeypatch.setattr("lab.memory.shards.ROWS", 1)
    assert len(tasks.shards()) == 5
    return result


@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_shards_and_processes_change_nothing(tasks, whole, jobs):
    assert_same(lab.replay(tasks, SHOP, CAPPED, jobs=jobs), whole)


@pytest.mark.parametrize("label", ["failure", "unlabelled"])
def test_a_selection_holds_in_every_shard(tasks, monkeypatch, label):
    chosen = tasks.restrict(tasks.attempts().filter(label=label)["task"], {"label": label})
    whole = lab.replay(chosen, SHOP, CAPPED)
    monkeypatch.setattr("lab.memory.shards.ROWS", 1)
    assert_same(lab.replay(chosen, SHOP, CAPPED), whole)


def test_a_cluster_that_loses_a_worker_gives_the_same_result(tasks, whole):
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        killed = []

        def kill_a_busy_worker():
            while not killed and cluster.status.name == "running":
                for nanny in list(cluster.workers.values()):
                    worker = cluster.scheduler.workers.get(nanny.worker_address)
                    if worker and worker.processing and not killed:
                        os.kill(nanny.pid, signal.SIGKILL)
                        killed.append(nanny.pid)
                time.sleep(0.01)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        result = lab.replay(tasks, SHOP, CAPPED, scheduler=cluster.scheduler_address)
    assert killed
    assert_same(result, whole)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"jobs": 0}, "at least 1"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "cannot go with"),
        ({"scheduler": "nowhere://"}, "no Dask scheduler"),
    ],
)
def test_a_place_that_cannot_replay_is_refused(tasks, where, words):
    with pytest.raises(lab.LabError, match=words):
        lab.replay(tasks, SHOP, CAPPED, **where)
