"""`lab skill eval`: with a server that takes 200 ms a reply, 500 cases at concurrency 32 finish
within 1.5 times the ideal time. The clock runs from the first request to the command's end."""

import resource
import subprocess
import sys
import tempfile
import time
from json import dumps
from pathlib import Path

from tests.evals.shadow.kit import doubling, sums, write_skill
from tests.llm.server import Reply, Server

CASES, CONCURRENCY, DELAY, LIMIT = 500, 32, 0.2, 1.5


def timed(command):
    """When it began and ended, and its CPU seconds."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return began, time.monotonic(), sum(after[:2]) - sum(before[:2])


def main():
    answering = Server(lambda request: Reply(dumps(doubling(request)), delay=DELAY))
    with tempfile.TemporaryDirectory() as name, answering as server:
        folder = Path(name)
        (folder / "evals.json").write_text(dumps({"evals": sums(CASES)}))
        command = [sys.executable, "-m", "lab", "skill", "eval", folder / "evals.json"]
        command += ["--skill", write_skill(folder), "--model", "openai/local", "--no-track"]
        command += ["--api-base", server.url, "--concurrency", str(CONCURRENCY)]
        *_, idle = timed([*command, "--out", folder / "one", "--case", "0"])
        server.times.clear()
        began, ended, cpu = timed([*command, "--out", folder / "all"])
        again, done, cached = timed([*command, "--out", folder / "all", "--cache-only"])
    ideal, wall = CASES * DELAY / CONCURRENCY, ended - server.times[0]
    print(f"{CASES} cases: {wall:.2f} s, {wall / ideal:.2f} times the ideal (limit {LIMIT})")
    print(f"start-up: {server.times[0] - began:.1f} s; calls at a time: {server.busiest}")
    print(f"CPU: {1000 * (cpu - idle) / CASES:.1f} ms a case, and {idle:.1f} s for start-up")
    print(f"from the cache alone: {done - again:.1f} s, {cached:.1f} s CPU")
    return wall > LIMIT * ideal or len(server.times) != CASES


if __name__ == "__main__":
    sys.exit(main())
