"""Stands in for the world: recorded results and declared mocks answer, and nothing else does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from lab import feel
from lab.evals.rerun.mocks import USER, DeclaredMock
from lab.evals.rerun.recording import Exchange, Recording, World
from lab.evals.rerun.values import key_of
from lab.host.ports import Outcome
from lab.host.rows import as_json
from lab.memory import Entry
from lab.text import clipped


class Unanswerable(Exception):
    """Nothing on record says what would happen next."""


class Answers:
    """A recorded result is reused only after the very writes that came before it."""

    def __init__(
        self, recording: Recording, kin: Sequence[Recording], mocks: Sequence[DeclaredMock]
    ) -> None:
        """`kin` are other recordings of the same underlying task."""
        self._recording = recording
        self._sources = [recording, *kin]
        self._mocks = mocks
        self._asked: Counter[tuple[World, Hashable]] = Counter()
        self.world: World = ()
        self.mocked = 0

    def tool(self, tool: str, args: Any) -> Outcome:
        outcome = self._answer(tool, args, self._sources, None)
        return self._after(tool, args, outcome)

    def person(self, step: str, args: Any, question: str) -> Any:
        """People answer for one task, and to the question as it was put."""
        outcome = self._answer(step, args, [self._recording], question)
        if outcome.status != "ok":
            raise Unanswerable(f"nobody answered `{step}` in the recording")
        return self._after(step, args, outcome).output

    def user(self, said: str) -> str:
        """The user's reply to words that the recording does not have."""
        if (mock := self._mock(USER, {"text": said})) is None:
            raise Unanswerable(f"nothing records the user's reply to: {clipped(said, 120)}")
        return str(mock.output)

    def event(self, listener: str) -> Entry | None:
        """The listener's next recorded event, if it came after the same writes."""
        call = "event", listener
        found = [e for e in self._recording.exchanges if (e.call, e.world) == (call, self.world)]
        asked = self._asked[self.world, call]
        return found[asked].result if asked < len(found) else None

    def heard(self, listener: str) -> None:
        self._asked[self.world, ("event", listener)] += 1

    def _answer(
        self, step: str, args: Any, sources: Sequence[Recording], question: str | None
    ) -> Outcome:
        call = self._recording.reading.call(step, args)
        asked = self._asked[self.world, call]
        self._asked[self.world, call] += 1
        why = "no recording or mock answers it"
        for source in sources:
            alike = [
                each
                for each in source.exchanges
                if each.call == call and (question is None or each.question in (None, question))
            ]
            found = [each for each in alike if each.world == self.world]
            if exchange := _pick(found, asked, repeats=question is None):
                return _outcome(exchange.result)
            if found:
                why = "it is asked more often than the recording shows"
            elif alike:
                why = "it was recorded only after other writes, which may have changed it"
        if mock := self._mock(step, args):
            return Outcome("failed" if mock.error else "ok", as_json(mock.output), mock.error)
        verb = "called" if question is None else "asked a person"
        raise Unanswerable(f"it {verb} `{step}` with {clipped(feel.show(args), 120)}; {why}")

    def _mock(self, step: str, args: Any) -> DeclaredMock | None:
        found = next((mock for mock in self._mocks if mock.answers(step, args)), None)
        self.mocked += found is not None
        return found

    def _after(self, step: str, args: Any, outcome: Outcome) -> Outcome:
        if outcome.status != "failed" and self._recording.writes(step):
            self.world += (self._recording.reading.call(step, args),)
        return outcome


def _pick(found: Sequence[Exchange], asked: int, *, repeats: bool) -> Exchange | None:
    """In the recorded order. Past its end, the last again, unless the output kept changing."""
    if asked < len(found):
        return found[asked]
    if not (found and repeats):
        return None
    like_last = [each.result for each in found if each.result.status == found[-1].result.status]
    return found[-1] if len({key_of(result.detail) for result in like_last}) == 1 else None


def _outcome(result: Entry) -> Outcome:
    if result.status == "ok":
        return Outcome("ok", result.detail)
    told = result.detail
    error = told["error"] if isinstance(told, dict) and told.keys() == {"error"} else told
    return Outcome("failed" if result.status == "failed" else "uncertain", error=str(error or ""))
