"""The size and the time of a report on 100,000 synthetic quotation tasks.

    python -m tests.benchmarks.report [TASKS]

2,000 tasks are simulated, copied under new ids and dates, and kept under `runs/benchmarks`. The
candidate loses a third of the wins, so every list in the report is cut short.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import lab

ROOT = Path(__file__).parents[2]
QUOTATION = ROOT / "datasets" / "quotation"
SIMULATED = 2_000
MOST_BYTES = 5_000_000
MOST_SECONDS = 30


def history(baseline, tasks):
    folder = ROOT / "runs" / "benchmarks" / f"report-{baseline.hash[:8]}-{tasks}"
    dataset = lab.Dataset.create(folder)
    if dataset.task_ids().is_empty():
        with tempfile.TemporaryDirectory() as scratch:
            lab.simulate(baseline, tasks=SIMULATED, seed=1, into=Path(scratch, "tasks"))
            entries = lab.Dataset.open(Path(scratch, "tasks")).frame()
        dataset.append(copy(entries, number) for number in range(tasks // SIMULATED))
    return dataset


def copy(entries, number):
    return entries.with_columns(
        pl.col("task", "id", "group") + f"-{number}",
        pl.col("time") + pl.duration(weeks=number),
    )


def timed(work):
    """The kernel's CPU time counts too."""
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    outcome = work()
    return outcome, time.perf_counter() - start, sum(os.times()[:4]) - cpu


def main(tasks=100_000):
    baseline = lab.Activity.load(QUOTATION / "baseline")
    dataset = history(baseline, int(tasks))
    result, *replay = timed(lambda: lab.replay(dataset, baseline, QUOTATION / "overreach"))
    _, *view = timed(result._repr_html_)
    with tempfile.TemporaryDirectory() as out:
        page, *report = timed(lambda: lab.write_report(result, out))
        names = ("report.html", "report.ipynb", "junit.xml", "summary.md")
        sizes = {name: Path(out, name).stat().st_size for name in names}
        omissions = page.read_text(encoding="utf-8").count("Left out:")
    print(f"{len(dataset.task_ids()):,} tasks, {result.wins['lost']:,} wins lost")
    for name, (wall, cpu) in {"replay": replay, "notebook view": view, "report": report}.items():
        print(f"{name:<16}{wall:7.1f} s{cpu:7.1f} CPU s")
    for name, size in sizes.items():
        print(f"{name:<16}{size / 1e3:7.0f} kB")
    print(f"The page says what it left out in {omissions} places.")
    is_met = omissions and max(sizes.values()) < MOST_BYTES and report[0] < MOST_SECONDS
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
