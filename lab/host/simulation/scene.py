"""What a simulation's expressions see of one task: its facts, its dice and its progress."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from lab import feel
from lab.host.expressions import Overlay
from lab.host.recorder import Recorder
from lab.host.simulation.script import Script
from lab.memory import Row, jsontext

_TOLD = {"skill": "skill", "deadline": "about", "heard already": "listener"}
_NUMBER, _TEXT = feel.types.NUMBER, feel.types.STRING


class Scene:
    def __init__(self, script: Script, seed: int, serial: int) -> None:
        self.script = script
        self.dice = random.Random(f"{seed}/{serial}")
        self.done: Counter[str] = Counter()
        self.fresh: set[str] = set()
        """What has been done since the last setback."""
        self._refused: Counter[str] = Counter()
        self._rows: Sequence[Row] = ()
        self._read = 0
        self.recorder: Recorder | None = None
        facts: dict[str, Any] = {}
        self.names: dict[str, Any] = {
            "facts": facts,
            "serial": serial,
            "attempt": 1,
            "corrections": {},
            **self._functions(),
        }
        for name, source in script.declared.facts.items():
            facts[name] = script.evaluate(source, self.names)

    def scope(self, **more: Any) -> feel.Scope:
        if self.recorder is None:
            return self.names | more
        rows = self.recorder.rows
        for row in rows[self._read :]:
            if row.type not in ("transition", "evaluation"):
                self._take(row)
        self._read = len(rows)
        return Overlay(self.recorder.view, self.names | more)

    def holds(self, source: str | None, scope: feel.Scope) -> bool:
        return self.script.evaluate(source, scope, True) is True

    def lapse(self, usual: timedelta) -> timedelta:
        return usual and timedelta(
            seconds=round(usual.total_seconds() * self.dice.uniform(0.5, 1.5))
        )

    def _take(self, row: Row) -> None:
        kind, status = row.type, row.status
        if (
            kind == "event"
            or kind == "judgement"
            or (kind in ("result", "answer") and status != "failed")
        ):
            self._did(row.name)
        elif kind == "narration" and (field := _TOLD.get(row.name)):
            self._did(jsontext.decode(row.detail)[field])
        elif status == "refused":
            self._refused[row.name or "submit"] += 1
        if kind == "verdict" and status == "rejected":
            self.names["corrections"] |= jsontext.decode(row.detail)["corrections"] or {}
        if (kind, status) in (("verdict", "rejected"), ("control", "stop")):
            self.names["attempt"] += 1
            self.fresh.clear()
        elif (kind, status) == ("submit", "refused"):
            self.fresh.clear()

    def _did(self, name: str) -> None:
        self.done[name] += 1
        self.fresh.add(name)

    def _functions(self) -> dict[str, feel.Function]:
        dice = self.dice

        def uniform(low: Any, high: Any, places: Any) -> Decimal:
            return Decimal(f"{dice.uniform(float(low), float(high)):.{int(places)}f}")

        def weighted(weights: dict[str, Any]) -> str:
            return dice.choices(list(weights), [float(weight) for weight in weights.values()])[0]

        return {
            "chance": _function(lambda share: dice.random() < share, _ONE_NUMBER),
            "whole": _function(lambda low, high: dice.randint(int(low), int(high)), _RANGE),
            "uniform": _function(uniform, (*_RANGE, feel.Parameter("places", _NUMBER))),
            "pick": _function(dice.choice, _LIST),
            "weighted": _function(weighted, _WEIGHTS),
            "done": _function(self.done.__getitem__, _NAME),
            "refused": _function(self._refused.__getitem__, _NAME),
        }


_ONE_NUMBER = (feel.Parameter("share", _NUMBER),)
_RANGE = (feel.Parameter("low", _NUMBER), feel.Parameter("high", _NUMBER))
_LIST = (feel.Parameter("list", feel.types.ListOf(feel.types.ANY)),)
_WEIGHTS = (feel.Parameter("weights"),)
_NAME = (feel.Parameter("name", _TEXT),)


def _function(run: Callable[..., Any], parameters: tuple[feel.Parameter, ...]) -> feel.Function:
    def checked(*arguments: Any) -> Any:
        try:
            return run(*arguments)
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            shown = ", ".join(map(feel.show, arguments))
            raise feel.Failed(f"nothing can be drawn from ({shown}): {error}") from None

    return feel.Function(parameters, checked)
