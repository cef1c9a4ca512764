"""A gate as an assertion, for pytest or any other runner."""

from __future__ import annotations

from pathlib import Path

from lab.activity import Activity
from lab.api.arguments import Evidence, paths_of
from lab.api.replays import clear, replay
from lab.api.reports import write_report
from lab.errors import UsageError
from lab.files import FilePath
from lab.memory import Dataset
from lab.workbench import GatePolicy, Replay
from lab.workbench.gate import EXIT_CODES, Gate


def assert_gate(
    tasks: Dataset | FilePath,
    baseline: Activity | FilePath,
    candidate: Activity | FilePath,
    *,
    expect: Gate = "pass",
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    out: FilePath | None = None,
) -> Replay:
    """Replays, and raises `AssertionError` with the summary unless the gate gives `expect`.

    With `out`, it writes the evidence package there first. Nothing is tracked.
    """
    __tracebackhide__ = True
    if expect not in EXIT_CODES:
        raise UsageError(f"`{expect}` is not a verdict", help="use pass, fail or inconclusive")
    evidence = paths_of(evidence)
    if out is not None:
        clear(Path(out), evidence)
    result = replay(tasks, baseline, candidate, gate=gate, evidence=evidence)
    where = "" if out is None else f"\n\nThe report is {write_report(result, out)}"
    if result.gate != expect:
        raise AssertionError(f"the gate says {result.gate}, not {expect}\n\n{result}{where}")
    return result
