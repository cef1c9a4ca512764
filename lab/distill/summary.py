"""A distillation in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lab.text import counted

if TYPE_CHECKING:
    from lab.distill.result import Distillation, Figures, Proposal


def summarise(result: Distillation) -> str:
    others = [proposal for proposal in result.proposals if not proposal.recommended]
    passages = ["\n".join(result.notes)]
    for heading, proposals in ("Recommended", result.recommended), ("Not recommended", others):
        if proposals:
            lines = (line for proposal in proposals for line in _lines(proposal))
            passages.append("\n".join([f"{heading}:", *lines]))
    if result.recommended:
        passages.append("\n".join(["The candidate:", *_both(result.fitted, result.held_out)]))
    else:
        passages.append("Nothing is recommended: the candidate equals its baseline.")
    layers = Counter(lesson.layer for lesson in result.lessons)
    drawn = ", ".join(f"{count} {layer}" for layer, count in sorted(layers.items()))
    passages.append(f"Lessons: {drawn or 'nothing to save'}.")
    return "\n\n".join(filter(None, passages))


def told(figures: Figures) -> str:
    parts = [
        f"catches {figures.caught:,} of {counted(figures.failures, 'failure')}",
        f"loses {figures.lost:,} of {counted(figures.wins, 'win')}",
    ]
    if figures.unknown:
        parts.append(f"cannot judge {counted(figures.unknown, 'win')}")
    if figures.saved:
        parts.append(f"saves {counted(figures.saved, 'breakpoint')}")
    return f"{', '.join(parts)} ({counted(figures.groups, 'group')})"


def _lines(proposal: Proposal) -> Iterator[str]:
    yield f"  {proposal.id}  {proposal.kind}: {proposal.statement}"
    if proposal.measured:
        yield f"    held out: {proposal.measured}"
    elif proposal.fitted or proposal.held_out:
        yield from _both(proposal.fitted, proposal.held_out)
    yield from (f"    but {objection}" for objection in proposal.objections)


def _both(fitted: Figures | None, held_out: Figures | None) -> Iterator[str]:
    if fitted:
        yield f"    fitted:   {told(fitted)}"
    yield f"    held out: {told(held_out) if held_out else 'no group was'}"
