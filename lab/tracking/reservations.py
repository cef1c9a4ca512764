"""What a person must know before relying on a gate that passed.

Whoever runs a gate chooses its thresholds and its tasks. A pass that those choices may have bought
allows a release only if the person who decides waives what they hide.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from lab.activity import Activity
from lab.errors import DatasetError
from lab.memory import Dataset
from lab.text import counted
from lab.tracking import gates
from lab.tracking.gates import Concern, GateRun, Record
from lab.tracking.history import Event, History
from lab.tracking.store import Store, text_key
from lab.workbench import GatePolicy, replay

# A gate raises these from what it was shown, so a later gate can be silent on them by not looking.
_UNSETTLED_BY_SILENCE = frozenset({"eval", "unreproduced"})


def against(
    store: Store, passed: Record, others: Sequence[Record], standard: Record | None
) -> Iterator[str]:
    """`others` are the other gates of the same two models. `standard` let the live version in."""
    yield from passed.leniency
    yield from _thresholds(passed, others, standard)
    yield from _unanswered(store, passed, others)
    codes = {code for other in others for code in other.verdict["reason_codes"]}
    for code in sorted(codes & _UNSETTLED_BY_SILENCE):
        yield f"An earlier gate did not pass, for the reason `{code}`"


def unreadable(others: Sequence[GateRun]) -> Iterator[str]:
    if any(not gate.is_whole and gate.verdict != "pass" for gate in others):
        yield "An earlier gate did not pass, and was only partly tracked"


def unseen(passed: Record, live: Activity, candidate: Activity) -> Iterator[str]:
    """Replays the gate's dataset whole and as it is now, if that is more than the gate saw."""
    source = passed.verdict["dataset"]
    try:
        tasks = Dataset.open(source["path"])
        if tasks.version == source["version"] and not passed.left_out:
            return
        whole = replay(tasks, live, candidate, GatePolicy(accept=passed.verdict["accepted"]))
    except DatasetError:
        if passed.left_out:
            yield f"It left out {counted(passed.left_out, 'scored attempt')} of its dataset"
        return
    if found := _beyond(passed, gates.concerns(whole)):
        yield f"Tasks that it left out, or that came later, count against it: {_told(found)}"


def unshown(store: Store, passed: Record, live: Activity, candidate: Activity) -> Iterator[str]:
    """Whoever runs a gate also picks which re-runs and evals to show it."""
    if not passed.verdict["setbacks"] and store.find(
        "reruns", activity=candidate.hash, gate="fail"
    ):
        yield "A win broke in a re-run of this candidate that it was not given"
    in_use = {skill.hash for skill in live.skills.values()}
    for skill in (each for each in candidate.skills.values() if each.hash not in in_use):
        if failed := store.find("evals", gate="fail", **{"skill.hash": skill.hash}):
            model = failed[-1].params["model.name"]
            yield f"The skill `{skill.name}` failed an eval on {model} that it was not given"


def spent(gate: GateRun, history: History) -> Iterator[str]:
    if any(event.gate == gate.run and event.goes_live for event in history.events):
        yield "It let this candidate go live once, and that was undone"


def rejected(rejections: Sequence[Event]) -> Iterator[str]:
    if rejections:
        yield f"{rejections[-1].by} rejected this very candidate, as {rejections[-1].proposal}"


def waiver_id(passed: Record, reservations: Sequence[str]) -> str:
    """It lapses when the models, the reservations or the findings behind them change."""
    models = [passed.verdict[side]["hash"] for side in ("baseline", "candidate")]
    findings = sorted(each.id for each in passed.concerns if not each.accepted)
    return f"W-{text_key(json.dumps([models, reservations, findings]))[:12]}"


def _thresholds(passed: Record, others: Sequence[Record], standard: Record | None) -> Iterator[str]:
    own, policies = passed.verdict["policy"], [each.verdict["policy"] for each in others]
    wins = [*policies, *([standard.verdict["policy"]] if standard else [])]
    # Below the default, `leniency` says so if it mattered.
    if (most := _most(wins, "min_wins")) > max(own["min_wins"], GatePolicy().min_wins):
        yield f"Its `min_wins` is {own['min_wins']:,}, and an earlier gate's was {most:,}"
    if (most := _most(policies, "min_caught")) > (caught := passed.verdict["failures"]["caught"]):
        yield f"It catches {counted(caught, 'failure')}, and an earlier gate asked for {most:,}"
    named = {task for policy in policies for task in policy["must_catch"]}
    if dropped := named - passed.met.must_catch:
        tasks = counted(len(dropped), "task")
        yield f"It does not catch {tasks} in an earlier `must_catch`, such as {min(dropped)}"


def _most(policies: Sequence[dict[str, Any]], threshold: str) -> int:
    return max((policy[threshold] for policy in policies), default=0)


def _unanswered(store: Store, passed: Record, others: Sequence[Record]) -> Iterator[str]:
    """A finding is answered by a gate that has it too, or to which its attempt has a new label."""
    if not (found := _beyond(passed, (each for other in others for each in other.concerns))):
        return
    attempts = gates.attempts(store, passed).filter(
        pl.col("task").is_in([each.task for each in found]), pl.col("label") != "unlabelled"
    )
    labels = {row[:2]: row[2] for row in attempts.select("task", "attempt", "label").iter_rows()}
    if left := [c for c in found if labels.get((c.task, c.attempt), c.label) == c.label]:
        yield f"It does not answer what an earlier gate found: {_told(left)}"


def _beyond(passed: Record, concerns: Iterable[Concern]) -> list[Concern]:
    seen = {each.id for each in passed.concerns}
    return [each for each in concerns if not each.accepted and each.id not in seen]


def _told(concerns: Sequence[Concern]) -> str:
    first, count = min(concerns), len({(each.task, each.attempt) for each in concerns})
    return f"{counted(count, 'attempt')}, such as one of {first.task[:100]} ({first.kind})"
