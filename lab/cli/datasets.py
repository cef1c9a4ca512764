"""The commands that fill, describe and empty a dataset."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer(no_args_is_help=True)


@commands.command("import")
def import_(
    format: str, files: list[Path], into: Annotated[Path, typer.Option(help="The dataset.")]
) -> None:
    """Add traces to a dataset."""
    from lab.api.datasets import import_traces

    added = import_traces(format, files, into=into)
    print(f"Added {added.tasks} tasks and {added.entries} entries to {into}")


@commands.command()
def info(dataset: Path, as_json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Count a dataset's tasks, labels and steps."""
    from lab.memory import Dataset

    print(json.dumps(Dataset.open(dataset).info(), indent=None if as_json else 2))


@commands.command()
def export(dataset: Path, out: Annotated[Path, typer.Option(help="The file to write.")]) -> None:
    """Write a dataset as JSON Lines."""
    from lab.memory import Dataset

    print(f"Wrote {Dataset.open(dataset).export(out)} entries to {out}")
