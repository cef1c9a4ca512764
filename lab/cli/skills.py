"""`lab skill eval`, `compare`, `case` and `check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lab.cli.calling import calling, counter

commands = typer.Typer(no_args_is_help=True)

_SKILL = "A skill's folder, or a folder or activity that holds it."
_MODEL = "As litellm names it, or NAME@URL."

Evals = Annotated[Path, typer.Argument(help="The cases: shadow evals, or a common evals.json.")]
Out = Annotated[Path, typer.Option(help="Where the results and the cache go.")]
Judge = Annotated[
    str | None, typer.Option(metavar="NAME", help="Another model, to grade free-text expectations.")
]
Repeats = Annotated[int, typer.Option(help="How many times each case is run.")]
Cases = Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this case. May repeat.")]
Constrain = Annotated[
    bool, typer.Option("--constrain", help="Ask the server to hold answers to a JSON schema.")
]
Track = Annotated[bool, typer.Option(help="Log the results in MLflow.")]


@commands.command("eval")
@calling
def evaluate(
    evals: Evals,
    skill: Annotated[str, typer.Option(metavar="DIR", help=_SKILL)],
    model: Annotated[str, typer.Option(metavar="NAME", help=_MODEL)],
    out: Out,
    door: Any,
    judge: Judge = None,
    repeats: Repeats = 1,
    case: Cases = None,
    constrain: Constrain = False,
    track: Track = True,
) -> None:
    """Grade a skill on a model; nothing is sent to anyone. Exits 0, 1 or 3, as the gate does."""
    from lab.api.skills import eval_skill, track_eval

    options = _options(out, door, judge, repeats, case, constrain)
    result = eval_skill(evals, skill, model, **options)
    print(f"{result}\n\n{_closing(out, options['door'])}", flush=True)
    if track:
        track_eval(result, out)
    raise typer.Exit(result.exit_code)


@commands.command()
@calling
def compare(
    evals: Evals,
    skill: Annotated[list[str], typer.Option(metavar="DIR", help=f"{_SKILL} May repeat.")],
    model: Annotated[list[str], typer.Option(metavar="NAME", help=f"{_MODEL} May repeat.")],
    out: Out,
    door: Any,
    judge: Judge = None,
    repeats: Repeats = 1,
    case: Cases = None,
    constrain: Constrain = False,
    track: Track = True,
) -> None:
    """Run every skill on every model. Exits 1 if a case that the first one passes is broken."""
    from lab.api.skills import compare_skills, track_comparison

    options = _options(out, door, judge, repeats, case, constrain)
    compared = compare_skills(evals, skill, model, **options)
    print(f"{compared}\n\n{_closing(out, options['door'])}", flush=True)
    if track:
        track_comparison(compared, out)
    raise typer.Exit(compared.exit_code)


@commands.command("case")
def add_case(
    dataset: Annotated[Path, typer.Argument(help="The recorded tasks.")],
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
    from lab.api.skills import add_regression_case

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
    from lab.workbench.gate import counted

    suite = read_suite(evals) if evals else None
    opened = open_skill(skill, suite.skill_name if suite else "")
    print(f"{opened.name} {opened.version}\nhash: {opened.hash}")
    print(f"read on demand: {', '.join(skills.references(opened)) or 'nothing'}")
    if suite:
        print(f"{suite.path}: {counted(len(suite.cases), 'case')}")


def _options(
    out: Path, door: Any, judge: str | None, repeats: int, cases: list[str] | None, constrain: bool
) -> dict[str, Any]:
    """Tracking is left to the command, so that a store in trouble cannot hide the summary."""
    return {
        "out": out,
        "door": door.caching_in(out),
        "judge": judge,
        "repeats": repeats,
        "cases": cases or (),
        "constrain": constrain,
        "track": False,
        "progress": counter("trials"),
    }


def _closing(out: Path, door: Any) -> str:
    budget = door.budget
    cost = f" and ${budget.cost:,.4f}" if budget.cost else ""
    return f"This run spent {budget.tokens:,} tokens{cost}. Results are in {out}."
