"""`lab cmmn`: tests case models."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer(no_args_is_help=True)


@commands.command()
def test(
    paths: Annotated[list[Path], typer.Argument(help="Scenario files, or folders to search.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Run scenario files against their models. Exits 1 if one fails."""
    import json
    import sys
    import textwrap

    from lab.cmmn.scenario import run_scenarios

    counts = dict.fromkeys(("passed", "failed", "skipped"), 0)
    for result in run_scenarios(paths):
        counts[result.status] += 1
        if result.status != "passed":
            report = f"{result.status}  {result.file}\n{textwrap.indent(result.reason, '  ')}"
            print(report, file=sys.stderr if as_json else sys.stdout)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(json.dumps(counts) if as_json else summary)
    raise typer.Exit(1 if counts["failed"] else 0 if counts["passed"] else 2)
