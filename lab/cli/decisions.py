"""`lab dmn`: evaluates and tests decision models."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer(no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@commands.command()
def test(
    paths: Annotated[list[Path], typer.Argument(help="Test files, or folders to search.")],
    as_json: AsJson = False,
) -> None:
    """Run test files in the DMN TCK's format. Exits 1 if a case fails."""
    import json
    import sys
    import textwrap

    from lab.dmn import run_tests

    results = run_tests(paths)
    counts = dict.fromkeys(("passed", "failed", "skipped"), 0)
    for result in results:
        counts[result.status] += 1
        if result.status != "passed":
            heading = f"{result.status}  {result.id}  {result.place}\n"
            reason = textwrap.indent(result.reason, "  ")
            print(heading + reason, file=sys.stderr if as_json else sys.stdout)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(json.dumps(counts) if as_json else summary)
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
