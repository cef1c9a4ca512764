"""`lab distill` on 100,000 synthetic tasks, as a user runs it: start-up and tracking included.

    python -m tests.benchmarks.distill [TASKS]

Five rules are planted, and 5% of the labels are wrong.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lab
from tests.distill.planted import RULES, history

MOST_SECONDS = 60


def main(tasks=100_000):
    with tempfile.TemporaryDirectory() as folder:
        dataset = history(Path(folder, "tasks"), int(tasks), RULES.values(), wrong=0.05)
        lab.scaffold(dataset, out=Path(folder, "baseline"))
        command = ["distill", "tasks", "--activity", "baseline", "--out", "out"]
        store = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
        start = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("lab"), *command],
            cwd=folder,
            env=os.environ | store,
            check=True,
        )
        seconds = time.perf_counter() - start
        proposals = json.loads(Path(folder, "out", "proposals.json").read_bytes())["proposals"]
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"\n{int(tasks):,} tasks: {seconds:.1f} s, {used.ru_utime + used.ru_stime:.1f} CPU s, "
        f"{used.ru_maxrss / 1024:,.0f} MiB"
    )
    found = sum(proposal["recommended"] for proposal in proposals)
    return 0 if seconds < MOST_SECONDS and found >= len(RULES) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
