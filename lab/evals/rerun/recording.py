"""A recorded task, as a re-run reads it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from lab.activity import Activity
from lab.evals.rerun.values import key_of, plain
from lab.host.terms import Terms, terms_of
from lab.memory import Entry
from lab.memory.jsontext import encode

World: TypeAlias = tuple[Hashable, ...]
"""The writes that have reached the world, in order."""


class Attempt(NamedTuple):
    number: int
    label: str
    first: int
    """The seq at which it begins."""
    last: int
    corrections: dict[str, Any]


class Exchange(NamedTuple):
    """A step that was allowed, with what came of it; or an event, with its data."""

    call: Hashable
    """Equal for calls that ask the same."""
    world: World
    """As it was before."""
    result: Entry
    step: str
    question: str | None = None
    """What the person was asked."""


@dataclass(frozen=True)
class Reading:
    """How the activity that is re-run looks at steps."""

    activity: Activity
    free_text: Collection[str]

    @cached_property
    def terms(self) -> Terms:
        """Threads share it, so nothing may be evaluated on its engine."""
        return terms_of(self.activity)

    def tool(self, step: str) -> str:
        return self.terms.tool_of.get(step, step)

    def arguments(self, step: str, args: Any) -> Any:
        return plain({} if args is None else args, self.tool(step), self.free_text)

    def call(self, step: str, args: Any) -> Hashable:
        return self.tool(step), key_of(self.arguments(step, args))

    def writes(self, step: str) -> bool | None:
        """Whether the step changes the world. None if the activity does not know it."""
        terms = self.terms
        if tool := terms.manifest.tools.get(self.tool(step)):
            return tool.effect == "write"
        return terms.acts_at_once(step) if step in terms.elements else None


@dataclass(frozen=True, eq=False)
class Recording:
    entries: Sequence[Entry]
    reading: Reading
    attempts: Sequence[Attempt] = ()
    group: str = ""

    @property
    def task(self) -> str:
        return self.entries[0].task

    @cached_property
    def opening(self) -> tuple[dict[str, Any], str]:
        """The task's data and message."""
        start = self.entries[0].detail or {}
        message = start.get("message") or ""
        return start.get("data") or {}, message if isinstance(message, str) else encode(message)

    @cached_property
    def is_imported(self) -> bool:
        return not any(entry.type == "declaration" for entry in self.entries)

    @cached_property
    def by_seq(self) -> dict[int | None, Entry]:
        return {entry.seq: entry for entry in self.entries}

    @cached_property
    def results(self) -> dict[int | None, Entry]:
        """By the seq of the request."""
        return {e.ref: e for e in self.entries if e.type in ("result", "answer")}

    @cached_property
    def ledger(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.type == "ledger"]

    def stored(self, before: float) -> dict[str, Any]:
        """What the task saw of each ledger object before that seq."""
        first = {entry.name: entry.detail for entry in reversed(self.ledger)}
        return first | {entry.name: entry.detail for entry in self.ledger if entry.seq < before}

    def writes(self, step: str) -> bool:
        """If either version says so. A step that neither knows is taken to."""
        known = self.reading.writes(step)
        if (contract := self._contract) is None:
            return known is not False
        return bool(known) or step in (*contract["deferred"], *contract["preauthorised"])

    @cached_property
    def exchanges(self) -> list[Exchange]:
        return list(self._exchanges())

    @cached_property
    def worlds(self) -> dict[int, World]:
        """The world before each entry."""
        worlds: dict[int, World] = {}
        world: World = ()
        for entry in self.entries:
            worlds[entry.seq] = world
            is_done = entry.type in ("result", "answer") and entry.status in ("ok", "uncertain")
            if is_done and self.writes(entry.name):
                world += (self.reading.call(entry.name, self.arguments_of(entry)),)
        return worlds

    def arguments_of(self, result: Entry) -> Any:
        request = self.by_seq.get(result.ref)
        return request.detail if request else None

    def agrees_with(self, other: Recording) -> bool:
        """Whether both began in one world: a shared group alone may be a clash of ids."""
        if key_of([self.opening[0], self.stored(0)]) != key_of([other.opening[0], other.stored(0)]):
            return False
        shared = self._outputs.keys() & other._outputs.keys()
        if any(self._outputs[call] != other._outputs[call] for call in shared):
            return False
        return bool(shared) or self.opening[1] == other.opening[1]

    @cached_property
    def _outputs(self) -> dict[Hashable, Hashable]:
        """The first thing that each tool said to each call."""
        tools = self.reading.activity.manifest.tools
        return {
            (each.world, each.call): key_of(each.result.detail)
            for each in reversed(self.exchanges)
            if each.result.status == "ok" and self.reading.tool(each.step) in tools
        }

    @cached_property
    def _contract(self) -> dict[str, Any] | None:
        told = (e.detail for e in self.entries if (e.type, e.name) == ("narration", "contract"))
        return None if self.is_imported else next(told, None)

    def _exchanges(self) -> Iterator[Exchange]:
        questions: dict[str, str] = {}
        for entry in self.entries:
            world, name, told = self.worlds[entry.seq], entry.name, entry.detail
            if entry.type in ("result", "answer") and entry.status != "intent":
                call = self.reading.call(name, self.arguments_of(entry))
                yield Exchange(call, world, entry, name, questions.pop(name, None))
            elif entry.type == "event":
                yield Exchange(("event", name), world, entry, name)
            elif self.is_imported or entry.type != "narration":
                continue
            elif name == "card":
                questions[told["about"]] = told["question"]
            elif name == "evidence":
                args = self.reading.terms.taken_from(self.opening[0], told["tool"])
                result = entry.model_copy(update={"status": "ok", "detail": told["output"]})
                yield Exchange(self.reading.call(told["tool"], args), world, result, told["tool"])
