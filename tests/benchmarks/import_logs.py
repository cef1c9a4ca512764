"""The full event logs, too slow for the tests: `python -m tests.benchmarks.import_logs`.

Each must import with the raw file's counts, and replay green under its scaffolded baseline.
"""

import sys
import tempfile
from pathlib import Path

import lab
from tests.benchmarks.import_speed import LOGS
from tests.importers import raw_counts


def main():
    sound = []
    for path in sorted(LOGS.glob("*.xes.gz")):
        with tempfile.TemporaryDirectory() as folder:
            dataset = lab.import_traces("xes", path, into=Path(folder)).dataset
            info, baseline = dataset.info(), lab.scaffold(dataset)
            green = (lab.replay(dataset, baseline, baseline).attempts["baseline"] == "green").sum()
        tasks, steps = raw_counts.xes(path)
        sound.append(info["tasks"] == tasks == green and info["steps"] == steps)
        counts = (
            f"{info['tasks']} of {tasks} tasks, {sum(info['steps'].values())} of {steps.total()}"
        )
        print(f"{path.name:28}{counts} steps, {green} green  {'met' if sound[-1] else 'MISSED'}")
    sys.exit(not (sound and all(sound)))


if __name__ == "__main__":
    main()
