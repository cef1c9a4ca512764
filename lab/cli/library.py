"""`lab activity`: the library."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lab.cli.options import AsJson, By, EvidenceOption, GateOption, Reason, Report, Waive
from lab.cli.printing import print_json, print_table, say
from lab.cli.proposals import announce
from lab.cli.selection import Selection, selecting
from lab.errors import UsageError

commands = typer.Typer(no_args_is_help=True)

_Name = Annotated[str, Argument(help="The activity's name.")]
_Version = Annotated[str, Argument(metavar="NAME@VERSION", help="Such as quotation@3.")]


@commands.command()
@selecting
def install(
    package: Annotated[str, Argument(help="The activity's folder.")],
    by: By,
    selection: Selection,
    dataset: Annotated[Path | None, Option(help="Gate it on these tasks now.")] = None,
    out: Annotated[Path | None, Option(help="Where that gate's results go.")] = None,
    gate: GateOption = None,
    evidence: EvidenceOption = None,
    report: Report = True,
    activate: Annotated[bool, Option("--activate", help="Also make it live.")] = False,
    reason: Reason = "",
    waive: Waive = None,
) -> None:
    """Add a version, after `lab check` and a passing gate against the live one.

    The first version of an activity needs no gate, and goes live.
    """
    from lab.api import versions

    if dataset is None and selection != Selection():
        raise UsageError("there are no tasks to choose from", help="add `--dataset DATASET`")
    try:
        done = versions.install(
            package,
            by=by,
            reason=reason,
            tasks=selection.open(dataset) if dataset else None,
            out=out,
            gate=gate,
            evidence=evidence or (),
            report=report,
            activate=activate,
            waive=waive,
            tell=print,
        )
    except versions.GateNotPassed as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(error.exit_code) from None
    version = done.version
    say(f"Installed {version}." if done.is_new else f"The library has this already, as {version}.")
    if done.kept:
        say(
            f"The library's own versions of these stay, not the package's: {', '.join(done.kept)}.",
            f"To change them too: lab proposal create {package}",
        )
    is_live = version.status == "live"
    say("It is live." if is_live else f"To make it live: lab activity activate {version} --by NAME")


@commands.command()
def versions(
    name: Annotated[str | None, Argument(help="An activity's name. Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """List versions, with their places on the line of the package and of each asset."""
    from lab.api.versions import versions

    found = versions(name)
    if as_json:
        print_json(found)
        return
    header = ("version", "status", "hash", "manifest", "package", "assets (* from a release)")
    rows = []
    for each in found:
        assets = [f"{a} {n}{'*' * (a in each.evolved)}" for a, n in each.assets.items()]
        rows.append(
            (each, each.status, each.hash[:12], each.label, each.package, ", ".join(assets))
        )
    print_table(header, rows, "The library is empty. Add to it with `lab activity install`.")


@commands.command()
def activate(version: _Version, by: By, reason: Reason = "", waive: Waive = None) -> None:
    """Make an installed version live. It needs a passing gate against the one now live."""
    from lab.api.versions import activate

    say(f"{activate(version, by=by, reason=reason, waive=waive)} is live.")


@commands.command()
def retire(version: _Version, by: By, reason: Reason = "") -> None:
    """Take a version out of service. Retiring the live one leaves none live."""
    from lab.api.versions import retire

    say(f"{retire(version, by=by, reason=reason)} is retired.")


@commands.command()
def rollback(
    name: _Name,
    by: By,
    to: Annotated[int | None, Option(metavar="N", help="Default: the one before.")] = None,
    asset: Annotated[str | None, Option(help="Only this; --to then counts on its line.")] = None,
    reason: Reason = "",
) -> None:
    """Go back to a version that was live before. That needs no gate."""
    from lab.api import versions
    from lab.tracking.proposals import Proposal

    if asset is None:
        say(f"{versions.rollback(name, by=by, to=to, reason=reason)} is live.")
        return
    done = versions.rollback_asset(name, asset, by=by, to=to, reason=reason)
    if not isinstance(done, Proposal):
        say(f"{done} is live.")
        return
    print("Nothing has changed yet: the activity was never live like that, so it needs a gate.")
    announce(done)
    raise typer.Exit(3)


@commands.command()
def lineage(name: _Name, as_json: AsJson = False) -> None:
    """Tell who decided what, from which version, and on which proposal and gate."""
    from lab.api.versions import lineage

    found = lineage(name)
    if as_json:
        print_json(found)
        return
    header = ("time", "action", "version", "from", "by", "proposal", "gate", "reason")
    rows = []
    for e in found.events:
        action = e.action + ", live" * (e.action == "install" and e.goes_live)
        reason = " ".join([e.reason, *(f"[waived: {each}]" for each in e.waived)])
        rows.append((e.time, action, e.version or None, e.parent, e.by, e.proposal, e.gate, reason))
    print_table(header, rows, "")


@commands.command()
def export(
    version: _Version, out: Annotated[Path, Option(metavar="ACTIVITY", help="A new folder.")]
) -> None:
    """Write a version to a folder."""
    from lab.api.versions import export

    say(f"wrote {out}: {export(version, out).origin}")
