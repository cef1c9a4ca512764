"""Kills imports at random points: `python -m tests.benchmarks.import_crashes [KILLS]`.

Each import must be whole or absent afterwards, and the next one must succeed.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from lab.api.datasets import import_traces
from lab.memory import Dataset

TASKS = 300
# It reports when start-up is over and when it is done, so that kills land within the import.
IMPORT = """import sys
from lab.api.datasets import import_traces
print(flush=True)
import_traces("jsonl", sys.argv[1], into=sys.argv[2])
print(flush=True)"""


def write_tasks(path, prefix):
    with path.open("w") as file:
        for number in range(TASKS):
            for seq, type_ in enumerate(("start", "thought", "submit")):
                line = {"task": f"{prefix}{number}", "seq": seq, "type": type_}
                file.write(json.dumps(line | {"status": "allowed" * (seq == 2)}) + "\n")
    return path


def started(file, into):
    process = subprocess.Popen([sys.executable, "-c", IMPORT, file, into], stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def entries(path):
    return Dataset.open(path).frame().height if path.exists() else 0


def kill_imports(folder, kills):
    """Half of them make the dataset, and half add to it. Counts how each came out."""
    old, new = write_tasks(folder / "old.jsonl", "old"), write_tasks(folder / "new.jsonl", "new")
    with started(old, folder / "base") as process:
        begun = time.perf_counter()
        process.stdout.readline()
        duration = time.perf_counter() - begun
    rng, outcomes = random.Random(0), Counter()
    for number in range(kills):
        into = folder / f"d{number}"
        if number % 2:
            shutil.copytree(folder / "base", into)
        before = entries(into)
        with started(new, into) as process:
            time.sleep(rng.uniform(0.3, 1.2) * duration)
            process.kill()
        outcome = {0: "absent", 3 * TASKS: "whole"}.get(entries(into) - before, "BROKEN")
        import_traces("jsonl", new, into=into)
        outcomes[outcome if entries(into) == before + 3 * TASKS else "BROKEN"] += 1
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        found = kill_imports(Path(name), int(sys.argv[1]) if len(sys.argv) > 1 else 100)
    for outcome, count in found.items():
        print(f"{count:5}  {outcome}")
    sys.exit("BROKEN" in found)
