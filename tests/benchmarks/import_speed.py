"""Import against its yardsticks: `python -m tests.benchmarks.import_speed [MEGABYTES]`.

Every contestant is a process of its own, start-up included, measured by its CPU time.
The JSON Lines are synthetic. `xes` as the argument runs only the event logs.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

LOGS = Path(__file__).parents[3] / "shared" / "corpora" / "event-logs"
JSON_LOADS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
# Where a Rust reader is installed beside it, pm4py uses that in place of its own default.
PM4PY = """import sys, pm4py
from pm4py.util.constants import DEFAULT_XES_PARSER
pm4py.read_xes(sys.argv[1], variant=sys.argv[2] or DEFAULT_XES_PARSER, show_progress_bar=False)"""
ENVELOPE = {"activity": "quotation", "version": "3f2a9c1b7d40", "llm": "a-model", "source": "x"}


def measure(*arguments):
    """CPU seconds and peak MiB."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def task_lines(number, rng, full):
    entries = [("start", "", "", {"data": {"customer": f"客户{rng.randrange(9999)}"}}, None)]
    for _ in range(rng.randint(2, 8)):
        step = rng.choice(["look_up", "price", "discount", "check_credit"])
        rows = [{"sku": f"S{rng.randrange(10**6)}", "price": rng.randrange(10**5) / 100}] * 3
        entries.append(("thought", "", "", f"{rng.getrandbits(96):x} is worth a look", None))
        entries.append(("request", step, "allowed", {"quantity": rng.randrange(500)}, None))
        entries.append(("result", step, "ok", {"rows": rows}, len(entries) - 1))
    entries += [("submit", "", "allowed", {"ports": {}}, None), ("end", "", "finished", None, None)]
    for seq, (type_, name, status, detail, ref) in enumerate(entries):
        line = {"task": f"task-{number:08}", "seq": seq, "type": type_, "name": name}
        line |= {"status": status, "detail": detail, "ref": ref}
        if full:
            line["time"] = f"2025-03-{number % 28 + 1:02}T10:{seq:02}:{number % 60:02}.25+08:00"
            line |= {"envelope": ENVELOPE, "governance": {"access": "team", "learnable": True}}
        yield json.dumps(line, ensure_ascii=False) + "\n"


def write_lines(path, size, full):
    rng, number = random.Random(0), 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write("".join(task_lines(number, rng, full)).encode())
            number += 1


def json_lines(folder, megabytes):
    for full, size in ((True, megabytes), (False, megabytes / 5)):
        path = folder / "entries.jsonl"
        write_lines(path, size * 1e6, full)
        theirs, _ = measure("-c", JSON_LOADS, path)
        ours, memory = measure("-m", "lab", "import", "jsonl", path, "--into", folder / str(full))
        title = f"{size:g} MB of {'stamped' if full else 'bare'} entries"
        yield title, ours, memory, "json.loads", theirs, ours <= 3 * theirs and memory < 1024


def event_logs(folder):
    for path in sorted(LOGS.glob("*.xes.gz")):
        ours, memory = measure("-m", "lab", "import", "xes", path, "--into", folder / path.name)
        theirs, _ = measure("-c", PM4PY, path, "")
        yield path.name, ours, memory, "pm4py", theirs, 2 * ours <= theirs
        if find_spec("rustxes"):
            theirs, _ = measure("-c", PM4PY, path, "rustxes")
            yield path.name, ours, memory, "pm4py on rustxes", theirs, None


def main():
    argument = sys.argv[1] if len(sys.argv) > 1 else "1000"
    missed = False
    print(f"{'input':32}{'lab s':>7}{'MiB':>6}  {'against':20}{'s':>6}{'lab / it':>10}")
    with tempfile.TemporaryDirectory() as name:
        lines = [] if argument == "xes" else json_lines(Path(name), float(argument))
        for rows in (lines, event_logs(Path(name))):
            for title, ours, memory, peer, theirs, met in rows:
                verdict = {True: "met", False: "MISSED", None: ""}[met]
                figures = f"{ours:7.1f}{memory:6.0f}  {peer:20}{theirs:6.1f}{ours / theirs:10.2f}"
                print(f"{title:32}{figures}  {verdict}", flush=True)
                missed |= met is False
    sys.exit(missed)


if __name__ == "__main__":
    main()
