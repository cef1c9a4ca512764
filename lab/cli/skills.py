"""`lab skill eval`, `compare`, `case` and `check`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.calling import calling, counter
from lab.cli.options import Tasks, Track
from lab.cli.shared_options import Command, with_options
from lab.text import counted

commands = typer.Typer(no_args_is_help=True)

_SKILL = "A skill's folder, or a folder or activity that holds it."
_MODEL = "As litellm names it, or NAME@URL."

Evals = Annotated[Path, typer.Argument(help="The cases: shadow evals, or a common evals.json.")]
Out = Annotated[Path, typer.Option(help="Where the results and the cache go.")]


@dataclass(frozen=True)
class _Trials:
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another model, to grade the expectations.")
    ] = None
    repeats: Annotated[int, typer.Option(help="How many times each case is run.")] = 1
    case: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this case. May repeat.")
    ] = None
    constrain: Annotated[
        bool, typer.Option("--constrain", help="Ask the server to hold answers to a JSON schema.")
    ] = False


def _trying(command: Command) -> Command:
    """Tracking is left to the command, so that a store in trouble cannot hide the summary."""

    def keywords(case: list[str] | None, **others: Any) -> dict[str, Any]:
        return others | {"cases": case or (), "track": False, "progress": counter("trials")}

    return calling(with_options(command, "trials", _Trials, keywords))


@commands.command("eval")
@_trying
def evaluate(
    evals: Evals,
    skill: Annotated[str, typer.Option(metavar="DIR", help=_SKILL)],
    model: Annotated[str, typer.Option(metavar="NAME", help=_MODEL)],
    out: Out,
    trials: Any,
    door: Any,
    track: Track = True,
) -> None:
    """Grade a skill on a model; nothing is sent to anyone. Exits 0, 1 or 3, as the gate does."""
    from lab.api.skills import eval_skill, track_eval

    door = door.caching_in(out)
    result = eval_skill(evals, skill, model, out=out, door=door, **trials)
    _finish(result, out, door, track_eval if track else None)


@commands.command()
@_trying
def compare(
    evals: Evals,
    skill: Annotated[list[str], typer.Option(metavar="DIR", help=f"{_SKILL} May repeat.")],
    model: Annotated[list[str], typer.Option(metavar="NAME", help=f"{_MODEL} May repeat.")],
    out: Out,
    trials: Any,
    door: Any,
    track: Track = True,
) -> None:
    """Run every skill on every model. Exits 1 if a case that the first one passes is broken."""
    from lab.api.skills import compare_skills, track_comparison

    door = door.caching_in(out)
    result = compare_skills(evals, skill, model, out=out, door=door, **trials)
    _finish(result, out, door, track_comparison if track else None)


@commands.command("case")
def add_case(
    dataset: Tasks,
    task: Annotated[str, typer.Argument(help="A corrected task's id, or the start of it.")],
    into: Annotated[Path, typer.Option(help="The evals file, which is made if need be.")],
    entry: Annotated[
        int | None, typer.Option(help="The correction's entry. By default, the task's last one.")
    ] = None,
    expected_action: Annotated[str | None, typer.Option(help="What it should have done.")] = None,
    text_pattern: Annotated[str | None, typer.Option(help="What it should have said.")] = None,
    forbidden_text_pattern: Annotated[
        str | None, typer.Option(help="What it should not have said.")
    ] = None,
) -> None:
    """Turn a person's correction in a task memory into a regression case."""
    from lab.api.regression_cases import add_regression_case

    cases = add_regression_case(
        dataset,
        task,
        into,
        entry=entry,
        expected_action=expected_action,
        text_pattern=text_pattern,
        forbidden_text_pattern=forbidden_text_pattern,
    )
    for name in cases.added:
        print(f"Added the case {name} to {into}.")
    for name in cases.present:
        print(f"{into} has the case {name} already.")
    for name in cases.need_a_judge:
        print(f"Only a `--judge` can grade {name}, until you give it an action or a pattern.")


@commands.command()
def check(
    skill: Annotated[str, typer.Argument(help=_SKILL)],
    evals: Annotated[Path | None, typer.Option(help="Also check these cases.")] = None,
) -> None:
    """Validate a skill and print its version and hash. No model is called."""
    from lab.api.skills import open_skill
    from lab.evals.shadow import read_suite, skills

    suite = read_suite(evals) if evals else None
    opened = open_skill(skill, suite.skill_name if suite else "")
    print(f"{opened.name} {opened.version}\nhash: {opened.hash}")
    print(f"read on demand: {', '.join(skills.references(opened)) or 'nothing'}")
    if suite:
        print(f"{suite.path}: {counted(len(suite.cases), 'case')}")


def _finish(result: Any, out: Path, door: Any, track: Callable[[Any, Path], str] | None) -> None:
    budget = door.budget
    spent = f"{budget.tokens:,} tokens" + (f" and ${budget.cost:,.4f}" if budget.cost else "")
    print(f"{result}\n\nThis run spent {spent}. Results are in {out}.", flush=True)
    if track:
        track(result, out)
    raise typer.Exit(result.exit_code)
