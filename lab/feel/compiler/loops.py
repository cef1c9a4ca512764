"""Filters, quantifiers and `for`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from lab.feel import access, indexes, shapes, tree
from lab.feel.compiler import logic, paths
from lab.feel.compiler.program import NOBODY, Env, Item, Operand, Program, Skip
from lab.feel.tree import Node
from lab.feel.values import Evaluator, Path

_ALONE = tree.Name(indexes.ALONE)


def filtered(program: Program, node: tree.Filter, env: Env) -> Operand:
    base = node.base
    if not paths.is_index(node):
        return _select(program, node, None, env)
    at_an_end = node.selector in (tree.Literal(1), tree.Literal(-1))
    if at_an_end and isinstance(base, tree.Filter) and shapes.is_condition(base.selector):
        return _select(program, base, node, env)
    return paths.indexed(program, node, _unkept(program, base, env), env)


def quantified(program: Program, node: tree.Quantified, env: Env) -> Operand:
    first, *rest = node.iterations
    condition = replace(node, iterations=tuple(rest)) if rest else node.condition
    some = node.quantifier == "some"
    items = _domain(program, first, env)
    result, item = program.assign("None").code, program.variable()
    miss = "continue" if some else f"{result} = False; break"
    inside = _inside(program, env, miss)
    inside = inside.within({first.name: Operand(item, owner=_owner(program, inside))})

    def judge() -> None:
        if node.boxed and not shapes.is_condition(condition):
            verdict = program.value(condition, inside).code
            site = program.site(condition.span, env)
            program.line(
                f"if {verdict} is False: {miss}",
                f"if {verdict} is not True and {verdict} is not None: "
                f"{result} = {site}.truth({verdict}); break",
            )
        else:
            verdict = _predicate(program, condition, miss, inside)
        program.line(f"if {verdict} is None: {result} = None")
        if some:
            program.line(f"else: {result} = True; break")

    with program.block(f"if {items} is not None:"):
        _meter(program, items, condition, env, always=first.end is not None)
        program.line(f"{result} = {not some}")
        held = program.assign("None").code
        if not node.boxed and first.end is None and _may_be_indexed(program, first.source):
            alone = replace(node, iterations=(replace(first, source=_ALONE), *rest))
            probes = _probes(condition, first.name, env) if some else []
            _narrow(program, items, probes, False, _sieve(alone, not some, env))
        with program.block(f"for {item} in {items}:"):
            _for_item(program, judge, inside, f"{held} = graver({held}, undecided)")
        program.line("else:", f" if {held} is not None: raise {held}")
    return Operand(result)


def iterated(program: Program, node: tree.For, env: Env) -> Operand:
    results = program.assign("[]")
    program.growing.add(results.code)
    return _iterate(program, node.iterations, node.body, results, env)


def _iterate(
    program: Program, iterations: Sequence[tree.Iteration], body: Node, results: Operand, env: Env
) -> Operand:
    """Append to `results`. Gives them, or null if there is something that cannot be iterated."""
    if program.crowded:
        return program.aside(
            lambda: _iterate(program, iterations, body, results, env.without_skip())
        )
    first, *rest = iterations
    items = _domain(program, first, env)
    outcome, item = program.assign("None"), program.variable()
    inside = env._replace(repeated=True, skip=None).within({first.name: Operand(item)})
    with program.block(f"if {items} is not None:"):
        _meter(program, items, rest[0] if rest else body, env, always=True)
        if not rest:
            program.line(f"allow_items(len({results.code}) + len({items}))")
        with program.block(f"for {item} in {items}:"):
            if rest:
                program.line(
                    f"if {_iterate(program, rest, body, results, inside).code} is None: break"
                )
            else:
                value = program.value(body, inside.within({"partial": results}))
                program.line(f"{results.code}.append({value.code})")
        program.line(f"else: {outcome.code} = {results.code}")
    return outcome


def _select(program: Program, node: tree.Filter, end: tree.Filter | None, env: Env) -> Operand:
    """The items that match or, given the index `end`, only the first or last of them."""
    base = _unkept(program, node.base, env)
    as_list = f"{program.refer(access.as_list)}({base.code})"
    listed = f"{base.code} if type({base.code}) is list else {as_list}"
    items = program.attempt(listed, node.base.span, env).code
    result, item, fields = program.assign("None").code, program.variable(), program.variable()
    inside = _inside(program, env, "continue")
    inside = inside.within(Item(Operand(item, owner=_owner(program, inside)), fields))
    known_condition = shapes.is_condition(node.selector)

    def judge() -> None:
        program.line(f"{fields} = {item} if type({item}) is dict else NO_FIELDS")
        if known_condition:
            matches = _predicate(program, node.selector, "continue", inside)
        else:
            matches = _selector(program, node, items, result, inside)
        program.line(
            f"if {matches}: "
            + (f"{result}.append({item})" if end is None else f"{result} = [{item}]; break")
        )

    order = items if known_condition or node.boxed else f"{items} or NO_ITEM"
    if end and end.selector == tree.Literal(-1):
        order = f"reversed({items})"
    with program.block(f"if {items} is not None:"):
        if known_condition:
            _meter(program, items, node.selector, env)
        program.line(f"{result} = []")
        if known_condition and _may_be_indexed(program, node.base):
            probes = _probes(node.selector, None, env)
            is_whole = len(shapes.conjuncts(node.selector)) == len(probes)
            sieve = _sieve(replace(node, base=_ALONE), [], env)
            sure = _narrow(program, items, probes, is_whole, sieve)
            if end is None:
                # Not copied: like the indexed list itself, it grows only between evaluations.
                program.line(f"if {sure}: {result} = {items}; {items} = ()")
        with program.block(f"for {item} in {order}:"):
            _for_item(program, judge, inside, "raise")
    if end is None:
        return Operand(result, owner=base.owner)
    at = f"{program.refer(access.item_at)}({result}, {program.value(end.selector, env).code})"
    return program.attempt(f"{result}[0] if {result} else {at}", end.span, env)._replace(
        owner=base.owner
    )


def _probes(condition: Node, variable: str | None, env: Env) -> list[indexes.Probe]:
    """The tests for equality that open a condition on `variable`, or on a filter's item."""

    def is_free(path: Path) -> bool:
        return path[0] not in (variable, "item") and paths.resolve(path[0], env) == ([], None)

    probes = []
    for test in shapes.conjuncts(condition):
        if not isinstance(test, tree.Compare) or test.operator != "=":
            break
        field, path = tree.path_of(test.left) or (), tree.path_of(test.right) or ()
        if variable:
            field = field[1:] if field[:1] == (variable,) else ()
        literal = test.right.value if isinstance(test.right, tree.Literal) else None
        if not field or field[0] == "item" or not (is_free(path) if path else literal is not None):
            break
        probes.append(indexes.Probe(field, literal, path))
    return probes


def _may_be_indexed(program: Program, source: Node) -> bool:
    return program.strict and isinstance(source, tree.Name) and source != _ALONE


def _sieve(loop: Node, idle: object, env: Env) -> indexes.Sieve | None:
    """None if the loop reads a variable that is bound around it."""
    names = {node.name for node in tree.walk(loop) if isinstance(node, tree.Name)}
    has_logic = any(isinstance(node, tree.Native) for node in tree.walk(loop))
    if has_logic or any(paths.resolve(name, env) != ([], None) for name in names):
        return None

    @cache
    def compiled() -> Evaluator:
        from lab.feel.compiler.nodes import compile_tree  # which imports this module

        return compile_tree(tree.Source(loop, env.text or "", env.declared), strict=True)

    return indexes.Sieve(compiled, idle)


def _narrow(
    program: Program,
    items: str,
    probes: list[indexes.Probe],
    is_whole: bool,
    sieve: indexes.Sieve | None,
) -> str:
    """Leaves in `items` those that can matter. Gives the variable that says if all surely do."""
    sure, tests = program.assign("False").code, program.refer((probes, is_whole, sieve))
    lookup = f"{program.refer(indexes.narrowed)}(scope, {items}, *{tests})"
    program.line(
        f"if type({items}) is list and len({items}) > {indexes.LONG}: {items}, {sure} = {lookup}"
    )
    return sure


def _selector(program: Program, node: tree.Filter, items: str, result: str, env: Env) -> str:
    """A selector that only evaluation shows to be an index or a condition."""
    program.charge(f"spend({shapes.size(node.selector)})")
    value = program.value(node.selector, env).code
    site = program.site(node.selector.span, env)
    with program.block(f"if type({value}) is not bool and {value} is not None:"):
        if node.boxed:
            program.line(f"{result} = {site}.truth({value}); break")
        else:
            with program.block(f"if type({value}) in NUMBERS:"):
                found = program.apply(
                    access.item_at, [Operand(items), Operand(value)], node.span, env
                )
                program.line(f"{result} = {found.code}; break")
            program.line(f"{site}.truth({value})")
    return f"{value} is True and {items}"


def _predicate(program: Program, condition: Node, miss: str, env: Env) -> str:
    """Run `miss` unless the condition is true or null. Gives the variable that says which."""
    verdict = program.assign("True")
    logic.weigh(
        program, logic.parts_of(program, shapes.conjuncts(condition)), False, verdict, miss, env
    )
    return verdict.code


def _for_item(program: Program, judge: Callable[[], None], env: Env, otherwise: str) -> None:
    """Judge one item. In strict mode, one that lacks a field asked of it is passed over."""
    if env.skip is None:
        judge()
        return
    with program.block("try:"):
        judge()
    with program.block("except Undecided as undecided:"):
        program.line(f"if undecided.owner == {env.skip.owner}: {env.skip.statement}", otherwise)


def _inside(program: Program, env: Env, miss: str) -> Env:
    depth = env.depth + 1
    return env._replace(
        depth=depth, repeated=True, skip=Skip(str(depth), miss) if program.strict else None
    )


def _owner(program: Program, env: Env) -> str:
    return str(env.depth) if program.strict else NOBODY


def _unkept(program: Program, node: Node, env: Env) -> Operand:
    """A list that is only looked into, so that `partial` need not be copied."""
    if isinstance(node, tree.Name):
        contexts, variable = paths.resolve(node.name, env)
        if variable and not contexts:
            return variable
    return program.value(node, env)


def _domain(program: Program, iteration: tree.Iteration, env: Env) -> str:
    source = program.value(iteration.source, env).code
    if iteration.end is None:
        code = f"{source} if type({source}) is list else {program.refer(access.domain)}({source})"
    else:
        code = (
            f"{program.refer(access.sequence)}({source}, {program.value(iteration.end, env).code})"
        )
    return program.attempt(code, iteration.span, env).code


def _meter(program: Program, items: str, body: Node, env: Env, *, always: bool = False) -> None:
    """One pass over the data is bounded by the data. Anything more is charged for."""
    if always or env.repeated:
        program.charge(f"spend(len({items}) * {shapes.size(body)})")
