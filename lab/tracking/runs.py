"""Tracks results that are on disk already."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lab.tracking.address import TrackingError
from lab.tracking.store import Store


@contextmanager
def results_kept(out: Path) -> Iterator[None]:
    """Adds to a failure of the store that the results are safe, and where."""
    try:
        yield
    except TrackingError as error:
        message = f"the results are in {out}, but were not tracked: {error.message}"
        raise TrackingError(message, error.place, error.help) from None


def log_run(
    kind: str,
    name: str,
    *,
    out: Path,
    artifacts: Iterable[str] = (),
    params: Mapping[str, object] | None = None,
    metrics: Mapping[str, float | None] | None = None,
    tags: Mapping[str, object] | None = None,
    parent: str | None = None,
) -> str:
    """Gives the run's id. Only the `artifacts` named are sent: `out` may hold anything else."""
    files = {file: (out / file).read_bytes() for file in artifacts}
    with results_kept(out):
        return Store().log(
            kind, name, params=params, metrics=metrics, tags=tags, files=files, parent=parent
        )
