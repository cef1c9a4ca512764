"""The gate: a replay whose results are saved, and then tracked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from lab.activity import Activity
from lab.api import reports
from lab.api.arguments import Evidence, open_dataset, paths_of
from lab.api.replays import clear, open_policy, replay
from lab.files import FilePath
from lab.memory import Dataset
from lab.report.package.folder import PAGE
from lab.tracking import gates
from lab.tracking.gates import Terms
from lab.tracking.proposals import Proposals
from lab.tracking.runs import results_kept
from lab.tracking.store import Files, Store
from lab.workbench import GatePolicy, Replay

Tell: TypeAlias = Callable[[str], object]


def gate(
    tasks: Dataset | FilePath,
    baseline: Activity | FilePath,
    candidate: Activity | FilePath,
    *,
    out: FilePath,
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    template: FilePath | None = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    tell: Tell = lambda line: None,
) -> Replay:
    """`lab.replay`, saved to `out` with its evidence package, and then tracked.

    `template` is a notebook to use for the report, and `report=False` leaves the package out.
    `tell` gets the summary, and each step as it ends. If the report or the store fails, the
    results are on disk, and a `ReportError` or a `TrackingError` says so.
    """
    out, evidence = Path(out), paths_of(evidence)
    template = reports.kept_apart(template, out)
    clear(out, evidence)
    notebook = reports.read_template(template, out) if report else None
    tasks = open_dataset(tasks)
    newest = Dataset.open(tasks.path)
    result = replay(
        tasks,
        baseline,
        candidate,
        gate=gate,
        evidence=evidence,
        jobs=jobs,
        scheduler=scheduler,
        keep=False,
    )
    result.save(out)
    tell(f"{result}\n\nResults are in {out}. To see one task: lab explain {out} TASK")
    files: Files = {}
    try:
        files, failure = reports.package(result, out, notebook) if notebook else ({}, None)
        if PAGE in files:
            tell(f"The report is {out / PAGE}")
    finally:
        # Tracked even without its report: an untracked failure would let an older pass stand.
        _track(result, newest, out, files, tell)
    if failure:
        raise failure
    return result


def holding(terms: Terms, gate: GatePolicy | FilePath | None) -> GatePolicy:
    """The gate file's policy, with the tasks that proposals cite added to its `must_catch`."""
    policy = open_policy(gate)
    return policy.model_copy(
        update={"must_catch": tuple(sorted({*policy.must_catch, *terms.must_catch}))}
    )


def _track(result: Replay, newest: Dataset, out: Path, files: Files, tell: Tell) -> None:
    with results_kept(out):
        store = Store()
        run = gates.track(store, result, newest, files)
        proposals = Proposals(store).note_replay(result.baseline.hash, result.candidate.hash)
    tell(f"Tracked as run {run} in {store.address}")
    for proposal in proposals:
        tell(f"This is the candidate of a proposal: lab proposal show {proposal.id}")
