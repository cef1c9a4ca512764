"""One distillation: search part of history, try what was found on the rest, and recommend."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from lab.activity import Activity
from lab.activity.folder import PROVENANCE
from lab.activity.provenance import Provenance
from lab.activity.rules import digest_of
from lab.distill import edits
from lab.distill.answers import answer_tables
from lab.distill.drafts import Draft
from lab.distill.histories import histories
from lab.distill.lessons import (
    MOST_EVIDENCE,
    Layer,
    Lesson,
    Source,
    check_evidence,
    confidence,
    drawn,
    learnable,
)
from lab.distill.mining import Miner
from lab.distill.moments import gather
from lab.distill.observations import observed
from lab.distill.parameters import parameters
from lab.distill.proposer import Proposer
from lab.distill.result import Distillation, Proposal
from lab.distill.sample import Split, split
from lab.distill.search import Found
from lab.distill.trial import UNJUDGED, Tried, figures, try_all
from lab.errors import LabError, UsageError
from lab.memory import Dataset
from lab.workbench import GatePolicy, replay
from lab.workbench.history import real
from lab.workbench.replaying import Screening
from lab.workbench.gate import counted

_LAYERS: dict[str, Layer] = {"answer": "pattern", "parameter": "fact"}
_RENUMBERING = ("add_rule", "remove_rule", "add_column")
_AS_GOOD = 0.95
_SCREENED = 300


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
    notes = (f"Left out {counted(left_out, 'task')}: {why}.",) if left_out else ()
    if not tasks:
        return Distillation(usable, baseline, baseline, (), (), GatePolicy(), None, None, notes)
    parts = split(usable, hold_out=settings.hold_out, seed=settings.seed)
    result = _Distiller(parts, baseline, settings, proposer).run()
    check_evidence(result.lessons, dataset)
    return replace(result, notes=notes + result.notes)


class _Distiller:
    def __init__(
        self, parts: Split, baseline: Activity, settings: Settings, proposer: Proposer | None
    ) -> None:
        self._parts, self._baseline, self._settings = parts, baseline, settings
        self._proposer = proposer
        dataset = parts.dataset
        self._source = Source(
            trigger="batch", dataset=str(dataset.path.resolve()), version=dataset.version
        )

    def run(self) -> Distillation:
        parts, baseline, support = self._parts, self._baseline, self._settings.support
        seen, recorded = parts.fitted_groups, histories(parts.tried)
        fitted = [history for history in recorded if history.group in seen]
        held_out = [history for history in recorded if history.group not in seen]
        drafts = [*self._searched(), *parameters(baseline, fitted, held_out, support)]
        notes: list[str] = []
        if self._proposer:
            found, notes = self._proposer.propose(parts, baseline, fitted, drafts, self._objections)
            drafts += found
        tried = try_all(drafts, parts.tried, baseline, seen)
        candidate, objections = self._chosen(tried)
        carried = [self._lesson(each) for each in tried]
        proposals = [
            _proposal(baseline, each, objections[each], lesson)
            for each, lesson in zip(tried, carried, strict=True)
        ]
        lessons = {lesson.topic: lesson for lesson in reversed(carried) if lesson}
        plain = observed(baseline.name, recorded, self._source, support)
        result = Distillation(
            *(parts.dataset, baseline, baseline, tuple(proposals)),
            *((*reversed(lessons.values()), *plain), GatePolicy(), None, None, tuple(notes)),
        )
        return self._with_candidate(result, candidate) if result.recommended else result

    def _searched(self) -> Iterator[Draft]:
        baseline, settings, fitted = self._baseline, self._settings, self._parts.fitted
        attempts = Screening(fitted, baseline, []).scores(baseline).attempts
        settled = attempts.filter(baseline="blocked").select("task", "attempt")
        moments = gather(fitted, baseline, set(settled.iter_rows()))
        miner = Miner(
            moments, baseline, settings.support, self._parts.win_weight, settings.lossless
        )
        for rule in miner.rules():
            refused = {moments.attempts[unit].task for unit in rule.units}
            yield from self._amendment(rule, refused)
            yield edits.stated(rule)
        yield from answer_tables(moments, baseline, settings.support)

    def _amendment(self, rule: Found, refused: set[str]) -> Iterator[Draft]:
        """The edit, if any, that does what the rule does within what the model already has."""
        if not (drafts := edits.amendments(rule, self._baseline)):
            return
        others = (task for task in self._parts.fitted_tasks if task not in refused)
        tasks = [*sorted(refused)[:_SCREENED], *islice(others, _SCREENED)]
        sample = self._parts.dataset.restrict(tasks, {})
        plain, *tried = try_all([edits.stated(rule), *drafts], sample, self._baseline, ())
        if plain.replay is None:
            return
        harms = ("lost", "loosened", "reopened", "unknown")
        for each in sorted(tried, key=lambda each: -len(each.gains)):
            if (
                not each.faults
                and len(each.gains & plain.gains) >= _AS_GOOD * len(plain.gains)
                and each.attempts(*harms).height <= plain.attempts(*harms).height
            ):
                yield each.draft
                return

    def _objections(self, tried: Tried) -> list[str]:
        return tried.objections(self._settings.support, lossless=self._settings.lossless)

    def _chosen(self, tried: Sequence[Tried]) -> tuple[Activity, dict[Tried, list[str]]]:
        """In order, each that stands and adds to those before it."""
        candidate, gains = self._baseline, set[tuple[str, int, str]]()
        objections = {each: self._objections(each) for each in tried}
        edited: set[str] = set()
        for each in (each for each in tried if not objections[each]):
            increments = each.draft.increments
            if len(each.gains - gains) <= (1 - _AS_GOOD) * len(each.gains):
                objections[each].append("those recommended do the same")
            elif edited & (tables := {t for i in increments if (t := getattr(i, "table", None))}):
                objections[each].append("one that is recommended edits the same table")
            else:
                try:
                    candidate = candidate.amend(*increments)
                except LabError as error:
                    objections[each].append(f"it clashes with those recommended: {error.message}")
                    continue
                gains |= each.gains
                if any(getattr(increment, "kind", "") in _RENUMBERING for increment in increments):
                    edited |= tables
        return candidate, objections

    def _lesson(self, tried: Tried) -> Lesson | None:
        """None for a draft that history speaks against."""
        draft = tried.draft
        if tried.replay is None or set(self._objections(tried)) - {UNJUDGED}:
            return None
        blocked = tried.attempts("caught").select("task", "entry").rows()
        places = dict(draft.evidence or blocked)
        cited = pl.DataFrame(
            list(places.items())[:MOST_EVIDENCE], {"task": pl.String, "seq": pl.Int32}, orient="row"
        )
        entries = self._parts.dataset.restrict(cited["task"], {}).scan().select("task", "seq", "id")
        evidence = cited.join(entries.collect(), on=["task", "seq"], maintain_order="left")
        if evidence.is_empty():
            return None
        shown = tried.held_out or tried.fitted
        helped, harmed = (shown.caught + shown.saved, shown.lost) if shown else (0, 0)
        model = self._proposer.model if self._proposer and draft.kind == "llm" else None
        return drawn(
            self._baseline.name,
            _LAYERS.get(draft.kind, "verdict" if tried.gains else "method"),
            draft.topic or draft.statement,
            draft.statement,
            evidence.select("task", "id").iter_rows(),
            increment=draft.edits,
            source=self._source.model_copy(update={"model": model}),
            scope=draft.scope,
            confidence=confidence(helped, harmed),
        )

    def _with_candidate(self, result: Distillation, amended: Activity) -> Distillation:
        parts = self._parts
        provenance = Provenance(mined_from=tuple(parts.fitted_tasks)).model_dump_json(indent=1)
        candidate = amended.with_files({**amended.files, PROVENANCE: provenance.encode()})
        candidate.increments = amended.increments
        whole = replay(parts.dataset, self._baseline, candidate, GatePolicy())
        cited = {task for proposal in result.recommended for task in proposal.cites}
        seen = pl.Series(list(parts.fitted_groups), dtype=pl.String)
        return replace(
            result,
            candidate=candidate,
            policy=GatePolicy(must_catch=tuple(sorted(cited))),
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
        cites=tuple(tried.blocked_tasks[:MOST_EVIDENCE]),
        lesson=lesson and lesson.id,
    )
