"""`lab rerun`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.calling import calling, counter
from lab.cli.options import Tasks, Track
from lab.cli.selection import Selection, selecting

commands = typer.Typer()


def _many(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help} May repeat.")


@commands.command()
@selecting
@calling
def rerun(
    dataset: Tasks,
    activity: Annotated[str, typer.Option(help="To run them under: a folder, or NAME@live.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results, tasks and cache.")],
    selection: Selection,
    door: Any,
    model: Annotated[list[str] | None, _many("NAME", "As litellm names it, or NAME@URL.")] = None,
    start: Annotated[
        str, typer.Option("--from", metavar="WHERE", help="start, refusal, or an entry's number.")
    ] = "start",
    skill: Annotated[list[Path] | None, _many("DIR", "A skill to set in the activity.")] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Only N wins and N failures, drawn by lot.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Runs of each attempt.")] = 1,
    mocks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Answers to calls that were never recorded.")
    ] = None,
    free_text: Annotated[list[str] | None, _many("PATH", "A field that takes any wording.")] = None,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another model, for L4 criteria.")
    ] = None,
    timelines: Annotated[bool, typer.Option("--timelines", help="Print every run.")] = False,
    track: Track = True,
) -> None:
    """Let a model redo recorded tasks; nothing reaches the world. Exits 1 if a win breaks."""
    from lab.api.reruns import clear, rerun, track_rerun

    clear(out)
    result = rerun(
        selection.open(dataset),
        activity,
        model or (),
        out=out,
        start=start,
        skill=skill or (),
        sample=sample,
        repeats=repeats,
        mocks=mocks,
        free_text=free_text or (),
        reviewer=reviewer,
        door=door,
        track=False,
        progress=counter("runs"),
    )
    for trial in result.trials:
        if timelines and (task := trial.counterfactual):
            print(f"{task}: {trial.outcome}\n{result.timeline(task)}\n")
    print(f"{result}\n\nResults are in {out}.", flush=True)
    if track:
        track_rerun(result)
    raise typer.Exit(result.exit_code)
