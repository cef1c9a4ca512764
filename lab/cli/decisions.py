"""`lab dmn`: evaluates and tests decision models."""

from pathlib import Path
from typing import Annotated

import typer

from lab.cli.options import AsJson
from lab.cli.printing import print_cases

commands = typer.Typer(no_args_is_help=True)


@commands.command()
def test(
    paths: Annotated[list[Path], typer.Argument(help="Test files, or folders to search.")],
    as_json: AsJson = False,
) -> None:
    """Run test files in the DMN TCK's format. Exits 1 if a case fails."""
    from lab.dmn import run_tests

    cases = ((each.status, f"{each.id}  {each.place}", each.reason) for each in run_tests(paths))
    counts = print_cases(cases, as_json=as_json)
    raise typer.Exit(1 if counts["failed"] else 0)


@commands.command("eval")
def evaluate(
    model: Annotated[Path, typer.Argument(help="A DMN file.")],
    decision: Annotated[
        str | None, typer.Argument(help="A decision or decision service. Default: the top one.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            "-i",
            help="NAME=VALUE, a JSON object, or a JSON file. May repeat.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Evaluate a decision and explain it. Exits 1 on a broken hit policy, 3 on missing inputs."""
    from lab.dmn import load
    from lab.dmn.arguments import read_inputs, to_json

    loaded = load(model)
    explanation = loaded.explain(decision or loaded.top(), read_inputs(inputs or []))
    print(to_json(explanation.to_dict()) if as_json else explanation)
    raise typer.Exit(1 if explanation.error else 3 if explanation.missing else 0)
