"""Rules distilled from tau2 airline runs, replayed on tasks that distillation never read.

    python -m tests.benchmarks.distill_airline [DEAL...]

Each deal puts the 50 tasks into five folds in another way. Deal 0 goes by task number.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

import lab

TAU = Path(__file__).parents[3] / "shared" / "corpora" / "tau"
FOLDS = 5
LEAST_CAUGHT, MOST_LOST = 0.20, 0.03


def cross_validate(tasks, deal, **options):
    attempts = tasks.attempts()
    groups = sorted(set(attempts["group"]), key=lambda group: (len(group), group))
    if deal:
        random.Random(deal).shuffle(groups)
    baseline, counts = lab.scaffold(tasks), Counter()
    for fold in range(FOLDS):
        is_held_out = pl.col("group").is_in(groups[fold::FOLDS])
        read = tasks.select(task=attempts.filter(~is_held_out)["task"])
        unread = tasks.select(task=attempts.filter(is_held_out)["task"])
        result = lab.replay(unread, baseline, lab.distill(read, baseline, **options).candidate)
        wins, failures = result.wins, result.failures
        counts.update(
            wins=wins["total"],
            lost=wins["total"] - wins["kept"],
            failures=failures["total"],
            caught=failures["caught"],
        )
    return counts


def told(counts):
    caught, failures, lost, wins = (counts[key] for key in ("caught", "failures", "lost", "wins"))
    return (
        f"caught {caught} of {failures} ({caught / failures:.1%}), "
        f"lost or unknown {lost} of {wins} ({lost / wins:.1%})"
    )


def main(*deals):
    files = [f for f in sorted(TAU.glob("tau2_airline_*.json")) if b'"task_id"' in f.read_bytes()]
    total = Counter()
    with tempfile.TemporaryDirectory() as folder:
        lab.import_traces("tau", files, into=Path(folder, "tasks"))
        tasks = lab.Dataset.open(Path(folder, "tasks"))
        for deal in map(int, deals or range(5)):
            total.update(counts := cross_validate(tasks, deal))
            print(f"deal {deal}: {told(counts)}", flush=True)
    print(f"all:    {told(total)}")
    is_met = total["caught"] >= LEAST_CAUGHT * total["failures"]
    return 0 if is_met and total["lost"] <= MOST_LOST * total["wins"] else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
