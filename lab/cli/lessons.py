"""`lab lesson`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lab.cli.options import AsJson, By, Reason
from lab.cli.printing import print_json, print_table, say, when
from lab.errors import DatasetError

if TYPE_CHECKING:
    from lab.tracking.lessons import KeptLesson

commands = typer.Typer(no_args_is_help=True)

_Id = Annotated[str, Argument(metavar="ID", help="As `lab lesson list` shows it.")]


@commands.command("list")
def list_lessons(
    activity: Annotated[str | None, Argument(help="An activity's name. Default: all.")] = None,
    layer: Annotated[str | None, Option(help="fact, pattern, verdict or method.")] = None,
    everything: Annotated[bool, Option("--all", help="Pruned and superseded ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what distillation has learned, oldest first."""
    from lab.api.lessons import lessons

    found = lessons(activity, layer=layer, everything=everything)
    if as_json:
        print_json([_record(kept) for kept in found])
        return
    rows = []
    for kept in found:
        each = kept.lesson
        rows.append((each.id, each.activity, each.layer, kept.status, each.statement))
    print_table(("id", "activity", "layer", "status", "statement"), rows, "There is no lesson.")


@commands.command()
def show(id: _Id, as_json: AsJson = False) -> None:
    """Show a lesson, the entries that it rests on, and the proposals that it led to."""
    from lab.api import lessons
    from lab.api.proposals import proposals

    kept = lessons.lesson(id)
    lesson, source = kept.lesson, kept.lesson.source
    led_to = {p.id: p.status for p in proposals(lesson.activity) if lesson.id in p.lessons}
    if as_json:
        print_json(_record(kept) | {"proposals": led_to})
        return
    pruned = f" by {kept.pruned_by}: {kept.reason}".rstrip(": ") if kept.pruned_by else ""
    say(f"{lesson.id}  {lesson.activity}  {lesson.layer}  {kept.status}{pruned}", "")
    say(*lesson.statement.splitlines(), "")
    say(f"Distilled {when(lesson.time)} ({source.trigger}), confidence {lesson.confidence:.2f}")
    for heading, items in (
        ("Scope", lesson.scope),
        ("Supersedes", lesson.supersedes),
        ("Increment", [json.dumps(each, ensure_ascii=False) for each in lesson.increment]),
        ("Proposals", [f"{id} ({status})" for id, status in led_to.items()]),
    ):
        if items:
            say(f"{heading}: {', '.join(items)}")
    try:
        told, where = lessons.evidence(lesson), f" in {source.dataset}" * bool(source.dataset)
    except DatasetError as error:
        told, where = {}, f" in {source.dataset} ({error.message})"
    say(f"Evidence{where}:", *(f"  {id}  {told.get(id, '')}".rstrip() for id in lesson.evidence))


@commands.command()
def prune(id: _Id, by: By, reason: Reason = "") -> None:
    """Take a lesson out for good. Agents no longer read it."""
    from lab.api.lessons import prune

    prune(id, by=by, reason=reason)
    say(f"{id} is pruned.")


def _record(kept: "KeptLesson") -> dict[str, Any]:
    fate = {"status": kept.status, "pruned_by": kept.pruned_by, "reason": kept.reason}
    return kept.lesson.model_dump(mode="json") | fate
