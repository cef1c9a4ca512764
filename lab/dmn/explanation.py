"""Why a decision concluded as it did, and what it still lacks."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from lab import feel
from lab.dmn.errors import DecisionError
from lab.dmn.graph import Graph
from lab.dmn.inputs import spellings
from lab.dmn.members import Kind, Member, needs_of
from lab.dmn.policies import rules_in_words
from lab.dmn.program import Program, Run
from lab.dmn.table import Rule, Table

MAX_HITS = 10_000


@dataclass(frozen=True)
class Hit:
    """One evaluation of a table."""

    table: Table
    inputs: tuple[tuple[str, Any], ...]
    """Each input column's expression, and the value that it had."""
    rules: tuple[Rule, ...]
    """The rules that made the result or, if they broke the hit policy, that matched."""

    def __str__(self) -> str:
        numbers = [rule.number for rule in self.rules]
        inputs = ", ".join(f"{text} = {_shown(value)}" for text, value in self.inputs if text)
        hit = rules_in_words(numbers) if numbers else "no rule"
        return f"{hit} of `{self.table.name}`" + (inputs and f", with {inputs}")


@dataclass(frozen=True)
class Missing:
    """An input, a field of one, or a decision without logic, that was not given."""

    name: str
    needed_by: tuple[str, ...]
    """The decisions and knowledge models that read it directly."""


@dataclass(frozen=True)
class Explanation:
    decision: str
    value: Any
    """What `decide` gives, or None where it would raise `error`."""
    version: str
    """The digest of the model's files."""
    inputs: Mapping[str, Any]
    """The inputs that were given and read."""
    decisions: Mapping[str, Any]
    """The conclusion of each decision evaluated on the way."""
    hits: tuple[Hit, ...]
    missing: tuple[Missing, ...]
    reasons: tuple[str, ...]
    """Why each null arose, in order."""
    error: DecisionError | None

    @property
    def rules(self) -> tuple[int, ...]:
        """The numbers of the rules hit in the decision's own table."""
        own = (hit for hit in self.hits if hit.table.name == self.decision)
        return tuple(rule.number for hit in own for rule in hit.rules)

    def __repr__(self) -> str:
        sections = {
            "inputs": [f"{name} = {_shown(value)}" for name, value in self.inputs.items()],
            "upstream": [f"{name} = {_shown(value)}" for name, value in self.decisions.items()],
            "hit": [str(hit) for hit in self.hits],
            "missing": [f"{m.name}, needed by {', '.join(m.needed_by)}" for m in self.missing],
            "nulls": list(self.reasons),
            "version": [self.version],
        }
        lines = [f"{self.decision} = {_shown(self.value)}"]
        for title, entries in sections.items():
            shown = entries if len(entries) <= 30 else [*entries[:29], f"{len(entries) - 29} more"]
            lines += [f"  {'' if n else title + ':':<10}{entry}" for n, entry in enumerate(shown)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return {
            "decision": self.decision,
            "value": self.value,
            "version": self.version,
            "inputs": dict(self.inputs),
            "decisions": dict(self.decisions),
            "hits": [
                {
                    "table": h.table.name,
                    "inputs": dict(h.inputs),
                    "rules": [r.number for r in h.rules],
                }
                for h in self.hits
            ],
            "missing": [{"name": m.name, "needed_by": list(m.needed_by)} for m in self.missing],
            "reasons": list(self.reasons),
            "error": self.error and self.error.message,
        }


_hits: ContextVar[list[Hit]] = ContextVar("hits")


def traced(graph: Graph) -> Program:
    """The program that `explain` runs."""
    return Program(graph, on_trace=_note)


def _note(table: Table, values: list[feel.Value], mask: int) -> None:
    texts = [column.text for column in table.inputs]
    read = zip(texts, map(feel.to_python, values), strict=True)
    # Past the limit, each replaces the last: the decision's own table comes at the end.
    _hits.get()[MAX_HITS - 1 :] = [Hit(table, tuple(read), table.rules_in(mask))]
    if not mask and not table.has_default and not table.gives_list:
        feel.fail(f"no rule of `{table.name}` gives a result")


def explain(
    program: Program, target: Member, given: Mapping[str, Any], version: str
) -> Explanation:
    graph, hits = program.graph, list[Hit]()
    run, value, error = program.run(given), None, None
    token = _hits.set(hits)
    with feel.watch() as nulls:
        try:
            value = run.conclude(target)
        except DecisionError as raised:
            error = raised
        finally:
            _hits.reset(token)
    reasons = [_reason(null) for null in nulls] + ([error.message] if error else [])
    missing = _missing(target, given)
    if value is None and not reasons:
        reasons.append(_plain_null(graph, target, run))
    read = [
        (graph.members[key], feel.to_python(v)) for key, v in run.items() if key in graph.members
    ]
    return Explanation(
        target.name,
        feel.to_python(value),
        version,
        {m.full_name: v for m, v in read if m.is_given and _is_in(m, given)},
        {
            m.full_name: v
            for m, v in read
            if m.kind is Kind.DECISION and m.logic and m is not target
        },
        tuple(hits),
        missing,
        tuple(dict.fromkeys(reasons)),
        error,
    )


def _missing(target: Member, given: Mapping[str, Any]) -> tuple[Missing, ...]:
    """Walks the whole graph, not just the branches taken, which may change once more is known."""
    needed: dict[str, dict[str, None]] = {}
    wanted: list[tuple[Member, Member, feel.Path]] = [
        (target, member, ()) for member in (target, *target.parameters)
    ]
    wanted += [(need.reader, need.member, need.fields) for need in needs_of(target)]
    for reader, member, fields in wanted:
        if not member.is_given and member not in target.parameters:
            continue
        name = next((name for name in spellings(member) if name in given), None)
        path = () if name is None else _absent(given[name], fields)
        if path is not None:
            needed.setdefault(".".join((member.full_name, *path)), {})[reader.full_name] = None
    return tuple(Missing(name, tuple(readers)) for name, readers in needed.items())


def _absent(value: feel.Value, fields: feel.Path) -> feel.Path | None:
    for depth, name in enumerate(fields, 1):
        if not isinstance(value, Mapping):
            break
        if name not in value:
            return fields[:depth]
        value = value[name]
    return None


def _is_in(member: Member, given: Mapping[str, Any]) -> bool:
    return any(name in given for name in spellings(member))


def _plain_null(graph: Graph, target: Member, run: Run) -> str:
    empty = [k for k, v in run.items() if v is None and k in graph.members and k != target.key]
    if empty:
        return f"{target!r} gives null, having read null for `{'`, `'.join(empty)}`"
    return f"the logic of {target!r} gives null for these inputs"


def _reason(null: feel.Null) -> str:
    if not (null.text and null.span):
        return null.reason
    return f"{null.reason}, in `{' '.join(null.text[slice(*null.span)].split())[:100]}`"


def _shown(value: object) -> str:
    return feel.show(feel.to_feel(value))
