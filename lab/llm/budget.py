"""The spending cap. Each call sets aside the most that it could cost before it is made."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from lab.errors import Place, UsageError
from lab.llm.completion import CapReached


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


@dataclass(slots=True)
class Charge:
    tokens: int = 0
    cost: float | None = 0


class Budget:
    """Shared by any number of clients and threads. With no cap, it only counts."""

    def __init__(self, *, max_cost: float | None = None, max_tokens: int | None = None) -> None:
        for cap in (max_cost, max_tokens):
            if cap is not None and not 0 <= cap < math.inf:
                raise UsageError(f"{cap} cannot be a spending cap", help="give zero or more")
        self.max_cost, self.max_tokens = max_cost, max_tokens
        self.tokens = 0
        self.cost: float | None = 0
        """None once a model of unknown price has answered."""
        self._held: dict[int, Charge] = {}
        self._changed = threading.Condition()

    @property
    def capped(self) -> bool:
        return self.max_cost is not None or self.max_tokens is not None

    def admit(self, model: str, price: Price | None) -> None:
        if self.max_cost is not None and price is None:
            raise UsageError(
                "the model's price is unknown, so a cap in dollars cannot be kept",
                Place(model),
                "give `--price IN,OUT` in dollars a million tokens, or cap with `--max-tokens`",
            )

    @contextmanager
    def spending(self, most: Charge) -> Iterator[Charge]:
        """Holds `most` during a call, then spends what the caller has put on the charge."""
        charge = Charge()
        with self._changed:
            while not self._fits(most):
                if not self._held:
                    raise self._reached(most)
                self._changed.wait()
            self._held[id(charge)] = most
        try:
            yield charge
        finally:
            with self._changed:
                del self._held[id(charge)]
                self.tokens += charge.tokens
                known = self.cost is not None and charge.cost is not None
                self.cost = (self.cost or 0) + (charge.cost or 0) if known else None
                self._changed.notify_all()

    def _fits(self, most: Charge) -> bool:
        charges = [Charge(self.tokens, self.cost), most, *self._held.values()]
        if self.max_tokens is not None and sum(c.tokens for c in charges) > self.max_tokens:
            return False
        return self.max_cost is None or sum(c.cost or 0 for c in charges) <= self.max_cost

    def _reached(self, most: Charge) -> CapReached:
        if self.max_tokens is not None and self.tokens + most.tokens > self.max_tokens:
            state = f"{self.tokens:,} of {self.max_tokens:,} tokens are spent"
            need = f"{most.tokens:,}"
        else:
            state, need = f"${self.cost:.4f} of ${self.max_cost:g} is spent", f"${most.cost:.4f}"
        return CapReached(
            f"the spending cap is reached: {state}, and the next call could take {need}",
            help="raise the cap and run the same command again; cached replies cost nothing",
        )
