"""Gathers the commands. Each module imports the lab inside its commands, to keep `--help` quick."""

import typer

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

app = typer.Typer(
    help="Replay recorded agent tasks against a changed model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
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
