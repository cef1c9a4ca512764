"""The options that choose tasks, shared by every command that reads a dataset."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
    shared = inspect.signature(Selection, eval_str=True).parameters
    options = inspect.get_annotations(Selection, eval_str=True)
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != "selection"]
    parameters += [
        parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=options[name])
        for name, parameter in shared.items()
    ]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        selection = Selection(**{name: given.pop(name) for name in shared})
        command(**given, selection=selection)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
