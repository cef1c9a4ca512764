"""The commands that run activities, and audit what they recorded."""

from __future__ import annotations

import json
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from lab.cli.calling import calling
from lab.cli.selection import Selection, selecting
from lab.errors import InputError, Place
from lab.progress import bar
from lab.text import printable

commands = typer.Typer(no_args_is_help=True)

_NOT_RELEASED, _WAITING = 1, 3
_Activity = Annotated[str, Argument(help="A folder, NAME@live or NAME@3.")]


def _json(help: str) -> Any:
    return Option(metavar="JSON", help=f"{help} JSON text, or a file of it.")


@commands.command()
@calling
def run(
    activity: _Activity,
    door: Any,
    data: Annotated[str | None, _json("The task's data.")] = None,
    message: Annotated[str | None, Option(help="The task's message.")] = None,
    ledger: Annotated[str | None, _json("Records and rows to store first.")] = None,
    model: Annotated[str | None, Option(help="The agent's LLM, as litellm names it.")] = None,
    reviewer: Annotated[str | None, Option(help="Another LLM, for the L4 criteria.")] = None,
    tools: Annotated[
        Path | None, Option(help="A Python file with a function for each tool.")
    ] = None,
    answers: Annotated[
        str | None, _json("Answers and events by name, in place of prompts.")
    ] = None,
    owner: Annotated[str, Option(help="Who releases the work.")] = "owner",
    into: Annotated[Path | None, Option(help="The dataset. Default: runs/NAME.")] = None,
    workspace: Annotated[Path | None, Option(help="The ledger and the running tasks.")] = None,
    task: Annotated[str | None, Option(help="An id for the task.")] = None,
    resume: Annotated[str | None, Option(metavar="TASK", help="Go on with this task.")] = None,
    view: Annotated[Path | None, Option(help="An HTML file that shows the latest view.")] = None,
) -> None:
    """Run one task, and answer its cards.

    Without --tools, the activity's simulation supplies mocks, and any agent or data not given.

    Exits 0 if it is released, 1 if it ends otherwise, and 3 if it is left waiting.
    """
    from lab.api import runs
    from lab.host import TerminalDesk

    script = _object(answers, "--answers")
    done = runs.run(
        activity,
        _object(data, "--data"),
        message,
        ledger=_object(ledger, "--ledger"),
        model=model,
        door=door,
        reviewer=reviewer,
        tools=tools,
        desk=TerminalDesk() if script is None else script,
        owner=owner,
        into=into,
        workspace=workspace,
        task=resume or task,
        resume=resume is not None,
        view=view,
        tell=print,
    )
    print()
    if done.ending is None:
        print(printable(f"Task {done.id} is {done.state}."))
        print(printable(f"To go on, give the same command with --resume {done.id}"))
        raise typer.Exit(_WAITING)
    print(printable(f"Task {done.id} ended as {done.ending}."))
    if done.ending != "released":
        raise typer.Exit(_NOT_RELEASED)


@commands.command()
def simulate(
    activity: _Activity,
    into: Annotated[Path, Option(help="The dataset, which is made if need be.")],
    tasks: Annotated[int, Option(help="How many to run.")] = 100,
    seed: Annotated[int, Option(help="The same seed gives the same tasks.")] = 0,
    simulation: Annotated[Path | None, Option(help="In place of its simulation.toml.")] = None,
) -> None:
    """Run synthetic tasks on the host, from the activity's simulation."""
    from lab.api import runs

    done = count(1)
    with bar("Simulating") as show:
        added = runs.simulate(
            activity,
            tasks=tasks,
            seed=seed,
            into=into,
            simulation=simulation,
            progress=lambda: show(next(done), tasks),
        )
    print(f"Added {added.tasks:,} synthetic tasks and {added.entries:,} entries to {into}")
    if added.tasks < tasks:
        print(f"It held the other {tasks - added.tasks:,} already; another --seed gives new ones.")
    print("Endings: " + ", ".join(f"{count:,} {name}" for name, count in added.endings.items()))


@commands.command()
@selecting
def audit(
    selection: Selection,
    dataset: Annotated[Path, Argument(help="The dataset.")],
    as_json: Annotated[bool, Option("--json", help="List every breach, as JSON.")] = False,
) -> None:
    """Check task memories against the run-time compliance criteria.

    Exits 1 if any is breached, and 3 if there was nothing to check.
    """
    from lab.api import runs

    found = runs.audit(selection.open(dataset))
    print(json.dumps(found.to_json(), ensure_ascii=False) if as_json else found)
    if not found.passed:
        raise typer.Exit(1 if found.breaches else 3)


def _object(given: str | None, option: str) -> dict[str, Any] | None:
    """An object, from JSON text or from the file of that name."""
    from lab.memory import jsontext

    if given is None:
        return None
    is_text = given.lstrip().startswith(("{", "["))
    place = Place(option if is_text else given)
    try:
        value = jsontext.decode(given if is_text else Path(given).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"cannot read the file: {error.strerror}", place, f"{option} takes a file, or JSON text"
        ) from None
    except jsontext.UNREADABLE as error:
        raise InputError(f"this is not JSON in UTF-8: {error}", place) from None
    if not isinstance(value, dict):
        raise InputError(f"{option} takes a JSON object", place, 'write it as {"name": value}')
    return value
