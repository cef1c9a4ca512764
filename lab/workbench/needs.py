"""Works out which payloads a model can see, so that the rest are never read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import polars as pl

from lab import feel
from lab.activity import Logic
from lab.engine.compiled import overlap
from lab.feel import tree
from lab.memory import jsontext

_RECURRING = 3


class Needs:
    """What some models read of a task memory."""

    def __init__(self, models: Iterable[Logic]) -> None:
        self._paths: set[feel.Path] = set()
        self._args: set[str] = set()
        self._concluded: set[str] = set()
        self._results: set[tuple[str | None, str]] = set()
        """The steps whose `input` or `output` is looked into. None stands for any step."""
        self.ports = False
        for logic in models:
            self._add(logic)
        self._roots = {path[0] for path in self._paths}
        self.time = feel.NOW in self._roots

    def _add(self, logic: Logic) -> None:
        self._concluded |= logic.conclusions.keys()
        self.ports |= bool(logic.choices or logic.payloads)
        decisions = {decision.name: decision for rule in logic.rules for decision in rule.decisions}
        trees = [node for decision in decisions.values() for node in decision.trees]
        for rule in logic.rules:
            self._paths |= rule.reads
            trees += [rule.expression.tree] if rule.expression else []
            if "args" in rule.roots:
                # A decision can carry `args` into a condition that any request may set off.
                self._args |= (
                    {rule.owner}
                    if rule.role in ("precondition", "conclusion")
                    else set(logic.steps)
                )
        for node in trees:
            self._results.update(_looked_into(node))

    def entry(self, type: str, name: str, status: str) -> bool:
        """Whether the entry can change anything under these models."""
        return type not in ("ledger", "write", "drop") or self.payload(type, name, status)

    def payload(self, type: str, name: str, status: str) -> bool:
        field = "input" if type in ("request", "call") else "output"
        in_results = not self._results.isdisjoint([(None, field), (name, field)])
        match type:
            case "start":
                return not self._roots.isdisjoint(("input", "log"))
            case "request" | "call":
                return name in self._args or in_results or "log" in self._roots
            case "result" | "answer" | "event":
                return in_results or name in self._concluded
            case "ledger" | "write" | "drop":
                return self.time or any(
                    overlap(tuple(name.split(".", 1)), path) for path in self._paths
                )
            case "submit":
                return self.ports
        return type in ("declaration", "judgement")

    def as_seen(self, payloads: pl.Series, is_args: pl.Series) -> pl.Series:
        """Payloads that are equal wherever these models cannot tell them apart.

        Only arguments lose fields, and only where they recur enough to repay decoding them twice.
        """
        paths = [path for path in self._paths if path[0] in ("args", "log")]
        if any(len(path) == 1 for path in paths) or any(f == "input" for _, f in self._results):
            return payloads
        args = payloads.filter(is_args).drop_nulls()
        fields, known = {path[1] for path in paths}, args.unique()
        if len(known) * _RECURRING >= len(args):
            return payloads
        seen = pl.Series([_only(fields, text) for text in known], dtype=pl.String)
        return payloads.replace(known, seen).zip_with(is_args, payloads)


def _only(fields: set[str], text: str) -> str:
    args = jsontext.decode(text)
    if not isinstance(args, dict):
        return text
    return jsontext.encode({name: value for name, value in args.items() if name in fields})


def _looked_into(node: tree.Node) -> Iterator[tuple[str | None, str]]:
    """Recognises picks of results that open with a test of the step. Others may see them all."""
    pending = [node]
    while pending:
        steps: Sequence[str | None] | None = None
        fields: tuple[str, ...] = ("input", "output")
        match node := pending.pop():
            case tree.Call(tree.Name("count"), (pick,)) if _only_picks_steps(pick):
                pass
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
        yield from product(steps or (), fields)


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
