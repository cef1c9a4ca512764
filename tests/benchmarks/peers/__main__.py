"""Replay beside its peers: `python -m tests.benchmarks.peers [ROW...]`.

It needs the `bench` dependency group and the public corpora. Every figure is the best CPU time of
a few rounds on one core. Ours is a whole `lab.replay` from a dataset's path, reading and gate
included; the peers start with their data in memory. Exits 1 if a target is missed, or if the two
sides disagree on any case.
"""

import argparse
import os
import sys
from importlib import import_module

ROWS = {
    "r4pm": "order:beside_r4pm",
    "pm4py": "order:beside_pm4py",
    "declare4py": "rules:beside_declare4py",
    "quotation": "quotation:beside_json",
    "airline": "airline:beside_plain_python",
}


def arguments():
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; else all")
    parser.add_argument("--size", type=float, default=1, help="the share of the data, up to 1")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--stale", action="store_true", help="use the prepared data even if its generator changed"
    )
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(ROWS)}")
    if not 0 < options.size <= 1 or options.rounds < 1:
        parser.error("--size is above 0 and at most 1, and --rounds at least 1")
    return options


def keep_to_one_core():
    """Libraries size their thread pools when they load, so this comes before any import of one."""
    for library in ("POLARS_MAX", "RAYON_NUM", "OMP_NUM", "OPENBLAS_NUM"):
        os.environ[f"{library}_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main():
    options = arguments()
    keep_to_one_core()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"CPU time on one core, best of {options.rounds}, on {options.size:.0%} of the data")
    missed = []
    for row in options.rows or ROWS:
        module, function = ROWS[row].split(":")
        for race in getattr(import_module(f"{__package__}.{module}"), function)(options):
            missed += race.run(options.rounds)
    print("", *(f"missed: {each}" for each in missed or ["nothing"]), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
