"""Runs test files in the format of the DMN TCK."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from lab import feel
from lab.dmn.cases import Case, Node, Suite, read_suite
from lab.dmn.document import tag
from lab.dmn.errors import DecisionError, JavaRefused
from lab.dmn.inputs import spellings
from lab.dmn.members import Kind, Member, needs_of
from lab.dmn.model import load_graph
from lab.dmn.program import Program, Run
from lab.errors import InputError, LabError, Place, UsageError, did_you_mean
from lab.files import FilePath
from lab.xmlfile import read_xml

TOLERANCE = Decimal("1e-8")


@dataclass(frozen=True)
class CaseResult:
    id: str
    place: Place
    status: Literal["passed", "failed", "skipped"]
    """Only a case that needs Java is skipped."""
    reason: str = ""


def run_tests(paths: Iterable[FilePath]) -> list[CaseResult]:
    """Runs the test files given, and those found under the folders given."""
    paths = [Path(path) for path in paths]
    results = [result for suite in _suites(paths) for result in _run_suite(suite)]
    if not results:
        raise UsageError(
            f"no test cases in {', '.join(map(str, paths))}",
            help="a test file ends in `.xml`, and holds `<testCase>`s under `<testCases>`",
        )
    return results


def _suites(paths: list[Path]) -> Iterator[Suite]:
    seen = set()
    for path in paths:
        for file in sorted(path.rglob("*.[xX][mM][lL]")) if path.is_dir() else [path]:
            if file.resolve() in seen:
                continue
            seen.add(file.resolve())
            root = read_xml(file)
            if tag(root) == "testCases":
                yield read_suite(root, file)
            elif file is path:
                help = "give the `<testCases>` file, or the folder that holds it and its model"
                raise InputError("this is not a test file", Place(str(file)), help)


def _run_suite(suite: Suite) -> list[CaseResult]:
    try:
        program = Program(load_graph(suite.model))
    except LabError as error:
        return [CaseResult(case.id, case.place, "failed", str(error)) for case in suite.cases]
    return [_run_case(program, case) for case in suite.cases]


def _run_case(program: Program, case: Case) -> CaseResult:
    try:
        run = program.run(dict(_input(program, node) for node in case.inputs))
        faults = [_mismatch(run, case, expected) for expected in case.results]
    except JavaRefused as error:
        return CaseResult(case.id, case.place, "skipped", error.message)
    except LabError as error:
        return CaseResult(case.id, case.place, "failed", str(error))
    reason = "\n".join(filter(None, faults))
    return CaseResult(case.id, case.place, "failed" if reason else "passed", reason)


def _input(program: Program, node: Node) -> tuple[str, feel.Value]:
    """A misspelt input would be null, and let a case that expects null pass."""
    members = program.graph.members.values()
    named = [member for member in members if node.name in spellings(member)]
    for member in named:
        if member.document.namespace == node.namespace:
            return member.full_name, node.value
    callables = (m.logic for m in members if m.kind is Kind.KNOWLEDGE)
    parameters = [p.name for logic in callables for p in getattr(logic, "parameters", ())]
    imports = [imported.name for imported in program.graph.documents[0].imports]
    if not named and node.name not in parameters + imports:
        help = did_you_mean(node.name, [member.name for member in members if member.is_given])
        raise InputError(f"the model has no input `{node.name}`", help=help)
    return node.name, node.value


def _mismatch(run: Run, case: Case, expected: Node) -> str | None:
    target = _target(run.program, case, expected)
    for member in (target, *(need.member for need in needs_of(target))):
        if member.fault and not isinstance(member.fault, DecisionError):
            raise member.fault
    with feel.watch() as nulls:
        try:
            actual = _result(run, target, expected.name)
        except DecisionError as error:
            actual = None
            feel.fail(error.message)
    if _agree(actual, expected.value):
        return None
    why = f" ({nulls[0].reason})" if nulls else ""
    return f"`{expected.name}` is {feel.show(actual)}{why}; expected {feel.show(expected.value)}"


def _target(program: Program, case: Case, expected: Node) -> Member:
    for member in program.graph.members.values():
        if case.invocable:
            if member.kind is Kind.KNOWLEDGE and member.full_name == case.invocable:
                return member
        elif (member.name, member.document.namespace) == (expected.name, expected.namespace):
            return member
    target = program.graph.target(case.invocable or expected.name)
    if case.invocable and expected.name not in [m.name for m in (target, *target.outputs)]:
        raise InputError(f"{target!r} has no output `{expected.name}`")
    return target


def _result(run: Run, target: Member, name: str) -> feel.Value:
    if target.kind is Kind.KNOWLEDGE:
        assert isinstance(run.outer, dict)
        return feel.call(run[target.key], run.outer)
    result = run.conclude(target)
    several = len(target.outputs) > 1 and name != target.name
    return result.get(name) if several and isinstance(result, dict) else result


def _agree(actual: feel.Value, expected: feel.Value) -> bool:
    if feel.kind(actual) != feel.kind(expected):
        return False
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(_agree, actual, expected))
    if isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            _agree(actual[key], value) for key, value in expected.items()
        )
    if feel.kind(expected) == "number":
        return bool(abs(actual - expected) < TOLERANCE)
    return feel.equal(actual, expected) is True
