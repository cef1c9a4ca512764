"""How quickly the explorer's kernel side answers, on the report benchmark's 100,000 tasks.

    python -m tests.benchmarks.explorer [TASKS]

The limits are in CPU seconds of the kernel. The dataset is named by its path, so that it remembers
nothing, and the full replay runs in a process of its own.
"""

import sys

import lab
from tests.benchmarks.report import QUOTATION, history, timed
from tests.notebooks.test_explorer import Page

MOST_BYTES = 200_000


def main(tasks=100_000):
    baseline = lab.Activity.load(QUOTATION / "baseline")
    result = lab.replay(history(baseline, int(tasks)).path, baseline, QUOTATION / "overreach")
    explorer, *opening = timed(result.explore)
    page, last = Page(explorer), result.attempts["task"][-1]
    acts = {
        "filter": (lambda: page.send("filter", "caught", column="change"), 0.2),
        "search": (lambda: page.send("search", "-17"), 0.2),
        "turn the page": (lambda: page.send("turn", 500), 0.2),
        "pick a task": (lambda: page.send("pick", last), 1),
        "edit: sample": (lambda: page.edit("Discount cap, rule 1", "-", "-", "> 5000", "3"), 4),
    }
    times = [("open", *opening, 3)]
    times += [(name, *timed(act)[1:], most) for name, (act, most) in acts.items()]
    assert "SAMPLE" in page.text("score"), page.text("problem")
    edited, full, _ = timed(lambda: explorer.result)
    size = sum(len(str(value).encode()) for value in explorer.get_state().values())
    for name, wall, cpu, most in times:
        print(f"{name:<16}{wall:7.2f} s{cpu:7.2f} CPU s  (at most {most})")
    print(f"{'edit: all tasks':<16}{full:7.2f} s, {edited.attempts.height:,} attempts")
    print(f"The page holds {size / 1e3:.0f} kB.")
    return 0 if size < MOST_BYTES and all(cpu <= most for _, _, cpu, most in times) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
