"""Names and paths: where a name is found, and what happens where it is not."""

from __future__ import annotations

from collections.abc import Sequence

from lab.feel import access, tree
from lab.feel.builtins import BUILTINS
from lab.feel.compiler.program import NOBODY, Boundary, Env, Item, Operand, Program, Unfinished
from lab.feel.compiler.runtime import Site
from lab.feel.faults import Fault
from lab.feel.numbers import NUMBERS
from lab.feel.tree import Node
from lab.feel.values import ABSENT, Value


def path(program: Program, node: Node, env: Env, *, lenient: bool = False) -> Operand:
    """A node and the fields read from it. If `lenient`, what is absent along the way is null."""
    steps: list[tree.Field] = []
    while isinstance(node, tree.Field):
        steps.append(node)
        node = node.base
    sites = [Site(program.strict, env.text, step.span, step.name, lenient) for step in steps[::-1]]
    if isinstance(node, tree.Name):
        return _named(
            program, Site(program.strict, env.text, node.span, node.name, lenient), sites, env
        )
    if isinstance(node, tree.Source):
        base = path(program, node.tree, entering(node, env), lenient=lenient)
    elif lenient and isinstance(node, tree.Filter) and is_index(node) and not program.crowded:
        base = indexed(program, node, path(program, node.base, env, lenient=True), env)
    else:
        base = program.value(node, env)
    return _fields(program, base, sites, env)


def entering(source: tree.Source, env: Env) -> Env:
    return env._replace(text=source.text, declared=source.names or env.declared)


def is_index(node: tree.Filter) -> bool:
    selector = node.selector
    return isinstance(selector, tree.Literal) and type(selector.value) in NUMBERS and not node.boxed


def indexed(program: Program, node: tree.Filter, base: Operand, env: Env) -> Operand:
    position = program.value(node.selector, env)
    return program.apply(access.item_at, [base, position], node.span, env)._replace(
        owner=base.owner
    )


def resolve(name: str, env: Env) -> tuple[list[Item], Operand | None]:
    """The contexts that may hold the name, innermost first, and else the variable that does."""
    contexts: list[Item] = []
    crossed = False

    def seen(operand: Operand) -> Operand:
        # A function may be called from anywhere, so it cannot rule out an item.
        return operand._replace(owner=NOBODY) if crossed else operand

    for layer in reversed(env.layers):
        if isinstance(layer, dict):
            if name in layer:
                return contexts, seen(layer[name])
        elif isinstance(layer, Item):
            contexts.append(Item(seen(layer.operand), layer.fields))
            if name == "item":
                return contexts, seen(layer.operand)
        elif isinstance(layer, Unfinished):
            if crossed and name in layer.names:
                contexts.append(Item(Operand(layer.code), layer.code))
        else:
            crossed = isinstance(layer, Boundary)
    return contexts, None


def kept(program: Program, variable: Operand) -> Operand:
    """The variable's present value, safe to keep even if it is a list that is still growing."""
    if variable.code not in program.growing:
        return variable
    program.charge(f"spend(len({variable.code}) // 8)")
    return program.assign(f"{variable.code}[:]")


def function_or_value(program: Program, node: Node, env: Env) -> Operand:
    """A value in a place where a built-in's name, if nothing else bears it, is that function."""
    if not isinstance(node, tree.Name) or node.name not in BUILTINS or node.name in env.declared:
        return program.value(node, env)
    if resolve(node.name, env) != ([], None):
        return program.value(node, env)
    return _from_scope(program, node.name, program.refer(BUILTINS[node.name].as_value()))


def _named(program: Program, root: Site, sites: list[Site], env: Env) -> Operand:
    contexts, variable = resolve(root.name, env)
    if not contexts:
        return _outer(program, root, variable, sites, env)
    key, result = program.refer(root.name), program.variable()
    owner = program.variable() if program.strict else NOBODY

    def keep(operand: Operand) -> None:
        program.line(f"{result} = {operand.code}")
        if program.strict:
            program.line(f"{owner} = {operand.owner}")

    for at, (item, fields) in enumerate(contexts):
        with program.block(f"{'elif' if at else 'if'} {key} in {fields}:"):
            found = program.assign(f"{fields}[{key}]") if sites else Operand(f"{fields}[{key}]")
            keep(_fields(program, found._replace(owner=item.owner), sites, env))
    with program.block("else:"):
        if variable or root.name in env.declared:
            keep(_outer(program, root, variable, sites, env))
        else:
            keep(_fields(program, _undeclared(program, root, contexts[0].operand, env), sites, env))
    return Operand(result, owner=owner)


def _outer(
    program: Program, root: Site, variable: Operand | None, sites: list[Site], env: Env
) -> Operand:
    if variable:
        return _fields(program, kept(program, variable), sites, env)
    if not env.repeated:
        return _fields(program, _scoped(program, root), sites, env)
    memo = program.memo()
    with program.block(f"if {memo} is UNREAD:"):
        program.line(f"{memo} = {_fields(program, _scoped(program, root), sites, env).code}")
    return Operand(memo)


def _scoped(program: Program, root: Site) -> Operand:
    absent = "None" if root.lenient else f"{program.refer(root)}.absent()"
    return _from_scope(program, root.name, absent)


def _from_scope(program: Program, name: str, otherwise: str) -> Operand:
    result = program.variable()
    program.line(
        f"try: {result} = scope[{program.refer(name)}]", f"except KeyError: {result} = {otherwise}"
    )
    return Operand(result)


def _undeclared(program: Program, root: Site, item: Operand, env: Env) -> Operand:
    """A name in a filter that the item lacks. Unless the scope has it, it was meant as a field."""
    memo = program.memo()
    with program.block(f"if {memo} is UNREAD:"):
        program.line(f"{memo} = {_from_scope(program, root.name, 'ABSENT').code}")
    result = program.assign(memo)
    with program.block(f"if {memo} is ABSENT:"):
        if env.skip and env.skip.owner == item.owner and not root.lenient:
            program.line(f"if type({item.code}) is dict: {env.skip.statement}")
        program.line(
            f"{result.code} = {program.refer(root)}.absent_from({item.code}, {item.owner})"
        )
    return result


def _fields(program: Program, base: Operand, sites: Sequence[Site], env: Env) -> Operand:
    if not sites:
        return base
    if folded := program.fold(lambda value: _constant_fields(value, sites), [base]):
        return folded
    if base.owner == NOBODY and not sites[0].lenient:
        # These are nearly always there, and a `try` costs nothing until they are not.
        result, keys = (
            program.variable(),
            "".join(f"[{program.refer(site.name)}]" for site in sites),
        )
        program.line(
            f"try: {result} = {base.code}{keys}",
            f"except NOT_THERE: {result} = follow({base.code}, {program.refer(sites)}, 0)",
        )
        return Operand(result)
    for site in sites:
        base = _likely_absent(program, base, site, env)
    return base


def _likely_absent(program: Program, base: Operand, site: Site, env: Env) -> Operand:
    value, key, place = base.code, program.refer(site.name), program.refer(site)
    result = program.variable()
    if site.lenient:
        program.line(
            f"{result} = {value}.get({key}) if type({value}) is dict else {place}.field({value})"
        )
    elif env.skip and env.skip.owner == base.owner:
        program.line(
            f"if type({value}) is dict:",
            f" if {key} not in {value}: {env.skip.statement}",
            f" {result} = {value}[{key}]",
            f"elif type({value}) is str or ({result} := {place}.probe({value})) is ABSENT:",
            f" {env.skip.statement}",
        )
    else:
        found = f"{value}[{key}] if type({value}) is dict and {key} in {value}"
        program.line(f"{result} = {found} else {place}.field({value}, {base.owner})")
    return Operand(result, owner=base.owner)


def _constant_fields(value: Value, sites: Sequence[Site]) -> Value:
    for site in sites:
        if (value := access.field(value, site.name, ABSENT)) is ABSENT:
            raise Fault
    return value
