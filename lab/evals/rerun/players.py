"""Whoever takes the agent's seat after the fork: an LLM, or an agent of the user's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

from lab.errors import UsageError
from lab.host import LlmAgent, ports
from lab.llm import Client, Completion

Player: TypeAlias = Client | ports.Agent | ports.Model | None


class Meter:
    """A client for one run: it asks under that run's repeat number, and keeps what was spent."""

    def __init__(self, client: Client, repeat: int) -> None:
        self.model = client.model
        self._client, self._repeat = client, repeat
        self.completions: list[Completion] = []

    def complete(self, *request: Any, **options: Any) -> Completion:
        self.completions.append(self._client.complete(*request, **options, repeat=self._repeat))
        return self.completions[-1]


def seated(player: Player, repeat: int) -> tuple[Any, Sequence[Completion]]:
    """The host's port, and a list that its completions will join."""
    if not isinstance(player, Client):
        return player, ()
    meter = Meter(player, repeat)
    return LlmAgent(cast(Client, meter)), meter.completions


def named(players: Sequence[Player]) -> dict[str, Player]:
    """A model on two servers goes by its address too."""
    names = [name_of(player) for player in players]
    times = Counter(names)
    found = {
        f"{name}@{p.server}" if times[name] > 1 and isinstance(p, Client) else name: p
        for name, p in zip(names, players, strict=True)
    }
    if len(found) < len(players):
        help = "to run one model several times, use `--repeats`"
        raise UsageError(f"`{times.most_common(1)[0][0]}` is named twice", help=help)
    return found


def name_of(player: Player) -> str:
    if player is None:
        return "no model"
    return player.model if isinstance(player, Client) else player.name or type(player).__name__
