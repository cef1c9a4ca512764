"""How a built-in declares its signatures, and how arguments are fitted to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from lab.feel.access import as_list
from lab.feel.faults import Fault
from lab.feel.limits import spend_on
from lab.feel.temporals import Date, DateTime
from lab.feel.values import KINDS, Function, Parameter, Value, describe, unusable
from lab.text import counted

_Run = TypeVar("_Run", bound=Callable[..., Value])


@dataclass(frozen=True, slots=True)
class Slot:
    """One parameter of a built-in."""

    function: str
    name: str
    kinds: tuple[str, ...]
    classes: frozenset[type]
    optional: bool

    def fit(self, value: Value) -> Value:
        """The argument, after the conversions that FEEL makes by itself."""
        if type(value) in self.classes:
            return value
        if list in self.classes and value is not None and type(value) in KINDS:
            return as_list(value)
        if type(value) is list and len(value) == 1 and type(value[0]) is not list:
            return self.fit(value[0])
        if type(value) is Date and DateTime in self.classes:
            return value.at_utc_midnight()
        wanted = " or ".join(kind for kind in self.kinds if kind != "null")
        reason = f"`{self.function}` needs a {wanted} as `{self.name}`, not {describe(value)}"
        raise unusable(reason, value)


@dataclass(frozen=True, slots=True)
class Signature:
    text: str
    slots: tuple[Slot, ...]
    run: Callable[..., Value]
    repeats: bool
    """The last parameter takes any number of arguments, and at least one."""
    boolean: bool
    instant: bool
    """Its time does not grow with its arguments."""
    clock: bool
    """`run` takes the current date and time."""

    def arrange(self, count: int, names: Sequence[str] | None) -> list[int | None] | None:
        """For each value that `run` takes, the argument that gives it. None if the call differs."""
        required = sum(not slot.optional for slot in self.slots)
        if names is None:
            fits = required <= count and (self.repeats or count <= len(self.slots))
            return list(range(count)) if fits else None
        places = [names.index(slot.name) if slot.name in names else None for slot in self.slots]
        if None in places[:required] or len(places) - places.count(None) != count:
            return None
        while places and places[-1] is None:
            places.pop()
        return places

    def slot(self, position: int) -> Slot:
        return self.slots[min(position, len(self.slots) - 1)]


@dataclass(slots=True)
class Builtin:
    name: str
    signatures: list[Signature] = field(default_factory=list)

    def select(self, count: int, names: Sequence[str] | None) -> tuple[Signature, list[int | None]]:
        """The first signature that fits the call, and where its arguments go."""
        for signature in self.signatures:
            if (places := signature.arrange(count, names)) is not None:
                return signature, places
        forms = " or ".join(dict.fromkeys(signature.text for signature in self.signatures))
        given = f"({', '.join(names)})" if names else counted(count, "argument")
        raise Fault(f"`{self.name}` takes {forms}, but was given {given}")

    def as_value(self) -> Function:
        parameters = tuple(Parameter(slot.name) for slot in self.signatures[0].slots)
        return Function(parameters, self._run, overloaded=True)

    def _run(self, arguments: Sequence[Value], names: Sequence[str] | None) -> Value:
        signature, places = self.select(len(arguments), names)
        if signature.clock:
            raise Fault(f"`{self.name}` must be called by its name")
        spend_on(*arguments)
        given = [None if place is None else arguments[place] for place in places]
        return signature.run(*[signature.slot(at).fit(value) for at, value in enumerate(given)])


BUILTINS: dict[str, Builtin] = {}

_ALIASES = {
    "any": tuple(dict.fromkeys(KINDS.values())),
    "duration": ("days and time duration", "years and months duration"),
}


def builtin(
    declaration: str, *, instant: bool = False, clock: bool = False
) -> Callable[[_Run], _Run]:
    """Register a function under a signature such as `f(a: number|null, b?: any) -> boolean`.

    `?` marks an optional parameter, and `...` one that repeats. A null argument gives null
    without running the function, unless its parameter lists `null` or is `any`.
    """
    name, _, rest = declaration.partition("(")
    listed, _, result = rest.partition(")")
    slots = tuple(_slot(name, part) for part in listed.split(", ") if part)
    text = f"({', '.join(part.partition(':')[0] for part in listed.split(', '))})"

    def register(run: _Run) -> _Run:
        signature = Signature(text, slots, run, "..." in listed, bool(result), instant, clock)
        BUILTINS.setdefault(name, Builtin(name)).signatures.append(signature)
        return run

    return register


def _slot(function: str, declaration: str) -> Slot:
    name, _, listed = declaration.partition(": ")
    kinds = tuple(kind for part in listed.split("|") for kind in _ALIASES.get(part, (part,)))
    classes = frozenset(cls for cls, kind in KINDS.items() if kind in kinds)
    return Slot(function, name.rstrip("?."), kinds, classes, name.endswith("?"))
