"""An agent and people who follow a script."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lab.activity import Activity
from lab.errors import UsageError, did_you_mean
from lab.host.actions import Action, Submit, Turn
from lab.host.context import Context
from lab.host.inputs import Card, Event, Input, Listening
from lab.host.terms import terms_of


class ScriptedAgent:
    """Asks a function; or takes a list's turns in order, and after the last keeps submitting."""

    def __init__(
        self,
        script: Sequence[Turn | Action] | Callable[[Context], Turn | Action],
        *,
        name: str | None = None,
    ) -> None:
        self.name = name
        self._script = script

    def decide(self, context: Context) -> Turn | Action:
        if callable(self._script):
            return self._script(context)
        # The task counts the turns, so that one script serves any number of tasks, resumed or not.
        return self._script[context.turn - 1] if context.turn <= len(self._script) else Submit()


class ScriptedDesk:
    """A `Desk` and a `World`, by name: a step, a listener, an L4 criterion, `release`, `landing`.

    Each is one answer, a function of the card, or a list of answers for a task's first, second and
    later cards of that name. A card with no answer stays open.
    """

    def __init__(self, answers: Mapping[str, Any]) -> None:
        self._answers = answers
        self._asked: Counter[tuple[str, str]] = Counter()

    def check(self, activity: Activity) -> None:
        """Raises if an answer has a name that no card or listener of the activity can have."""
        terms = terms_of(activity)
        known = {"release", "landing", *terms.engine.steps, *terms.hearable}
        known.update(activity.manifest.criteria)
        for name in self._answers:
            if name not in known:
                help = did_you_mean(name, known) or f"the names are {', '.join(sorted(known))}"
                raise UsageError(f"no card or listener is called `{name}`", help=help)

    def answer(self, card: Card) -> Sequence[Input]:
        if (answer := self._next(card, card.name)) is None:
            return ()
        return [answer if isinstance(answer, Input) else card.reply(answer)]

    def events(self, listening: Listening) -> Sequence[Input]:
        if (data := self._next(listening, listening.listener)) is None:
            return ()
        return [data if isinstance(data, Input) else Event(listening.listener, listening.id, data)]

    def _next(self, wait: Card | Listening, name: str) -> Any:
        answer = self._answers.get(name)
        if answer and isinstance(answer, list):
            answer = answer[min(self._asked[wait.task, name], len(answer) - 1)]
            self._asked[wait.task, name] += 1
        return answer(wait) if callable(answer) else answer
