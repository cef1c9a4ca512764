"""The options that say how models are called, shared by every command that calls many."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.shared_options import Command, with_options
from lab.progress import Progress


def _option(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Calling models")


@dataclass(frozen=True)
class _Options:
    api_base: Annotated[
        str | None, _option("URL", "The server of each model not written as NAME@URL.")
    ] = None
    concurrency: Annotated[int, _option("N", "Calls at a time.")] = 8
    retries: Annotated[int, _option("N", "After a rate limit, a timeout or a server error.")] = 4
    timeout: Annotated[float, _option("SECONDS", "For one reply.")] = 600
    temperature: Annotated[float | None, _option("T", "By default, the provider's.")] = None
    max_reply_tokens: Annotated[int | None, _option("N", "The length of one reply.")] = None
    max_cost: Annotated[float | None, _option("USD", "Spend no more than this.")] = None
    max_tokens: Annotated[int | None, _option("N", "Spend no more tokens than this.")] = None
    price: Annotated[
        list[str] | None, _option("IN,OUT", "Dollars a million tokens; or MODEL=IN,OUT for each.")
    ] = None
    cache: Annotated[Path | None, _option("DIR", "Where replies are kept. Default: OUT/cache.")] = (
        None
    )
    cache_only: Annotated[bool, _option(None, "Call no model.", "--cache-only")] = False
    no_cache: Annotated[bool, _option(None, "Read and keep no replies.", "--no-cache")] = False


def calling(command: Command) -> Command:
    """Turns a command's `door: Any` into options, and passes it a `lab.llm.Door`."""
    return with_options(command, "door", _Options, _door)


def counter(nouns: str) -> Progress | None:
    """Shows progress on a terminal, and nowhere else."""

    def show(done: int, total: int) -> None:
        line = f"{done:,} of {total:,} {nouns}"
        print(line if done < total else " " * len(line), end="\r", file=sys.stderr, flush=True)

    return show if sys.stderr.isatty() else None


def _door(**options: Any) -> Any:
    from lab.llm import Door

    return Door(**options)
