"""The activity library: installing versions, and choosing the one that is live."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.activity import Activity
from lab.api import gates as gating
from lab.api.arguments import Evidence, paths_of
from lab.api.gates import Tell
from lab.api.library import open_activity, reference, self_contained
from lab.api.proposals import propose
from lab.api.replays import clear
from lab.display import Listing, drawn
from lab.errors import UsageError
from lab.files import FilePath
from lab.memory import Dataset
from lab.text import counted
from lab.tracking.address import ReleaseError
from lab.tracking.history import Event, signed
from lab.tracking.library import Assembly, Library
from lab.tracking.proposals import Proposal, Proposals
from lab.tracking.store import Store, safe_key
from lab.tracking.versions import Version
from lab.workbench import GatePolicy, Replay


class GateNotPassed(ReleaseError):
    """The replay review of an installation failed, or was inconclusive."""

    exit_code = 1


@dataclass(frozen=True, slots=True)
class Installed:
    version: Version
    is_new: bool
    """False if the library had this content already."""
    kept: Sequence[str]
    """The assets that stay as the library has them, where the package has them otherwise."""


@dataclass(frozen=True, slots=True)
class Lineage:
    activity: str
    live: int | None
    versions: tuple[Version, ...]
    """Oldest first. Each names its `parent`."""
    events: tuple[Event, ...]
    """Oldest first."""

    _repr_html_ = drawn


def install(
    package: Activity | FilePath,
    *,
    by: str,
    reason: str = "",
    tasks: Dataset | FilePath | None = None,
    out: FilePath | None = None,
    gate: GatePolicy | FilePath | None = None,
    evidence: Evidence = (),
    report: bool = True,
    activate: bool = False,
    waive: str | None = None,
    tell: Tell = lambda line: None,
) -> Installed:
    """Adds a version, after the static review and a passing gate against the live one.

    With `tasks` that gate runs now, and otherwise it must have been tracked before.
    """
    signed(by, reason)
    evidence = paths_of(evidence)
    if tasks is None and (out or gate or evidence):
        raise UsageError("there is nothing to replay", help="add `--dataset DATASET`")
    if out:
        clear(Path(out), evidence)
    store = Store()
    library = Library(store)
    assembly = library.assemble(self_contained(open_activity(package)))
    new, history, number = assembly.activity, assembly.history, assembly.installed_as
    if tasks is not None and (number is None or number != history.current):
        old = assembly.live or new
        policy = gating.holding(Proposals(store).terms(history, old, new), gate)
        out = out or Path("runs", "gates", f"{safe_key(new.name)}-{new.hash[:12]}")
        result = gating.gate(
            tasks, old, new, out=out, gate=policy, evidence=evidence, report=report, tell=tell
        )
        _needs_pass(result, assembly)
    is_new = number is None
    if number is None:
        number = library.install(assembly, by, reason, waive, activate=activate).version
    elif activate and number != history.live:
        library.activate(new.name, number, by, reason, waive)
    return Installed(_version(library, new.name, number), is_new, assembly.kept)


def versions(name: str | None = None) -> list[Version]:
    """Those of one activity, or of all, oldest first."""
    library = Library(Store())
    histories = library.histories() if name is None else [library.history(reference(name).name)]
    return Listing(version for history in histories for version in library.versions(history))


def activate(version: str, *, by: str, reason: str = "", waive: str | None = None) -> Version:
    """Makes `name@3` live. That takes a passing gate of it against the version now live."""
    name, number = reference(version)
    if number is None:
        raise UsageError("say which version to activate", help=f"write it as `{name}@2`")
    library = Library(Store())
    return _version(library, name, library.activate(name, number, by, reason, waive).version)


def retire(version: str, *, by: str, reason: str = "") -> Version:
    """No rollback lands on a retired version. Retiring the live one leaves none live."""
    library, (name, number) = Library(Store()), reference(version)
    return _version(library, name, library.retire(name, number, by, reason).version)


def rollback(name: str, *, by: str, to: int | None = None, reason: str = "") -> Version:
    """Goes back to the version that was live before this one, or to an earlier one."""
    library, name = Library(Store()), _bare(name)
    return _version(library, name, library.rollback(name, to, by, reason).version)


def rollback_asset(
    name: str, asset: str, *, by: str, to: int | None = None, reason: str = ""
) -> Version | Proposal:
    """Takes one asset back. Where the whole was never live like that, it is only proposed."""
    by, reason = signed(by, reason)
    library, name = Library(Store()), _bare(name)
    live, earlier = library.with_earlier_asset(name, asset, to)
    if number := library.way_back(name, earlier):
        return rollback(name, by=by, to=number, reason=reason)
    statement = f"{by} asks to roll back `{asset}`" + f": {reason}" * bool(reason)
    return propose(earlier, baseline=live, statement=statement)


def lineage(name: str) -> Lineage:
    """An activity's versions, and every decision about it."""
    library = Library(Store())
    history = library.history(reference(name).name)
    return Lineage(history.name, history.live, tuple(library.versions(history)), history.events)


def export(version: str, out: FilePath) -> Activity:
    """Writes `name@3` or `name@live` to a new folder."""
    activity = Library(Store()).load(*reference(version))
    activity.save(out)
    return activity


def _needs_pass(result: Replay, assembly: Assembly) -> None:
    if not result:
        error = GateNotPassed(f"nothing was installed: the gate's verdict is `{result.gate}`")
        error.exit_code = result.exit_code
        raise error
    # Against itself a first version loses nothing, whatever it refuses.
    if assembly.live is None and (parted := result.wins["inherited"]) > result.policy.max_lost:
        raise GateNotPassed(
            f"nothing was installed: this first version parts from {counted(parted, 'win')}",
            help="mend it, or raise `max_lost` in a gate file",
        )


def _bare(name: str) -> str:
    if (named := reference(name)).number is not None:
        help = f"to go back to that version: lab activity rollback {named.name} --to {named.number}"
        raise UsageError("a rollback takes the activity's name alone", help=help)
    return named.name


def _version(library: Library, name: str, number: int) -> Version:
    return library.versions(library.history(name))[number - 1]
