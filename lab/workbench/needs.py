"""Works out which payloads a model can see, so that the rest are never read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lab import feel
from lab.activity import Logic
from lab.engine.compiled import overlap
from lab.feel import tree


class Needs:
    """What some models read of a task memory."""

    def __init__(self, models: Iterable[Logic]) -> None:
        self._paths: set[feel.Path] = set()
        self._args: set[str] = set()
        self._concluded: set[str] = set()
        self._results: set[str | None] = set()
        """The steps whose results are looked into. None stands for any step."""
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
            self._results.update(_steps_looked_into(node))

    def entry(self, type: str, name: str, status: str) -> bool:
        """Whether the entry can change anything under these models."""
        return type not in ("ledger", "write", "drop") or self.payload(type, name, status)

    def payload(self, type: str, name: str, status: str) -> bool:
        in_results = None in self._results or name in self._results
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


def _steps_looked_into(node: tree.Node) -> Iterator[str | None]:
    """Recognises a pick of results that opens with a test of the step. Any other may see them all."""
    pending = [node]
    while pending:
        match node := pending.pop():
            case tree.Call(tree.Name("count"), (tree.Filter(tree.Name("results"), test),)) if (
                _steps_tested(test, ("step",)) is not None
            ):
                pass
            case tree.Filter(tree.Name("results"), test) if steps := _steps_tested(
                _first(test), ("step",)
            ):
                yield from steps
                pending.append(test)
            case tree.Quantified(
                "some", (tree.Iteration(name, tree.Name("results"), None),), test
            ) if steps := _steps_tested(_first(test), (name, "step")):
                if isinstance(test, tree.And):
                    yield from steps
                    pending.append(test)
            case tree.Name("results"):
                yield None
            case _:
                pending += tree.children(node)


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
