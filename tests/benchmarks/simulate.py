"""`lab simulate`: 10,000 quotation tasks in under a minute, and 1,000 tasks of each paradigm that
replay exactly."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lab
from lab.api.runs import audit, simulate
from tests.host.kit import EXAMPLES
from tests.host.reproduction import recorded_and_replayed

TASKS, LIMIT = 10_000, 60


def speed(folder):
    command = [sys.executable, "-m", "lab", "simulate", EXAMPLES / "quotation/baseline"]
    began = time.perf_counter()
    subprocess.run([*command, "--tasks", str(TASKS), "--into", folder / "large"], check=True)
    wall, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = used.ru_utime + used.ru_stime
    print(f"{TASKS:,} tasks: {cpu:.1f} s CPU (limit {LIMIT}), {wall:.1f} s wall")
    print(f"peak memory: {used.ru_maxrss >> 10} MiB")
    began = time.process_time()
    found = audit(folder / "large")
    print(f"audit: {time.process_time() - began:.1f} s CPU, {len(found.breaches)} breaches")
    return cpu < LIMIT and found.passed


def reproduction(folder, example):
    baseline, candidate = (
        lab.Activity.load(EXAMPLES / example / v) for v in ("baseline", "candidate")
    )
    dataset = simulate(baseline, tasks=1000, seed=1, into=folder / example).dataset
    recorded, replayed = recorded_and_replayed(dataset, baseline)
    differing = sum(recorded.get(cause) != replayed.get(cause) for cause in recorded | replayed)
    gate = lab.replay(dataset, baseline, candidate).gate
    outputs = sum(map(len, recorded.values()))
    print(f"{example}: {outputs:,} outputs of 1,000 tasks, {differing} differ; candidate: {gate}")
    return outputs and not differing and gate == "pass"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [
            speed(folder),
            *(reproduction(folder, each) for each in ("quotation", "reconciliation")),
        ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
