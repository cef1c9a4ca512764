"""`lab replay`, `lab explain` and `lab diff`."""

from pathlib import Path
from typing import Annotated

import typer

from lab.cli.options import AsJson, EvidenceOption, GateOption, JobsOption, SchedulerOption, Tasks
from lab.cli.printing import print_json
from lab.cli.selection import Selection, selecting

commands = typer.Typer()


_SORTS = {
    "guard": "Replay judges these, if a win reaches them",
    "decision": "Replay judges these, if an attempt hits them",
    "unjudged": "Replay cannot judge these",
    "cosmetic": "These change nothing by themselves",
}


@commands.command()
@selecting
def replay(
    dataset: Tasks,
    baseline: Annotated[str, typer.Option(help="The activity in use today.")],
    candidate: Annotated[str, typer.Option(help="The activity that would replace it.")],
    out: Annotated[Path, typer.Option(help="Where verdict.json and attempts.parquet go.")],
    selection: Selection,
    gate: GateOption = None,
    evidence: EvidenceOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Replay tasks against a candidate. Exits 0 (pass), 1 (fail) or 3 (inconclusive)."""
    from lab.api.replays import clear, replay

    clear(out, evidence or ())
    result = replay(
        selection.open(dataset),
        baseline,
        candidate,
        gate=gate,
        evidence=evidence or (),
        jobs=jobs,
        scheduler=scheduler,
        keep=False,
    )
    result.save(out)
    print(f"{result}\n\nResults are in {out}. To see one task: lab explain {out} TASK")
    raise typer.Exit(result.exit_code)


@commands.command()
def explain(
    results: Annotated[Path, typer.Argument(help="The --out folder of a replay.")],
    task: Annotated[str, typer.Argument(help="A task's id, or the start of it.")],
    trace: Annotated[
        bool, typer.Option("--trace", help="Also list each evaluation and transition.")
    ] = False,
) -> None:
    """Tell where each model parts from one task, and the values that it read."""
    from lab.api.replays import explain

    explanation = explain(results, task)
    print(explanation)
    if trace:
        print(f"\nUnder the candidate:\n{explanation.timeline()}")


@commands.command()
def diff(
    old: Annotated[str, typer.Argument(help="An activity.")],
    new: Annotated[str, typer.Argument(help="Another version of it.")],
    as_json: AsJson = False,
) -> None:
    """Say in plain words what differs between two activities."""
    from lab.api.replays import diff

    differences = diff(old, new)
    if as_json:
        rows = [{"id": d.id, "sort": d.sort, "text": d.text} for d in differences]
        print_json(rows)
        return
    if not differences:
        print("The two activities are the same.")
    for sort, heading in _SORTS.items():
        if lines := [f"  {d.id}  {d.text}" for d in differences if d.sort == sort]:
            print(f"{heading}:", *lines, sep="\n")
