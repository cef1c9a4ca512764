"""The formats that can be imported, and the way from each to entries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lab.errors import Place, UsageError, did_you_mean
from lab.importers import jsonl, tau, trace
from lab.importers.reading import Reading
from lab.memory.columns import Batch

_JSON = (".json", ".jsonl", ".ndjson")
_TRACES: dict[str, Callable[[Any, Place, Reading], Iterator[trace.Trace]]] = {"tau": tau.traces}
SUFFIXES = {**dict.fromkeys(_TRACES, _JSON), "jsonl": _JSON[1:]}


def read(format: str, paths: list[Path], reading: Reading) -> Iterator[Batch]:
    if format not in SUFFIXES:
        help = did_you_mean(format, SUFFIXES) or f"the formats are {', '.join(SUFFIXES)}"
        raise UsageError(f"unknown format `{format}`", help=help)
    reading.find(paths, SUFFIXES[format])
    for path in reading.files:
        if format == "jsonl":
            yield from jsonl.batches(path, reading)
            continue
        documents = reading.documents(path)
        found = (t for doc, place in documents for t in _TRACES[format](doc, place, reading))
        yield from trace.batches(found, path.name, reading)
