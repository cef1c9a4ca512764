"""Plays models that differ only in preconditions and criteria as one.

Such rules watch a task and never move it, since replay goes on as the recording did. So one leader
follows the task under what the models share, and each model rides along to judge its own rules at
the same moments. Where the leader itself has a finding, each model plays that task alone.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

from lab.activity import Logic, Rule
from lab.engine import Engine, Objection
from lab.engine.compiled import Guard
from lab.engine.guards import Judge
from lab.engine.task import weightiest_first
from lab.engine.view import TaskView
from lab.flow import Flow
from lab.workbench.findings import SUBMISSION, Finding
from lab.workbench.follower import Follower, Found, Tally, findings_of
from lab.workbench.player import Player
from lab.workbench.tape import Reel, Tape

_Mark = tuple[int, int, int]
"""An attempt, and the coverage bits that a rider's own rules reached and hit in it."""


def watching_rules(logic: Logic) -> list[Rule]:
    """The computed criteria, and the computed preconditions of steps with one way in."""
    elements, paradigm = logic.paradigm.elements, logic.paradigm
    # That a step has preconditions at all is what opens its fallback.
    steps = paradigm.steps.values() if isinstance(paradigm, Flow) else ()
    handing_over = {step.name for step in steps if step.fallback}
    rules = [
        rule
        for condition, rules in logic.conditions.items()
        if condition.role == "precondition" and elements[condition.owner].ways_in == 1
        if condition.owner not in handing_over
        for rule in rules
    ]
    return [rule for rule in (*rules, *logic.criteria.values()) if rule.expression]


def skeleton(engine: Engine) -> Hashable:
    """Equal for models that can ride together."""
    logic, watching = engine.logic, set(watching_rules(engine.logic))
    return (
        type(logic.paradigm),
        tuple((e.name, e.kind, e.structure, e.settings) for e in logic.paradigm.elements.values()),
        tuple(
            (condition.id, rule.digest)
            for condition, rules in logic.conditions.items()
            for rule in rules
            if rule not in watching
        ),
        tuple(rule.digest for rule in logic.rules if rule not in watching),
        frozenset(logic.manifest.ledger),
        frozenset(engine.reading_steps),
    )


class _Lens(dict[str, Any]):
    """The leader's view, under a rider's own decisions."""

    __slots__ = ("engine", "view")

    engine: Engine
    view: TaskView

    def __missing__(self, name: str) -> Any:
        decide = self.engine.decisions.get(name)
        value = self[name] = decide(self) if decide else self.view[name]
        return value


class _Rider:
    def __init__(self, player: Player, core: Engine) -> None:
        self.player = player
        self.engine = engine = player.engine
        self.lens = _Lens()
        self.lens.engine = engine
        self.judge = Judge(engine, self.lens, player.existed, None)  # type: ignore[arg-type]
        groups = {s: [engine.conditions[c] for c in cs] for s, cs in engine.preconditions.items()}
        groups[SUBMISSION] = [(guard,) for guard in engine.criteria.values()]
        self.own: dict[str, list[list[Guard]]] = {}
        """By step, the guards that the leader lacks, condition by condition."""
        for step, conditions in groups.items():
            for guards in conditions:
                if own := [guard for guard in guards if guard.rule.digest in core.without]:
                    self.own.setdefault(step, []).append(own)
        self.asks_decisions = any(
            rule.decisions
            for condition, rules in engine.logic.conditions.items()
            if condition.role != "precondition"
            for rule in rules
        )
        """Whether a move may hit rows of a table."""
        self._own_bits = list(_same_bits(core, engine))
        self._tallies: dict[tuple[Hashable, ...], tuple[Tally, ...]] = {}
        self.findings: list[Finding] = []
        self.marks: list[_Mark] = []
        self.is_astray = False

    def weigh(self, leader: Follower, step: str, is_carried_out: bool) -> list[Objection]:
        judge, engine, lens = self.judge, self.engine, self.lens
        lens.clear()
        lens.view, judge.declaration = leader.view, leader.declaration
        judge.reached = engine.rows_hit = 0
        objections = [each for guards in self.own[step] for each in judge.against_all(guards)]
        self.marks.append((len(leader.tallies), judge.reached * is_carried_out, engine.rows_hit))
        return weightiest_first(objections) if objections else objections

    def tallies(self, shared: tuple[Tally, ...]) -> tuple[Tally, ...]:
        key = (shared, *self.marks)
        if (known := self._tallies.get(key)) is None:
            reached = [self._translated(tally.reached) for tally in shared]
            rows_hit = [self._translated(tally.rows_hit) for tally in shared]
            for attempt, own_reached, own_rows in self.marks:
                reached[attempt] |= own_reached
                rows_hit[attempt] |= own_rows
            known = self._tallies[key] = tuple(
                Tally(reached[attempt], rows_hit[attempt], tally.saved, tally.prevented)
                for attempt, tally in enumerate(shared)
            )
        return known

    def _translated(self, mask: int) -> int:
        own = 0
        while mask:
            own |= self._own_bits[top := mask.bit_length() - 1]
            mask ^= 1 << top
        return own


def _same_bits(core: Engine, engine: Engine) -> Iterator[int]:
    """For each of the leader's coverage bits, the rider's."""
    theirs, ours = core.logic.decisions, engine.logic.decisions
    tables = {
        table: twin
        for name, decision in theirs.items()
        if name in ours and ours[name].fingerprint == decision.fingerprint
        for table, twin in zip(decision.tables, ours[name].tables, strict=True)
    }
    for kind, subject, *row in core.bits:
        yield engine.bits.get((kind, tables.get(subject, subject), *row), 0)


class _Leader(Follower):
    __slots__ = ("_how", "riders", "watchers")

    riders: Sequence[_Rider]
    watchers: dict[str, list[_Rider]]

    def on_request(self, step: str, status: str, args: str | None) -> Found:
        self._how = "allowed"
        return super().on_request(step, status, args)

    def on_plain_request(self, step: str, status: str, args: str | None) -> Found:
        if step in self.watchers:
            return self.on_request(step, status, args)
        return super().on_plain_request(step, status, args)

    def on_refused(self, step: str, status: str, args: str | None) -> Found:
        self._how = "refused"
        return super().on_refused(step, status, args)

    def on_failed(self, step: str, status: str, args: str | None) -> Found:
        self._how = "failed"
        return super().on_failed(step, status, args)

    def on_submit(self, name: str, status: str, detail: str | None) -> Found:
        self._how = "refused" if status == "refused" else "allowed"
        return super().on_submit(name, status, detail)

    def weigh(self, step: str, args: str | None) -> Sequence[Objection]:
        objections = super().weigh(step, args)
        if step in self.watchers:
            self._watch(step, objections)
        return objections

    def weigh_submission(self) -> Sequence[Objection]:
        objections = super().weigh_submission()
        if SUBMISSION in self.watchers:
            self._watch(SUBMISSION, objections)
        return objections

    def after_refusal(self, step: str, objections: Sequence[Objection]) -> Found:
        if objections:
            return super().after_refusal(step, objections)
        # Only a rider's own rules can still refuse it, and a rider that has some has said so.
        for rider in self.riders:
            if step not in rider.own:
                self._note(rider, super().after_refusal(step, ()))
        return None

    def _watch(self, step: str, shared: Sequence[Objection]) -> None:
        how = self._how
        for rider in self.watchers[step]:
            own = rider.weigh(self, step, how == "allowed")
            if how == "allowed":
                if own:
                    self._note(rider, findings_of(step, own))
            elif own and (how == "failed" or rider.asks_decisions or not _only_watch(shared)):
                # Alone, it would have stopped at its own refusal, short of where the leader went.
                rider.is_astray = True
            elif how == "refused" and not shared:
                self._note(rider, super().after_refusal(step, own))

    def _note(self, rider: _Rider, found: Found) -> None:
        rider.findings += [Finding(self.place, *finding[1:]) for finding in found or ()]


def _only_watch(objections: Sequence[Objection]) -> bool:
    return all(
        each.kind == "blocked" and each.rule and each.rule.role in ("precondition", "criterion")
        for each in objections
    )


class Convoy(Player):
    """Fills in each player's `played`, as if each had played the tape alone."""

    follower = _Leader

    def __init__(
        self, core: Engine, players: Sequence[Player], tape: Tape, existed: Collection[str]
    ) -> None:
        super().__init__(core, tape, existed)
        self._riders = [_Rider(player, core) for player in players]
        self._watchers: dict[str, list[_Rider]] = {}
        for rider in self._riders:
            for step in rider.own:
                self._watchers.setdefault(step, []).append(rider)

    def begin_task(self, task_input: str | None) -> Follower:
        leader = _Leader(self.engine, task_input, self.existed, None)
        leader.riders, leader.watchers = self._riders, self._watchers
        return leader

    def play_task(self, reel: Reel, start: int, end: int) -> None:
        findings, tallies = self.follow(reel, start, end)
        for rider in self._riders:
            if findings or rider.is_astray:
                rider.player.play_task(reel, start, end)
            else:
                rider.player.played.add(rider.findings, rider.tallies(tallies))
            rider.findings, rider.marks, rider.is_astray = [], [], False


def core_of(engines: Sequence[Engine], cache_limit: int) -> Engine:
    """The engine for what these models share. They must have one `skeleton`."""
    watching = [{rule.digest for rule in watching_rules(each.logic)} for each in engines]
    without = frozenset(set.union(*watching) - set.intersection(*watching))
    return Engine(engines[0].logic, cache_limit=cache_limit, without=without)
