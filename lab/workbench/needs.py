"""Works out which entries and payloads some rules can see, so that the rest are never read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from lab import feel
from lab.activity import Rule
from lab.engine.compiled import overlap
from lab.feel import tree
from lab.workbench.footage import Footage, Symbol

_ASKING = ("request", "call")
_UNCALLED_COUNT = re.compile(r"\bcount\b(?!\s*\()")
_CHANGES = ("ledger", "write", "drop")


class Needs:
    """What some rules read of a task memory."""

    def __init__(self, rules: Iterable[Rule], *, scouted: Footage | None = None) -> None:
        """Where some footage is only `scouted`, no model moves, and most entries do not matter."""
        self._rules = rules = list(rules)
        self._paths = {path for rule in rules for path in rule.reads}
        self._moves = scouted is None
        logged = {path[1:2] for path in self._paths if path[0] == "log"}
        self._logging: Collection[str | None] = {None} if logged else ()
        """The steps whose arguments may be read from `log`. None stands for any step."""
        if scouted and logged and () not in logged:
            self._logging = scouted.steps_given([field for (field,) in logged])
        self._roots = {path[0] for path in self._paths}
        self.time = feel.NOW in self._roots
        self._concluded = self._owners("conclusion")
        self._guarded = self._owners("precondition")
        self._submits = bool(self._owners("criterion"))
        self._ports = bool(self._owners("choice", "payload"))
        self._names_steps = any(rule.strings for rule in rules)
        # A decision can carry `args` into a condition that any request may set off.
        self._args: dict[str | None, set[feel.Path]] = defaultdict(set)
        for rule in rules:
            step = rule.owner if rule.role in ("precondition", "conclusion") else None
            self._args[step] |= {path[1:] for path in rule.reads if path[0] == "args"}
        self._results = {pair for rule in rules for pair in _results_read(rule)}
        """The steps whose `step`, `input` or `output` is looked into. None stands for any step."""

    @property
    def any_data(self) -> bool:
        """Whether tasks with the same steps may fare differently for what they hold."""
        return bool(self._roots - {"results"} or self._concluded or self._ports) or any(
            field != "step" for _, field in self._results
        )

    def sees(self, step: str) -> bool:
        """Whether a rule can tell from the view that the step succeeded."""
        return self._logs(step) or self._looks_into(step, "step")

    def entry(self, symbol: Symbol) -> bool:
        """Whether the entry can change anything."""
        type, name, status = symbol
        if type in _CHANGES:
            return self.payload(symbol)
        if self._moves or not symbol.is_fed:
            return symbol.is_fed
        if type == "submit" or status == "unsubmitted":
            return self._submits
        if type in _ASKING:
            stands_for_result = status == "unanswered" and self.sees(name)
            return name in self._guarded or stands_for_result or self.payload(symbol)
        if type in ("result", "answer", "event"):
            return self.sees(name)
        if type == "declaration":
            return self._names_steps
        return type == "start" or (type, status) in (("verdict", "rejected"), ("control", "stop"))

    def payload(self, symbol: Symbol) -> bool:
        type, name, _ = symbol
        match type:
            case "start":
                return not self._roots.isdisjoint(("input", "log"))
            case "request" | "call":
                return bool(self._arguments(name)) or self._looks_into(name, "input")
            case "result" | "answer" | "event":
                return self._looks_into(name, "output") or name in self._concluded
            case "ledger" | "write" | "drop":
                return self.time or any(
                    overlap(tuple(name.split(".", 1)), path) for path in self._paths
                )
            case "submit":
                return self._ports
        return type in ("declaration", "judgement")

    def paths_into(self, symbol: Symbol) -> frozenset[feel.Path] | None:
        """The only parts of the entry's payload that are read. None if any may be."""
        if not self.payload(symbol):
            return None
        if symbol.type == "start":
            return frozenset(self._under("input") + self._under("log", "data"))
        if symbol.type in _ASKING and not self._looks_into(symbol.name, "input"):
            return self._arguments(symbol.name)
        return None

    def _arguments(self, step: str) -> frozenset[feel.Path]:
        logged = self._under("log") if self._logs(step) else ()
        return frozenset(self._args[None]).union(self._args[step], logged)

    def _logs(self, step: str) -> bool:
        return None in self._logging or step in self._logging

    def _under(self, root: str, *lead: str) -> list[feel.Path]:
        return [(*lead, *path[1:]) for path in self._paths if path[0] == root]

    def _owners(self, *roles: str) -> set[str]:
        return {rule.owner for rule in self._rules if rule.role in roles}

    def _looks_into(self, step: str, field: str) -> bool:
        return not self._results.isdisjoint([(None, field), (step, field)])


def _results_read(rule: Rule) -> Iterator[tuple[str | None, str]]:
    trees = [node for decision in rule.decisions for node in decision.trees]
    trees += [rule.expression.tree] if rule.expression else []
    counts = not any("count" in f.names or _UNCALLED_COUNT.search(f.text) for f in rule.formulas)
    return (pair for node in trees for pair in _looked_into(node, counts))


def _looked_into(node: tree.Node, counts: bool) -> Iterator[tuple[str | None, str]]:
    """Recognises picks of results that open with a test of the step. Others may see them all.

    `counts` says that `count` is surely the built-in, which looks into no item.
    """
    pending = [node]
    while pending:
        steps: Sequence[str | None] | None = None
        fields: tuple[str, ...] = ("input", "output")
        match node := pending.pop():
            case tree.Call(tree.Name("count"), (pick,)) if counts and _only_picks_steps(pick):
                steps, fields = _only_picks_steps(pick), ()
            case tree.Field(tree.Filter(pick, tree.Literal(int())), name) if _only_picks_steps(
                pick
            ):
                steps, fields = _only_picks_steps(pick), (name,)
            case tree.Filter(tree.Name("results"), test) if steps := _steps_tested(
                _first(test), ("step",)
            ):
                pending.append(test)
            case tree.Quantified(
                "some", (tree.Iteration(name, tree.Name("results"), None),), test
            ) if steps := _steps_tested(_first(test), (name, "step")):
                fields = fields if isinstance(test, tree.And) else ()
                pending.append(test)
            case tree.Name("results"):
                steps = [None]
            case _:
                pending += tree.children(node)
        yield from product(steps or (), ("step", *fields))


def _only_picks_steps(node: tree.Node) -> list[str] | None:
    match node:
        case tree.Filter(tree.Name("results"), test):
            return _steps_tested(test, ("step",))
    return None


def _first(test: tree.Node) -> tree.Node:
    return test.operands[0] if isinstance(test, tree.And) else test


def _steps_tested(test: tree.Node, step: feel.Path) -> list[str] | None:
    match test:
        case tree.Compare("=", subject, other):
            options: tuple[tree.Node, ...] = (other,)
        case tree.In(subject, (tree.List(options),)) | tree.In(subject, options):
            pass
        case _:
            return None
    names = [option.value for option in options if isinstance(option, tree.Literal)]
    is_plain = len(names) == len(options) and all(isinstance(name, str) for name in names)
    return names if is_plain and tree.path_of(subject) == step else None
