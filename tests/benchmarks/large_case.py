"""Replay of one long task under a model of 200 items, at 500 repetitions and at four times that.

    python -m tests.benchmarks.large_case [SHAPE...]

Time is linear if an entry costs no more in the longer task. All tasks are synthetic.
"""

import sys
import tempfile
import time

import lab
from tests.activity.large import SHAPES

ITEMS = 200
REPETITIONS = (500, 2_000)
ROUNDS = 3
TOLERANCE = 1.3


def measure(shape, repetitions):
    """The entries, the CPU seconds of a replay under two models, and the moves cached."""
    baseline, record = shape(ITEMS)
    run = record(repetitions)
    candidate = baseline.add_criterion("any", "count(results) > 0")
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        run.save(folder)
        for _ in range(ROUNDS):
            start = time.process_time()
            result = lab.replay(folder, baseline, candidate)
            seconds.append(time.process_time() - start)
    assert set(result.attempts["candidate"]) == {"green"}, "the task does not replay"
    return len(run.rows), min(seconds), run.run.engine.stepper.size


def main(*names):
    print(f"{'shape':<22}repetitions   entries  seconds  µs an entry  cached  slope")
    missed = False
    for name in names or SHAPES:
        costs = []
        for repetitions in REPETITIONS:
            entries, seconds, cached = measure(SHAPES[name], repetitions)
            costs.append(seconds / entries * 1e6)
            slope = costs[-1] / costs[0]
            missed |= slope > TOLERANCE
            print(
                f"{name:<22}{repetitions:11,}{entries:10,}{seconds:9.2f}{costs[-1]:13.1f}"
                f"{cached:8,}{slope:7.2f}{'  missed' * (slope > TOLERANCE)}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
