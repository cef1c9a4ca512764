"""`lab amend`: one option for each kind of increment, applied in the order typed."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

from lab.errors import Place, UsageError
from lab.files import reading

if TYPE_CHECKING:
    from lab.activity.increments import Increment

One: TypeAlias = list[str] | None
Two: TypeAlias = list[tuple[str, str]] | None
Three: TypeAlias = list[tuple[str, str, str]] | None
Four: TypeAlias = list[tuple[str, str, str, str]] | None
Force: TypeAlias = Annotated[bool, typer.Option("--force", help="Replace the activity at --out.")]

_ORDER = "lab.amend.order"
_RULES, _TABLES, _STEPS, _REST = "Preconditions and criteria", "Tables", "Steps", "The rest"
# For each option whose values are one field each: the kind of increment, then those fields.
_PLAIN = {
    "require": "require step condition",
    "change_precondition": "change_precondition step old new",
    "remove_precondition": "remove_precondition step condition",
    "add_column": "add_column table expression",
    "add_rule": "add_rule table cells",
    "insert_rule": "add_rule table at cells",
    "change_rule": "change_rule table rule cells",
    "remove_rule": "remove_rule table rule",
    "set_cell": "set_cell table rule column text",
    "set": "set_parameter name value",
    "unset": "set_parameter name",
    **{f"remove_{n}": f"remove_{n} name" for n in ("criterion", "table", "item", "step", "skill")},
}


class AmendCommand(TyperCommand):
    """Notes the order of the options: removing a rule, for one, renumbers those after it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_ORDER] = [p.name for p in self.make_parser(ctx).parse_args(list(args))[2]]
        return super().parse_args(ctx, args)


def _option(panel: str, values: str, help: str = "") -> Any:
    return typer.Option(metavar=values, help=help, rich_help_panel=panel)


def amend(
    context: typer.Context,
    activity: Annotated[Path, typer.Argument(metavar="ACTIVITY")],
    out: Annotated[Path, typer.Option(metavar="ACTIVITY", help="A new folder, or the same one.")],
    force: Force = False,
    require: Annotated[Two, _option(_RULES, "STEP FEEL", "Add a precondition.")] = None,
    change_precondition: Annotated[Three, _option(_RULES, "STEP OLD NEW")] = None,
    remove_precondition: Annotated[Two, _option(_RULES, "STEP FEEL")] = None,
    add_criterion: Annotated[
        Three, _option(_RULES, "NAME LEVEL TEXT", "FEEL for L1 to L3, a sentence for L4 and L5.")
    ] = None,
    change_criterion: Annotated[Three, _option(_RULES, "NAME KEY VALUE")] = None,
    remove_criterion: Annotated[One, _option(_RULES, "NAME")] = None,
    add_table: Annotated[
        Three, _option(_TABLES, "NAME POLICY INPUTS", "Such as FIRST 'args.a | args.b'.")
    ] = None,
    remove_table: Annotated[One, _option(_TABLES, "NAME")] = None,
    add_column: Annotated[Two, _option(_TABLES, "TABLE FEEL")] = None,
    add_rule: Annotated[Two, _option(_TABLES, "TABLE CELLS", "Such as '> 5 | - -> true'.")] = None,
    insert_rule: Annotated[Three, _option(_TABLES, "TABLE RULE CELLS", "Count from 1.")] = None,
    change_rule: Annotated[Three, _option(_TABLES, "TABLE RULE CELLS")] = None,
    remove_rule: Annotated[Two, _option(_TABLES, "TABLE RULE")] = None,
    set_cell: Annotated[Four, _option(_TABLES, "TABLE RULE COLUMN FEEL")] = None,
    add_item: Annotated[
        Two, _option(_STEPS, "NAME KEYS", "For a case. Such as 'required = true'.")
    ] = None,
    change_item: Annotated[Two, _option(_STEPS, "NAME KEYS")] = None,
    remove_item: Annotated[One, _option(_STEPS, "NAME")] = None,
    add_step: Annotated[Two, _option(_STEPS, "NAME KEYS", "For a flow.")] = None,
    change_step: Annotated[Two, _option(_STEPS, "NAME KEYS")] = None,
    remove_step: Annotated[One, _option(_STEPS, "NAME")] = None,
    set: Annotated[Two, _option(_REST, "PARAMETER VALUE", "Such as harness.max_turns 40.")] = None,
    unset: Annotated[One, _option(_REST, "PARAMETER")] = None,
    set_skill: Annotated[One, _option(_REST, "DIR", "Add or replace a skill.")] = None,
    remove_skill: Annotated[One, _option(_REST, "NAME")] = None,
    increments: Annotated[One, _option(_REST, "FILE", "Increments as JSON.")] = None,
    refresh_manual: Annotated[
        bool,
        typer.Option("--refresh-manual", help="After an edit by hand.", rich_help_panel=_REST),
    ] = False,
) -> None:
    """Apply increments to an activity. Every option may repeat; they apply in the order typed."""
    from lab.api.library import open_activity

    given = list(_in_order(context))
    if not given and not refresh_manual:
        raise UsageError("there is nothing to amend", help="add an option: see `lab amend --help`")
    source = open_activity(activity)
    amended = source.amend(*given)
    amended = amended.refresh_manual() if refresh_manual else amended
    amended.save(out, force=force)
    for increment in given:
        done = any(increment is applied for applied in amended.increments)
        print(increment if done else f"{increment} (it is so already)")
    print(f"wrote {out}: {amended.name}, version {amended.manifest.version}")
    problems = amended.check()
    if errors := [problem for problem in problems if problem.severity == "error"]:
        print(f"warning: it fails `lab check {out}`: {errors[0].message}", file=sys.stderr)
    known = [problem.message for problem in source.check()] if problems else []
    for problem in problems:
        if problem.severity == "warning" and problem.message not in known:
            print(f"warning[{problem.code}]: {problem.message}", file=sys.stderr)


def _in_order(context: typer.Context) -> Iterator["Increment"]:
    values = {n: iter(v) for n, v in context.params.items() if isinstance(v, list | tuple)}
    for option in filter(values.__contains__, context.meta[_ORDER]):
        value = next(values[option])
        if option == "increments":
            yield from _from_file(Path(value))
        else:
            yield _increment(option, *((value,) if isinstance(value, str) else value))


def _increment(option: str, name: str, *values: str) -> "Increment":
    from lab.activity import increments

    if option == "set_skill":
        return increments.SetSkill.from_folder(name)
    kind, *keys = _PLAIN.get(option, "").split() or [option]
    fields: dict[str, Any] = dict(zip(keys, (name, *values), strict=False))
    if "cells" in fields:
        fields["cells"] = _cells(fields["cells"])
    if "value" in fields:
        fields["value"] = _value(fields["value"])
    return increments.KINDS[kind](**fields or {**_fields(option, *values), "name": name})


def _fields(option: str, *values: str) -> dict[str, Any]:
    """For the options whose values are not one field each."""
    if option == "add_criterion":
        level = values[0].upper()
        return {"level": level, "text" if level in ("L4", "L5") else "condition": values[1]}
    if option == "change_criterion":
        return {values[0]: values[1]}
    if option == "add_table":
        inputs, _, outputs = values[1].partition("->")
        named = _cells(outputs) if outputs.strip() else []
        return {"hit_policy": values[0], "inputs": _cells(inputs), "outputs": named}
    keys = _keys(values[0])
    if option == "add_step":
        return {"before": keys.pop("before", None), "fields": keys}
    return {"fields": keys} if option == "change_step" else keys


def _from_file(path: Path) -> list["Increment"]:
    from lab.activity import increments

    with reading("the file", path):
        return increments.loads(path.read_bytes(), file=str(path))


def _cells(text: str) -> list[str]:
    """Splits at each `|` or `->` that is not within a string."""
    cells = [""]
    for token in re.findall(r'"(?:\\.|[^"\\])*"|->|.', text, re.DOTALL):
        if token in ("|", "->"):
            cells.append("")
        else:
            cells[-1] += token
    return [cell.strip() for cell in cells]


def _keys(text: str) -> dict[str, Any]:
    """The inside of a TOML inline table."""
    import tomllib

    try:
        keys: dict[str, Any] = tomllib.loads(f"keys = {{{text}}}")["keys"]
    except tomllib.TOMLDecodeError:
        help = 'write them as in TOML: required = true, after = ["price"]'
        raise UsageError("cannot read the keys", Place(text=text), help) from None
    return keys


def _value(text: str) -> Any:
    """A TOML value, or else the text itself."""
    try:
        return _keys(f"value = {text}")["value"]
    except UsageError:
        return text
