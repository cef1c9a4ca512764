"""`lab cmmn`: tests case models."""

from pathlib import Path
from typing import Annotated

import typer

from lab.cli.options import AsJson
from lab.cli.printing import print_cases

commands = typer.Typer(no_args_is_help=True)


@commands.command()
def test(
    paths: Annotated[list[Path], typer.Argument(help="Scenario files, or folders to search.")],
    as_json: AsJson = False,
) -> None:
    """Run scenario files against their models. Exits 1 if one fails."""
    from lab.cmmn.scenario import run_scenarios

    cases = ((each.status, str(each.file), each.reason) for each in run_scenarios(paths))
    counts = print_cases(cases, as_json=as_json)
    raise typer.Exit(1 if counts["failed"] else 0 if counts["passed"] else 2)
