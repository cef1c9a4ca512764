"""Runs jobs that call models side by side, and stops them when the caller is interrupted."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from lab.errors import UsageError
from lab.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_CONCURRENCY = 256

_NEVER = threading.Event()
_stop: ContextVar[threading.Event] = ContextVar("stop", default=_NEVER)


class _Stopped(BaseException):
    """Unwinds a job whose result nobody awaits. No handler of errors may take it for one."""


def pause(seconds: float) -> None:
    """Sleeps, and ends the calling job if its run has stopped."""
    if _stop.get().wait(max(0, seconds)):
        raise _Stopped


def run_all(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    concurrency: int = 8,
    progress: Progress | None = None,
) -> list[Result]:
    """Results in the order of the items. After an exception or Ctrl-C, no new call is made."""
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UsageError(f"the concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency}")
    waiting = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(waiting)
    finished: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        _stop.set(stop)
        while not stop.is_set():
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            try:
                results[index] = job(item)
            except BaseException as error:
                finished.put(error)
                return
            finished.put(None)

    try:
        # Daemons, unlike an executor's threads, do not hold up Ctrl-C until a slow reply comes.
        for _ in range(min(concurrency, len(results))):
            threading.Thread(target=work, daemon=True).start()
        for done in range(1, len(results) + 1):
            if (failure := finished.get()) is not None:
                raise failure
            if progress:
                progress(done, len(results))
    finally:
        stop.set()
    return results
