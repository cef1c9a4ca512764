"""How the values that a caller gives become a model's inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection

from lab import feel
from lab.dmn.errors import DecisionError
from lab.dmn.items import is_temporal, read_temporal, unwrapped
from lab.dmn.members import Member
from lab.errors import UsageError
from lab.feel import types


def admitter(member: Member) -> Callable[[object], feel.Value]:
    """How a Python value becomes the value of an input."""
    declared, to_feel = member.type, feel.to_feel
    if declared is None:
        return to_feel

    def admit(given: object) -> feel.Value:
        try:
            return feel.coerce(_shaped(to_feel(given), declared), declared, strict=True)
        except feel.Undecided as misfit:
            # As null, it would slip through to whichever rule matches anything.
            problem = f"the input `{member.full_name}` does not fit its type: {misfit.reason}"
            raise DecisionError(problem, member.place, "correct it, or leave it out") from None

    shape, allowed = unwrapped(declared)
    if allowed or not isinstance(shape, types.Simple):
        return admit
    usual = _USUAL_TYPES.get(shape, ())
    return lambda given: to_feel(given) if type(given) in usual else admit(given)


def spellings(member: Member) -> list[str]:
    """The names under which a caller may give an input, the most exact first."""
    written = member.xml.get("name", member.name) if member.xml is not None else member.name
    return list(dict.fromkeys((member.full_name, member.name, written)))


def refuse_misspelling(member: Member, given: Collection[str], taken: Collection[str]) -> None:
    """A missing input is null, which is never what is meant by `Amount` for `amount`."""
    names = spellings(member)
    if not any(name in given for name in names):
        for other in given:
            if _folded(other) == _folded(member.name) and other not in taken:
                raise UsageError(
                    f"the input `{member.name}` is missing, but `{other}` was given",
                    member.place,
                    f"rename `{other}` to `{member.name}`",
                )
            if str(other).startswith(f"{member.name}.") and other not in taken:
                raise UsageError(
                    f"the input `{member.name}` is missing, but `{other}` was given",
                    member.place,
                    f"give `{member.name}` as one mapping of its fields",
                )


def _folded(name: object) -> str:
    return "".join(str(name).casefold().replace("_", " ").split())


_USUAL_TYPES: dict[types.Type, tuple[type, ...]] = {
    types.NUMBER: (int, float),
    types.STRING: (str,),
    types.BOOLEAN: (bool,),
}


def reader(member: Member) -> Callable[[feel.Scope], feel.Value]:
    """Takes an input from what the caller gave. One that is missing is null."""
    names, admit = spellings(member), admitter(member)

    def read(inputs: feel.Scope) -> feel.Value:
        for name in names:
            try:
                given = inputs[name]
            except KeyError:
                continue
            return admit(given)
        return feel.fail(f"`{member.full_name}` was not given", strict=False)

    return read


def _shaped(value: feel.Value, type: types.Type | None) -> feel.Value:
    """A field that was left out is null, like an input that was; declared dates may be text."""
    shape = unwrapped(type)[0]
    if isinstance(shape, types.ListOf) and isinstance(value, list):
        return [_shaped(item, shape.item) for item in value]
    if isinstance(shape, types.ContextOf) and isinstance(value, dict):
        fields = {name: _shaped(value.get(name), inner) for name, inner in shape.fields}
        if missing := {_folded(name): name for name in fields.keys() - value.keys()}:
            for other in sorted(value.keys() - fields.keys()):
                if meant := missing.get(_folded(other)):
                    message = f"the field `{meant}` is missing, but `{other}` was given"
                    raise UsageError(message, help=f"rename `{other}` to `{meant}`")
        return value | fields
    return read_temporal(value, shape) if is_temporal(shape) else value
