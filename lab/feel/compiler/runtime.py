"""What compiled code calls once it leaves its fast path."""

from __future__ import annotations

import builtins
import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from lab.feel import access, limits
from lab.feel.boundary import to_feel
from lab.feel.faults import (
    Fault,
    Mismatch,
    NullOperand,
    Span,
    Undecided,
    Unknown,
    Unrecorded,
    settle,
)
from lab.feel.numbers import NUMBERS
from lab.feel.temporals import DateTime
from lab.feel.values import ABSENT, NOW, VARIABLE, Function, Opaque, Scope, Value, expected

_FAULT_STEPS = 100


@dataclass(slots=True)
class Site:
    """A place in an expression at which something can go wrong.

    `owner` is the depth of the filter or quantifier whose item the value came from, or 0.
    """

    strict: bool
    text: str | None
    span: Span | None
    name: str = ""
    """The name or field read here."""
    lenient: bool = False

    def fault(self, fault: Fault, owner: int = 0) -> None:
        limits.spend(_FAULT_STEPS)
        if owner and isinstance(fault, Mismatch):
            raise self._ruled_out(str(fault), owner)
        settle(fault, self.strict, self.text, self.span)

    def truth(self, value: Value) -> None:
        """A condition gave something other than true or false."""
        if value is not None:
            self.fault(expected("a boolean", value))

    def limit(self, error: Exception) -> None:
        if limits.local.meter.calls:
            raise error
        if isinstance(error, RecursionError):
            error = limits.Exceeded("values or calls nest beyond the limit of the stack")
        settle(error, self.strict, self.text, self.span)

    def absent(self, owner: int = 0) -> None:
        if self.lenient:
            return
        written = self.text[slice(*self.span)] if self.text and self.span else self.name
        reason = f"`{written}` {'was never recorded' if self.strict else 'is missing'}"
        if owner:
            raise self._ruled_out(reason, owner)
        self.fault(Unrecorded(reason))

    def absent_from(self, item: Value, owner: int) -> None:
        """A name in a filter is neither a field of the item nor in scope."""
        if type(item) is Opaque:
            self.probe(item)
        elif item is not None:
            self.absent(owner)

    def probe(self, value: Value) -> Value:
        """The field, or `ABSENT`."""
        try:
            return access.field(value, self.name, ABSENT)
        except Fault as fault:
            self.fault(fault)
            return None

    def field(self, value: Value, owner: int = 0) -> Value:
        if value is None and not (self.strict or self.lenient):
            self.fault(NullOperand(f"cannot read `{self.name}` of null"))
        if (found := self.probe(value)) is not ABSENT:
            return found
        self.absent(owner)
        try:
            return access.field(value, self.name, None)
        except Fault as fault:
            self.fault(fault)
            return None

    def clock(self, scope: Scope) -> Value:
        try:
            moment = to_feel(scope[NOW])
        except KeyError:
            if self.strict:
                raise Unknown("the current time was never recorded", self.span, self.text) from None
            moment = to_feel(dt.datetime.now().astimezone())
        if type(moment) is not DateTime:
            raise expected("the current date and time", moment)
        return moment

    def _ruled_out(self, reason: str, owner: int) -> Undecided:
        undecided = Unknown(reason, self.span, self.text)
        undecided.owner = owner
        return undecided


class Overlay:
    """The scope as Python logic inside a tree sees it: the names bound around it come first."""

    __slots__ = ("_bound", "_items", "_scope")

    def __init__(self, scope: Scope, bound: dict[str, Value], items: dict[str, Value]) -> None:
        self._scope = scope
        self._bound = bound
        self._items = items

    def __getitem__(self, name: str) -> Value:
        for context in self._items.get(name, ()):
            if name in context:
                return context[name]
        return self._bound[name] if name in self._bound else self._scope[name]


def follow(value: Value, sites: Sequence[Site], owner: int) -> Value:
    for site in sites:
        value = site.field(value, owner)
    return value


def graver(held: Undecided | None, new: Undecided) -> Undecided:
    """Of two reasons to have no answer, the one that reaches further out."""
    return new if held is None or new.owner < held.owner else held


NAMESPACE: dict[str, object] = {
    **vars(builtins),
    "ABSENT": ABSENT,
    "UNREAD": VARIABLE,
    "NO_FIELDS": {},
    "NO_ITEM": (None,),
    "NUMBERS": NUMBERS,
    "NOT_THERE": (KeyError, TypeError),
    "LIMITS": (limits.Exceeded, RecursionError),
    "CONTAINERS": limits.CONTAINERS,
    "Decimal": Decimal,
    "Fault": Fault,
    "Function": Function,
    "Overlay": Overlay,
    "Undecided": Undecided,
    "allow_items": limits.allow_items,
    "allow_result": limits.allow_result,
    "follow": follow,
    "graver": graver,
    "partial": partial,
    "spend": limits.spend,
    "spend_on": limits.spend_on,
    "start_meter": limits.start,
}
