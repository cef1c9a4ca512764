"""The search without an LLM: from the fitted groups of one split to drafts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lab.activity import Activity
from lab.distill import edits
from lab.distill.answers import answer_tables
from lab.distill.drafts import Draft
from lab.distill.mining import Miner
from lab.distill.moments import gather
from lab.distill.sample import Split
from lab.distill.search import Found
from lab.distill.trial import AS_GOOD, applied
from lab.workbench.replaying import Screening

_SCREENED = 100
_HARMS = "lost", "loosened", "reopened", "unknown"


def find(parts: Split, baseline: Activity, support: int, *, lossless: bool) -> Iterator[Draft]:
    """Best first. An edit of what the model has comes before the new rule that it stands for."""
    if not parts.fitted_tasks:
        return
    attempts = Screening(parts.fitted, baseline, []).scores(baseline).attempts
    settled = attempts.filter(baseline="blocked").select("task", "attempt")
    moments = gather(parts.fitted, baseline, set(settled.iter_rows()))
    for rule in Miner(moments, baseline, support, parts.win_weight, lossless).rules():
        refused = {moments.attempts[unit].task for unit in rule.units}
        drafts = *islice(_amendments(rule, refused, parts, baseline), 1), edits.stated(rule)
        yield from (replace(draft, is_thin=rule.is_thin) for draft in drafts)
    yield from answer_tables(moments, baseline, support)


def _amendments(
    rule: Found, refused: set[str], parts: Split, baseline: Activity
) -> Iterator[Draft]:
    """The edits that catch what the rule does, and do no more harm."""
    if not (drafts := edits.amendments(rule, baseline)):
        return
    others = (task for task in parts.fitted_tasks if task not in refused)
    sample = parts.dataset.restrict([*sorted(refused)[:_SCREENED], *islice(others, _SCREENED)], {})
    plain = edits.stated(rule)
    made = {d: a for d in (plain, *drafts) if isinstance(a := applied(d, baseline), Activity)}
    screening = Screening(sample, baseline, list(made.values()))
    changes = {draft: screening.scores(made[draft]).attempts["change"] for draft in made}
    if (wanted := changes.pop(plain, None)) is None or not (target := wanted.eq("caught")).any():
        return
    for draft, change in sorted(changes.items(), key=lambda pair: -pair[1].eq("caught").sum()):
        is_as_good = (change.eq("caught") & target).sum() >= AS_GOOD * int(target.sum())
        if is_as_good and change.is_in(_HARMS).sum() <= wanted.is_in(_HARMS).sum():
            yield draft
