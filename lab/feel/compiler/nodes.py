"""What is written for each kind of node, and the ways into the compiler."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from lab.feel import access, arithmetic, comparison, iso8601, limits, tree, types
from lab.feel.compiler import functions, logic, loops, paths
from lab.feel.compiler.program import ARGUMENT, Env, Operand, Program, Unfinished, codes
from lab.feel.compiler.runtime import Site
from lab.feel.tree import INPUT, Node
from lab.feel.values import KINDS, VARIABLE, Evaluator, Opaque, Range, Scope, Value, brief


def compile_tree(node: Node, *, strict: bool = False, lenient: bool = False) -> Evaluator:
    """A function from a scope to the tree's value. If `lenient`, an absent path is null."""
    return _compiled(
        node, strict, "scope", lambda program: paths.path(program, node, Env(), lenient=lenient)
    )


def compile_tests(
    source: tree.Source, tests: tree.UnaryTests, aliases: Collection[str], strict: bool
) -> Callable[[Value, Scope], bool | None]:
    def write(program: Program) -> Operand:
        return logic.cell(program, Operand(ARGUMENT), tests, aliases, paths.entering(source, Env()))

    return _compiled(source, strict, f"{ARGUMENT}, scope", write)


def constant(node: Node) -> Value:
    """The value of a tree that reads nothing and cannot fail, or else `VARIABLE`."""
    if isinstance(node, tree.Literal):
        return node.value
    try:
        with limits.folding():
            return Program(False, _write).value(node, Env()).value
    except limits.Exceeded:
        return VARIABLE


def _compiled(
    node: Node, strict: bool, parameters: str, write: Callable[[Program], Operand]
) -> Callable[..., Value]:
    program = Program(strict, _write)
    text, span = (node.text, node.tree.span) if isinstance(node, tree.Source) else (None, None)
    whole = Site(strict, text, span)
    try:
        with limits.folding():
            result = write(program)
        if program.is_constant(result):
            return lambda *_: result.value
        return program.build(parameters, result, whole)
    except limits.Exceeded as error:
        reason = str(error)
        return lambda *_: whole.limit(limits.Exceeded(reason))


def _write(program: Program, node: Node, env: Env) -> Operand:
    return _WRITERS[type(node)](program, node, env)


def _applied(operation: Callable[[Any], Callable[..., Value]]) -> Callable[..., Operand]:
    """A writer that applies `operation(node)` to the values of the node's children."""

    def write(program: Program, node: Node, env: Env) -> Operand:
        operands = [program.value(child, env) for child in tree.children(node)]
        return program.apply(operation(node), operands, node.span, env)

    return write


def _arithmetic(program: Program, node: tree.Arithmetic, env: Env) -> Operand:
    result = program.value(node.operands[0], env)
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        operands = [result, program.value(operand, env)]
        result = program.apply(arithmetic.OPERATORS[operator], operands, node.span, env)
    return result


def _coerce(program: Program, node: tree.Coerce, env: Env) -> Operand:
    operand, convert = program.value(node.operand, env), partial(types.convert, type=node.type)
    if operand.known or not isinstance(node.type, types.Simple):
        return program.apply(convert, [operand], node.span, env)
    fitting = program.refer({kind for kind, name in KINDS.items() if name == node.type.name})
    value = operand.code
    code = f"{value} if type({value}) in {fitting} else {program.refer(convert)}({value})"
    return program.attempt(code, node.span, env)


def _instance_of(program: Program, node: tree.InstanceOf, env: Env) -> Operand:
    operand, test = program.value(node.value, env), partial(types.is_instance, type=node.type)
    if operand.known or not isinstance(node.type, types.Simple) or node.type == types.ANY:
        return program.apply(test, [operand], node.span, env)
    plain = {kind: name == node.type.name for kind, name in KINDS.items() if kind is not Opaque}
    answers, kind = program.refer(plain), f"type({operand.code})"
    code = f"{answers}[{kind}] if {kind} in {answers} else {program.refer(test)}({operand.code})"
    return program.attempt(code, node.span, env)


def _list(program: Program, node: tree.List, env: Env) -> Operand:
    items = [program.value(item, env) for item in node.items]
    return program.fold(lambda *values: list(values), items) or program.assign(f"[{codes(items)}]")


def _context(program: Program, node: tree.Context, env: Env) -> Operand:
    names = [name for name, _ in node.entries]
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        return program.refuse(f"the key {brief(repeated)} appears twice", node.span, env)
    # Entries can share one another, and so grow far beyond the text that makes them.
    program.metered = True
    context, entries = program.assign("{}"), dict[str, Operand]()
    inside = env.within(Unfinished(context.code, frozenset(names))).within(entries)
    for name, child in node.entries:
        write = program.value if program.strict else partial(paths.function_or_value, program)
        entry = write(child, inside)
        entries[name] = Operand(entry.code, entry.value)
        program.line(f"{context.code}[{program.refer(name)}] = {entry.code}")
    if node.result:
        return program.value(node.result, inside)
    folded = program.fold(
        lambda *values: dict(zip(names, values, strict=True)), [*entries.values()]
    )
    return folded or context


def _empty(program: Program, node: tree.Empty, env: Env) -> Operand:
    operand = paths.path(program, node.operand, env, lenient=True)
    return program.apply(access.is_empty, [operand], node.span, env)


def _unary_tests(program: Program, node: tree.UnaryTests, env: Env) -> Operand:
    return logic.cell(program, program.value(tree.Name(INPUT), env), node, (INPUT,), env)


def _external(program: Program, node: tree.External, env: Env) -> Operand:
    return program.refuse("external functions, in Java or PMML, are not supported", node.span, env)


_WRITERS: dict[type, Callable[[Program, Any, Env], Operand]] = {
    tree.Literal: lambda program, node, env: program.constant(node.value),
    tree.Source: lambda program, node, env: program.value(node.tree, paths.entering(node, env)),
    tree.TemporalLiteral: _applied(lambda node: partial(iso8601.read_temporal, node.text)),
    tree.Negate: _applied(lambda node: arithmetic.negate),
    tree.InstanceOf: _instance_of,
    tree.Coerce: _coerce,
    tree.Bound: _applied(lambda node: partial(Range.bounded, node.operator)),
    tree.Interval: _applied(
        lambda node: partial(
            comparison.interval, low_closed=node.low_closed, high_closed=node.high_closed
        )
    ),
    tree.Arithmetic: _arithmetic,
    tree.List: _list,
    tree.Context: _context,
    tree.Empty: _empty,
    tree.External: _external,
    tree.UnaryTests: _unary_tests,
    tree.Name: paths.path,
    tree.Field: paths.path,
    tree.Compare: logic.compare,
    tree.Between: logic.between,
    tree.In: logic.membership,
    tree.And: logic.junction,
    tree.Or: logic.junction,
    tree.If: logic.conditional,
    tree.Filter: loops.filtered,
    tree.For: loops.iterated,
    tree.Quantified: loops.quantified,
    tree.FunctionDefinition: functions.definition,
    tree.Call: functions.call,
    tree.Native: functions.native,
}
