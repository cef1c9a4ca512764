"""Planted rules under 5% wrong labels, and shuffled labels, over many seeds.

    python -m tests.benchmarks.distill_planted [SEEDS]

A candidate is judged on fresh synthetic tasks whose labels are all right.
"""

import sys
import tempfile
from pathlib import Path

import lab
from tests.distill.planted import RULES, history

SIZES = (300, 2000)
SHUFFLED_SIZES = (40, 150, 300, 2000)
LEAST_CAUGHT, MOST_LOST = 0.95, 0.01


def main(seeds=5):
    seeds, rules, is_met = range(1, int(seeds) + 1), RULES.values(), True
    with tempfile.TemporaryDirectory() as folder:
        fresh = history(Path(folder, "fresh"), 3000, rules)
        baseline = lab.scaffold(fresh)
        for size in SIZES:
            caught = lost = 0
            for seed in seeds:
                tasks = history(Path(folder, f"{size}-{seed}"), size, rules, wrong=0.05, seed=seed)
                result = lab.replay(fresh, baseline, lab.distill(tasks, baseline).candidate)
                caught += result.failures["caught"] / result.failures["total"] / len(seeds)
                lost += (1 - result.wins["kept"] / result.wins["total"]) / len(seeds)
            print(f"{len(RULES)} rules in {size:,} tasks: caught {caught:.1%}, lost {lost:.1%}")
            is_met &= lost <= MOST_LOST and (caught >= LEAST_CAUGHT or size < max(SIZES))
        for size in SHUFFLED_SIZES:
            fooled = 0
            for seed in seeds:
                path, runs = Path(folder, f"shuffled-{size}-{seed}"), 4 if size < 100 else 1
                tasks = history(path, size, rules, shuffled=True, seed=seed, runs=runs)
                fooled += bool(lab.distill(tasks, baseline).recommended)
            print(f"{size:,} groups, shuffled: {fooled} of {len(seeds)} recommend anything")
            is_met &= not fooled
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
