"""Holds an example that cannot run here to the real commands and calls."""

import ast
import inspect
import pkgutil
from functools import cache

import typer

import lab
from lab.cli.app import app


@cache
def commands():
    """Each command, by its words."""

    def under(command, words):
        if not hasattr(command, "commands"):
            yield words, command
        for name, child in getattr(command, "commands", {}).items():
            yield from under(child, (*words, name))

    return dict(under(typer.main.get_command(app), ("lab",)))


def options(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts)}


def parse_command(words):
    """Raises what the command would for its arguments, and does not run it."""
    name = next(name for name in commands() if tuple(words[: len(name)]) == name)
    commands()[name].make_context(" ".join(name), words[len(name) :])


def resolve(dotted):
    """What a name such as `lab.host.Mock` stands for."""
    found = lab
    for name in dotted.split(".")[1:]:
        if not hasattr(found, name):
            return pkgutil.resolve_name(dotted)
        found = getattr(found, name)
    return found


def bind_calls(statement):
    """Raises unless each call of a `lab.` name fits its signature."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)).startswith("lab."):
            keywords = {keyword.arg: keyword for keyword in node.keywords}
            inspect.signature(resolve(name)).bind(*node.args, **keywords)


def returned_by(call):
    """The class that a call of a `lab.` function gives."""
    function = resolve(ast.unparse(call.func))
    return inspect.get_annotations(function, eval_str=True)["return"]


def has_attribute(kind, name):
    return hasattr(kind, name) or any(name in inspect.get_annotations(k) for k in kind.__mro__)
