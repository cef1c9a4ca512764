"""Feeds one task's recorded inputs to the engine, and notes where the model parts from them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from msgspec import Raw

from lab import feel
from lab.activity import Rule
from lab.engine import Engine, Objection, TaskRun, Trace
from lab.engine.payloads import as_recorded, read_payload
from lab.paradigm import Transition
from lab.workbench.conclusions import divergence, emitted_ports, same_conclusion, spells
from lab.workbench.findings import SUBMISSION, Finding
from lab.workbench.footage import Symbol
from lab.workbench.watching import Objected, Watchers

Found: TypeAlias = Sequence[Finding] | None
Feed: TypeAlias = tuple[Callable[[Any, str, str, Any], Found], str, str]


class Tally(NamedTuple):
    """What one attempt showed of a model, besides its findings."""

    reached: int
    rows_hit: int
    saved: int
    prevented: int


class Follower(TaskRun):
    """Goes on as the recording did, whatever the model says."""

    __slots__ = (
        *("_concluded", "_marked", "_passed_over", "_prevented", "_saved", "_watchers"),
        *("marks", "objected", "place", "tallies"),
    )

    def __init__(
        self,
        engine: Engine,
        task_input: str | None,
        existed: Collection[str],
        trace: Trace | None,
        watchers: Watchers,
    ) -> None:
        """`watchers` judge their rules on the side, and never move the task."""
        super().__init__(engine, task_input, existed=existed, trace=trace)
        self.place = 0
        """That of the entry being fed, among the task's."""
        self.tallies: list[Tally] = []
        self._watchers, self.view.dependents = watchers, watchers.dependents
        self.marks: list[tuple[int, ...]] = []
        """For each attempt, the coverage bits that each watcher reached and hit."""
        self._marked = [0] * watchers.count
        self.objected: list[Objected] = []
        self._concluded: dict[str, Any] = {}
        self._passed_over: set[str] = set()
        self._saved = self._prevented = engine.rows_hit = 0

    @classmethod
    def feed_for(cls, symbol: Symbol, engine: Engine, watched: Collection[str]) -> Feed:
        """The method that takes such an entry, and the two arguments before the payload."""
        type, name, status = symbol
        if type in ("ledger", "write", "drop"):
            return cls.change, type, name
        is_plain = name not in engine.conclusions and name not in watched
        if type in ("request", "call") and status == "allowed" and is_plain:
            return cls.on_plain_request, name, status
        if type in ("request", "call"):
            by_status = {"refused": cls.on_refused, "failed": cls.on_failed}
            return by_status.get(status, cls.on_request), name, status
        if type in ("result", "answer") and status != "failed" and name not in engine.conclusions:
            return cls.finish, name, status
        if status == "unsubmitted":
            return cls.on_unsubmitted, name, type
        return cls.judge if type == "judgement" else getattr(cls, f"on_{type}"), name, status

    def watch(self, step: str, how: str) -> None:
        """Has the watchers judge a step or submission that was `allowed`, `refused` or `failed`."""
        if step not in self._watchers:
            return
        view, reached, is_allowed = self.view, self.reached, how == "allowed"
        own_decisions, view.is_lent = view.decisions, True
        for guard, engine, decisions, index in self._watchers[step]:
            view.decisions = decisions
            self.reached = engine.rows_hit = 0
            if objection := self.against(guard):
                self.objected.append(Objected(self.place, how, objection))
            self._marked[index] |= engine.rows_hit | self.reached * is_allowed
        self.reached, view.decisions, view.is_lent = reached, own_decisions, False

    def close_attempt(self) -> None:
        self.tallies.append(Tally(self.reached, self.engine.rows_hit, self._saved, self._prevented))
        self._saved = self._prevented = self.reached = self.engine.rows_hit = 0
        # The next attempt must hit a table's rows for itself.
        self.view.clear()
        self.close_marks()

    def close_marks(self) -> None:
        self.marks.append(tuple(self._marked))
        self._marked = [0] * len(self._marked)

    def on_start(self, name: str, status: str, detail: str | None) -> Found:
        if status != "declared":
            self.begin()
        return None

    def on_declaration(self, name: str, status: str, detail: str) -> Found:
        self.declare(detail)
        if self.position is self.engine.stepper.initial:
            self.begin()
        return None

    def on_plain_request(self, step: str, status: str, args: str | None) -> Found:
        return None if self.start_freely(step, args) else self.on_request(step, status, args)

    def on_request(self, step: str, status: str, args: str | None) -> Found:
        objections = self.weigh(step, args)
        self.watch(step, "allowed")
        found = findings_of(step, objections) if objections else []
        if step in self.engine.conclusions:
            try:
                self._concluded[step] = self.conclude(step)
            except feel.Undecided as undecided:
                found += self._undecided(step, self.engine.conclusions[step].rule, undecided)
        move = self.start(step)
        if objections and self._forced_a_stage(move.transitions, objections):
            found = [finding._replace(forces=True) for finding in found]
        if status == "unanswered":
            found += self.on_result(step, "uncertain", None) or ()
        elif status == "awaited" and self._concluded.pop(step, None) is not None:
            unknown = feel.Unknown("the person never answered")
            found += self._undecided(step, self.engine.conclusions[step].rule, unknown)
        return found

    def on_refused(self, step: str, status: str, args: str | None) -> Found:
        reached = self.reached
        objections = self.weigh(step, args)
        self.watch(step, "refused")
        self.decline()
        # Only a step that was carried out shows that a rule lets good work through.
        self.reached = reached
        return self._after_refusal(step, objections)

    def on_failed(self, step: str, status: str, args: str | None) -> Found:
        reached = self.reached
        objections = self.weigh(step, args)
        self.watch(step, "failed")
        if objections:
            self._prevented += objections[0].kind == "blocked"
            self._passed_over.add(step)
            self.decline()
        else:
            self.start(step)
        self.reached = reached
        return None

    def on_result(
        self, step: str, status: str, output: str | None, by_person: bool = False
    ) -> Found:
        if status == "failed" and step in self._passed_over:
            self._passed_over.remove(step)
            return None
        self.finish(step, status, output)
        if step not in self._concluded:
            return None
        concluded = self._concluded.pop(step)
        rule = self.engine.conclusions[step].rule
        if concluded is None and self.engine.logic.paradigm.elements[step].kind == "human":
            if by_person:
                return None
            return [
                Finding(
                    0,
                    "undecided",
                    step,
                    f"it would ask a person for `{step}`, and none was asked",
                    rule,
                )
            ]
        # Only a decision concludes null: a person's answer with no detail was not recorded.
        if status != "ok" or output is None or (by_person and output == "null"):
            return self._undecided(step, rule, feel.Unknown("no outcome is on record"))
        recorded = self.view.read(output)
        is_alike = type(concluded) in (int, str) and type(recorded) is type(concluded)
        if not (concluded == recorded if is_alike else same_conclusion(concluded, recorded)):
            try:
                return [divergence(step, rule, concluded, recorded)]
            except feel.Undecided as undecided:
                return self._undecided(step, rule, undecided)
        self._saved += by_person
        return None

    def on_answer(self, step: str, status: str, output: str | None) -> Found:
        return self.on_result(step, status, output, by_person=True)

    def on_event(self, listener: str, status: str, detail: str | None) -> Found:
        self.event(listener, detail)
        return None

    def on_command(self, item: str, verb: str, detail: str | None) -> Found:
        return findings_of(item, self.command(verb, item))

    def on_submit(self, name: str, status: str, detail: str | None) -> Found:
        reached = self.reached
        objections = self.weigh_submission()
        self.watch(SUBMISSION, status)
        if status == "refused":
            self.reached = reached
            return self._after_refusal(SUBMISSION, objections)
        found = findings_of(SUBMISSION, objections) if objections else []
        if self.engine.ports:
            found += self._compare_ports(emitted_ports(detail))
        return found

    def on_unsubmitted(self, name: str, type: str, detail: str | None) -> Found:
        """A release or an end that stands in for the submission."""
        found = self.on_submit(name, "allowed", None)
        if type == "verdict":
            self.verdict("released")
        return found

    def on_verdict(self, redo_from: str, status: str, detail: str | None) -> Found:
        if status == "rejected":
            self.close_attempt()
        self.verdict(status, redo_from)
        return None

    def on_control(self, name: str, status: str, detail: str | None) -> Found:
        if status == "stop":
            self.close_attempt()
        self.control(status)
        return None

    def _forced_a_stage(
        self, transitions: Sequence[Transition], objections: Sequence[Objection]
    ) -> bool:
        elements = self.engine.logic.paradigm.elements
        return any(not (o.rule and o.rule.role == "precondition") for o in objections) and any(
            elements[each.element].kind == "stage" for each in transitions
        )

    def _after_refusal(self, step: str, objections: Sequence[Objection]) -> Found:
        if not objections:
            what = "the submission" if step == SUBMISSION else f"`{step}`"
            return [
                Finding(
                    0, "loosened", step, f"it allows {what}, which was refused when the task ran"
                )
            ]
        if any(o.kind != "undecided" or self.was_recorded_under(o.rule) for o in objections):
            return None
        return findings_of(step, objections)

    def _compare_ports(self, emitted: Mapping[str, Raw] | None) -> list[Finding]:
        found: list[Finding] = []
        for port, guard in self.engine.ports:
            rule = guard.rule
            try:
                if emitted is None:
                    raise feel.Unknown("what was emitted was never recorded")
                if rule.role == "choice":
                    if (chosen := self.evaluate(guard) is True) is not (port in emitted):
                        found.append(divergence(SUBMISSION, rule, chosen, not chosen))
                elif port in emitted and not spells(emitted[port], value := self.evaluate(guard)):
                    recorded = read_payload(bytes(emitted[port]).decode())
                    if not same_conclusion(value := as_recorded(value), recorded):
                        found.append(divergence(SUBMISSION, rule, value, recorded))
            except feel.Undecided as undecided:
                found += self._undecided(SUBMISSION, rule, undecided)
        return found

    def _undecided(self, step: str, rule: Rule, undecided: feel.Undecided) -> list[Finding]:
        if self.was_recorded_under(rule):
            return []
        return [
            Finding(
                0, "undecided", step, f"{rule.title} cannot be decided: {undecided.reason}", rule
            )
        ]


def findings_of(step: str, objections: Sequence[Objection], at: int = 0) -> list[Finding]:
    return [Finding(at, o.kind, step, o.reason, o.rule, o.about) for o in objections]
