"""`lab distill`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.calling import calling
from lab.cli.options import Tasks
from lab.cli.printing import say
from lab.cli.selection import Selection, selecting

commands = typer.Typer()


@commands.command()
@selecting
@calling
def distill(
    dataset: Tasks,
    activity: Annotated[str, typer.Option(help="The activity in use today.")],
    out: Annotated[Path, typer.Option(help="Where the candidate and the proposals go.")],
    selection: Selection,
    door: Any,
    hold_out: Annotated[
        float, typer.Option(metavar="SHARE", help="Of the groups, to try proposals on.")
    ] = 0.2,
    support: Annotated[
        int, typer.Option(metavar="N", help="The fewest groups in which a proposal must help.")
    ] = 3,
    lossless: Annotated[
        bool, typer.Option("--lossless", help="Put no lost win down to a wrong label.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the groups held out.")] = 0,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="An LLM that also proposes.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A text for that LLM to follow.")
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="The most replies it gives.")] = 3,
    track: Annotated[
        bool, typer.Option(help="Store the lessons and propose the candidate.")
    ] = True,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a candidate that was edited by hand.")
    ] = False,
) -> None:
    """Draw lessons from recorded tasks, and a candidate that blocks their failures."""
    from lab.api.distilling import distill

    result = distill(
        selection.open(dataset),
        activity,
        out=out,
        hold_out=hold_out,
        support=support,
        lossless=lossless,
        seed=seed,
        model=model,
        policy=policy,
        rounds=rounds,
        door=door,
        track=False,
        force=force,
    )
    say(*str(result).splitlines(), "", f"Results are in {out}.")
    if track:
        from lab.api.proposals import track_distillation
        from lab.cli.proposals import announce

        lessons, proposal = track_distillation(result, out)
        print(f"New lessons: {len(lessons) or 'none'}.")
        if proposal:
            announce(proposal)
