"""Expressions that read what is not declared or not there, or that cannot be conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lab import feel
from lab.activity.manifest import Manifest
from lab.activity.review.mentions import steps_named
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.errors import Place, did_you_mean
from lab.feel import tree
from lab.flow import Flow

_NO_PREDICATE = (tree.Arithmetic, tree.Negate, tree.List, tree.Context, tree.For, tree.Interval)


def undeclared_objects(reads: Iterable[feel.Path], manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Each such `domain.object`, with a line of help."""
    domains = {name.partition(".")[0] for name in manifest.ledger}
    read = {".".join(path[:2]) for path in reads if len(path) > 1 and path[0] in domains}
    for name in sorted(read - manifest.ledger.keys()):
        yield name, did_you_mean(name, manifest.ledger) or "declare it under `[ledger]`"


def check_reads(subject: Subject) -> Iterator[Problem]:
    for rule in subject.logic.rules:
        if rule.expression:
            yield from check_paths(rule.expression.reads, rule.title, rule.place, subject)
            yield from check_steps([rule.expression.tree], rule.title, rule.place, subject)
    for name, decision in subject.logic.decisions.items():
        title = f"the decision `{name}`"
        yield from check_paths(decision.reads, title, decision.place, subject)
        yield from check_steps(decision.trees, title, decision.place, subject)


def check_steps(
    trees: Iterable[tree.Node], reader: str, place: Place, subject: Subject
) -> Iterator[Problem]:
    """A filter on a misspelt step finds nothing, so that "never after that step" always holds."""
    for name in steps_named(trees):
        if name not in subject.elements and name not in subject.manifest.tools:
            message = f"{reader} looks for results of `{name}`, which is no step"
            where = Place(place.file, place.line, place.within)
            if help := did_you_mean(name, subject.elements):
                yield error("M01", message, where, help)
            else:
                # A scaffold lacks the steps that history never took, and a rule may forbid those.
                yield warning("M01", message, where, "name a step or a listener of the model")


def check_args(subject: Subject) -> Iterator[Problem]:
    for rule in subject.logic.rules:
        if rule.role == "precondition" and rule.expression:
            known = _arguments_of(rule.owner, subject)
            read = {path[1] for path in rule.expression.reads if path[0] == "args" and path[1:]}
            for name in sorted(read - known) if known else ():
                message = f"{rule.title} reads `args.{name}`, which the step does not declare"
                yield warning("M01", message, rule.place, did_you_mean(name, known))
        # Reading `args` out of place is refused on loading, unless a decision does the reading.
        readers = [d for d in rule.decisions if any(path[0] == "args" for path in d.reads)]
        if readers and rule.role not in ("precondition", "conclusion"):
            message = (
                f"{rule.title} needs the decision `{readers[0].name}`, which reads `args`, "
                "and no step is being asked for there"
            )
            help = 'read an earlier step\'s arguments as `results[step = "..."][-1].input`'
            yield error("M01", message, rule.place, help)


def _arguments_of(step: str, subject: Subject) -> set[str]:
    if isinstance(paradigm := subject.logic.paradigm, Flow):
        return set(paradigm.steps[step].inputs)
    tool = subject.manifest.tools.get(step)
    return set((tool and tool.input and tool.input.get("properties")) or ())


def check_predicates(subject: Subject) -> Iterator[Problem]:
    for rule in subject.logic.rules:
        if rule.expression and rule.role not in ("conclusion", "payload"):
            node = rule.expression.tree
            is_value = isinstance(node, tree.Literal) and not isinstance(node.value, bool)
            if is_value or isinstance(node, _NO_PREDICATE):
                code = "F03" if rule.role == "route" else "M10"
                help = "write a comparison on the task's data"
                yield error(code, f"{rule.title} is never true or false", rule.place, help)


def check_paths(
    reads: Iterable[feel.Path], reader: str, place: Place, subject: Subject
) -> Iterator[Problem]:
    manifest, place = subject.manifest, Place(place.file, place.line, place.within)
    for name, help in undeclared_objects(reads, manifest):
        yield error("G17", f"{reader} reads `{name}`, which is not declared", place, help)
    for path in sorted(reads):
        if path[:2] == ("input", "data"):
            code, known = "G03", set(manifest.input.get("properties") or ())
        elif declared := manifest.ledger.get(".".join(path[:2])):
            code, known = "G17", set(declared.fields and (*declared.fields, *declared.keys))
        else:
            continue
        if known and len(path) > 2 and path[2] not in known:
            message = f"{reader} reads `{'.'.join(path[:3])}`, a field that is not declared"
            help = did_you_mean(path[2], known) or "declare it, or history cannot tell it is empty"
            yield warning(code, message, place, help)
