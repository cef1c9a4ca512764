"""Function definitions, calls, and logic written in Python."""

from __future__ import annotations

from collections.abc import Sequence

from lab.feel import shapes, tree
from lab.feel.builtins import BUILTINS, Signature
from lab.feel.calls import invoke
from lab.feel.compiler import paths
from lab.feel.compiler.program import Boundary, Env, Operand, Program, codes
from lab.feel.faults import Fault
from lab.feel.limits import spend_on
from lab.feel.reads import may_pass_function
from lab.feel.values import Value


def definition(program: Program, node: tree.FunctionDefinition, env: Env) -> Operand:
    def body(variables: list[str]) -> Operand:
        bound = {p.name: Operand(code) for p, code in zip(node.parameters, variables, strict=True)}
        inside = env._replace(repeated=True, skip=None).within(Boundary()).within(bound)
        program.charge(f"spend({shapes.size(node.body)})")
        return program.value(node.body, inside)

    name, captured = program.function(len(node.parameters), body)
    parameters, returns = program.refer(node.parameters), program.refer(node.returns)
    return program.assign(f"Function({parameters}, partial({name}, {captured}), {returns})")


def call(program: Program, node: tree.Call, env: Env) -> Operand:
    target = shapes.bare(node.function)
    if not (isinstance(target, tree.Name) and target.name in BUILTINS):
        function = program.value(node.function, env)
        return _invoked(program, function, _arguments(program, node, env), node, env)
    arguments = _arguments(program, node, env)
    declared = node.function.names if isinstance(node.function, tree.Source) else env.declared
    if target.name not in declared and not _is_bound(target.name, env):
        return _builtin(program, target.name, arguments, node, env)
    # A function in scope hides the built-in, but an input that is called `date` does not.
    outer = env._replace(declared=frozenset([target.name]))
    function, result = paths.path(program, target, outer, lenient=True), program.variable()
    with program.block(f"if type({function.code}) is Function:"):
        program.line(f"{result} = {_invoked(program, function, arguments, node, env).code}")
    with program.block("else:"):
        program.line(f"{result} = {_builtin(program, target.name, arguments, node, env).code}")
    return Operand(result)


def native(program: Program, node: tree.Native, env: Env) -> Operand:
    bound, items = [], []
    for name in dict.fromkeys(path[0] for path in node.reads):
        contexts, variable = paths.resolve(name, env)
        if variable:
            bound.append(f"{program.refer(name)}: {paths.kept(program, variable).code}")
        if contexts:
            items.append(f"{program.refer(name)}: [{', '.join(item.fields for item in contexts)}]")
    scope = f"Overlay(scope, {{{', '.join(bound)}}}, {{{', '.join(items)}}})"
    program.metered |= env.repeated
    run = program.refer(node.build(program.strict))
    return program.assign(f"{run}({scope if bound or items else 'scope'})")


def _is_bound(name: str, env: Env) -> bool:
    return any(
        name in (layer if isinstance(layer, dict) else getattr(layer, "names", ()))
        for layer in env.layers
    )


def _arguments(program: Program, node: tree.Call, env: Env) -> list[Operand]:
    # In strict mode, a name that was never recorded must not pass for a built-in.
    certain = isinstance(node.function, tree.Name) and node.function.name in BUILTINS
    return [
        paths.function_or_value(program, argument, env)
        if (certain or not program.strict) and may_pass_function(node, at)
        else program.value(argument, env)
        for at, argument in enumerate(node.arguments)
    ]


def _invoked(
    program: Program, function: Operand, arguments: Sequence[Operand], node: tree.Call, env: Env
) -> Operand:
    program.metered = True
    given = f"{function.code}, [{codes(arguments)}], {program.refer(node.names)}"
    return program.attempt(f"{program.refer(invoke)}({given})", node.span, env)


def _builtin(
    program: Program, name: str, arguments: Sequence[Operand], node: tree.Call, env: Env
) -> Operand:
    try:
        signature, places = BUILTINS[name].select(len(arguments), node.names)
    except Fault as fault:
        return program.refuse(str(fault), node.span, env)
    run = program.refer(signature.run)
    if signature.clock:
        return program.attempt(
            f"{run}({program.site(node.span, env)}.clock(scope))", node.span, env
        )
    given = [program.constant(None) if place is None else arguments[place] for place in places]

    def fitted_run(*values: Value) -> Value:
        spend_on(*values)
        return signature.run(*[signature.slot(at).fit(value) for at, value in enumerate(values)])

    if folded := program.fold(fitted_run, given):
        return folded
    if env.repeated and not signature.instant:
        program.charge(f"spend_on({codes(given)})")
    fitted = ", ".join(_fitted(program, signature, at, operand) for at, operand in enumerate(given))
    return program.attempt(f"{run}({fitted})", node.span, env)


def _fitted(program: Program, signature: Signature, position: int, operand: Operand) -> str:
    slot, value = signature.slot(position), operand.code
    if type(operand.value) in slot.classes:
        return value
    classes, fit = program.refer(slot.classes), program.refer(slot.fit)
    return f"{value} if type({value}) in {classes} else {fit}({value})"
