"""The progress bar of long jobs, shown on a terminal and nowhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None]
"""Is told how much is done, and of how much."""


@contextmanager
def bar(doing: str, then: str | None = None) -> Iterator[Progress]:
    """`then` names the work that is left once everything has been counted."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as shown:
        job = shown.add_task(doing, total=None)

        def show(done: int, total: int) -> None:
            if then and done >= total:
                shown.update(job, completed=total - 1, total=total, description=then)
            else:
                shown.update(job, completed=done, total=total, description=doing)

        yield show
