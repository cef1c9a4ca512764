"""What the parts of the host share about one running task, and the harness that bounds it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from msgspec import Struct

from lab import feel
from lab.activity import Activity
from lab.host import ports
from lab.host.journal import Journal
from lab.host.recorder import Recorder
from lab.host.terms import terms_of
from lab.memory import Governance, Row
from lab.memory.governance import Policy


@dataclass(frozen=True, slots=True)
class Ports:
    agent: ports.Agent | None
    tools: ports.Tools
    ledger: ports.Ledger
    store: ports.Store
    clock: ports.Clock
    llm: ports.Model | None
    reviewers: Mapping[str, ports.Model]
    screen: ports.Screen | None
    memory: ports.ActivityMemory | None
    policy: Policy
    marks: Governance
    on_entry: Callable[[Row], None] | None


class Opening(Struct, frozen=True):
    data: dict[str, Any]
    message: str
    people: dict[str, str]
    """Who holds each role. `owner` is always there."""
    group: str | None
    llm: str | None
    source: str | None


class Ended(Exception):
    """Unwinds the host once a task's end is on record."""


class Session:
    def __init__(
        self, activity: Activity, ports: Ports, task: str, journal: Journal, opening: Opening
    ) -> None:
        self.activity = activity
        self.terms = terms_of(activity)
        self.manifest = activity.manifest
        self.harness = activity.manifest.harness
        self.ports = ports
        self.task = task
        self.journal = journal
        self.opening = opening
        self.owner = opening.people["owner"]
        self.turns = self.tokens = self.calls = 0
        self.time_up = journal.now + self.harness.max_time
        self.authors = {opening.llm}
        """The LLMs that have worked on the task."""
        self.released = False
        self.feedback: dict[str, Any] = {}
        """What the owner last said against the work."""
        self.emitted: dict[str, Any] = {}
        self._walls: Counter[str] = Counter()
        self.stored = self._read_ledger()
        """What the task last saw of the ledger, without its draft."""
        self.recorder = Recorder(
            activity,
            task=task,
            data=opening.data,
            message=opening.message,
            ledger=self.stored,
            group=opening.group,
            llm=opening.llm,
            source=opening.source,
            clock=lambda: journal.now,
            policy=ports.policy,
            marks=ports.marks,
            on_entry=ports.on_entry,
        )
        assert self.recorder.run is not None
        self.run = self.recorder.run
        journal.entries = self.recorder.rows.__len__
        self.tell("owner", owner=self.owner)

    @property
    def state(self) -> Any:
        """The paradigm's."""
        return self.run.position.state

    def tell(self, name: str, ref: int | None = None, /, **detail: Any) -> None:
        self.recorder.note("narration", name, detail, ref=ref)

    def turn_down(self, what: str, reason: str) -> None:
        """The host's own no. A replay would take a `refused` entry for the engine's."""
        self.tell("turned down", what=what, reason=reason)
        self.hit(f"{what}: {reason}")

    def refused(self, what: str, ref: int | None, reason: str) -> None:
        self.tell("objection", ref, what=what, reason=reason)
        self.hit(f"{what}: {reason}")

    def hit(self, wall: str) -> None:
        """The stall breaker counts over the whole attempt, however little the agent is shown."""
        self._walls[wall] += 1
        if self._walls[wall] >= self.harness.stall_after:
            self.end("stalled", f"{self._walls[wall]} times: {wall}")

    def start_afresh(self, feedback: dict[str, Any]) -> None:
        """The owner has spoken, so there is something new to go on."""
        self.feedback = feedback
        self._walls.clear()

    def take_turn(self) -> None:
        if self.turns >= self.harness.max_turns:
            self.end("exhausted", f"the budget of {self.harness.max_turns} turns is spent")
        self.turns += 1

    def credit(self, llm: str | None, tokens: int) -> None:
        """An LLM has worked on the task."""
        self.recorder.transcript.credit(llm)
        self.authors.add(llm)
        self.tokens += tokens

    def check_tokens(self) -> None:
        if self.tokens >= self.harness.max_tokens:
            self.end("exhausted", f"the budget of {self.harness.max_tokens} tokens is spent")

    def check_time(self) -> None:
        if self.journal.now >= self.time_up and not self.released:
            self.end("exhausted", f"the budget of time, {self.harness.max_time}, is spent")

    def end(self, ending: str, reason: str = "") -> NoReturn:
        recorder = self.recorder
        for step in list(recorder.running):
            self.abandon(step, "the task ended first")
        left = {} if ending == "released" else {"states": dict(self.run.states)}
        recorder.end(ending, reason, turns=self.turns, tokens=self.tokens, **left)
        raise Ended

    def abandon(self, step: str, why: str) -> None:
        """A person who was asked to act on the world may have done so without saying."""
        status = "uncertain" if self.terms.acts_at_once(step) else "failed"
        self.recorder.finish(step, {"error": why}, status=status)

    def has_tool(self, tool: str) -> bool:
        return self.journal.once("has tool", lambda: self.ports.tools.has(tool))

    def scope(self, name: str) -> dict[str, Any]:
        return scope_of(self.activity, name, self.opening.data)

    def refresh_ledger(self) -> None:
        """Takes in what others have stored since the task last looked."""
        if not self.stored:
            return
        for name, stored in self._read_ledger().items():
            if feel.key(stored) != feel.key(self.stored[name]):
                self.stored[name] = stored
                self.recorder.see(name, stored)

    def _read_ledger(self) -> dict[str, Any]:
        def read() -> dict[str, Any]:
            found: dict[str, Any] = {}
            for name, declared in self.manifest.ledger.items():
                rows = self.ports.ledger.read(name, self.scope(name))
                found[name] = rows if declared.keys else next(iter(rows), None)
            return found

        return self.journal.once("ledger", read)


def scope_of(activity: Activity, name: str, data: Mapping[str, Any]) -> dict[str, Any]:
    return {field: data.get(field) for field in activity.manifest.ledger[name].scope}
