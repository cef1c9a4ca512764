"""`lab scaffold`, `lab amend`, `lab check` and `lab schema`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lab.cli.amend import AmendCommand, Force, amend
from lab.cli.options import AsJson
from lab.cli.printing import print_json
from lab.cli.selection import Selection, selecting
from lab.text import counted

commands = typer.Typer(no_args_is_help=True)


class Format(StrEnum):
    MANIFEST = "manifest"
    FLOW = "flow"


@commands.command()
@selecting
def scaffold(
    selection: Selection,
    dataset: Annotated[Path, typer.Argument(metavar="DATASET")],
    out: Annotated[Path, typer.Option(metavar="ACTIVITY", help="The folder to write.")],
    name: Annotated[str | None, typer.Option(help="By default, the dataset's name.")] = None,
    force: Force = False,
) -> None:
    """Write a baseline that allows every recorded step."""
    from lab.api import activities

    activity = activities.scaffold(selection.open(dataset), out=out, name=name, force=force)
    print(f"wrote {out}: {counted(len(activity.logic.steps), 'step')}, allowed in any order")


commands.command(cls=AmendCommand)(amend)


@commands.command()
def check(
    activity: Annotated[Path, typer.Argument(metavar="ACTIVITY")],
    as_json: AsJson = False,
) -> None:
    """Review an activity without running it. Exits 1 on errors, and 2 if it is unreadable."""
    from lab.api import activities

    problems = activities.check(activity)
    errors = sum(problem.severity == "error" for problem in problems)
    warnings = len(problems) - errors
    if as_json:
        listed = [problem.to_json() for problem in problems]
        report = {"errors": errors, "warnings": warnings, "problems": listed}
        print_json(report)
    else:
        for problem in problems:
            print(problem, end="\n\n")
        print(f"{activity}: {counted(errors, 'error')}, {counted(warnings, 'warning')}")
    raise typer.Exit(1 if errors else 0)


@commands.command()
def schema(format: Format) -> None:
    """Print the JSON Schema of activity.toml or of flow.toml, for editors."""
    from lab.activity import schemas

    sys.stdout.write(schemas.published(format.value))
