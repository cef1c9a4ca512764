"""The activity library: versions side by side, of which one is live."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from lab.activity import Activity
from lab.errors import LabError, UsageError, did_you_mean
from lab.tracking import logbook, parts, versions
from lab.tracking.address import ReleaseError
from lab.tracking.history import Event, History, signed
from lab.tracking.logbook import Logbook
from lab.tracking.release import passing_gate
from lab.tracking.store import Store
from lab.tracking.versions import Lines, Version


@dataclass(frozen=True, slots=True)
class Assembly:
    """What installing a package would add."""

    activity: Activity
    """The package, with the assets that it may not overwrite as the library has them."""
    kept: Sequence[str]
    live: Activity | None
    history: History

    @property
    def installed_as(self) -> int | None:
        same = [n for n, each in self.history.stored.items() if each.hash == self.activity.hash]
        return self.history.current if self.history.current in same else max(same, default=None)


class Library:
    def __init__(self, store: Store) -> None:
        self._store = store

    def history(self, name: str) -> History:
        if (history := Logbook(self._store, name).read()).stored:
            return history
        help = did_you_mean(name, set(logbook.names(self._store)) - {name})
        raise UsageError(
            f"the library has no activity `{name}`",
            self._store.address.place,
            help or "add it with `lab activity install FOLDER --by NAME`",
        )

    def histories(self) -> list[History]:
        return [Logbook(self._store, name).read() for name in logbook.names(self._store)]

    def load(self, name: str, number: int | None) -> Activity:
        """The live version, unless a number is given."""
        history = self.history(name)
        return versions.load(self._store, history, _or_live(number, history))

    def versions(self, history: History) -> list[Version]:
        return list(Lines(self._store, history).versions.values())

    def assemble(self, package: Activity) -> Assembly:
        """Gives what passes the static review, and raises the errors of what does not."""
        _review(package, "the package")
        history = Logbook(self._store, package.name).read()
        if history.current is None:
            return Assembly(package, (), None, history)
        live = versions.load(self._store, history, history.current)
        kept = Lines(self._store, history).protected(parts.hashes(package))
        what = f"the package, with {', '.join(kept)} kept from {live.origin},"
        try:
            activity = parts.combine(package, live, kept)
        except LabError as error:
            raise ReleaseError(f"{what} cannot be read: {error.message}", help=_PROPOSE) from None
        if kept and parts.hashes(activity) == parts.hashes(live):
            activity = live
        elif kept:
            _review(activity, what)
        return Assembly(activity, kept, live, history)

    def install(
        self, assembly: Assembly, by: str, reason: str, waive: str | None, *, activate: bool
    ) -> Event:
        """The first version has nothing to be gated against, and goes live."""
        by, reason = signed(by, reason)
        activity, live = assembly.activity, assembly.live
        keep = cache(lambda: versions.keep(self._store, activity))

        def installation(history: History) -> Event:
            _needs_unmoved(assembly.history, history)
            if activity.hash in (each.hash for each in history.stored.values()):
                raise ReleaseError(f"this version of `{history.name}` is installed already")
            help = "give the recorded tasks, with `--dataset DATASET`"
            cleared = live and passing_gate(self._store, history, live, activity, help)
            grounds = cleared.granted(waive, reason) if cleared else {}
            return Event(
                action="install",
                by=by,
                reason=reason,
                version=len(history.stored) + 1,
                parent=history.current,
                goes_live=activate or live is None,
                stored=keep(),
                **grounds,
            )

        return Logbook(self._store, activity.name).append(installation)

    def activate(self, name: str, number: int, by: str, reason: str, waive: str | None) -> Event:
        by, reason = signed(by, reason)
        activity = self.load(name, number)

        def activation(history: History) -> Event:
            if number == history.live:
                raise ReleaseError(f"{activity.origin} is live already")
            grounds, current = {}, history.current
            if current and current != number:
                live = versions.load(self._store, history, current)
                if history.origins[number].parent != current:
                    self._needs_no_overwrite(history, activity)
                sides = f"--baseline {live.origin} --candidate {activity.origin}"
                help = f"lab gate DATASET {sides} --out DIR"
                cleared = passing_gate(self._store, history, live, activity, help)
                grounds = cleared.granted(waive, reason)
            return Event(
                action="activate",
                by=by,
                reason=reason,
                version=number,
                parent=current,
                goes_live=True,
                **grounds,
            )

        return Logbook(self._store, name).append(activation)

    def rollback(self, name: str, to: int | None, by: str, reason: str) -> Event:
        """Needs no gate, and so goes only back along the versions that led to the present one."""
        by, reason = signed(by, reason)
        seen = self.history(name)

        def step_back(history: History) -> Event:
            _needs_unmoved(seen, history)
            earlier = history.earlier
            if not earlier or (to is not None and to not in earlier):
                raise ReleaseError(
                    f"`{name}` can roll back to {', '.join(map(str, earlier)) or 'no version'}: "
                    "only to one that was live before this one, and is not retired",
                    help="any other needs a gate, and `lab activity activate`",
                )
            number = earlier[-1] if to is None else to
            versions.load(self._store, history, number)
            return Event(
                action="rollback",
                by=by,
                reason=reason,
                version=number,
                parent=history.current,
                goes_live=True,
            )

        return Logbook(self._store, name).append(step_back)

    def retire(self, name: str, number: int | None, by: str, reason: str) -> Event:
        by, reason = signed(by, reason)
        seen = self.history(name)
        seen.needs(chosen := _or_live(number, seen))

        def retirement(history: History) -> Event:
            _needs_unmoved(seen, history)
            if chosen in history.retired:
                raise ReleaseError(f"{name}@{chosen} is retired already")
            return Event(action="retire", by=by, reason=reason, version=chosen)

        return Logbook(self._store, name).append(retirement)

    def with_earlier_asset(
        self, name: str, asset: str, to: int | None
    ) -> tuple[Activity, Activity]:
        """The live version, and that with one asset at `to` on its line or as it was before."""
        history = self.history(name)
        live, lines = history.needs_live(), Lines(self._store, history).versions
        places = {number: version.assets.get(asset) for number, version in lines.items()}
        if not any(places.values()):
            known = sorted({each for version in lines.values() for each in version.assets})
            raise UsageError(f"`{name}` has no asset `{asset}`", help=f"it has {', '.join(known)}")
        donors = [n for n in history.trail if places[n] != places[live]]
        if to is not None:
            donors = [n for n, place in places.items() if place == to != places[live]]
        if not donors:
            help = f"see `lab activity versions {name}`"
            raise UsageError(f"`{asset}` has no such version to go back to", help=help)
        base, donor = (versions.load(self._store, history, n) for n in (live, donors[-1]))
        try:
            return base, parts.combine(base, donor, [asset])
        except LabError as error:
            raise ReleaseError(
                f"{base.origin} does not work with `{asset}` from {donor.origin}: {error.message}",
                help=f"roll back the whole: lab activity rollback {name} --by NAME",
            ) from None

    def way_back(self, name: str, activity: Activity) -> int | None:
        """A version to roll back to that has just this package and these assets."""
        history, hashes = self.history(name), parts.hashes(activity)
        known = Lines(self._store, history).hashes
        return next((n for n in reversed(history.earlier) if known[n] == hashes), None)

    def _needs_no_overwrite(self, history: History, activity: Activity) -> None:
        if assets := Lines(self._store, history).protected(parts.hashes(activity)):
            raise ReleaseError(
                f"{activity.origin} would overwrite newer assets: {', '.join(assets)}",
                help=f"`lab activity install {activity.origin}` combines its package with them; "
                "`lab activity rollback` goes back on purpose",
            )


_PROPOSE = "to change those assets too, propose the folder: lab proposal create FOLDER"


def _or_live(number: int | None, history: History) -> int:
    return history.needs_live() if number is None else number


def _review(activity: Activity, what: str) -> None:
    if errors := [str(problem) for problem in activity.check() if problem.severity == "error"]:
        raise ReleaseError("\n".join([f"{what} fails `lab check`", *errors]))


def _needs_unmoved(seen: History, history: History) -> None:
    """Whoever asked had another version in mind. Two rollbacks at once must not go back twice."""
    if history.current != seen.current:
        raise ReleaseError(
            f"{history.name}@{history.current} went live meanwhile",
            help=f"see `lab activity lineage {history.name}`, then decide again",
        )
