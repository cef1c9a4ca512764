"""`lab demo` and `lab notebook`."""

import os
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where it writes.")] = Path("runs/demo"),
) -> None:
    """Simulate tasks, distil rules from them, and gate a good and a bad candidate."""
    from lab.api.demo import demo

    demo(out, lambda passage: print(passage, end="\n\n", flush=True))


@commands.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def notebook(
    context: typer.Context,
    workspace: Annotated[
        Path, typer.Option(metavar="DIR", help="Where your copies of the notebooks are kept.")
    ] = Path("workspace"),
    copy_only: Annotated[bool, typer.Option("--copy-only", help="Start nothing.")] = False,
) -> None:
    """Copy the notebooks into a workspace, and start JupyterLab there.

    No file is replaced. Other options, such as --port and --no-browser, go to JupyterLab.
    """
    from lab.api.notebooks import copy_notebooks, server_command

    if context.args and (copy_only or not context.args[0].startswith("-")):
        context.fail(f"unexpected `{context.args[0]}`; name a folder with --workspace")
    copied = copy_notebooks(workspace)
    print(f"The notebooks are in {workspace}. Begin with {next(iter(copied))}.")
    for name, is_new in copied.items():
        print(f"  {'copied' if is_new else 'kept  '}  {name}")
    if not all(copied.values()):
        print("For a fresh copy of one that was kept, rename or delete it.")
    if not copy_only:
        print("Starting JupyterLab (Ctrl-C stops it)", flush=True)
        command, environment = server_command(workspace, context.args)
        os.execve(command[0], command, environment)
