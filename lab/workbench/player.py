"""Plays a tape through one model."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lab.engine import Engine, Trace
from lab.memory import jsontext
from lab.workbench.findings import Finding
from lab.workbench.follower import Follower, Found, Tally, feed_for
from lab.workbench.tape import Reel, Tape


@dataclass(slots=True)
class Played:
    """What a model made of each distinct task of a tape."""

    findings: dict[int, list[Finding]] = field(default_factory=dict)
    tally_ids: list[int] = field(default_factory=list)
    tallies: dict[tuple[Tally, ...], int] = field(default_factory=dict)
    """Each distinct run of tallies, one an attempt, and its id."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A reel makes many containers and next to no cycles, so collecting as it goes is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Player:
    def __init__(
        self,
        engine: Engine,
        tape: Tape,
        existed: Collection[str],
        trace: Trace | None = None,
        after_entry: Callable[[int], None] | None = None,
    ) -> None:
        self._engine = engine
        self._symbols = tape.symbols
        self._feeds = [feed_for(symbol, engine) for symbol in tape.symbols]
        self._existed = existed
        self._trace = trace
        self._after_entry = after_entry
        self.played = Played()

    def play(self, reel: Reel) -> None:
        played, start = self.played, 0
        with _collector_paused():
            for length in reel.lengths:
                findings, tallies = self._play_task(reel, start, start + length)
                if findings:
                    played.findings[len(played.tally_ids)] = findings
                played.tally_ids.append(played.tallies.setdefault(tallies, len(played.tallies)))
                start += length

    def _play_task(
        self, reel: Reel, start: int, end: int
    ) -> tuple[list[Finding], tuple[Tally, ...]]:
        _, codes, payloads, times, hides = reel
        feeds, after_entry = self._feeds, self._after_entry
        run = Follower(self._engine, payloads[start], self._existed, self._trace)
        if not hides:
            run.view.read = jsontext.decode
        doubts = run.doubts
        findings: list[Finding] = []
        for index in range(start, end):
            if times:
                run.at(times[index])
            feed, first, second = feeds[codes[index]]
            found = feed(run, first, second, payloads[index])
            if found or doubts:
                findings += self._placed(run, found, codes, start, index)
            if after_entry:
                after_entry(index - start)
        run.close_attempt()
        return findings, tuple(run.tallies)

    def _placed(
        self, run: Follower, found: Found, codes: list[int], start: int, index: int
    ) -> list[Finding]:
        symbol = self._symbols[codes[index]]
        asked = index
        if found and symbol.type in ("result", "answer"):
            # A conclusion is compared when its result comes, but was reached when it was asked for.
            while (
                earlier := self._symbols[codes[asked]]
            ).name != symbol.name or earlier.type not in ("request", "call"):
                asked -= 1
        findings = [Finding(asked - start, *finding[1:]) for finding in found or ()]
        for rule, doubt in run.doubts.items():
            findings.append(Finding(index - start, "undecided", rule.owner, doubt.reason, rule))
            run.doubted = True
        run.doubts.clear()
        return findings
