"""Gathers the commands. Each module imports the lab inside its commands, to keep `--help` quick."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lab.cli import (
    activities,
    cases,
    comparisons,
    datasets,
    decisions,
    distilling,
    gates,
    lessons,
    library,
    notebooks,
    proposals,
    replays,
    reruns,
    runs,
    skills,
)


class _Overview(TyperGroup):
    """Lists the commands in plain text, since rich would double the time of `lab --help`."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None
        for command in self.commands.values():
            command.short_help = command.get_short_help_str(200)
        super().format_help(ctx, formatter)


app = typer.Typer(
    cls=_Overview,
    help="Replay recorded agent tasks against a changed model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _tell_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"replay-lab {version('replay-lab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_tell_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for module in (
    *(notebooks, replays, gates, reruns, comparisons),
    *(distilling, datasets, activities, runs),
):
    app.add_typer(module.commands)
app.add_typer(decisions.commands, name="dmn", help="Evaluate and test DMN models.")
app.add_typer(cases.commands, name="cmmn", help="Test CMMN models.")
app.add_typer(proposals.commands, name="proposal", help="Gate, approve and reject proposals.")
app.add_typer(library.commands, name="activity", help="Install, activate and roll back versions.")
app.add_typer(lessons.commands, name="lesson", help="Read and prune what distillation learned.")
app.add_typer(skills.commands, name="skill", help="Evaluate and compare skills.")
