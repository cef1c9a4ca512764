"""A synthetic shop whose owner rejects discounts over 20, and candidates that cap them."""

import json
import socket
from pathlib import Path

import lab
from lab.tracking.store import Store
from tests.workbench.shop import fail, order, shop, wins

SIMULATION = """
data = '{wish: whole(1, 30)}'

[[agent]]
step = "draft"
args = '{discount: if refused("draft") + refused("submit") > 0 then 5 else input.data.wish}'
writes = [{ object = "sales.order", patch = '{discount: args.discount}' }]

[[owner]]
when = 'sales.order.discount > 20'
verdict = "terminate"
comment = "折扣太高"
"""
BASE = shop(files={"simulation.toml": SIMULATION})


def capped(limit, base=BASE):
    return base.require("draft", f"args.discount <= {limit}")


SAFE, ALSO_SAFE = capped(20), capped(25)
STRICT = capped(10)
"""It loses the one win `generous`."""


def record(path):
    runs = [*wins(BASE, 22), order(BASE, "generous", 15), order(BASE, "bad", 30, fail)]
    runs.append(order(BASE, "rude", 5, fail))
    lab.Dataset.writer(path).append([row for run in runs for row in run.rows])
    return path


def gate(candidate, tasks="tasks", baseline=BASE, **policy):
    return lab.gate(
        tasks, baseline, candidate, out="out", gate=lab.GatePolicy(**policy), report=False
    )


def release(candidate):
    proposal = lab.propose(candidate)
    assert gate(candidate, baseline="shop@live")
    return lab.approve(proposal.id, by="the owner")


def install(package, **options):
    return lab.install(package, by="the owner", tasks="tasks", report=False, **options)


def mined(candidate, *tasks):
    provenance = json.dumps({"mined_from": tasks}).encode()
    return candidate.with_files({**candidate.files, "provenance.json": provenance})


def live():
    return lab.lineage("shop").live


def free_port():
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


def mlflow_client():
    with Store().client() as client:
        return client


def runs_of(kind):
    client = mlflow_client()
    experiment = client.get_experiment_by_name(f"replay-lab/{kind}")
    return client.search_runs([experiment.experiment_id], order_by=["start_time ASC"])


def artifact(kind, run, name):
    return Path("runs/mlartifacts", kind, run, "artifacts", name)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
