"""Spreads shards over this process, a pool of processes, or a Dask cluster."""

from __future__ import annotations

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from lab.errors import UsageError
from lab.progress import bar

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_WORTH_A_POOL = 3.0
"""Seconds of work left. A process takes about one to start."""
_MOST_BY_DEFAULT = 4
"""Each process holds a shard, so more than this must be asked for."""


@dataclass(frozen=True, slots=True)
class Spread:
    """Where shards are replayed. The result is the same wherever that is."""

    jobs: int | None = None
    """Processes, this one included. By default, more than one only if the job is long."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"`jobs` is {self.jobs}, and must be at least 1")
        if self.jobs and self.scheduler:
            raise UsageError("`jobs` counts local processes, so it cannot go with `scheduler`")

    def map(self, work: Callable[[Shard], Result], shards: Sequence[Shard]) -> list[Result]:
        results: dict[int, Result] = {}
        with _bar(len(shards)) as advance:

            def keep(number: int, result: Result) -> None:
                results[number] = result
                advance()

            if self.scheduler:
                _on_cluster(work, shards, keep, self.scheduler)
            else:
                _on_this_machine(work, deque(enumerate(shards)), keep, self.jobs)
        return [results[number] for number in range(len(shards))]


def _on_this_machine(
    work: Callable[[Shard], Result],
    pending: deque[tuple[int, Shard]],
    keep: Callable[[int, Result], None],
    jobs: int | None,
) -> None:
    def drain(do: Callable[[Shard], Result]) -> None:
        try:
            for number, shard in _taken(pending):
                keep(number, do(shard))
        finally:
            pending.clear()

    if jobs is None:
        started = time.perf_counter()
        keep(0, work(pending.popleft()[1]))
        if (time.perf_counter() - started) * len(pending) < _WORTH_A_POOL:
            jobs = 1
    if jobs == 1 or len(pending) < 2:
        drain(work)
        return
    # Unlike the standard pool, loky neither forks Polars nor runs the user's script again.
    import loky  # type: ignore[import-untyped]

    helpers = min(jobs or min(loky.cpu_count(), _MOST_BY_DEFAULT), len(pending)) - 1
    if not helpers:
        drain(work)
        return
    pool = loky.ProcessPoolExecutor(
        helpers,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"POLARS_MAX_THREADS": "1"},
    )
    with ThreadPoolExecutor(helpers) as feeders:
        try:
            fed = [
                feeders.submit(drain, lambda shard: pool.submit(work, shard).result())
                for _ in range(helpers)
            ]
            drain(work)
            for feeder in fed:
                feeder.result()
        finally:
            pool.shutdown(kill_workers=True)


def _taken(pending: deque[tuple[int, Shard]]) -> Iterator[tuple[int, Shard]]:
    with suppress(IndexError):
        while True:
            yield pending.popleft()


def _on_cluster(
    work: Callable[[Shard], Result],
    shards: Sequence[Shard],
    keep: Callable[[int, Result], None],
    address: str,
) -> None:
    try:
        import distributed
    except ImportError:
        help = "install the lab's `dask` extra"
        raise UsageError("`scheduler` needs Dask, which is not installed", help=help) from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at `{address}`: {error}") from None
    with client:
        futures = {client.submit(work, shard, pure=False): n for n, shard in enumerate(shards)}
        for future in distributed.as_completed(futures, loop=client.loop):
            keep(futures[future], future.result())
            future.release()


@contextmanager
def _bar(total: int) -> Iterator[Callable[[], None]]:
    if total == 1:
        yield lambda: None
        return
    done = count(1)
    with bar("Replaying") as show:
        show(0, total)
        yield lambda: show(next(done), total)
