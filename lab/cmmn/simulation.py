"""A case run as the plain standard or as an activity, with variables, a clock and counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lab import feel
from lab.cmmn.activity import ActivityCase, State
from lab.cmmn.commands import VERBS, perform
from lab.cmmn.lifecycle import AVAILABLE, ENDED, FILE_EVENTS, OPEN
from lab.cmmn.model import CaseModel, Item
from lab.cmmn.run import Change, Run
from lab.cmmn.state import INITIAL, Frozen, Instance
from lab.cmmn.timers import Duration, Timer
from lab.cmmn.wiring import Wiring
from lab.errors import InputError
from lab.paradigm import Ask, Command, Condition, Refusal

MAX_OCCURRENCES = 100_000
"""How often timers may occur in one advance of the clock."""


class StandardCase:
    """The step function of the plain standard. A target is an item's index or, for an event of
    the case file, the name of a case file item."""

    def __init__(self, model: CaseModel) -> None:
        self.model = model
        self.initial = INITIAL
        self._wiring = Wiring(model, activity=False)

    def step(
        self, state: Frozen, verb: str, target: int | str, ask: Ask
    ) -> tuple[Frozen, list[Change], Refusal | None]:
        run = Run(self._wiring, state, ask)
        refusal = None
        if verb == "recheck":
            run.recheck(self._wiring.by_condition)
        elif verb not in (FILE_EVENTS if isinstance(target, str) else VERBS):
            refusal = Refusal("unknown", f"there is no command `{verb}` for it")
        elif isinstance(target, int):
            refusal = perform(run, verb, self.model.items[target])
        elif run.case.find(*OPEN):
            run.announce(target, verb)
        else:
            refusal = Refusal("order", "the case is not running")
        if refusal:
            return state, [], refusal
        run.settle()
        return run.top.contents(), run.changes, None

    def instances(self, state: Frozen) -> Iterator[Instance]:
        run = Run(self._wiring, state, lambda _: False)
        slots = [run.case]
        for slot in slots:
            for instance in slot.instances:
                slots += run.slots(instance)  # first, as it separates the copies of a stage
                yield instance


@dataclass(eq=False)
class _Alarm:
    timer: Timer
    started: datetime | None
    occurred: int = 0

    @property
    def due(self) -> datetime | None:
        return self.started and self.timer.due(self.started, self.occurred)


class Simulation:
    def __init__(self, model: CaseModel, now: datetime, *, activity: bool = False) -> None:
        self.model = model
        self.now = now
        self.variables: dict[str, Any] = {}
        self.changes: list[Change] = []
        """Every transition so far."""
        self.state: Frozen = INITIAL
        self._standard = StandardCase(model)
        self._activity = ActivityCase(model) if activity else None
        self._activity_state = State()
        self._ended: Counter[tuple[int, str]] = Counter()
        self._alarms: dict[Item, list[_Alarm]] = {item: [] for item in model.items if item.timer}
        self._compiled: dict[Condition, feel.Evaluator] = {}

    def set(self, data: Mapping[str, Any]) -> None:
        self.variables.update({name: feel.to_feel(value) for name, value in data.items()})
        self.do("recheck", self.model.root)

    def pass_arguments(self, args: Mapping[str, Any]) -> None:
        """What preconditions read as `args` in the next request."""
        if self._activity:
            self.variables["args"] = feel.to_feel(dict(args))

    def do(self, verb: str, target: Item | str) -> Refusal | None:
        """A text names a case file item."""
        changes, refusal = self._step(verb, target)
        if refusal is None and (isinstance(target, str) or verb in ("request", "force")):
            event = verb if isinstance(target, str) else "update"
            self._trigger((target if isinstance(target, str) else target.name, event, True))
        self._note(changes)
        self._ring(self.now)
        return refusal

    def advance(self, by: Duration) -> None:
        until = by.after(self.now)
        self._ring(until)
        self.now = until

    def counts(self, items: list[Item]) -> Counter[str]:
        """How many instances, ended ones included, are in each state, and how many are `live`."""
        counts = Counter({s: sum(self._ended[i.index, s] for i in items) for s in ENDED})
        for instance in self._standard.instances(self.state):
            if instance.item in items and instance.state in OPEN:
                counts[instance.state] += instance.copies
                counts["live"] += instance.copies
        return +counts

    def _step(self, verb: str, target: Item | str) -> tuple[list[Change], Refusal | None]:
        if self._activity and isinstance(target, Item):
            return self._step_activity(self._activity, verb, target)
        if self._activity:
            return [], Refusal("unknown", "in an activity, only a request updates the case file")
        key = target.index if isinstance(target, Item) else target
        self.state, changes, refusal = self._standard.step(self.state, verb, key, self._ask)
        return changes, refusal

    def _step_activity(
        self, case: ActivityCase, verb: str, item: Item
    ) -> tuple[list[Change], Refusal | None]:
        if verb in ("create", "suspend", "resume", "terminate") and item.index:
            return [], Refusal("unknown", f"in an activity, `{verb}` is for the whole case")
        stale = frozenset(case.conditions if verb == "recheck" else ())
        name = item.name if item.index or verb == "complete" else ""
        command = Command("begin" if verb == "create" else verb, name, stale)
        move = case.step(self._activity_state, command, self._ask)
        assert isinstance(move.state, State)
        self._activity_state, self.state = move.state, move.state.tree
        return [Change(case.items[name], *rest) for name, *rest in move.transitions], move.refusal

    def _ask(self, condition: Condition) -> bool:
        if condition.expression is None:
            return self.variables.get(condition.id) is True
        if condition not in self._compiled:
            self._compiled[condition] = condition.expression.compile()
        return self._compiled[condition](self.variables) is True

    def _note(self, changes: list[Change]) -> None:
        self.changes += changes
        repeated: dict[Item, _Alarm] = {}
        for item, event, source, target in changes:
            self._ended[item.index, source] -= source in ENDED
            self._ended[item.index, target] += target in ENDED
            if item.timer and event == "create":
                fresh = _Alarm(item.timer, None if item.timer.trigger else self.now)
                self._alarms[item].append(repeated.pop(item, fresh))
            elif item.timer and target in ENDED and self._alarms[item]:
                alarm = self._alarms[item].pop(0)
                alarm.occurred += 1
                times = item.timer.times
                if event == "occur" and (times is None or alarm.occurred < times):
                    repeated[item] = alarm
            elif item.is_stage and event == "complete":
                self._drop_alarms(item)
            if item.is_stage and target in ENDED:
                repeated.clear()
            self._trigger((item.name, event, False))

    def _drop_alarms(self, stage: Item) -> None:
        """A completed stage's timers stay available, but can no longer occur."""
        for item, alarms in self._alarms.items():
            if item.index in stage.children:
                del alarms[:1]

    def _trigger(self, event: tuple[str, str, bool]) -> None:
        for alarms in self._alarms.values():
            for alarm in alarms:
                if alarm.started is None and alarm.timer.trigger == event:
                    alarm.started = self.now

    def _ring(self, until: datetime) -> None:
        for _ in range(MAX_OCCURRENCES):
            due = [
                (moment, item.index)
                for item, alarms in self._alarms.items()
                if alarms and (moment := alarms[0].due) and moment <= until and self._listens(item)
            ]
            if not due:
                return
            moment, index = min(due)
            self.now = max(self.now, moment)
            self._note(self._step("occur", self.model.items[index])[0])
        message = f"timers occurred more than {MAX_OCCURRENCES:,} times in one step"
        raise InputError(message, help="advance the clock by less")

    def _listens(self, item: Item) -> bool:
        return any(
            instance.item is item and instance.state == AVAILABLE and instance.home.scope.running
            for instance in self._standard.instances(self.state)
        )
