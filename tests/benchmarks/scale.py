"""Start-up, many candidates, long tasks, memory and processes.

    python -m tests.benchmarks.scale [CHECK...]

The large dataset is the peers benchmark's synthetic quotation tasks, copied under new ids. Each
copy is larger than a shard, so no task is spared for having a twin.
"""

import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
import psutil

import lab
from tests.benchmarks.peers import quotation
from tests.benchmarks.peers.preparing import prepared
from tests.workbench.shop import shop, win

BASELINE, CANDIDATE = (quotation.QUOTATION / name for name in ("baseline", "candidate"))
OPTIONS = SimpleNamespace(size=1, stale="STALE" in os.environ)
LAB = [sys.executable, "-m", "lab"]
GIB = 2**30
EDITS = [
    ("draft_quote", "args.discount <= 12"),
    ("draft_quote", "args.discount <= 5"),
    ("draft_quote", 'crm.customer.tier = "gold" or args.discount < 9'),
    ("draft_quote", 'results[step = "check_credit"][-1].output.rating != "C"'),
    # What these read differs in nearly every task.
    ("send_quote", "args.total < 90000"),
    ("send_quote", "sales.quote.total < 80000"),
    ("draft_quote", "args.discount < Discount cap"),
]
GUARDS = [
    'count(results[step = "send" and input.id = args.id]) = 0',
    "count(results[output.amount > 98]) < 500",
    'every r in results satisfies r.step != "notify"',
]


def held(what, figure, unit, *, most=None, least=None):
    is_met = figure <= most if least is None else figure >= least
    target = f"at most {most}" if least is None else f"at least {least}"
    print(f"{what:<66}{figure:8.2f} {unit:<6}{target}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def seconds(work, clock=time.process_time, rounds=1):
    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(rounds))


def whole_process(*command):
    run = lambda: subprocess.run(command, check=True, capture_output=True)  # noqa: E731
    return seconds(run, time.perf_counter, 5)


def replay_command(tasks, out):
    return [*LAB, "replay", tasks, "--baseline", BASELINE, "--candidate", CANDIDATE, "--out", out]


def simulated():
    return quotation.history(OPTIONS) / "tasks"


def copied(entries):
    source = lab.Dataset.open(simulated())

    def copy(folder):
        tasks = lab.Dataset.create(folder / "tasks")
        while tasks.info()["entries"] < entries:
            renamed = pl.col("task", "id", "group") + f"-{tasks.version}"
            tasks.append(frame.with_columns(renamed) for frame in source.batches())

    return lab.Dataset.open(prepared(f"copies-{entries}", OPTIONS, [source.path], copy) / "tasks")


def startup(scratch):
    lab.simulate(BASELINE, tasks=300, seed=1, into=scratch / "few")
    yield held("lab --help", whole_process(*LAB, "--help"), "s", most=0.3)
    yield held("import lab", whole_process(sys.executable, "-c", "import lab"), "s", most=0.3)
    taken = whole_process(*replay_command(scratch / "few", scratch / "out"))
    yield held("lab replay, 300 tasks", taken, "s", most=2)


def candidates(scratch):
    baseline, tasks = lab.Activity.load(BASELINE), simulated()
    caps = [baseline.require("draft_quote", f"args.discount <= {cap}") for cap in range(1, 21)]
    apart = seconds(lambda: [lab.replay(tasks, baseline, each, jobs=1) for each in caps])
    together = seconds(lambda: lab.compare(tasks, baseline, caps, jobs=1))
    what = f"20 caps in one pass ({together:.1f} s), against 20 replays ({apart:.1f} s)"
    yield held(what, together / apart, "", most=0.25)


def again(scratch):
    baseline, tasks = lab.Activity.load(BASELINE), copied(20_000_000)
    tasks = tasks.select(task=tasks.task_ids().head(100_000).to_list())
    replay = partial(lab.replay, tasks, baseline)
    first = seconds(
        lambda: replay(baseline.require("draft_quote", "args.discount <= 15")), time.perf_counter
    )
    print(f"100,000 quotation tasks take {first:.1f} s, and then, with one condition changed:")
    for step, condition in EDITS:
        taken = seconds(partial(replay, baseline.require(step, condition)), time.perf_counter)
        yield held(f"  {condition}", taken, "s", most=1)


def long_task(scratch):
    for entries in (10_000, 100_000):
        run = lab.Recorder(None, task="long")
        for number in range(entries // 4):
            run.step("lookup", {"id": number}, {"amount": number % 100})
            run.step("send", {"id": number})
        lab.Dataset.writer(scratch / str(entries)).append(win(run).rows)
    print("One task of 100,000 entries, against one of 10,000:")
    for guard in GUARDS:
        replay = partial(lab.replay, baseline=shop(), candidate=shop(requires={"send": guard}))
        short, long = (seconds(partial(replay, scratch / n), rounds=3) for n in ("10000", "100000"))
        yield held(f"  {guard} ({long:.2f} s)", long / short, "times", most=12)


def watched(command):
    """Wall seconds, and the most memory that the process and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / GIB


def large(scratch):
    tasks = copied(20_000_000)
    print(f"{tasks.info()['entries']:,} entries")
    runs = {
        jobs: watched([*replay_command(tasks.path, scratch / str(jobs)), "--jobs", str(jobs)])
        for jobs in (1, 2)
    }
    for jobs, (taken, peak) in runs.items():
        yield held(f"memory with --jobs {jobs} ({taken:.1f} s)", peak, "GiB", most=2)
    yield held("two processes against one", runs[1][0] / runs[2][0], "times", least=1.6)
    one, two = (pl.read_parquet(scratch / jobs / "attempts.parquet") for jobs in "12")
    assert one.equals(two)


def interrupt(scratch):
    """Ctrl-C in a terminal, once the bar shows that a second process is at work."""
    screen, terminal = pty.openpty()
    command = [*replay_command(copied(20_000_000).path, scratch), "--jobs", "2"]
    environment = os.environ | {"TERM": "xterm"}
    process = psutil.Popen(command, stderr=terminal, start_new_session=True, env=environment)
    os.close(terminal)
    shown = b""
    while not re.search(rb"Replaying.*[2-9]\d%", shown):
        shown = shown[-500:] + os.read(screen, 4096)
    workers, start = process.children(recursive=True), time.perf_counter()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    taken = time.perf_counter() - start
    _, left = psutil.wait_procs(workers, timeout=2)
    assert workers
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)
    assert b"Traceback" not in os.read(screen, 65536)
    assert not (scratch / "verdict.json").exists()
    yield held("Ctrl-C, leaving no verdict, traceback or worker", taken, "s", most=2)


CHECKS = {c.__name__: c for c in (startup, candidates, again, long_task, large, interrupt)}


def main(*names):
    met = []
    for name in names or CHECKS:
        with tempfile.TemporaryDirectory() as scratch:
            met += CHECKS[name](Path(scratch))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
