"""The commands that fill, describe and empty a dataset."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.options import AsJson
from lab.cli.selection import Selection, selecting
from lab.errors import UsageError
from lab.progress import bar
from lab.text import counted

commands = typer.Typer()

_FORMATS = "tau, openai, anthropic, otel, mlflow, langfuse, xes, csv or jsonl."


def _panel(title: str) -> Callable[[str, str], Any]:
    return lambda metavar, help: typer.Option(metavar=metavar, help=help, rich_help_panel=title)


_labels, _governance = _panel("Labels"), _panel("Governance")
_logs, _store = _panel("Event logs"), _panel("From an MLflow tracking store")

_Dataset = Annotated[Path, typer.Argument(help="The dataset's folder.")]
_Labels = Annotated[Path | None, _labels("FILE", "CSV or JSON Lines: task, label, reason, group.")]
_Win = Annotated[str | None, _labels("FEEL", "Holds on the final view of a win.")]
_Failure = Annotated[str | None, _labels("FEEL", "Holds on that of a failure, and outranks --win.")]
_Encoding = Annotated[str | None, typer.Option(help="Of CSV files, if it is not UTF-8.")]


@commands.command("import")
def import_(
    format: Annotated[str, typer.Argument(help=_FORMATS)],
    into: Annotated[Path, typer.Option(help="The dataset. It is made if there is none.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders; gzip works.")
    ] = None,
    labels: _Labels = None,
    win: _Win = None,
    failure: _Failure = None,
    feedback: Annotated[
        list[str] | None, _labels("NAME", "The feedback that is the label.")
    ] = None,
    sensitive: Annotated[
        list[str] | None, _governance("FIELD", "Gets pseudonyms. May repeat.")
    ] = None,
    access: Annotated[str | None, _governance("NAME", "Who may see the entries.")] = None,
    retain_days: Annotated[int | None, _governance("N", "Expire so long after the task.")] = None,
    retain_until: Annotated[str | None, _governance("DATE", "Expire after this.")] = None,
    learnable: Annotated[bool, _governance("", "Whether lessons may be drawn from them.")] = True,
    case: Annotated[str | None, _logs("COLUMN", "Holds the case's id.")] = None,
    activity: Annotated[str | None, _logs("COLUMN", "Holds the step's name.")] = None,
    timestamp: Annotated[str | None, _logs("COLUMN", "Holds the event's time.")] = None,
    decimal: Annotated[str | None, _logs("MARK", "The decimal mark: . or ,")] = None,
    date_order: Annotated[str | None, _logs("ORDER", "dmy, mdy or ymd.")] = None,
    timezone: Annotated[str | None, _logs("ZONE", "Of times written without one. UTC.")] = None,
    encoding: _Encoding = None,
    experiment: Annotated[str | None, _store("NAME", "Read its traces, in place of files.")] = None,
    tracking_uri: Annotated[str | None, _store("URI", "Else MLFLOW_TRACKING_URI.")] = None,
) -> None:
    """Add traces or event logs to a dataset: all of them, or on an error none."""
    from lab.api.datasets import ImportOptions, import_experiment, import_traces

    options = ImportOptions(
        labels=labels,
        win=win,
        failure=failure,
        feedback=feedback or (),
        sensitive=sensitive or (),
        access=access,
        retain_days=retain_days,
        retain_until=retain_until,
        learnable=learnable,
        case=case,
        activity=activity,
        timestamp=timestamp,
        decimal=decimal,
        date_order=date_order,
        timezone=timezone,
        encoding=encoding,
    )
    if (experiment or tracking_uri) and (files or format != "mlflow" or not experiment):
        help = "write `lab import mlflow --experiment NAME --tracking-uri URI --into DATASET`"
        raise UsageError("a tracking store is read by experiment, and without files", help=help)
    with bar("Reading", then="Checking and storing") as options["progress"]:
        if experiment:
            summary = import_experiment(experiment, into=into, tracking_uri=tracking_uri, **options)
        else:
            summary = import_traces(format, files or [], into=into, **options)
    print(summary)
    if summary.added.tasks and format != "jsonl" and not summary.added.signals:
        print(f"No task has a label yet, so none can be scored. See `lab label {into} --help`.")


@commands.command("label")
@selecting
def label_(
    selection: Selection,
    dataset: _Dataset,
    file: Annotated[Path | None, typer.Argument(help="The same as --labels.")] = None,
    labels: _Labels = None,
    win: _Win = None,
    failure: _Failure = None,
    encoding: _Encoding = None,
) -> None:
    """Add late wins and failures to a dataset. The latest label of an attempt counts."""
    from lab.api.datasets import label

    if file and labels:
        raise UsageError("two label files are named", help="give one at a time")
    print(
        label(selection.open(dataset), file or labels, win=win, failure=failure, encoding=encoding)
    )


@commands.command()
@selecting
def info(
    selection: Selection,
    dataset: _Dataset,
    as_json: AsJson = False,
) -> None:
    """Count a dataset's tasks, entries, labels and steps."""
    tasks = selection.open(dataset)
    counts = tasks.info()
    if as_json:
        print(json.dumps(counts, ensure_ascii=False))
        return
    steps = counts.pop("steps")
    chosen = f", chosen by {json.dumps(tasks.selection, ensure_ascii=False)}" * bool(
        tasks.selection
    )
    print(f"{dataset} (version {tasks.version}){chosen}")
    for name, number in counts.items():
        print(f"{number:>11,}  {name}")
    if steps:
        print("Steps asked for:", *(f"{n:>11,}  {name}" for name, n in steps.items()), sep="\n")
    for record in tasks.purges():
        why = f" ({record['reason']})" if record["reason"] else ""
        print(f"Tasks purged on {record['time'][:10]}: {record['tasks']:,}{why}")


@commands.command()
@selecting
def export(
    selection: Selection,
    dataset: _Dataset,
    out: Annotated[Path, typer.Option(help="The file to write; gzipped if it ends in .gz.")],
) -> None:
    """Write a dataset's entries as JSON Lines."""
    print(f"Wrote {selection.open(dataset).export(out):,} entries to {out}.")


@commands.command()
def purge(
    dataset: _Dataset,
    tasks: Annotated[list[str] | None, typer.Argument(help="The full id of each task.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="The same, as an option.")] = None,
    expired: Annotated[bool, typer.Option("--expired", help="Tasks past their retention.")] = False,
    reason: Annotated[str | None, typer.Option(help="Kept in the record of the purge.")] = None,
) -> None:
    """Remove named or expired tasks for good, from older versions of the dataset too."""
    from lab.memory import Dataset

    named = [*(tasks or ()), *(task or ())]
    purged = Dataset.open(dataset).purge(named, expired=expired, reason=reason)
    entries = counted(purged.entries, "entry", "entries")
    print(f"Purged {counted(len(purged.tasks), 'task')} ({entries}) from {dataset}.")
