"""Tries drafts by replay, and says what speaks against each."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import exp, lgamma, log

import polars as pl

from lab.activity import Activity
from lab.distill.drafts import Draft
from lab.distill.mining import MOST_LOST, WRONG_LABELS
from lab.distill.result import Figures
from lab.distill.sample import Split
from lab.errors import LabError
from lab.memory import Dataset
from lab.text import counted
from lab.workbench import GatePolicy, Replay
from lab.workbench.replaying import Screening

UNJUDGED = "replay cannot judge it, so the gate needs a re-run, an eval or a person's acceptance"
AS_GOOD = 0.95
"""The share of another's gains with which a draft can stand in for it."""

_SAVING = "answer", "llm"
_NOTHING = Figures(groups=0, wins=0, lost=0, unknown=0, failures=0, caught=0, saved=0)
_RARE = 0.02
_LEAST_NOISE = 0.01
_CHANGE, _LABEL = pl.col("change"), pl.col("label")
_LOOSE = "loosened", "reopened"


@dataclass(frozen=True, eq=False)
class Tried:
    draft: Draft
    replay: Replay | None
    """None if its increments do not apply."""
    faults: tuple[str, ...]
    """What is wrong with it whatever history says."""
    parts: Split
    """Its author saw the fitted groups."""

    @cached_property
    def fitted(self) -> Figures | None:
        return self._figures(inside=True)

    @cached_property
    def held_out(self) -> Figures | None:
        return self._figures(inside=False)

    def _figures(self, *, inside: bool) -> Figures | None:
        seen = self.parts.fitted_groups
        return None if self.replay is None else figures(self.replay, seen, inside=inside)

    def attempts(self, *changes: str) -> pl.DataFrame:
        assert self.replay is not None
        return self.replay.attempts.filter(_CHANGE.is_in(changes))

    @cached_property
    def gains(self) -> set[tuple[str, int, str]]:
        """The attempts that it catches, and those in which it saves a breakpoint."""
        if self.replay is None:
            return set()
        caught = self.attempts("caught").select("task", "attempt", pl.lit(""))
        saved = self.replay.attempts.filter(pl.col("breakpoints_saved") > 0)
        saved = saved.select("task", "attempt", pl.lit(self.draft.topic))
        return {*caught.iter_rows(), *(saved.iter_rows() if self.draft.kind in _SAVING else ())}

    def groups_of(self, gains: Collection[tuple[str, int, str]]) -> int:
        tasks = [task for task, _, _ in gains]
        return self.parts.attempts.filter(pl.col("task").is_in(tasks))["group"].n_unique()

    def objections(self, support: int, *, lossless: bool) -> list[str]:
        found = [*self.faults, *self.draft.objections]
        if self.replay is not None and not self.faults and self.draft.kind != "parameter":
            found += self._doubts(support, lossless)
        return found

    def _doubts(self, support: int, lossless: bool) -> Iterator[str]:
        if loose := self.attempts(*_LOOSE).height:
            yield f"it allows what was refused in {counted(loose, 'attempt')}"
        fitted, held_out = self.fitted or _NOTHING, self.held_out or _NOTHING
        if self._loses_too_much(fitted, held_out, lossless):
            lost = fitted.lost + fitted.unknown + held_out.lost + held_out.unknown
            yield f"it loses, or cannot judge, {counted(lost, 'win')}"
        groups = self.groups_of(self.gains)
        if groups < support:
            yield f"it helps in {counted(groups, 'group')}, and needs {support}"
        elif not held_out.caught + held_out.saved and _is_missed(groups, fitted, held_out):
            yield "it does nothing for the groups held out"

    def _loses_too_much(self, fitted: Figures, held_out: Figures, lossless: bool) -> bool:
        """More wins than wrong labels would explain."""
        weight = self.parts.win_weight
        lost, lost_here = (fitted.lost + fitted.unknown) * weight, held_out.lost + held_out.unknown
        # Another answer than the person's is no mistake in a label.
        if lossless or self.draft.kind == "answer":
            return lost + lost_here > 0
        if lost + lost_here > MOST_LOST * (fitted.caught + held_out.caught):
            return True
        noise = WRONG_LABELS if lost or weight > 1 else _LEAST_NOISE
        return _at_least(lost_here, lost_here + held_out.caught, noise) < _RARE


def applied(draft: Draft, baseline: Activity) -> Activity | str:
    """The baseline with the draft, or why there is none."""
    try:
        return baseline.amend(*draft.increments)
    except LabError as error:
        return f"it cannot be applied: {error}"


def try_all(drafts: Mapping[Draft, Split], dataset: Dataset, baseline: Activity) -> list[Tried]:
    """Each draft alone against the baseline, in one pass over the dataset."""
    made = {draft: applied(draft, baseline) for draft in drafts}
    candidates = [each for each in made.values() if isinstance(each, Activity)]
    screening = Screening(dataset, baseline, candidates) if candidates else None
    tried = []
    for draft, candidate in made.items():
        if isinstance(candidate, str) or screening is None:
            tried.append(Tried(draft, None, (str(candidate),), drafts[draft]))
        else:
            replay = screening.gate(candidate, GatePolicy())
            tried.append(Tried(draft, replay, tuple(_faults(replay)), drafts[draft]))
    return tried


def figures(replay: Replay, groups: Collection[str], *, inside: bool) -> Figures | None:
    """On the attempts inside these groups, or outside them. None if there are none."""
    attempts = replay.attempts.filter(pl.col("group").is_in(list(groups)) == inside)
    if attempts.is_empty():
        return None
    counts = attempts.select(
        groups=pl.col("group").n_unique(),
        wins=(_LABEL == "win").sum(),
        lost=(_CHANGE == "lost").sum(),
        unknown=((_LABEL == "win") & (_CHANGE == "unknown")).sum(),
        failures=(_LABEL == "failure").sum(),
        caught=(_CHANGE == "caught").sum(),
        saved=pl.sum("breakpoints_saved"),
    )
    return Figures(**counts.row(0, named=True))


def blocked_tasks(replay: Replay) -> list[str]:
    """Those whose every failure is caught."""
    failures = replay.attempts.filter(_LABEL == "failure")
    whole = failures.filter((_CHANGE == "caught").all().over("task"))
    return whole["task"].unique(maintain_order=True).to_list()


def is_too_costly(shown: Figures) -> bool:
    """Whether it clearly loses more wins than twice the wrong labels allowed for would explain."""
    lost = shown.lost + shown.unknown
    return _at_least(lost, lost + shown.caught, 2 * WRONG_LABELS) < _RARE


def _faults(replay: Replay) -> Iterator[str]:
    if any(reason.code == "check" for reason in replay.reasons):
        known = {problem.message for problem in replay.baseline.check()}
        for problem in replay.candidate.check():
            if problem.severity == "error" and problem.message not in known:
                yield f"`lab check` refuses it: {problem.message}"
    if replay.candidate.hash == replay.baseline.hash:
        yield "it changes nothing"
    if any(difference.status == "unjudged" for difference in replay.differences):
        yield UNJUDGED


def _at_least(count: int, trials: int, chance: float) -> float:
    """The binomial tail."""
    ways = (lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1) for k in range(count))
    hit, miss = log(chance), log(1 - chance)
    return 1 - sum(exp(each + k * hit + (trials - k) * miss) for k, each in enumerate(ways))


def _is_missed(helped: int, fitted: Figures, held_out: Figures) -> bool:
    """Whether it is unlikely that all the groups which it helps were among those fitted."""
    return (fitted.groups / (fitted.groups + held_out.groups)) ** helped < _RARE
