"""When to ask a provider again. One pace serves all the threads that share a client."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TypeVar

from lab.llm.pool import pause

Result = TypeVar("Result")

LONGEST_WAIT = 300
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30
_HOPELESS_AFTER = 8


class Refusal(Exception):
    """One request failed."""

    def __init__(self, cause: str, status: int, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.wait = _retry_after(headers or {})

    @property
    def passing(self) -> bool:
        return self.status in (408, 409, 429) or self.status >= 500

    @property
    def timed_out(self) -> bool:
        return self.status in (408, 504)


class Pace:
    def __init__(self) -> None:
        self._not_before = 0.0
        self._given_up = 0
        """Calls in a row that ran out of retries."""

    def call(self, request: Callable[[], Result], retries: int) -> Result:
        attempt = 0
        while True:
            self._await_turn()
            try:
                result = request()
            except Refusal as refusal:
                self._recover(refusal, attempt, retries)
                attempt += 1
            else:
                self._given_up = 0
                return result

    def _await_turn(self) -> None:
        pause(0)
        while (wait := self._not_before - time.monotonic()) > 0:
            if wait > LONGEST_WAIT:
                raise Refusal(f"the provider asks to be left alone for {wait:,.0f} seconds", 429)
            pause(wait)

    def _recover(self, refusal: Refusal, attempt: int, retries: int) -> None:
        if not refusal.passing:
            raise refusal
        if refusal.wait is not None:
            self._not_before = max(self._not_before, time.monotonic() + refusal.wait)
        # A server that is down must not cost each of a thousand cases its whole backoff.
        if attempt >= retries or self._given_up >= _HOPELESS_AFTER:
            self._given_up += 1
            raise refusal
        if refusal.wait is None:
            pause(min(_FIRST_BACKOFF * 2 ** min(attempt, 9), _LONGEST_BACKOFF) * _jitter())


def _jitter() -> float:
    return random.uniform(0.5, 1)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """`Retry-After` holds seconds or a date. OpenAI and Azure add one in milliseconds."""
    readings: tuple[tuple[str, Callable[[str], float]], ...] = (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", _seconds_until),
    )
    for name, read in readings:
        try:
            return max(0.0, read(headers[name]))
        except (KeyError, ValueError):
            continue
    return None


def _seconds_until(date: str) -> float:
    moment = parsedate_to_datetime(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
