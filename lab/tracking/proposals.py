"""Proposals: a candidate, the baseline that it would replace, and the terms of its gate."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal, TypeAlias

from lab.activity import Activity
from lab.activity.provenance import mined_from
from lab.display import drawn
from lab.errors import Place, UsageError, did_you_mean
from lab.tracking import gates
from lab.tracking.gates import Terms
from lab.tracking.history import Event, History
from lab.tracking.logbook import Logbook
from lab.tracking.store import Run, Store, digest, inside

Status: TypeAlias = Literal["candidate", "replaying", "released", "rejected"]

_KIND = "proposals"
_FILE = "proposal.json"


@dataclass(frozen=True, slots=True)
class Proposal:
    id: str
    """A digest of its candidate, its baseline and its terms."""
    activity: str
    status: Status
    is_stale: bool
    """It is open, and its baseline is not the version now live."""
    statement: str
    baseline: str
    candidate: str
    """Like `baseline`, a content hash."""
    lessons: tuple[str, ...]
    """The ids of the lessons that it came from."""
    decision: Event | None
    time: datetime
    run: str

    _repr_html_ = drawn


@dataclass(frozen=True, slots=True)
class Contents:
    baseline: Activity
    candidate: Activity
    terms: Terms


class Proposals:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        baseline: Activity,
        candidate: Activity,
        must_catch: Iterable[str],
        statement: str,
        lessons: Iterable[str],
    ) -> Proposal:
        """The same candidate, baseline and terms always give the same proposal."""
        _check_pair(baseline, candidate)
        named = {"activity": candidate.name, "baseline": baseline.hash, "candidate": candidate.hash}
        fields = {
            **named,
            "files": digest(candidate.files),
            "must_catch": sorted(set(must_catch)),
            "mined_from": sorted(set(mined_from(baseline, candidate))),
        }
        file = {_FILE: json.dumps(fields, indent=2, ensure_ascii=False).encode()}
        id = _id(digest(file))
        if not self._runs(id=id):
            is_gated = gates.between(self._store, baseline.hash, candidate.hash)
            digests = {"digest": digest(file), "baseline_files": digest(baseline.files)}
            self._store.log(
                _KIND,
                f"{id} {candidate.name}",
                params={"id": id, **named, **digests},
                tags={
                    "status": "replaying" if is_gated else "candidate",
                    "statement": statement,
                    "lessons": " ".join(lessons),
                },
                files=file
                | inside("baseline", baseline.files)
                | inside("candidate", candidate.files),
            )
        return self.get(id)

    def get(self, id: str) -> Proposal:
        """By its whole id: a decision must not fall on another proposal that starts the same."""
        plain = re.fullmatch(r"(?:p-)?([0-9a-f]{12})", id.strip().lower())
        if plain and (found := self.all(id=_id(plain[1]))):
            return found[0]
        help = did_you_mean(id, [run.params["id"] for run in self._runs()])
        message = f"there is no proposal `{id}`"
        raise UsageError(message, self._store.address.place, help or "see `lab proposal list`")

    def all(self, **params: str) -> list[Proposal]:
        history = cache(lambda name: Logbook(self._store, name).read())
        return [_proposal(run, history(run.params["activity"])) for run in self._runs(**params)]

    def contents(self, proposal: Proposal) -> Contents:
        run, what = self._store.get(proposal.run), f"the proposal {proposal.id}"
        fields = self._fields(run)
        digests = {"baseline": run.params["baseline_files"], "candidate": fields["files"]}
        models = {}
        for side, expected in digests.items():
            files = self._store.read(run.id, side, expected, what)
            models[side] = Activity(files, f"{proposal.id}/{side}")
            if models[side].hash != fields[side]:
                raise self._store.altered(what, run.id)
        return Contents(models["baseline"], models["candidate"], _terms(fields))

    def terms(self, history: History, baseline: Activity, candidate: Activity) -> Terms:
        """Those of every proposal of this candidate, so that proposing it again sheds none."""
        terms = Terms(mined_from=frozenset(mined_from(baseline, candidate)))
        for run in self._store.find(_KIND, baseline=baseline.hash, candidate=candidate.hash):
            if run.is_whole:
                own, decision = _terms(self._fields(run)), history.decisions.get(run.params["id"])
                is_rejected = decision and decision.action == "reject"
                # What it was mined from stays true, whatever became of the proposal.
                terms |= Terms(mined_from=own.mined_from) if is_rejected else own
        return terms

    def rejections(self, history: History, baseline: Activity, candidate: Activity) -> list[Event]:
        """Of every proposal of this candidate, deleted ones too."""
        runs = self._store.find(_KIND, baseline=baseline.hash, candidate=candidate.hash)
        ids = {run.params["id"] for run in runs}
        return [e for e in history.events if e.action == "reject" and e.proposal in ids]

    def note_replay(self, baseline: str, candidate: str) -> list[Proposal]:
        """Moves on the open proposals of these two hashes, and gives them."""
        found = [p for p in self.all(baseline=baseline, candidate=candidate) if not p.decision]
        for proposal in found:
            self._store.tag(proposal.run, status="replaying")
        return found

    def _runs(self, **params: str) -> list[Run]:
        firsts: dict[str, Run] = {}
        for run in self._store.find(_KIND, **params):
            if run.is_whole and not run.is_deleted:
                firsts.setdefault(run.params["id"], run)
        return list(firsts.values())

    def _fields(self, run: Run) -> dict[str, Any]:
        params, what = run.params, f"the proposal {run.params['id']}"
        fields = json.loads(self._store.read(run.id, _FILE, params["digest"], what)[_FILE])
        named = all(fields[key] == params[key] for key in ("activity", "baseline", "candidate"))
        if not named or params["id"] != _id(params["digest"]):
            raise self._store.altered(what, run.id)
        return dict(fields)


def _check_pair(baseline: Activity, candidate: Activity) -> None:
    place = Place(candidate.origin)
    if candidate.name != baseline.name:
        raise UsageError(
            f"the candidate is `{candidate.name}`, and its baseline is `{baseline.name}`",
            place,
            "give both the same `name` in activity.toml",
        )
    if candidate.hash == baseline.hash:
        raise UsageError("there is nothing to propose: the candidate equals its baseline", place)


def _id(hexadecimal: str) -> str:
    return f"P-{hexadecimal[:12]}"


def _terms(fields: dict[str, Any]) -> Terms:
    return Terms(frozenset(fields["must_catch"]), frozenset(fields["mined_from"]))


def _proposal(run: Run, history: History) -> Proposal:
    """A tag can say that it is being replayed. Only the logbook can say that it is decided."""
    params, decision = run.params, history.decisions.get(run.params["id"])
    status: Status = "replaying" if run.tags.get("status") == "replaying" else "candidate"
    if decision:
        status = "released" if decision.action == "release" else "rejected"
    current = history.stored[history.current].hash if history.current else params["baseline"]
    return Proposal(
        id=params["id"],
        activity=params["activity"],
        status=status,
        is_stale=decision is None and current != params["baseline"],
        statement=run.tags.get("statement", ""),
        baseline=params["baseline"],
        candidate=params["candidate"],
        lessons=tuple(run.tags.get("lessons", "").split()),
        decision=decision,
        time=run.time,
        run=run.id,
    )
