"""Runs a paradigm's step function, and remembers its moves the way a lazy DFA does."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from typing import Any

from lab.paradigm import Ask, Command, Condition, Paradigm, Refusal, Transition

CACHE_LIMIT = 50_000
"""The most questions and moves remembered. Past it, the cache starts afresh."""


class Position:
    """A paradigm's state, with the moves known to lead from it."""

    __slots__ = ("finishes", "moves", "starts", "state")

    def __init__(self, state: Any) -> None:
        self.state = state
        self.moves: dict[Command, Branch] = {}
        self.starts: dict[str, Branch] = {}
        """By step, the requests among `moves` that are allowed with no question asked."""
        self.finishes: dict[str, Branch] = {}
        """Likewise for `succeed`. Most moves are one of these two, and cost a single look-up."""

    def forget(self) -> None:
        for known in (self.moves, self.starts, self.finishes):
            known.clear()


class Branch:
    """A question, with a branch for each answer seen; or, with no `condition`, a whole move."""

    __slots__ = ("condition", "no", "position", "refusal", "touched", "transitions", "yes")

    position: Position
    transitions: tuple[Transition, ...]
    refusal: Refusal | None
    touched: int
    """The coverage bits of the elements that the move took past their creation."""

    def __init__(self, condition: Condition | None) -> None:
        self.condition = condition
        self.yes: Branch | None = None
        self.no: Branch | None = None


class Stepper:
    def __init__(
        self,
        paradigm: Paradigm,
        element_bits: Mapping[str, int],
        limit: int,
        granted: Collection[Condition] = (),
    ) -> None:
        """With a `limit` of 0, every move is worked out anew. What is `granted` holds unasked."""
        self._granted = granted
        self._paradigm = paradigm
        self._element_bits = element_bits
        self._limit = limit
        self._positions: dict[Hashable, Position] = {}
        self.size = 0
        self.initial = Position(paradigm.initial)

    def move(self, position: Position, command: Command, ask: Ask) -> Branch:
        """`ask` may be asked a question twice, so asking must change nothing the second time."""
        branch = position.moves.get(command)
        while branch is not None:
            if (condition := branch.condition) is None:
                return branch
            branch = branch.yes if ask(condition) else branch.no
        return self._work_out(position, command, ask)

    def _work_out(self, position: Position, command: Command, ask: Ask) -> Branch:
        answers: dict[Condition, bool] = {}

        def ask_once(condition: Condition) -> bool:
            if condition in self._granted:
                return True
            if condition not in answers:
                answers[condition] = ask(condition)
            return answers[condition]

        move = self._paradigm.step(position.state, command, ask_once)
        leaf = Branch(None)
        leaf.transitions, leaf.refusal, leaf.touched = move.transitions, move.refusal, 0
        for transition in move.transitions:
            if transition.event in ("start", "manualStart", "occur", "complete"):
                leaf.touched |= self._element_bits.get(transition.element, 0)
        if not self._limit:
            leaf.position = Position(move.state)
            return leaf
        if self.size >= self._limit:
            self._forget()
        leaf.position = self._positions.setdefault(move.state, Position(move.state))
        self._remember(position, command, answers, leaf)
        return leaf

    def _remember(
        self, position: Position, command: Command, answers: dict[Condition, bool], leaf: Branch
    ) -> None:
        # The part of the path that is known already is kept, for its other answers.
        known, path = position.moves.get(command), []
        for condition, answer in answers.items():
            path.append((known or Branch(condition), answer))
            known = known and (known.yes if answer else known.no)
        following = leaf
        for branch, answer in reversed(path):
            if answer:
                branch.yes = following
            else:
                branch.no = following
            following = branch
        position.moves[command] = following
        self.size += len(path) + 1
        if not path and leaf.refusal is None and command.verb in ("request", "succeed"):
            (position.starts if command.verb == "request" else position.finishes)[
                command.target
            ] = leaf

    def _forget(self) -> None:
        for position in (self.initial, *self._positions.values()):
            position.forget()
        self._positions.clear()
        self.size = 0
