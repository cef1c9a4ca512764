"""One sitting: a shard played under every model, and each candidate scored against the baseline."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from lab.activity import Activity
from lab.activity.diff import edited_rules
from lab.engine import Engine
from lab.workbench.changes import Comparer
from lab.workbench.convoy import Convoy, leader_of
from lab.workbench.player import Played, Player, collector_paused
from lab.workbench.scoring import Scores, score, total
from lab.workbench.shelf import Known, Shelf
from lab.workbench.tape import whole_tape
from lab.workbench.watching import skeleton


class Outcome(NamedTuple):
    """What some tasks showed of one candidate."""

    scores: Scores
    baseline_coverage: list[int]
    """A count for each of the engine's coverage bits."""
    coverage: list[int]


@dataclass(frozen=True)
class Sitting:
    baseline: Activity
    candidates: tuple[Activity, ...]
    """No two have one hash."""
    existed: frozenset[str]
    accepted: frozenset[str]
    cache_limit: int
    """With 0, no shortcut is taken at all."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Engines hold compiled functions, so each process makes its own.
        return Sitting, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @cached_property
    def engines(self) -> dict[str, Engine]:
        models = {each.hash: each.logic for each in (*self.candidates, self.baseline)}
        return {key: Engine(logic, cache_limit=self.cache_limit) for key, logic in models.items()}

    @cached_property
    def _families(self) -> dict[Hashable, tuple[Engine, list[str]]]:
        """For each convoy, its leader and the hashes of its models."""
        families: dict[Hashable, tuple[Engine, list[str]]] = {}
        for key, engine in self.engines.items():
            if (shared := (skeleton(engine), self.existed)) not in families:
                families[shared] = leader_of(engine, self.cache_limit), []
            families[shared][1].append(key)
        return families

    def finds_led(self, shelf: Shelf) -> bool:
        """Whether only rules that watch are left to judge."""
        return shelf.has_convoys(self._families)

    def __call__(self, shelf: Shelf) -> list[Outcome]:
        with shelf.opened() as known:
            played = self._in_convoys(known) if self.cache_limit else self._apart(known)
            with collector_paused():
                return [self._outcome(known, played, candidate) for candidate in self.candidates]

    def _apart(self, known: Known) -> dict[str, Played]:
        tape = whole_tape(known.footage, None)
        return {key: Player(e, tape, self.existed).play()[0] for key, e in self.engines.items()}

    def _in_convoys(self, known: Known) -> dict[str, Played]:
        existed = self.existed
        played = {
            key: known.played[key, existed]
            for key in self.engines
            if (key, existed) in known.played
        }
        for shared, (leader, keys) in self._families.items():
            if new := [key for key in keys if key not in played]:
                convoy = known.convoys.setdefault(shared, Convoy(known.footage, existed))
                outcomes = convoy.play(leader, [self.engines[key] for key in new])
                played.update(zip(new, outcomes, strict=True))
        known.played.update({(key, existed): played[key] for key in self.engines})
        return played

    def _outcome(self, known: Known, played: dict[str, Played], candidate: Activity) -> Outcome:
        old, new = self.baseline.hash, candidate.hash
        comparer = Comparer(edited_rules(self.baseline.logic, candidate.logic))
        attempts, concerns = score(known.footage, played[old], played[new], comparer, self.accepted)
        totals = {
            key: total(attempts, played[key], len(self.engines[key].bits)) for key in {old, new}
        }
        attempts = attempts.drop("number").with_columns(
            breakpoints_saved=totals[new].saved, errors_prevented=totals[new].prevented
        )
        return Outcome(Scores(attempts, concerns), totals[old].coverage, totals[new].coverage)


def merged(outcomes: Sequence[Outcome]) -> Outcome:
    scores, before, after = zip(*outcomes, strict=True)
    return Outcome(
        Scores(*(pl.concat(frames) for frames in zip(*scores, strict=True))),
        *([sum(counts) for counts in zip(*side, strict=True)] for side in (before, after)),
    )
