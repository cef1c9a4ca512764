"""`lab compare`."""

from pathlib import Path
from typing import Annotated

import typer

from lab.cli.options import AsJson, GateOption, JobsOption, Out, SchedulerOption, Tasks, Track
from lab.cli.printing import print_json
from lab.cli.selection import Selection, selecting

commands = typer.Typer()


@commands.command()
@selecting
def compare(
    dataset: Tasks,
    selection: Selection,
    activities: Annotated[
        list[str] | None, typer.Argument(help="Versions to replay, the baseline first.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="llm, version, source, skill or data.NAME.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Test the others against this value of it.")
    ] = None,
    gate: GateOption = None,
    out: Out = Path("runs/compare"),
    as_json: AsJson = False,
    track: Track = True,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare versions of an activity in one replay, or recorded tasks --by a field.

    It decides nothing, and exits 0 whatever it finds.
    """
    from lab.api.comparisons import clear, compare, track_comparison

    clear(out)
    tasks = selection.open(dataset)
    compared = compare(
        tasks,
        activities or [],
        by=by,
        baseline=baseline,
        gate=gate,
        out=out,
        track=False,
        jobs=jobs,
        scheduler=scheduler,
    )
    if as_json:
        print_json(compared.to_json())
    else:
        print(f"{compared}\n\nResults are in {out}.", flush=True)
    if track:
        track_comparison(compared, out)
