"""The formats that can be imported, and the way from each to entries."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from lab.errors import InputError, Place, UsageError, did_you_mean
from lab.importers import chat, jsonl, langfuse, logs, mlflow, otel, tau, trace, xes
from lab.importers.reading import Documents, Reading
from lab.memory.columns import Batch


class _TraceFormat(Protocol):
    def recognises(self, document: Any) -> bool: ...
    def traces(self, documents: Documents, reading: Reading) -> Iterator[trace.Trace]: ...


_TRACES: dict[str, _TraceFormat] = {
    "tau": tau,
    "openai": chat,
    "anthropic": chat,
    "otel": otel,
    "mlflow": mlflow,
    "langfuse": langfuse,
}
_OTHERS = {"xes": xes.batches, "csv": logs.from_csv, "jsonl": jsonl.batches}
_SUFFIXES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_TRACES, (".json", ".jsonl", ".ndjson")),
    "xes": (".xes",),
    "csv": (".csv", ".tsv"),
    "jsonl": (".jsonl", ".ndjson"),
}


def read(format: str, paths: list[Path], reading: Reading) -> Iterator[Batch]:
    if format not in _SUFFIXES:
        help = did_you_mean(format, _SUFFIXES) or f"the formats are {', '.join(_SUFFIXES)}"
        if Path(format).suffix:
            help = f"name the file's format before it: one of {', '.join(_SUFFIXES)}"
        raise UsageError(f"unknown format `{format}`", help=help)
    if not paths:
        raise UsageError("no file is named", help="name the files or folders to import")
    reading.find(paths, _SUFFIXES[format])
    if format in _OTHERS:
        for path in reading.files:
            yield from _OTHERS[format](path, reading)
        return
    files: list[Documents] = [_documents(path, format, reading) for path in reading.files]
    if format == "otel":  # one trace's spans can lie in several files
        files = [chain.from_iterable(files)]
    found = (each for file in files for each in _TRACES[format].traces(file, reading))
    yield from from_traces(found, ", ".join(map(str, paths[:3])), reading)


def from_traces(traces: Iterator[trace.Trace], origin: str, reading: Reading) -> Iterator[Batch]:
    yield from trace.batches(traces, reading)
    if not reading.traces:
        raise InputError("there is no trace of this format here", Place(origin), "check the FORMAT")
    for name in set(reading.options.feedback) - reading.feedback_met:
        raise UsageError(f"no trace has feedback called `{name}`", help="check `--feedback`")


def _documents(path: Path, format: str, reading: Reading) -> Iterator[tuple[Any, Place]]:
    """A file of another kind is passed over in a folder, and refused where it was named."""
    count = 0
    for count, (document, place) in enumerate(reading.documents(path), 1):
        if count == 1 and not _TRACES[format].recognises(document):
            if path in reading.named:
                cause = f"the file holds no traces in the format `{format}`"
                raise InputError(cause, place, "check the FORMAT given to `lab import`")
            reading.notes.append(f"{path}: passed over, since it is not in the format `{format}`")
            reading.files.remove(path)
            return
        yield document, place
    if not count:
        raise InputError("the file is empty", Place(str(path)))
