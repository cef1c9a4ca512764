"""Plays a tape through one engine."""

from __future__ import annotations

import gc
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, NamedTuple

from lab.coded import Coded
from lab.engine import Engine, Trace
from lab.memory import jsontext
from lab.workbench.findings import Finding
from lab.workbench.follower import Follower, Found, Tally
from lab.workbench.footage import Symbol
from lab.workbench.tape import Reel, Tape
from lab.workbench.watching import Objected, Watcher, Watchers

_START, _FINISH = 1, 2


class Played(NamedTuple):
    """What a model made of each task."""

    findings: Coded[tuple[Finding, ...]]
    """In order, each at its seq."""
    tallies: Coded[tuple[Tally, ...]]
    """One an attempt."""


class Watched(NamedTuple):
    """What the watchers made of each task."""

    objected: Coded[tuple[Objected, ...]]
    marks: Coded[tuple[tuple[int, ...], ...]]


def in_order(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=itemgetter(0, 1)))


@contextmanager
def collector_paused() -> Iterator[None]:
    """A replay makes many containers and next to no cycles, so collecting as it goes is wasted."""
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
        watchers: Sequence[Watcher] = (),
        follower: type[Follower] = Follower,
        *,
        trace: Trace | None = None,
        after_entry: Callable[[int], None] | None = None,
    ) -> None:
        self._engine, self._tape, self._existed, self._follower = engine, tape, existed, follower
        self._trace, self._after_entry = trace, after_entry
        self._watchers = Watchers(engine, watchers)
        self._symbols = tape.footage.symbols.values
        self._feeds = [
            (self._lane(symbol), *follower.feed_for(symbol, engine, self._watchers))
            if symbol.is_fed
            else None
            for symbol in self._symbols
        ]

    def play(self) -> tuple[Played, Watched]:
        with collector_paused():
            tape, whole = self._tape, Coded.of(self._followed())
        findings, tallies, objected, marks = (
            tape.for_all(whole.map(itemgetter(part))) for part in range(4)
        )
        return Played(tape.placed(findings), tallies), Watched(tape.placed(objected), marks)

    def _followed(self) -> Iterator[tuple[Any, ...]]:
        for reel in self._tape.reels():
            start = 0
            for length in reel.lengths:
                yield self._follow(reel, start, start := start + length)

    def _lane(self, symbol: Symbol) -> int:
        """Whether the entry only starts or finishes a step that no rule takes notice of."""
        (type, step, status), needs, engine = symbol, self._tape.needs, self._engine
        if not needs or needs.time or needs.sees(step) or step in engine.conclusions:
            return 0
        if type in ("request", "call") and status == "allowed" and step not in self._watchers:
            return _START
        is_done = type in ("result", "answer") and status in ("ok", "intent")
        return _FINISH if is_done and not engine.after_result else 0

    def _follow(self, reel: Reel, start: int, end: int) -> tuple[Any, ...]:
        _, codes, payloads, times, hides = reel
        feeds, after_entry = self._feeds, self._after_entry
        run = self._follower(
            self._engine, payloads[start], self._existed, self._trace, self._watchers
        )
        if not hides:
            run.view.read = jsontext.decode
        doubts = run.doubts
        findings: list[Finding] = []
        for index in range(start, end):
            lane, feed, first, second = feeds[codes[index]]  # type: ignore[misc]
            if lane:
                known = run.position.starts if lane == _START else run.position.finishes
                if first in known:
                    run.position = (move := known[first]).position
                    run.reached |= move.touched
                    continue
            run.place = index - start
            if times:
                run.at(times[index])
            found = feed(run, first, second, payloads[index])
            if found or doubts:
                findings += self._placed(run, found, codes, index)
            if after_entry:
                after_entry(run.place)
        run.close_attempt()
        ordered = in_order(findings) if findings else ()
        return ordered, tuple(run.tallies), tuple(run.objected), tuple(run.marks)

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
