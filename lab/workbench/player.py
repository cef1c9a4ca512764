"""Plays a tape through one model."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lab.engine import Engine, Trace
from lab.memory import jsontext
from lab.workbench.findings import Finding
from lab.workbench.follower import Follower, Found, Tally
from lab.workbench.tape import Reel, Tape


@dataclass(slots=True)
class Played:
    """What a model made of each distinct task of a tape."""

    findings: dict[int, list[Finding]] = field(default_factory=dict)
    tally_ids: list[int] = field(default_factory=list)
    tallies: dict[tuple[Tally, ...], int] = field(default_factory=dict)
    """Each distinct run of tallies, one an attempt, and its id."""

    def add(self, findings: list[Finding], tallies: tuple[Tally, ...]) -> None:
        if findings:
            self.findings[len(self.tally_ids)] = findings
        self.tally_ids.append(self.tallies.setdefault(tallies, len(self.tallies)))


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
    follower = Follower

    def __init__(
        self,
        engine: Engine,
        tape: Tape,
        existed: Collection[str],
        trace: Trace | None = None,
        after_entry: Callable[[int], None] | None = None,
    ) -> None:
        self.engine = engine
        self.existed = existed
        self.played = Played()
        self._symbols = tape.symbols
        self._feeds = [self.follower.feed_for(symbol, engine) for symbol in tape.symbols]
        self._trace = trace
        self._after_entry = after_entry

    def play(self, reel: Reel) -> None:
        start = 0
        with _collector_paused():
            for length in reel.lengths:
                self.play_task(reel, start, start + length)
                start += length

    def play_task(self, reel: Reel, start: int, end: int) -> None:
        self.played.add(*self.follow(reel, start, end))

    def begin_task(self, task_input: str | None) -> Follower:
        return Follower(self.engine, task_input, self.existed, self._trace)

    def follow(self, reel: Reel, start: int, end: int) -> tuple[list[Finding], tuple[Tally, ...]]:
        _, codes, payloads, times, hides = reel
        feeds, after_entry = self._feeds, self._after_entry
        run = self.begin_task(payloads[start])
        if not hides:
            run.view.read = jsontext.decode
        doubts = run.doubts
        findings: list[Finding] = []
        for run.place, index in enumerate(range(start, end)):
            if times:
                run.at(times[index])
            feed, first, second = feeds[codes[index]]
            found = feed(run, first, second, payloads[index])
            if found or doubts:
                findings += self._placed(run, found, codes, index)
            if after_entry:
                after_entry(run.place)
        run.close_attempt()
        return findings, tuple(run.tallies)

    def _placed(self, run: Follower, found: Found, codes: list[int], index: int) -> list[Finding]:
        symbol, back = self._symbols[codes[index]], 0
        if found and symbol.type in ("result", "answer"):
            # A conclusion is compared when its result comes, but was reached when it was asked for.
            asked = {("request", symbol.name), ("call", symbol.name)}
            while self._symbols[codes[index - back]][:2] not in asked:
                back += 1
        findings = [Finding(run.place - back, *finding[1:]) for finding in found or ()]
        for rule, doubt in run.doubts.items():
            findings.append(Finding(run.place, "undecided", rule.owner, doubt.reason, rule))
            run.doubted = True
        run.doubts.clear()
        return findings
