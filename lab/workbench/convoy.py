"""Plays models that differ only in the rules that watch as one.

A leader follows each task under what they share, and each watching rule is judged once on the side.
A model's outcome is put together from those. Wherever that might not be what the model would have
come to by itself, it plays that task alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cache, partial, reduce
from operator import or_
from typing import Any, NamedTuple

from cachetools import LRUCache

from lab.activity import Rule
from lab.coded import Coded, combined
from lab.dmn.table import rows_in
from lab.engine import Engine, Objection
from lab.engine.guards import settling
from lab.engine.task import weightiest_first
from lab.workbench.findings import SUBMISSION, Finding
from lab.workbench.follower import Follower, Tally, findings_of
from lab.workbench.footage import Footage
from lab.workbench.needs import Needs
from lab.workbench.player import Played, Player, Watched, in_order
from lab.workbench.scout import Scout
from lab.workbench.tape import Tape, whole_tape
from lab.workbench.watching import (
    Objected,
    Watcher,
    watching_conditions,
    watching_rules,
    wording,
)

_RULES_KEPT = 64


class _Watch(NamedTuple):
    """What one rule made of each task."""

    engine: Engine
    objected: Coded[tuple[Objected, ...]]
    marks: Coded[tuple[int, ...]]
    """For each attempt, the coverage bits that it reached and hit."""


def leader_of(engine: Engine, cache_limit: int) -> Engine:
    return Engine(engine.logic, cache_limit=cache_limit, without=watching_rules(engine))


class Convoy:
    """What is known of some footage under the models of one `skeleton`."""

    def __init__(self, footage: Footage, existed: Collection[str]) -> None:
        self._footage, self._existed = footage, existed
        self._led: tuple[Engine, Played] | None = None
        self._watches: LRUCache[Hashable, _Watch] = LRUCache(_RULES_KEPT)

    def play(self, leader: Engine, engines: Sequence[Engine]) -> list[Played]:
        watchers = {
            wording(guard.rule): Watcher(step, guard, engine)
            for engine in engines
            for step, guards in watching_conditions(engine)
            for guard in guards
        }
        watches = {key: watch for key in watchers if (watch := self._watches.get(key))}
        new = [watcher for key, watcher in watchers.items() if key not in watches]
        if self._led is None:
            # Where tasks are told apart by their data anyway, a second pass would decode it twice.
            riding = new if Needs(leader.rules).any_data else []
            needs = Needs(leader.rules + [each.guard.rule for each in riding])
            played, watched = self._pass(leader, needs, riding, Follower)
            self._led = leader, played
            watches |= _by_rule(watched, riding)
            new = new[len(riding) :]
        if new:
            needs = Needs((each.guard.rule for each in new), scouted=self._footage)
            watches |= _by_rule(self._pass(leader, needs, new, Scout)[1], new)
        self._watches.update(watches)
        return [self._ride(engine, *self._led, watches) for engine in engines]

    def _pass(
        self, leader: Engine, needs: Needs, watchers: list[Watcher], follower: type[Follower]
    ) -> tuple[Played, Watched]:
        tape = whole_tape(self._footage, needs)
        return Player(leader, tape, self._existed, watchers, follower).play()

    def _ride(
        self, engine: Engine, leader: Engine, led: Played, watches: dict[Hashable, _Watch]
    ) -> Played:
        posts, own = [], []
        for condition, (step, guards) in enumerate(watching_conditions(engine)):
            posts += [_Post(step, condition, guard.bit) for guard in guards]
            own += [watches[wording(guard.rule)] for guard in guards]
        reworded = engine.preconditions.keys() ^ leader.preconditions.keys()
        find = partial(_findings, posts, _moves_hit_rows(engine), reworded)
        findings: Coded[Any] = combined(find, led.findings, *(watch.objected for watch in own))
        sources = [leader, *(watch.engine for watch in own)]
        translators = {source: _translator(source, engine) for source in set(sources)}
        tally = partial(_tallies, posts, [translators[source] for source in sources])
        tallies = combined(tally, led.tallies, *(watch.marks for watch in own))
        if None not in findings.values:
            return Played(findings, tallies)
        unsure = findings.where(lambda found: found is None).arg_true()
        tape = Tape(self._footage, Needs(engine.rules), unsure)
        alone, _ = Player(engine, tape, self._existed).play()
        findings = findings.map(lambda found: found or ()).scatter(unsure, alone.findings)
        return Played(findings, tallies.scatter(unsure, alone.tallies))


def _by_rule(watched: Watched, watchers: Sequence[Watcher]) -> dict[Hashable, _Watch]:
    objected = Coded(watched.objected.codes, list(map(_sorted_by_rule, watched.objected.values)))

    def watch(rule: Rule, engine: Engine, index: int) -> _Watch:
        return _Watch(
            engine,
            objected.map(lambda by_rule: tuple(by_rule.get(rule, ()))),
            watched.marks.map(lambda marks: tuple([attempt[index] for attempt in marks])),
        )

    return {
        wording(guard.rule): watch(guard.rule, engine, index)
        for index, (_, guard, engine) in enumerate(watchers)
    }


def _sorted_by_rule(objected: Iterable[Objected]) -> dict[Rule | None, list[Objected]]:
    by_rule = defaultdict(list)
    for each in objected:
        by_rule[each.objection.rule].append(each)
    return by_rule


class _Post(NamedTuple):
    """Where a rule stands in a model."""

    step: str
    condition: int
    bit: int


def _findings(
    posts: Sequence[_Post],
    moves_hit_rows: bool,
    reworded: Collection[str],
    led: tuple[Finding, ...],
    *objected: tuple[Objected, ...],
) -> tuple[Finding, ...] | None:
    """A task's findings under the model. None if only playing it alone can tell."""
    # The words for a step that is out of turn depend on whether it has a precondition.
    if reworded and any(f.step in reworded and not f.rule and f.kind != "loosened" for f in led):
        return None
    if not any(objected):
        return led
    moments: dict[tuple[int, str, str], dict[int, list[Objection]]] = {}
    for (step, condition, _), own in zip(posts, objected, strict=True):
        for at, how, objection in own:
            moments.setdefault((at, step, how), {}).setdefault(condition, []).append(objection)
    kinds: dict[int, set[str]] = {}
    for finding in led:
        kinds.setdefault(finding.at, set()).add(finding.kind)
    added, still_refused = [], set()
    for (at, step, how), conditions in moments.items():
        objections = weightiest_first([o for each in conditions.values() for o in settling(each)])
        if how == "allowed" and at not in kinds:
            added += findings_of(step, objections, at)
        elif (
            how == "refused"
            and objections[0].kind == "blocked"
            and kinds.get(at, set()) <= {"loosened"}
            # By itself, the model would have stopped short of where the leader's move went.
            and (step == SUBMISSION or not moves_hit_rows)
        ):
            still_refused.add(at)
        else:
            return None
    return in_order([finding for finding in led if finding.at not in still_refused] + added)


def _moves_hit_rows(engine: Engine) -> bool:
    watching = watching_rules(engine)
    rules = (rule for rules in engine.logic.conditions.values() for rule in rules)
    return any(rule.decisions for rule in rules if rule not in watching)


def _tallies(
    posts: Sequence[_Post],
    translators: Sequence[Callable[[int], int]],
    led: tuple[Tally, ...],
    *marks: tuple[int, ...],
) -> tuple[Tally, ...]:
    from_leader, *others = translators
    tallies = []
    for attempt, (reached, rows_hit, *counts) in enumerate(led):
        reached, rows_hit = from_leader(reached), from_leader(rows_hit)
        for post, translated, own in zip(posts, others, marks, strict=True):
            bits = translated(own[attempt])
            reached, rows_hit = reached | bits & post.bit, rows_hit | bits & ~post.bit
        tallies.append(Tally(reached, rows_hit, *counts))
    return tuple(tallies)


def _translator(source: Engine, engine: Engine) -> Callable[[int], int]:
    """From one engine's coverage bits to another's."""
    ours = engine.logic.decisions
    tables = {
        table: twin
        for name, decision in source.logic.decisions.items()
        if name in ours and ours[name].fingerprint == decision.fingerprint
        for table, twin in zip(decision.tables, ours[name].tables, strict=True)
    }
    bits = [
        engine.bits.get((kind, tables.get(subject, subject), *row), 0)
        for kind, subject, *row in source.bits
    ]

    @cache
    def translated(mask: int) -> int:
        return reduce(or_, (bits[bit] for bit in rows_in(mask)), 0)

    return translated
