"""Replays a dataset against two models, and puts the outcome to the gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import polars as pl

from lab.activity import Activity, Logic
from lab.activity.diff import Difference, diff
from lab.activity.provenance import mined_from
from lab.activity.review import review
from lab.engine import Engine
from lab.engine.stepper import CACHE_LIMIT
from lab.memory import Dataset
from lab.workbench.evidence import Exhibit
from lab.workbench.gate import Evidence, SortedDifference, decide, reasons_against
from lab.workbench.history import COUNTERFACTUAL, existing_steps, real
from lab.workbench.policy import GatePolicy
from lab.workbench.result import Replay
from lab.workbench.scoring import Scores
from lab.workbench.shelf import Shelf, kept_shelves, remembered
from lab.workbench.sitting import Outcome, Sitting, merged
from lab.workbench.spreading import Spread
from lab.workbench.weighing import weigh

_ATTEMPT_COLUMNS = (
    *("task", "attempt", "group", "label", "baseline", "candidate", "change"),
    *("step", "entry", "rule", "reason", "finding", "accepted"),
    *("breakpoints_saved", "errors_prevented", "version", "llm", "source", "time"),
)
_real = remembered(real)


def replay(
    dataset: Dataset,
    baseline: Activity,
    candidate: Activity,
    policy: GatePolicy,
    *,
    exhibits: Sequence[Exhibit] = (),
    cache: bool = True,
    spread: Spread | None = None,
    keep: bool = False,
) -> Replay:
    """Without the `cache`, every entry of every task goes through the model's own step function."""
    screening = Screening(dataset, baseline, [candidate], cache=cache, spread=spread, keep=keep)
    return screening.gate(candidate, policy, exhibits)


class Screening:
    """One pass over a dataset, for a baseline and any number of candidates."""

    def __init__(
        self,
        dataset: Dataset,
        baseline: Activity,
        candidates: Sequence[Activity],
        *,
        cache: bool = True,
        spread: Spread | None = None,
        keep: bool = False,
    ) -> None:
        """With `keep`, it draws on earlier passes over this object, and adds to them."""
        self._dataset, self._baseline = dataset, baseline
        self._candidates = {candidate.hash: candidate for candidate in candidates}
        self._cache_limit, self._spread = CACHE_LIMIT * cache, spread or Spread()
        self._keep = keep and cache
        self._sitting: Sitting | None = None
        self._outcomes: dict[str, Outcome] = {}

    def scores(self, candidate: Activity, accepted: Collection[str] = ()) -> Scores:
        return self._outcome(candidate, frozenset(accepted))[0].scores

    def _outcome(self, candidate: Activity, accepted: frozenset[str]) -> tuple[Outcome, Sitting]:
        """Other acceptances, or a candidate that was not named, take another pass."""
        self._candidates.setdefault(candidate.hash, candidate)
        sitting = self._sitting
        if not sitting or sitting.accepted != accepted or candidate.hash not in self._outcomes:
            sitting = self._sit(accepted)
            if (self._outcomes[candidate.hash].scores.attempts["source"] == COUNTERFACTUAL).any():
                self._dataset = _real(self._dataset)
                sitting = self._sit(accepted)
        return self._outcomes[candidate.hash], sitting

    @property
    def is_quick(self) -> bool:
        """Whether earlier passes have followed every task under models that move like these."""
        return all(map(self._prepared(frozenset()).finds_led, kept_shelves(self._dataset)))

    def _prepared(self, accepted: frozenset[str]) -> Sitting:
        baseline, candidates = self._baseline, tuple(self._candidates.values())
        existed = existing_steps(self._dataset, baseline.logic, [c.logic for c in candidates])
        return Sitting(baseline, candidates, existed, accepted, self._cache_limit)

    def _sit(self, accepted: frozenset[str]) -> Sitting:
        sitting, dataset, spread = self._prepared(accepted), self._dataset, self._spread
        parts = kept_shelves(dataset) if self._keep else list(map(Shelf, dataset.shards()))
        if parts[0].keeps and spread == Spread():
            # What another process finds is lost with it.
            spread = Spread(jobs=1)
        by_candidate = zip(*spread.map(sitting, parts), strict=True)
        self._outcomes = dict(zip(self._candidates, map(merged, by_candidate), strict=True))
        self._sitting = sitting
        return sitting

    def gate(
        self, candidate: Activity, policy: GatePolicy, exhibits: Sequence[Exhibit] = ()
    ) -> Replay:
        baseline, accepted = self._baseline, frozenset(each.id for each in policy.accept)
        (scores, *counts), sitting = self._outcome(candidate, accepted)
        old, new = map(_by_key, (sitting.engines[a.hash] for a in (baseline, candidate)), counts)
        differences = tuple(
            _sorted(difference, old if difference.in_old else new, accepted)
            for difference in diff(baseline, self._candidates[candidate.hash])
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
        return Replay(
            gate=decide(reasons),
            reasons=reasons,
            attempts=scores.attempts.select(_ATTEMPT_COLUMNS),
            concerns=scores.concerns,
            differences=tuple(evidence.differences),
            coverage=_rule_coverage(sitting.engines[candidate.hash].logic, new),
            dataset=self._dataset,
            baseline=baseline,
            candidate=candidate,
            policy=policy,
            evidence=weighed,
            setbacks=tuple(evidence.setbacks),
        )


def _by_key(engine: Engine, counts: list[int]) -> Counter[Hashable]:
    return Counter(dict(zip(engine.bits, counts, strict=True)))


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


def _rule_coverage(logic: Logic, coverage: Counter[Hashable]) -> pl.DataFrame:
    rows = [(rule.role, rule.owner, rule.text, coverage["rule", rule.key]) for rule in logic.rules]
    for table in logic.tables:
        rows += [
            ("row", table.name, f"{row.number}: {row}", coverage["row", table, row.number])
            for row in table.rules
        ]
    schema = {"kind": pl.String, "owner": pl.String, "rule": pl.String, "count": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row")
