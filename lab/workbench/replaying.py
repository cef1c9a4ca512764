"""Replays a dataset against two models, and puts the outcome to the gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import polars as pl

from lab.activity import Activity
from lab.activity.diff import Difference, diff, edited_rules
from lab.activity.provenance import mined_from
from lab.activity.review import review
from lab.engine import Engine
from lab.engine.stepper import CACHE_LIMIT
from lab.memory import Dataset
from lab.workbench.changes import Comparer
from lab.workbench.evidence import Exhibit
from lab.workbench.gate import Evidence, SortedDifference, decide, reasons_against
from lab.workbench.history import COUNTERFACTUAL, real
from lab.workbench.needs import Needs
from lab.workbench.player import Player
from lab.workbench.policy import GatePolicy
from lab.workbench.result import Replay
from lab.workbench.scoring import Scores, score, total
from lab.workbench.tape import existing_steps, make_tape
from lab.workbench.weighing import weigh

_ATTEMPT_COLUMNS = (
    *("task", "attempt", "group", "label", "baseline", "candidate", "change"),
    *("step", "entry", "rule", "reason", "finding", "accepted"),
    *("breakpoints_saved", "errors_prevented", "version", "llm", "source", "time"),
)


def replay(
    dataset: Dataset,
    baseline: Activity,
    candidate: Activity,
    policy: GatePolicy,
    *,
    exhibits: Sequence[Exhibit] = (),
    cache: bool = True,
) -> Replay:
    """Without the `cache`, every entry of every task goes through the model's own step function."""
    return Screening(dataset, baseline, [candidate], cache=cache).gate(candidate, policy, exhibits)


class Screening:
    """One pass over a dataset's tape, for a baseline and any number of candidates."""

    def __init__(
        self,
        dataset: Dataset,
        baseline: Activity,
        candidates: Sequence[Activity],
        *,
        cache: bool = True,
    ) -> None:
        models = {activity.hash: activity.logic for activity in (baseline, *candidates)}
        needs = Needs(models.values()) if cache else None
        tape = make_tape(dataset.scan(inputs_only=True), needs)
        if (tape.attempts["source"] == COUNTERFACTUAL).any():
            dataset = real(dataset)
            tape = make_tape(dataset.scan(inputs_only=True), needs)
        self._dataset, self._baseline, self._tape = dataset, baseline, tape
        existed = existing_steps(tape.symbols, baseline.logic)
        limit = CACHE_LIMIT * cache
        self._engines = {key: Engine(logic, cache_limit=limit) for key, logic in models.items()}
        players = {key: Player(engine, tape, existed) for key, engine in self._engines.items()}
        for reel in tape.reels():
            for player in players.values():
                player.play(reel)
        self._played = {key: player.played for key, player in players.items()}

    def scores(self, candidate: Activity, accepted: Collection[str] = ()) -> Scores:
        comparer = Comparer(edited_rules(self._baseline.logic, candidate.logic))
        old, new = self._played[self._baseline.hash], self._played[candidate.hash]
        return score(self._tape, old, new, comparer, accepted)

    def gate(
        self, candidate: Activity, policy: GatePolicy, exhibits: Sequence[Exhibit] = ()
    ) -> Replay:
        baseline, accepted = self._baseline, {acceptance.id for acceptance in policy.accept}
        scores = self.scores(candidate, accepted)
        totals = {
            key: total(self._tape, scores.attempts, self._played[key], self._engines[key].bits)
            for key in {baseline.hash, candidate.hash}
        }
        old, new = totals[baseline.hash], totals[candidate.hash]
        differences = tuple(
            _sorted(difference, (old if difference.in_old else new).coverage, accepted)
            for difference in diff(baseline, candidate)
        )
        replayed = Evidence(
            scores.attempts,
            scores.concerns,
            differences,
            review(candidate),
            baseline.hash,
            mined_from(baseline, candidate),
        )
        evidence, weighed = weigh(exhibits, replayed, baseline, candidate, policy)
        reasons = reasons_against(evidence, policy)
        attempts = scores.attempts.with_columns(
            breakpoints_saved=new.saved, errors_prevented=new.prevented
        )
        return Replay(
            gate=decide(reasons),
            reasons=reasons,
            attempts=attempts.select(_ATTEMPT_COLUMNS),
            concerns=scores.concerns,
            differences=tuple(evidence.differences),
            coverage=_rule_coverage(candidate, new.coverage),
            dataset=self._dataset,
            baseline=baseline,
            candidate=candidate,
            policy=policy,
            evidence=weighed,
            setbacks=tuple(evidence.setbacks),
        )


def _sorted(
    difference: Difference, coverage: Counter[Hashable], accepted: Collection[str]
) -> SortedDifference:
    id, text, sort = difference.id, difference.text, difference.sort
    if sort == "unjudged" or sort == "cosmetic":
        return SortedDifference(id, text, sort, None, id in accepted)
    if count := coverage[difference.probe]:
        return SortedDifference(id, text, "exercised", count, id in accepted)
    return SortedDifference(
        id, text, "unreached" if sort == "guard" else "unhit", 0, id in accepted
    )


def _rule_coverage(activity: Activity, coverage: Counter[Hashable]) -> pl.DataFrame:
    rows = [
        (rule.role, rule.owner, rule.text, coverage["rule", rule.key])
        for rule in activity.logic.rules
    ]
    for table in activity.logic.tables:
        rows += [
            ("row", table.name, f"{row.number}: {row}", coverage["row", table, row.number])
            for row in table.rules
        ]
    schema = {"kind": pl.String, "owner": pl.String, "rule": pl.String, "count": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row")
