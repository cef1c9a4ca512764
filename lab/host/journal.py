"""What a task learned from outside, in order. Running the host over it again resumes the task."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar, cast

import msgspec

from lab.errors import Place, UsageError
from lab.host.inputs import Input
from lab.host.ports import Clock, Item, Store
from lab.host.rows import OUTSIDE_DEPTH, storable
from lab.memory import jsontext

_Value = TypeVar("_Value")


class Journal:
    """The host is deterministic but for what it fetches through here, the time included."""

    def __init__(self, task: str, store: Store, clock: Clock, past: Iterable[Item] = ()) -> None:
        self._task = task
        self._store = store
        self._clock = clock
        self._past = deque(past)
        self._count = 0
        self.entries: Callable[[], int] = lambda: 0
        self.now = self._past[0].time if self._past else clock.now()

    @property
    def is_live(self) -> bool:
        return not self._past

    def once(self, tag: str, fetch: Callable[[], _Value], shape: Any = Any) -> _Value:
        """What `fetch` gave the first time that the task came this way."""
        if self._past:
            item = self._past.popleft()
            if (item.tag, item.entries) != (tag, self.entries()):
                raise self.astray()
            value: _Value = _decoder(shape)(item.text)
        else:
            # Through its text the first time too, so that both times are alike.
            text, value = self.vet(f"the {tag}", fetch(), shape)
            item = Item(tag, self.entries(), max(self.now, self._clock.now()), text)
            if not self._store.append(self._task, self._count, item):
                help = "resume it again to see where it stands now"
                raise UsageError("another host has moved the task on", self._place, help)
        self._count += 1
        self.now = item.time
        return value

    def vet(self, what: str, value: Any, shape: Any) -> tuple[str, Any]:
        """Its text, and what that reads back as. One item that does not would bar every resume."""
        try:
            return (text := storable(value, OUTSIDE_DEPTH)), _decoder(shape)(text)
        except (TypeError, msgspec.DecodeError, *jsontext.UNREADABLE) as error:
            raise UsageError(f"{what} cannot be recorded: {error}", self._place) from None

    def recall(self, tag: str, shape: type[_Value]) -> _Value:
        """`once`, for what every task that can resume has fetched."""
        value: Any = self.once(tag, lambda: None, shape)
        return cast(_Value, value)

    def next_input(self, tag: str, inbox: deque[Input]) -> Input | None:
        arrives = self._past[0][:2] == (tag, self.entries()) if self._past else bool(inbox)
        return self.once(tag, inbox.popleft, Input) if arrives else None

    def astray(self) -> UsageError:
        return UsageError(
            "the task cannot resume: it does not run as it did before",
            self._place,
            "resume it with the release of the lab that started it",
        )

    @property
    def _place(self) -> Place:
        return Place(within=f"task `{self._task}`")


@cache
def _decoder(shape: Any) -> Callable[[str], Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal).decode
