"""What an agent is given on each turn. Each part is worked out only if it is read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from lab import cmmn, feel
from lab.activity.manifest import Card, LedgerObject, Manifest, Tool
from lab.engine import Outlook, TaskView, outlook
from lab.host.ports import Lesson
from lab.host.session import Session
from lab.host.timeline import is_narrative
from lab.host.transcript import entry_of
from lab.memory import Entry, Row


class Step(NamedTuple):
    name: str
    kind: str
    """task, human or decision."""
    tool: Tool | None
    card: Card | None


class Context:
    def __init__(self, session: Session, turn: int, loaded: Mapping[str, str]) -> None:
        self._session = session
        self.task = session.task
        self.turn = turn
        """From 1."""
        self.loaded = loaded
        """The text of each skill and reference that the agent has asked for."""

    @property
    def contract(self) -> Manifest:
        return self._session.manifest

    @property
    def manual(self) -> str:
        return self._session.activity.manual

    @property
    def lessons(self) -> Sequence[Lesson]:
        session = self._session
        if session.ports.memory is None or not (limit := session.harness.lessons):
            return ()
        position = session.recorder.transcript.envelope.position
        return session.ports.memory.lessons(session.activity.name, position, limit)[:limit]

    @property
    def window(self) -> list[Entry]:
        """The latest entries that tell what happened, with nothing masked."""
        transcript = self._session.recorder.transcript
        recent = filter(is_narrative, reversed(transcript.rows))
        return [
            entry_of(row).model_copy(update={"detail": transcript.plain_detail(row)})
            for row in reversed(list(islice(recent, self._session.harness.memory_window)))
        ]

    @property
    def rows(self) -> Sequence[Row]:
        """The whole memory, for scripts. An LLM gets the window."""
        return self._session.recorder.rows

    @property
    def view(self) -> TaskView:
        return self._session.recorder.view

    @property
    def data(self) -> dict[str, Any]:
        """The task's input, and the ledger under its draft."""
        view = self.view
        ledger = {name: feel.to_json(drafted.value) for name, drafted in view.ledger().items()}
        return {"input": feel.to_json(view["input"]), **ledger}

    @property
    def enabled(self) -> Sequence[str]:
        """The steps that may be asked for now, their preconditions permitting."""
        return self._session.terms.askable(self._session.state)

    @property
    def outlook(self) -> Outlook:
        """The criteria's lights, and the steps worth starting."""
        return outlook(self._session.run)

    @property
    def steps(self) -> list[Step]:
        contract, elements = self.contract, self._session.terms.elements
        return [
            Step(name, elements[name].kind, contract.tools.get(name), contract.cards.get(name))
            for name in self.enabled
        ]

    @property
    def tools(self) -> Mapping[str, Tool]:
        return self.contract.tools

    @property
    def writable(self) -> dict[str, LedgerObject]:
        return {name: each for name, each in self.contract.ledger.items() if each.writable}

    @property
    def intents(self) -> list[str]:
        return list(self._session.recorder.intents.values())

    @property
    def to_judge(self) -> dict[str, str]:
        """The semantic conditions, by id."""
        judged = self._session.terms.judged.items()
        return {name: rule.text for name, rule in judged if rule.role != "criterion"}

    @property
    def states(self) -> Mapping[str, str]:
        return self._session.terms.states(self._session.state)

    @property
    def plannable(self) -> list[str]:
        """The discretionary items that are not in the plan yet."""
        case = self._session.activity.logic.paradigm
        items = case.items.values() if isinstance(case, cmmn.ActivityCase) else ()
        return [item.name for item in items if item.planning and item.name not in self.states]

    @property
    def listeners(self) -> list[str]:
        terms = self._session.terms
        return sorted(
            (self.contract.listeners.keys() | terms.engine.listeners) - terms.engine.steps
        )

    @property
    def skills(self) -> dict[str, str]:
        """The index: each skill's name, and when it applies."""
        return {name: skill.description for name, skill in self._session.activity.skills.items()}

    @property
    def views(self) -> list[str]:
        return self._session.terms.views.names
