"""Rules: the separate things that a model demands or computes, each with what it depends on."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lab import dmn, feel
from lab.errors import ModelError, Place
from lab.paradigm import Condition
from lab.text import one_line

_QUOTED_OR_GAP = re.compile(
    r"""("(?:\\.|[^"\\])*"|`[^`]*`)|(?:\s|//[^\n]*|/\*.*?\*/)+""", re.DOTALL
)
_ROLE_WORDS = {
    "precondition": "the precondition of",
    "entry": "the entry condition of",
    "exit": "the exit condition of",
    "activation": "the manual activation rule of",
    "required": "the required rule of",
    "repetition": "the repetition rule of",
    "applicability": "the applicability rule of",
    "route": "the route to",
    "completion": "the completion condition of",
    "criterion": "the criterion",
    "conclusion": "the conclusion of",
    "choice": "the choice of the port",
    "payload": "the payload of the port",
}


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """One operand of a condition's `and`, a criterion, or a value that the model computes.

    Findings, coverage and differences are all counted by rule, so that adding a demand to a step
    never hides behind one that the step already had.
    """

    role: str
    owner: str
    text: str
    expression: feel.Expression | None
    """None if the rule is judged on record instead of computed."""
    place: Place
    key: str
    """Equal in two versions if the rule is written the same."""
    digest: str
    """Equal in two versions if the decisions that it reads are the same too."""
    decisions: tuple[dmn.Decision, ...]
    """Every decision that it may evaluate."""
    reads: frozenset[feel.Path]
    """Every path that it may read, through those decisions too."""
    judgement: str = ""
    """The name under which a judged rule's judgements are recorded."""

    @property
    def title(self) -> str:
        return describe(self.role, self.owner)

    @property
    def roots(self) -> frozenset[str]:
        return frozenset(path[0] for path in self.reads)

    @property
    def formulas(self) -> list[feel.Expression | feel.Tests]:
        """Its own expression, and those of its decisions."""
        own = [self.expression] if self.expression else []
        return [*own, *(formula for decision in self.decisions for formula in decision.formulas)]

    @property
    def strings(self) -> frozenset[str]:
        own = self.expression.strings if self.expression else ()
        return frozenset(own).union(*(decision.strings for decision in self.decisions))


def describe(role: str, owner: str) -> str:
    return f"{_ROLE_WORDS[role]} `{owner}`"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def computed_rule(
    role: str,
    owner: str,
    expression: feel.Expression,
    place: Place,
    decisions: Mapping[str, dmn.Decision],
) -> Rule:
    needed = decisions_behind(expression.reads, decisions)
    key = digest_of(role, owner, expression.tree)
    digest = digest_of(key, sorted((d.name, d.fingerprint) for d in needed))
    reads = frozenset(expression.reads).union(*(decision.reads for decision in needed))
    text = _one_line(expression.text)
    return Rule(role, owner, text, expression, place, key, digest, needed, reads)


def judged_rule(
    role: str, owner: str, text: str, place: Place, name: str, terms: object = None
) -> Rule:
    key = digest_of(role, owner, text.split(), terms)
    return Rule(role, owner, one_line(text), None, place, key, key, (), frozenset(), name)


def rules_of(condition: Condition, decisions: Mapping[str, dmn.Decision]) -> tuple[Rule, ...]:
    role, owner, place = condition.role, condition.owner, condition.place
    if condition.expression is None:
        return (judged_rule(role, owner, condition.text, place, condition.id),)
    whole = condition.expression
    rules = []
    for part in whole.conjuncts():
        line = place.line and place.line + whole.text.count("\n", 0, part.offset)
        rules.append(computed_rule(role, owner, part, replace(place, line=line), decisions))
    return tuple(rules)


def decisions_behind(
    reads: Iterable[feel.Path], decisions: Mapping[str, dmn.Decision]
) -> tuple[dmn.Decision, ...]:
    """The decisions that these reads reach, nearest first."""
    found: dict[str, dmn.Decision] = {}
    pending = sorted(path[0] for path in reads)
    for name in pending:
        if name in decisions and name not in found:
            found[name] = decisions[name]
            pending += sorted(path[0] for path in found[name].reads)
    return tuple(found.values())


def refuse_cycles(decisions: Mapping[str, dmn.Decision]) -> None:
    for name, decision in decisions.items():
        if any(behind is decision for behind in decisions_behind(decision.reads, decisions)):
            raise ModelError(f"the decision `{name}` depends on itself", decision.place)


def _one_line(text: str) -> str:
    """Without comments, since on one line a `//` would seem to swallow what follows."""
    return _QUOTED_OR_GAP.sub(lambda found: found[1] or " ", text).strip()
