"""Compiles a requirement graph, and evaluates each member at most once in a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from lab import feel
from lab.dmn.graph import Graph
from lab.dmn.inputs import reader
from lab.dmn.items import is_temporal, read_temporal, unwrapped
from lab.dmn.matching import OnHit, OnTrace, TableLogic
from lab.dmn.members import Kind, Link, Member, Reference
from lab.feel import tree, types

Step = Callable[["Run"], feel.Value]


class Run(dict[str, feel.Value]):
    """A scope that evaluates the members in `local` on demand, and asks `outer` for the rest."""

    __slots__ = ("local", "outer", "program")
    program: Program
    local: Mapping[str, Member]
    outer: feel.Scope

    def __missing__(self, key: str) -> feel.Value:
        member = self.local.get(key)
        value = self[key] = self.outer[key] if member is None else self.program.step(member)(self)
        return value

    def conclude(self, target: Member) -> feel.Value:
        """A decision's value, or the result of a service called with what the caller gave."""
        if target.kind is not Kind.SERVICE:
            return self[target.key]
        self.update(
            {parameter.key: reader(parameter)(self.outer) for parameter in target.parameters}
        )
        return self.call(target)

    def call(self, service: Member) -> feel.Value:
        return feel.call(self[service.key], [self[given.key] for given in service.parameters])


class _Frame:
    """A run as one member sees it, where its names differ from the run's keys."""

    __slots__ = ("links", "run")

    def __init__(self, run: Run, links: Mapping[str, Link]) -> None:
        self.run, self.links = run, links

    def __getitem__(self, name: str) -> feel.Value:
        link = self.links.get(name)
        if link is None:
            return self.run[name]
        if isinstance(link, Reference):
            return _column(self.run[link.member.key], link.output)
        return {inner: self.run[member.key] for inner, member in link.items()}


class Program:
    def __init__(
        self,
        graph: Graph,
        *,
        strict: bool = False,
        on_hit: OnHit | None = None,
        on_trace: OnTrace | None = None,
    ) -> None:
        self.graph = graph
        self._strict = strict
        self._listeners: dict[str, Any] = {"on_hit": on_hit, "on_trace": on_trace}
        self._steps: dict[Member, Step] = {}
        self._in_service = {
            key: member for key, member in graph.members.items() if not member.is_given
        }

    def run(self, outer: feel.Scope, local: Mapping[str, Member] | None = None) -> Run:
        run = Run()
        run.program, run.outer = self, outer
        run.local = self.graph.members if local is None else local
        return run

    def step(self, member: Member) -> Step:
        if (step := self._steps.get(member)) is None:
            step = self._steps[member] = self._compile(member)
        return step

    def bound(self) -> dict[str, feel.Evaluator]:
        """Each decision as a function of a scope that supplies inputs and sibling decisions."""
        decisions = self.graph.own(Kind.DECISION)
        siblings = set(decisions)
        local = {
            key: member
            for key, member in self.graph.members.items()
            if member not in siblings and not _is_read_as_it_is(member)
        }

        def bind(decision: Member) -> feel.Evaluator:
            step: Callable[[Any], feel.Value] = self.step(decision)
            if decision.is_given:
                return _failing(feel.Unknown, f"{decision!r} has no logic")
            if any(member.key in local for member, _ in decision.needs()):
                return lambda scope: step(self.run(scope, local))
            return step

        return {decision.name: bind(decision) for decision in decisions}

    def _compile(self, member: Member) -> Step:
        if fault := member.fault:
            if self._strict:
                return _failing(feel.Failed, fault.message)
            return _failing(type(fault), fault.message, fault.place, fault.help)
        if member.kind is Kind.SERVICE:
            return self._service(member)
        if member.logic is None:
            if self._strict:
                return self._recorded(member)
            read = reader(member)
            return lambda run: read(run.outer)
        return self.within(
            member, feel.compile_tree(self._listened(member.logic), strict=self._strict)
        )

    def within(self, member: Member, logic: feel.Evaluator) -> Step:
        """`logic`, reading names as that member does."""
        links = {name: link for name, link in member.links.items() if not _is_key(name, link)}
        return (lambda run: logic(_Frame(run, links))) if links else logic

    def _listened(self, part: Any) -> Any:
        """The tree, with this program's listeners on its tables."""
        if isinstance(part, tree.Native) and isinstance(part.build, TableLogic):
            return replace(part, build=replace(part.build, **self._listeners))
        if isinstance(part, tuple):
            return tuple(map(self._listened, part))
        if not isinstance(part, tree.Node) or isinstance(part, tree.Source | tree.Literal):
            return part
        return replace(
            part, **{f.name: self._listened(getattr(part, f.name)) for f in fields(part)}
        )

    def _recorded(self, member: Member) -> Step:
        if member.kind is Kind.DECISION:
            return _failing(feel.Unknown, f"{member!r} has no logic")
        if not _is_checked_when_read(member):
            return lambda run: run.outer[member.name]
        temporal, declared = is_temporal(member.type), member.type or types.ANY

        def read(run: Run) -> feel.Value:
            value = run.outer[member.name]
            if type(value) is feel.Opaque:
                return value
            value = read_temporal(value, declared) if temporal else value
            return feel.coerce(value, declared, strict=True)

        return read

    def _service(self, service: Member) -> Step:
        parameters = tuple(feel.Parameter(p.name, p.type) for p in service.parameters)
        keys = [parameter.key for parameter in service.parameters]
        shape = unwrapped(service.type)[0]
        returns = shape.returns if isinstance(shape, types.FunctionOf) else None

        def close_over(caller: Run) -> feel.Value:
            def call(*arguments: feel.Value) -> feel.Value:
                run = self.run(caller, self._in_service)
                run.update(zip(keys, arguments, strict=True))
                results = {output.name: run[output.key] for output in service.outputs}
                return next(iter(results.values())) if len(results) == 1 else results

            return feel.Function(parameters, call, returns)

        return close_over


def _is_checked_when_read(member: Member) -> bool:
    """Strict evaluation never walks a recorded structure, but it does check a single value."""
    shape, allowed = unwrapped(member.type)
    structured = isinstance(shape, types.ListOf | types.ContextOf)
    return not structured and (bool(allowed) or is_temporal(shape))


def _is_read_as_it_is(member: Member) -> bool:
    plain = member.key == member.name and not _is_checked_when_read(member)
    return member.kind is Kind.INPUT and plain and not member.fault


def _is_key(name: str, link: Link) -> bool:
    return isinstance(link, Reference) and link.member.key == name and link.output is None


def _column(result: feel.Value, output: str | None) -> feel.Value:
    if output is None:
        return result
    if isinstance(result, list):
        return [_column(row, output) for row in result]
    return result.get(output) if isinstance(result, dict) else None


def _failing(kind: Callable[..., Exception], *arguments: object) -> Callable[[Any], feel.Value]:
    def fail(scope: object) -> feel.Value:
        raise kind(*arguments)

    return fail
