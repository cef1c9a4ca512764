"""The options that choose tasks, shared by every command that reads a dataset."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lab.cli.shared_options import with_options

if TYPE_CHECKING:
    from lab.memory import Dataset


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Choosing tasks")


@dataclass(frozen=True)
class Selection:
    since: Annotated[str | None, _option("DATE", "Tasks that started on or after this.")] = None
    until: Annotated[str | None, _option("DATE", "Tasks that started on or before this.")] = None
    version: Annotated[list[str] | None, _option("HASH", "Recorded under this version.")] = None
    label: Annotated[list[str] | None, _option("WORD", "win, failure or unlabelled.")] = None
    source: Annotated[list[str] | None, _option("FILE", "Imported from this; * is any text.")] = (
        None
    )
    llm: Annotated[list[str] | None, _option("NAME", "Run by this model; * is any text.")] = None
    task: Annotated[list[str] | None, _option("ID", "This task. Like those above, may repeat.")] = (
        None
    )
    where: Annotated[str | None, _option("FEEL", "Holds on the task's final view.")] = None
    as_of: Annotated[int | None, _option("N", "Read this version of the dataset.")] = None

    def open(self, path: Path) -> Dataset:
        from lab.memory import Dataset

        dataset = Dataset.open(path, version=self.as_of)
        given = {name: value for name, value in vars(self).items() if value not in (None, [])}
        given.pop("as_of", None)
        if not given:
            return dataset
        from lab.api.datasets import select

        dataset = select(dataset, **given)
        if undecided := dataset.selection.get("undecided"):
            print(
                f"note: tasks left out, as `--where` is undecided: {undecided:,}", file=sys.stderr
            )
        return dataset


def selecting(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `selection: Selection` into options. Put it under `@commands.command()`."""
    return with_options(command, "selection", Selection, Selection)
