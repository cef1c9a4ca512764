"""Distils two public event logs, in which the outcome is itself an event.

    python -m tests.benchmarks.distill_logs

Each log is labelled by a rule over its events, and again by a file that hides where the labels
come from. No proposal may name an outcome, and no candidate may come near to separating the labels.
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import lab

LOGS = Path(__file__).parents[3] / "shared" / "corpora" / "event-logs"
OUTCOMES = {
    "bpic2012": (["A_APPROVED"], ["A_DECLINED", "A_CANCELLED"]),
    "road_traffic_fines": (["Payment"], ["Send for Credit Collection"]),
}
COMPANIONS = ["A_ACTIVATED", "A_REGISTERED", "O_ACCEPTED", "O_DECLINED"]
MOST_CAUGHT = 0.5


def has_any(steps):
    return "some r in results satisfies " + " or ".join(f'r.step = "{step}"' for step in steps)


def is_blind(title, tasks, outcomes):
    start = time.process_time()
    result = lab.distill(tasks, lab.scaffold(tasks))
    print(f"{title}: {time.process_time() - start:.1f} CPU s\n{result}\n", flush=True)
    named = any(step in each.statement for each in result.recommended for step in outcomes)
    figures = result.held_out
    return not named and (figures is None or figures.caught < MOST_CAUGHT * figures.failures)


def main():
    is_met = True
    for name, (wins, failures) in OUTCOMES.items():
        with tempfile.TemporaryDirectory() as folder:
            log, labels = LOGS / f"{name}.xes.gz", Path(folder, "labels.csv")
            by_rule, by_file = Path(folder, "by-rule"), Path(folder, "by-file")
            lab.import_traces(
                "xes", log, into=by_rule, win=has_any(wins), failure=has_any(failures)
            )
            attempts = lab.Dataset.open(by_rule).attempts().filter(pl.col("label") != "unlabelled")
            attempts.select("task", "label").write_csv(labels)
            lab.import_traces("xes", log, into=by_file, labels=labels)
            for tasks in (by_rule, by_file):
                is_met &= is_blind(f"{name}, {tasks.name}", tasks, [*wins, *failures, *COMPANIONS])
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
