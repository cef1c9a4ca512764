"""One distillation: search part of history, try what was found on the rest, and recommend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from lab.activity import Activity
from lab.activity.folder import PROVENANCE
from lab.activity.provenance import Provenance
from lab.activity.rules import digest_of
from lab.distill.choosing import choose, discredited
from lab.distill.drafts import Draft
from lab.distill.finding import find
from lab.distill.histories import histories
from lab.distill.lessons import (
    MOST_EVIDENCE,
    Layer,
    Lesson,
    Source,
    confidence,
    learnable,
    new_lesson,
    unfounded,
)
from lab.distill.observations import observed
from lab.distill.parameters import parameters
from lab.distill.proposer import Proposer
from lab.distill.result import Distillation, Proposal
from lab.distill.sample import Split, splits
from lab.distill.summary import told
from lab.distill.trial import UNJUDGED, Tried, blocked_tasks, figures, is_too_costly, try_all
from lab.errors import UsageError
from lab.memory import Dataset
from lab.text import counted
from lab.workbench import GatePolicy, replay
from lab.workbench.history import real

_LAYERS: dict[str, Layer] = {"answer": "pattern", "parameter": "fact"}


@dataclass(frozen=True, slots=True)
class Settings:
    hold_out: float = 0.2
    """The share of groups that neither the search nor an LLM sees."""
    support: int = 3
    """The fewest groups in which a proposal must help."""
    lossless: bool = False
    """Whether no lost win may be put down to a wrong label."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.hold_out < 1:
            raise UsageError("`--hold-out` is a share from 0 to below 1", help="such as 0.2")
        if self.support < 2:
            raise UsageError("`--support` must be at least 2", help="one group shows no rule")


def distill(
    dataset: Dataset, baseline: Activity, settings: Settings, proposer: Proposer | None = None
) -> Distillation:
    usable = learnable(real(dataset))
    tasks = len(usable.task_ids())
    left_out = len(dataset.task_ids()) - tasks
    why = "not learnable, past retention, or counterfactual"
    notes: tuple[str, ...] = (f"Left out {counted(left_out, 'task')}: {why}.",) if left_out else ()
    if not tasks:
        return Distillation(usable, baseline, baseline, (), (), notes=notes)
    turns = splits(usable, hold_out=settings.hold_out, seed=settings.seed)
    labels = set(turns[0].attempts["label"])
    if lacking := [label for label in ("win", "failure") if label not in labels]:
        notes += (f"No rule can be mined: no attempt is a {' or a '.join(lacking)}.",)
    result = _Distiller(turns, baseline, settings, proposer).run()
    refused = unfounded(result.lessons, dataset)
    return replace(
        result,
        lessons=tuple(lesson for lesson in result.lessons if lesson.id not in refused),
        notes=(*notes, *result.notes, *(f"Refused {id}: {why}." for id, why in refused.items())),
    )


class _Distiller:
    def __init__(
        self, turns: list[Split], baseline: Activity, settings: Settings, proposer: Proposer | None
    ) -> None:
        self._turns, self._baseline, self._settings = turns, baseline, settings
        self._proposer = proposer
        self._dataset = dataset = turns[0].dataset
        self._source = Source(
            trigger="batch", dataset=str(dataset.path.resolve()), version=dataset.version
        )
        self._recorded = histories(turns[0].tried)

    def run(self) -> Distillation:
        drafts, notes = self._drafts()
        tried = try_all(drafts, self._turns[0].tried, self._baseline)
        if len(self._turns) > 1:
            tried.sort(key=lambda each: -each.groups_of(each.gains))
        objections = {each: self._objections(each) for each in tried}
        for each in discredited(tried):
            objections[each].append("its evidence is thin, and such rules lose held-out wins here")
        result = self._result(objections, notes)
        # Each was tried on a sample. All of a long history may show what that could not.
        if result.held_out and is_too_costly(result.held_out):
            for each in tried:
                if not objections[each] and each.attempts("lost", "unknown").height:
                    objections[each].append(f"with it, the candidate {told(result.held_out)}")
            return self._result(objections, notes)
        return result

    def _result(self, objections: dict[Tried, list[str]], notes: Sequence[str]) -> Distillation:
        baseline, support, tried = self._baseline, self._settings.support, list(objections)
        standing = [each for each in tried if not objections[each]]
        amended, passed_over = choose(baseline, standing, support)
        chosen = [each for each in standing if each not in passed_over]
        carried: dict[str, Lesson] = {}
        proposals = []
        for each in tried:
            against = [passed_over[each]] if each in passed_over else objections[each]
            lesson = None if set(against) - {UNJUDGED} else self._lesson(each, carried)
            proposals.append(_proposal(baseline, each, against, lesson))
        lessons = *carried.values(), *observed(baseline.name, self._recorded, self._source, support)
        result = Distillation(
            self._dataset, baseline, baseline, tuple(proposals), lessons, notes=tuple(notes)
        )
        return self._with_candidate(result, amended, chosen) if chosen else result

    def _drafts(self) -> tuple[dict[Draft, Split], list[str]]:
        """Each once, with the first split that gave it; and notes on the way there."""
        baseline, settings, first = self._baseline, self._settings, self._turns[0]
        found = [
            (draft, parts)
            for parts in self._turns
            for draft in find(parts, baseline, settings.support, lossless=settings.lossless)
        ]
        seen = first.fitted_groups
        fitted = [history for history in self._recorded if history.group in seen]
        held_out = [history for history in self._recorded if history.group not in seen]
        found += [(d, first) for d in parameters(baseline, fitted, held_out, settings.support)]
        notes: list[str] = []
        if self._proposer:
            known = [draft for draft, parts in found if parts is first]
            more, notes = self._proposer.propose(first, baseline, fitted, known, self._objections)
            found += [(draft, first) for draft in more]
        distinct: dict[str, tuple[Draft, Split]] = {}
        for draft, parts in found:
            distinct.setdefault(repr(draft.edits), (draft, parts))
        return dict(distinct.values()), notes

    def _objections(self, tried: Tried) -> list[str]:
        return tried.objections(self._settings.support, lossless=self._settings.lossless)

    def _lesson(self, tried: Tried, carried: dict[str, Lesson]) -> Lesson | None:
        """It joins those `carried`, under a topic of its own. None if no entry bears it out."""
        draft = tried.draft
        blocked = tried.attempts("caught").select("task", "entry").rows()
        places = dict(draft.evidence or blocked)
        cited = pl.DataFrame(
            list(places.items())[:MOST_EVIDENCE], {"task": pl.String, "seq": pl.Int32}, orient="row"
        )
        entries = self._dataset.restrict(cited["task"], {}).scan().select("task", "seq", "id")
        evidence = cited.join(entries.collect(), on=["task", "seq"], maintain_order="left")
        if evidence.is_empty():
            return None
        shown = tried.held_out or tried.fitted
        helped, harmed = (shown.caught + shown.saved, shown.lost) if shown else (0, 0)
        model = self._proposer.model if self._proposer and draft.kind == "llm" else None
        topic = draft.statement if draft.topic in ("", *carried) else draft.topic
        carried[topic] = new_lesson(
            self._baseline.name,
            _LAYERS.get(draft.kind, "verdict" if tried.gains else "method"),
            topic,
            draft.statement,
            evidence.select("task", "id").iter_rows(),
            increment=draft.edits,
            source=self._source.model_copy(update={"model": model}),
            scope=draft.scope,
            confidence=confidence(helped, harmed),
        )
        return carried[topic]

    def _with_candidate(
        self, result: Distillation, amended: Activity, chosen: Sequence[Tried]
    ) -> Distillation:
        turns = {each.parts for each in chosen}
        mined = sorted({task for parts in turns for task in parts.fitted_tasks})
        seen = {group for parts in turns for group in parts.fitted_groups}
        provenance = Provenance(mined_from=tuple(mined)).model_dump_json(indent=1)
        candidate = amended.with_files({**amended.files, PROVENANCE: provenance.encode()})
        candidate.increments = amended.increments
        whole = replay(self._dataset, self._baseline, candidate, GatePolicy())
        cited = {task for proposal in result.recommended for task in proposal.cites}
        errors = (f"The gate will fail: {r}" for r in whole.reasons if r.code == "check")
        return replace(
            result,
            candidate=candidate,
            notes=(*result.notes, *errors),
            policy=GatePolicy(must_catch=tuple(sorted(cited & {*blocked_tasks(whole)}))),
            fitted=figures(whole, seen, inside=True),
            held_out=figures(whole, seen, inside=False),
        )


def _proposal(
    baseline: Activity, tried: Tried, objections: Sequence[str], lesson: Lesson | None
) -> Proposal:
    draft, is_replayed = tried.draft, tried.draft.kind != "parameter"
    return Proposal(
        id=f"I-{digest_of(baseline.hash, draft.edits)}",
        kind=draft.kind,
        statement=draft.statement,
        increments=draft.edits,
        recommended=not objections,
        objections=tuple(objections),
        fitted=tried.fitted if is_replayed else None,
        held_out=tried.held_out if is_replayed else None,
        measured=draft.measured,
        cites=() if tried.replay is None else tuple(blocked_tasks(tried.replay)[:MOST_EVIDENCE]),
        lesson=lesson and lesson.id,
    )
