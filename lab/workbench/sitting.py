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
from lab.memory.shards import Shard
from lab.workbench.changes import Comparer
from lab.workbench.convoy import Convoy, core_of, skeleton
from lab.workbench.needs import Needs
from lab.workbench.player import Player
from lab.workbench.scoring import Scores, score, total
from lab.workbench.tape import make_tape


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
    def _families(self) -> list[tuple[Engine | None, list[str]]]:
        """The hashes of the models that play together, each set with the engine that leads it."""
        alike: dict[Hashable, list[str]] = {}
        for key, engine in self.engines.items():
            alike.setdefault(skeleton(engine) if self.cache_limit else key, []).append(key)
        return [(self._core(keys), keys) for keys in alike.values()]

    def _core(self, keys: list[str]) -> Engine | None:
        engines = [self.engines[key] for key in keys]
        return core_of(engines, self.cache_limit) if len(keys) > 1 else None

    def __call__(self, shard: Shard) -> list[Outcome]:
        needs = Needs(each.logic for each in self.engines.values()) if self.cache_limit else None
        tape = make_tape(shard.scan(), needs)
        players = {key: Player(engine, tape, self.existed) for key, engine in self.engines.items()}
        leaders = [
            Convoy(core, [players[key] for key in keys], tape, self.existed)
            if core
            else players[keys[0]]
            for core, keys in self._families
        ]
        for reel in tape.reels():
            for leader in leaders:
                leader.play(reel)
        outcomes, old = [], players[self.baseline.hash]
        for candidate in self.candidates:
            new = players[candidate.hash]
            comparer = Comparer(edited_rules(self.baseline.logic, candidate.logic))
            attempts, concerns = score(tape, old.played, new.played, comparer, self.accepted)
            after = total(tape, attempts, new.played, len(new.engine.bits))
            before = (
                after if old is new else total(tape, attempts, old.played, len(old.engine.bits))
            )
            attempts = attempts.drop("number", "verdict_detail", "signal_detail").with_columns(
                breakpoints_saved=after.saved, errors_prevented=after.prevented
            )
            outcomes.append(Outcome(Scores(attempts, concerns), before.coverage, after.coverage))
        return outcomes


def merged(outcomes: Sequence[Outcome]) -> Outcome:
    scores, before, after = zip(*outcomes, strict=True)
    return Outcome(
        Scores(*(pl.concat(frames) for frames in zip(*scores, strict=True))),
        *([sum(counts) for counts in zip(*side, strict=True)] for side in (before, after)),
    )
