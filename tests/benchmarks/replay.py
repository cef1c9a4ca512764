"""Replay of 2 million synthetic quotation entries, beside `json.loads` of the same entries.

    python -m tests.benchmarks.replay [ENTRIES]

The tasks are simulated once and kept under `runs/benchmarks`. All of them have distinct data.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import lab

ROOT = Path(__file__).parents[2]
QUOTATION = ROOT / "datasets" / "quotation"
TARGET = 4
ROUNDS = 5


def history(baseline, entries):
    folder = ROOT / "runs" / "benchmarks" / f"quotation-{baseline.hash[:8]}-{entries}"
    tasks, lines = lab.Dataset.create(folder / "tasks"), folder / "entries.jsonl"
    while (missing := entries - tasks.info()["entries"]) > 0:
        lab.simulate(baseline, tasks=missing // 80 + 100, seed=tasks.version, into=tasks)
    if not lines.exists():
        tasks.export(lines)
    return tasks.path, lines.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def parse_all(lines):
    for line in lines:
        json.loads(line)


def main(entries=2_000_000):
    baseline, candidate = (lab.Activity.load(QUOTATION / n) for n in ("baseline", "candidate"))
    path, lines = history(baseline, int(entries))
    # A model that is its own candidate is replayed once, and still scored and gated.
    work = {
        "json.loads, lines in memory": lambda: parse_all(lines),
        "one model: the baseline": lambda: lab.replay(path, baseline, baseline),
        "one model: the candidate": lambda: lab.replay(path, candidate, candidate),
        "both models": lambda: lab.replay(path, baseline, candidate),
    }
    seconds = {name: [] for name in work}
    for _ in range(ROUNDS):
        for name, run in work.items():
            start = time.process_time()
            run()
            seconds[name].append(time.process_time() - start)
    best = {name: min(times) for name, times in seconds.items()}
    yardstick = best["json.loads, lines in memory"]
    size = sum(map(len, lines)) // len(lines)
    print(f"{len(lines):,} entries of {size} characters, best of {ROUNDS}, CPU time on one thread")
    for name, taken in best.items():
        print(
            f"{name:<30}{taken:7.2f} s{len(lines) / taken / 1e6:7.2f} M/s{yardstick / taken:7.1f} x"
        )
    slowest = max(taken for name, taken in best.items() if name.startswith("one model"))
    return 0 if yardstick / slowest >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
