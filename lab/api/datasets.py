"""Bringing history into a dataset, labelling it, and choosing from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from lab.api.arguments import open_dataset, paths_of
from lab.api.labelling import labeller
from lab.errors import Place, UsageError
from lab.files import FilePath
from lab.importers import formats, logs, mlflow
from lab.importers.reading import Options, Reading
from lab.importers.summary import Summary
from lab.memory import Dataset, selection
from lab.memory.columns import INSTANT, Batch
from lab.memory.selection import Moment, Several
from lab.progress import Progress


class ImportOptions(TypedDict, total=False):
    """What every import takes. docs/importing.md describes each."""

    labels: FilePath | None
    win: str | None
    failure: str | None
    feedback: Several
    sensitive: Several
    access: str | None
    retain_until: Moment | None
    retain_days: int | None
    learnable: bool
    case: str | None
    activity: str | None
    timestamp: str | None
    decimal: str | None
    date_order: str | None
    timezone: str | None
    encoding: str | None
    progress: Progress | None


def import_traces(
    format: str,
    files: FilePath | Iterable[FilePath],
    *,
    into: FilePath,
    **options: Unpack[ImportOptions],
) -> Summary:
    """Imports files or folders in one commit, or nothing at all."""
    paths = [Path(file) for file in paths_of(files)]
    reading = _reading(options)
    return _import(formats.read(format, paths, reading), reading, into, options)


def import_frame(
    frame: Any, *, into: FilePath, source: str = "frame", **options: Unpack[ImportOptions]
) -> Summary:
    """Imports a Polars or pandas frame with one row an event."""
    reading = _reading(options)
    return _import(logs.from_frame(frame, source, reading), reading, into, options)


def import_experiment(
    experiment: str,
    *,
    into: FilePath,
    tracking_uri: str | None = None,
    **options: Unpack[ImportOptions],
) -> Summary:
    """Imports the traces of an MLflow experiment straight from its tracking store."""
    from lab.tracking.traces import experiment_traces

    reading, source = _reading(options), f"mlflow:{experiment}".replace("/", ":")
    documents = (
        (text, Place(source, within=name))
        for name, text in experiment_traces(experiment, tracking_uri)
    )
    batches = formats.from_traces(mlflow.traces(documents, reading), source, reading)
    return _import(batches, reading, into, options)


def label(
    tasks: Dataset | FilePath,
    labels: FilePath | None = None,
    *,
    win: str | None = None,
    failure: str | None = None,
    encoding: str | None = None,
) -> Summary:
    """Adds late signals, from a label file or from FEEL over each task's final view."""
    dataset = open_dataset(tasks)
    giver = labeller(labels, win, failure, Options(encoding=encoding))
    if giver is None:
        raise UsageError(
            "no labels are given", help="give a label file, or `--win` and `--failure`"
        )
    starts = dataset.scan(True).filter(pl.col("type") == "start")
    sole = (
        starts.drop_nulls("source")
        .group_by("source")
        .agg(pl.when(pl.len() == 1).then(pl.first("task")))
    )
    frames = dataset.batches(True) if labels is None else [starts.collect()]
    now = pl.lit(datetime.now(UTC), INSTANT)
    added = dataset.append(
        Batch(signals.with_columns(time=now, utc_offset=pl.lit(0, pl.Int32)))
        for _, signals in giver.signals(frames, dict(sole.collect().iter_rows()))
    )
    unknown = tuple(giver.unknown)
    return Summary(
        dataset, added, None, giver.passed_over, (), unknown, giver.undecided, giver.doubt
    )


def select(tasks: Dataset | FilePath, where: str | None = None, **conditions: Any) -> Dataset:
    """`Dataset.select`, and then the tasks on whose final view the FEEL `where` holds.

    A task on which it is undecided is left out, and counted in the `selection`.
    """
    dataset = open_dataset(tasks).select(**conditions)
    if where is None:
        return dataset
    from lab.api.task_rules import TaskRule, recorded  # the engine is slow to import

    rule = TaskRule(where, "the selection")
    chosen: list[str] = []
    for frame in dataset.batches(True):
        rule.note_names(frame)
        rows = [task.row for task in recorded(frame) if rule.holds(task.view())]
        chosen += frame["task"].gather(rows).to_list()
    if dataset.task_ids().len():
        rule.check_names()
    undecided = {"undecided": rule.undecided} if rule.undecided else {}
    return dataset.restrict(chosen, {"where": rule.text, **undecided})


def _reading(options: ImportOptions) -> Reading:
    for name in options.keys() - ImportOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    given: dict[str, Any] = {k: v for k, v in options.items() if k in Options.__dataclass_fields__}
    given["feedback"] = tuple(selection.listed(options.get("feedback", ())))
    return Reading(Options(**given), progress=options.get("progress"))


def _import(
    batches: Iterable[Batch], reading: Reading, into: FilePath, options: ImportOptions
) -> Summary:
    rules = options.get("win"), options.get("failure")
    giver = labeller(options.get("labels"), *rules, reading.options)
    marks = _marks(options)

    def annotate(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        frames = (frame.with_columns(**marks) for frame in frames)
        if giver is None:
            return frames
        return (frame.vstack(own) for frame, own in giver.signals(frames, reading.sole_tasks))

    dataset = Dataset.writer(into)
    added = dataset.append(
        batches,
        sensitive=selection.listed(options.get("sensitive", ())),
        annotate=annotate if giver or marks else None,
    )
    files, notes = len(reading.files), tuple(reading.notes)
    if giver is None:
        return Summary(dataset, added, files, reading.passed_over, notes)
    passed_over, unknown = reading.passed_over + giver.passed_over, tuple(giver.unknown)
    return Summary(dataset, added, files, passed_over, notes, unknown, giver.undecided, giver.doubt)


def _marks(options: ImportOptions) -> dict[str, pl.Expr]:
    """Retention and the learnable mark only ever tighten what an entry came with."""
    marks = {}
    limits = [pl.col("retain_until")]
    if until := options.get("retain_until"):
        limits.append(pl.lit(selection.moment(until, end_of_day=True).astimezone(UTC), INSTANT))
    if (days := options.get("retain_days")) is not None:
        if not 0 < days <= 365_000:
            raise UsageError(f"entries cannot be kept for {days} days")
        recorded_at = pl.col("time").max().over("task").fill_null(datetime.now(UTC))
        limits.append(recorded_at + pl.duration(days=days))
    if len(limits) > 1:
        marks["retain_until"] = pl.min_horizontal(limits)
    if access := options.get("access"):
        marks["access"] = pl.lit(access)
    if not options.get("learnable", True):
        marks["learnable"] = pl.lit(False)
    return marks
