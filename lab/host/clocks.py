"""The real clock, and those that do not make anyone wait."""

from __future__ import annotations

import time
from datetime import UTC, datetime, timedelta

from lab.errors import UsageError


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def wait_until(self, moment: datetime) -> None:
        while (left := (moment - self.now()).total_seconds()) > 0:
            time.sleep(left)


class SkippingClock:
    """The real time, which jumps over each wait: nobody need wait for a mock."""

    def __init__(self) -> None:
        self._skipped = timedelta(0)

    def now(self) -> datetime:
        return datetime.now(UTC) + self._skipped

    def wait_until(self, moment: datetime) -> None:
        self._skipped += max(moment - self.now(), timedelta(0))


class VirtualClock:
    def __init__(self, start: datetime = datetime(2026, 1, 1, tzinfo=UTC)) -> None:
        if start.tzinfo is None:
            raise UsageError("the clock's start has no time zone", help="give it a `tzinfo`")
        self.time = start

    def now(self) -> datetime:
        return self.time

    def wait_until(self, moment: datetime) -> None:
        self.time = max(self.time, moment)

    def advance(self, by: timedelta) -> None:
        self.wait_until(self.time + by)
