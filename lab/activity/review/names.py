"""What expressions read that the contract does not declare, or that is not there at the time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lab import feel
from lab.activity.manifest import Manifest
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.errors import Place, did_you_mean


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
    for name, decision in subject.logic.decisions.items():
        yield from check_paths(decision.reads, f"the decision `{name}`", decision.place, subject)


def check_args(subject: Subject) -> Iterator[Problem]:
    """Reading `args` out of place is refused on loading, unless a decision does the reading."""
    for rule in subject.logic.rules:
        readers = [d for d in rule.decisions if any(path[0] == "args" for path in d.reads)]
        if readers and rule.role not in ("precondition", "conclusion"):
            message = (
                f"{rule.title} needs the decision `{readers[0].name}`, which reads `args`, "
                "and no step is being asked for there"
            )
            help = 'read an earlier step\'s arguments as `results[step = "..."][-1].input`'
            yield error("M01", message, rule.place, help)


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
