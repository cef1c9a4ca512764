"""`lab gate` and `lab ui`."""

import os
from typing import Annotated

import typer

from lab.cli.options import (
    EvidenceOption,
    GateOption,
    JobsOption,
    Out,
    Report,
    SchedulerOption,
    Tasks,
    Template,
)
from lab.cli.selection import Selection, selecting

commands = typer.Typer()


@commands.command()
@selecting
def gate(
    dataset: Tasks,
    baseline: Annotated[str, typer.Option(help="The activity in use: a folder, or NAME@live.")],
    candidate: Annotated[str, typer.Option(help="The activity that would replace it.")],
    out: Out,
    selection: Selection,
    gate: GateOption = None,
    evidence: EvidenceOption = None,
    template: Template = None,
    report: Report = True,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Replay tasks against a candidate, write the report, and track the result in MLflow.

    Exits 0 (pass), 1 (fail) or 3 (inconclusive); and 2 if the report or the tracking failed.
    """
    from lab.api import gates, reports
    from lab.api.replays import clear

    reports.kept_apart(template, out)
    clear(out, evidence := evidence or [])
    tasks = selection.open(dataset)
    result = gates.gate(
        tasks,
        baseline,
        candidate,
        out=out,
        gate=gate,
        evidence=evidence,
        template=template,
        report=report,
        jobs=jobs,
        scheduler=scheduler,
        tell=print,
    )
    raise typer.Exit(result.exit_code)


@commands.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000) -> None:
    """Serve MLflow's pages of gates, lessons, proposals and versions, on this machine only."""
    from lab.tracking.store import Store
    from lab.tracking.ui import HOST, pages, server_command

    store = Store()
    if store.address.is_server:
        print(f"The tracking server has its own pages: {store.address}")
        return
    command, environment = server_command(store, port)
    print(f"Serving {store.address} at http://{HOST}:{port} (Ctrl-C stops it)")
    print(
        *(f"  {kind:<12} {url}" for kind, url in pages(store, port).items()), sep="\n", flush=True
    )
    os.execve(command[0], command, environment)
