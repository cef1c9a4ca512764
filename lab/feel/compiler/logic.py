"""Comparisons, three-valued logic, conditionals and unary tests."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from lab.feel import comparison, shapes, tree
from lab.feel.compiler import paths
from lab.feel.compiler.program import NOBODY, Env, Operand, Program
from lab.feel.faults import Span
from lab.feel.numbers import NUMBERS
from lab.feel.tree import INPUT, Node
from lab.feel.values import Value

_PYTHON = {"=": "==", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


class Part(NamedTuple):
    """One operand of `and` or `or`."""

    write: Callable[[Env], Operand]
    node: Node
    plain: bool = False
    """It is the node's own value, not a unary test made from it."""


class _Exit(NamedTuple):
    """The statement to run as soon as a comparison gives `decisive`."""

    decisive: bool
    statement: str


def compare(program: Program, node: tree.Compare, env: Env, early: _Exit | None = None) -> Operand:
    if node.operator in ("=", "!="):
        for subject, other in ((node.left, node.right), (node.right, node.left)):
            if shapes.is_null(other):
                value = paths.path(program, subject, env, lenient=True)
                return _compared(
                    program, node.operator, value, program.constant(None), node.span, env
                )
    left, right = program.value(node.left, env), program.value(node.right, env)
    return _compared(program, node.operator, left, right, node.span, env, early)


def between(program: Program, node: tree.Between, env: Env) -> Operand:
    interval = tree.Interval(node.low, node.high, True, True, span=node.span)
    return _test(program, program.value(node.value, env), interval, (), env)


def membership(program: Program, node: tree.In, env: Env) -> Operand:
    lenient = all(map(shapes.is_presence, node.tests))
    value = paths.path(program, node.value, env, lenient=lenient)
    if paths.resolve(INPUT, env)[1]:
        # In a cell such as `"a" in ?`, the question mark stays the cell's input.
        return any_test(program, value, node.tests, (), env)
    return any_test(program, value, node.tests, (INPUT,), env.within({INPUT: value}))


def junction(program: Program, node: tree.And | tree.Or, env: Env) -> Operand:
    return connect(program, parts_of(program, node.operands), isinstance(node, tree.Or), env)


def parts_of(program: Program, nodes: Sequence[Node]) -> list[Part]:
    return [Part(partial(program.value, node), node, plain=True) for node in nodes]


def connect(program: Program, parts: Sequence[Part], decisive: bool, env: Env) -> Operand:
    """`or` if true is `decisive`, else `and`."""
    if len(parts) == 1:
        return parts[0].write(env)
    if program.crowded:
        return program.aside(lambda: connect(program, parts, decisive, env))
    result = program.assign(str(not decisive))
    with program.block("while True:"):
        weigh(
            program,
            parts,
            decisive,
            result,
            f"{result.code} = {decisive}; break",
            env.without_skip(),
        )
        program.line("break")
    return result


def weigh(
    program: Program, parts: Sequence[Part], decisive: bool, result: Operand, leave: str, env: Env
) -> None:
    """Run `leave` at the first decisive part. Past the last, raise if any part was undecided."""
    held = program.assign("None").code if program.strict and len(parts) > 1 else None

    def write(part: Part) -> None:
        if part.plain and isinstance(part.node, tree.Compare) and not program.crowded:
            value = compare(program, part.node, env, _Exit(decisive, leave)).code
        else:
            value = part.write(env).code
        with program.block(f"if {value} is not {not decisive}:"):
            program.line(
                f"if {value} is {decisive}: {leave}",
                f"{result.code} = {program.site(part.node.span, env)}.truth({value})",
            )

    for part in parts:
        if held is None:
            write(part)
            continue
        with program.block("try:"):
            write(part)
        with program.block("except Undecided as undecided:"):
            if env.skip:
                program.line(f"if undecided.owner == {env.skip.owner}: {env.skip.statement}")
            program.line(f"{held} = graver({held}, undecided)")
    if held:
        program.line(f"if {held} is not None: raise {held}")


def conditional(program: Program, node: tree.If, env: Env) -> Operand:
    condition, result = program.value(node.condition, env).code, program.variable()
    site = program.site(node.condition.span, env)
    with program.block(f"if {condition} is True:"):
        program.line(f"{result} = {program.value(node.then, env).code}")
    if node.boxed:
        program.line(
            f"elif {condition} is not False and {condition} is not None:",
            f" {result} = {site}.truth({condition})",
        )
    with program.block("else:"):
        program.line(f"if {condition} is not False: {site}.truth({condition})")
        program.line(f"{result} = {program.value(node.otherwise, env).code}")
    return Operand(result)


def cell(
    program: Program, value: Operand, node: tree.UnaryTests, aliases: Collection[str], env: Env
) -> Operand:
    if not node.tests:
        return program.constant(True)
    env = env.within(dict.fromkeys(aliases, value))
    holds = any_test(program, value, node.tests, aliases, env, in_cell=True)
    if not node.negated:
        return holds
    return program.assign(f"None if {holds.code} is None else not {holds.code}")


def any_test(
    program: Program,
    value: Operand,
    tests: Sequence[Node],
    aliases: Collection[str],
    env: Env,
    *,
    in_cell: bool = False,
) -> Operand:
    options = [test.value for test in tests if isinstance(test, tree.Literal)]
    if len(options) == len(tests) > 1 and _one_kind(options):
        first, last = tests[0].span, tests[-1].span
        span = (first[0], last[1]) if first and last else None
        return _looked_up(program, comparison.equals_any, value, options, span, env)
    write = partial(_cell_test if in_cell else _test, program, value)
    return connect(
        program, [Part(partial(write, test, aliases), test) for test in tests], True, env
    )


def _cell_test(
    program: Program, value: Operand, test: Node, aliases: Collection[str], env: Env
) -> Operand:
    """In a cell, a condition that ignores the input stands by itself, unless that is a boolean."""
    standalone = shapes.is_condition(test) and not isinstance(test, tree.Literal | tree.Condition)
    if not standalone or shapes.is_partial(test) or shapes.mentions(test, aliases):
        return _test(program, value, test, aliases, env)
    holds = program.value(test, env).code
    return program.assign(f"{value.code} is {holds} if type({value.code}) is bool else {holds}")


def _test(
    program: Program, value: Operand, test: Node, aliases: Collection[str], env: Env
) -> Operand:
    def against(operator: str, operand: Node, env: Env) -> Operand:
        return _compared(program, operator, value, program.value(operand, env), test.span, env)

    match test:
        case tree.Literal():
            return against("=", test, env)
        case tree.Bound(operator, operand):
            return against(operator, operand, env)
        case tree.Interval(low, high, low_closed, high_closed):
            ends = ((">=" if low_closed else ">", low), ("<=" if high_closed else "<", high))
            return connect(
                program, [Part(partial(against, *end), test) for end in ends], False, env
            )
        case tree.And(operands) | tree.Or(operands) if shapes.is_partial(test):
            parts = [
                Part(partial(_cell_test, program, value, part, aliases), part) for part in operands
            ]
            return connect(program, parts, isinstance(test, tree.Or), env)
        case tree.Condition(operand):
            return _boolean(program, program.value(operand, env), test.span, env)
    other = program.value(test, env)
    if shapes.mentions(test, aliases):
        return _boolean(program, other, test.span, env)
    if type(other.value) is list and _one_kind(other.value):
        return _looked_up(program, comparison.satisfies, value, other.value, test.span, env)
    code = f"{program.refer(comparison.satisfies)}({value.code}, {other.code})"
    return program.attempt(code, test.span, env, _innermost(value, other))


def _boolean(program: Program, operand: Operand, span: Span | None, env: Env) -> Operand:
    value = operand.code
    return program.assign(
        f"{value} if type({value}) is bool else {program.site(span, env)}.truth({value})"
    )


def _looked_up(
    program: Program,
    operation: Callable[[Value, Value], bool],
    value: Operand,
    options: list[Value],
    span: Span | None,
    env: Env,
) -> Operand:
    fast = (
        f"{value.code} in {program.refer(frozenset(options))} if {_is_like(value.code, options[0])}"
    )
    slow = f"{program.refer(operation)}({value.code}, {program.refer(options)})"
    return program.attempt(f"{fast} else {slow}", span, env, value.owner)


def _compared(
    program: Program,
    operator: str,
    a: Operand,
    b: Operand,
    span: Span | None,
    env: Env,
    early: _Exit | None = None,
) -> Operand:
    operation, equality = comparison.COMPARISONS[operator], operator in ("=", "!=")
    if folded := program.fold(operation, [a, b]):
        return folded
    if equality and b.value is None:
        return program.assign(f"{a.code} {'is' if operator == '=' else 'is not'} None")
    fast, plain = f"{a.code} {_PYTHON[operator]} {b.code}", _both_plain(a, b, equality)
    if not plain:
        return _compared_slowly(program, operator, a, b, span, env)
    result = program.variable()
    with program.block(f"if {plain}:"):
        if early:
            program.line(f"if {'' if early.decisive else 'not '}{fast}: {early.statement}")
        program.line(f"{result} = {not early.decisive if early else fast}")
    with program.block("else:"):
        program.line(f"{result} = {_compared_slowly(program, operator, a, b, span, env).code}")
    return Operand(result)


def _compared_slowly(
    program: Program, operator: str, a: Operand, b: Operand, span: Span | None, env: Env
) -> Operand:
    # The two outcomes that are common in recorded data are spared the cost of an exception.
    code = f"{program.refer(comparison.COMPARISONS[operator])}({a.code}, {b.code})"
    if operator in comparison.ORDERINGS:
        if program.strict:
            code = f"None if {a.code} is None or {b.code} is None else {code}"
        return program.attempt(code, span, env)
    owner = _innermost(a, b)
    if env.skip and owner != NOBODY:
        unlike = f"{program.refer(comparison.unlike)}({a.code}, {b.code})"
        program.line(f"if {owner} == {env.skip.owner} and {unlike}: {env.skip.statement}")
    return program.attempt(code, span, env, owner)


def _both_plain(a: Operand, b: Operand, equality: bool) -> str | None:
    """Code that tells whether Python's own operator gives FEEL's answer."""
    for fixed, other in ((b, a), (a, b)):
        if fixed.known:
            plain = _one_kind([fixed.value]) or (equality and type(fixed.value) is bool)
            return _is_like(other.code, fixed.value) if plain else None
    strings, numbers = (
        f"{_is_like(a.code, like)} and {_is_like(b.code, like)}" for like in ("", 0)
    )
    return f"{strings} or {numbers}" if equality else f"{numbers} or {strings}"


def _is_like(code: str, example: Value) -> str:
    if type(example) in NUMBERS:
        return f"(type({code}) is int or type({code}) is Decimal)"
    return f"type({code}) is {'str' if type(example) is str else 'bool'}"


def _one_kind(values: list[Value]) -> bool:
    """Whether they are all strings or all numbers."""
    classes = set(map(type, values))
    return bool(classes) and (classes == {str} or classes <= NUMBERS)


def _innermost(a: Operand, b: Operand) -> str:
    owners = [owner for owner in (a.owner, b.owner) if owner != NOBODY]
    return f"max({a.owner}, {b.owner})" if len(owners) == 2 else (*owners, NOBODY)[0]
