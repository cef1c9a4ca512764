"""Two million synthetic quotation entries, beside `json.loads` of the same entries."""

import json

import lab
from tests.benchmarks.peers.preparing import ROOT, prepared
from tests.benchmarks.peers.racing import Race

QUOTATION = ROOT / "datasets" / "quotation"
ENTRIES = 2_000_000
SIMULATOR = (ROOT / "lab" / "host", ROOT / "lab" / "memory")


def history(options):
    def simulate(folder):
        tasks = lab.Dataset.create(folder / "tasks")
        while (missing := round(ENTRIES * options.size) - tasks.info()["entries"]) > 0:
            count = missing // 80 + 100
            lab.simulate(QUOTATION / "baseline", tasks=count, seed=tasks.version, into=tasks)
        tasks.export(folder / "entries.jsonl")

    return prepared("quotation", options, [QUOTATION / "baseline", *SIMULATOR], simulate)


def beside_json(options):
    folder = history(options)
    with (folder / "entries.jsonl").open(encoding="utf-8") as file:
        lines = list(file)

    def parse_all():
        for line in lines:
            json.loads(line)

    yield Race(
        "Synthetic quotation tasks, all with distinct data",
        len(lines),
        "entries",
        folder / "tasks",
        QUOTATION / "baseline",
        QUOTATION / "candidate",
        {"json.loads": parse_all},
        targets=(4, 6),
    )
