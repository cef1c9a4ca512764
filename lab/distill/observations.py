"""Lessons that need no search: what people said, what recurs, what worked, and what it took."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from lab import feel
from lab.distill import words
from lab.distill.histories import Exchange, History, Line, histories, spoken
from lab.distill.lessons import (
    MOST_EVIDENCE,
    Layer,
    Lesson,
    Source,
    confidence,
    learnable,
    new_lesson,
)
from lab.memory import Dataset, Entry
from lab.text import one_line
from lab.workbench.history import COUNTERFACTUAL

_MOST = 8
"""Lessons of one layer. An agent is shown five, and a person has to read them all."""
_LONGEST_QUOTE = 300
_LONGEST_PATH = 12
_NOTABLE = 0.05


class _Remark(NamedTuple):
    layer: Layer
    topic: str
    statement: str
    """It holds no count, so that a task which repeats it adds no lesson."""
    scope: tuple[str, ...] = ()


class _Support(NamedTuple):
    cited: dict[str, tuple[str, str]]
    """For each group, a task and an entry's id."""
    against: int = 0


def lessons_of_task(
    activity: str, entries: Sequence[Entry], dataset: Dataset | None
) -> list[Lesson]:
    """What one task teaches at a milestone or when it is sealed, as far as the dataset holds it."""
    if dataset is None or not entries or entries[0].envelope.source == COUNTERFACTUAL:
        return []
    setbacks = ("rejected", "stop", "failed", "refused", "failure")
    if not any(entry.status in setbacks for entry in entries):
        return []
    source = Source(
        trigger="seal" if any(entry.type == "end" for entry in entries) else "milestone",
        dataset=str(dataset.path.resolve()),
        version=dataset.version,
    )
    recorded = histories(learnable(dataset.restrict([entries[0].task], {})))
    return _lessons(activity, _remarks(recorded), source)


def observed(
    activity: str, recorded: Sequence[History], source: Source, support: int
) -> list[Lesson]:
    """A person's word counts at once. Anything else needs the `support` of that many groups."""
    remarks = _remarks(recorded) | _facts(recorded) | _patterns(recorded)
    supported = {
        remark: found
        for remark, found in remarks.items()
        if remark.layer == "verdict" or len(found.cited) >= support
    }
    return _lessons(activity, supported, source)


def comments(recorded: Sequence[History]) -> Iterator[tuple[History, Line, str]]:
    """Each rejection, stop or dispute that a person gave a reason for, with its entry."""
    verbs = {"rejected": "Rejected", "stop": "Stopped", "failure": "Disputed later"}
    for history in recorded:
        for entry in history.verdicts:
            detail = entry.fields
            said = detail.get("comment") or (detail.get("by") and detail.get("reason")) or ""
            corrections = detail.get("corrections")
            parts = [_quoted(said)] if isinstance(said, str) and said.strip() else []
            if isinstance(corrections, dict) and corrections:
                parts.append(f"(corrected: {', '.join(f'`{name}`' for name in corrections)})")
            if parts and entry.status in verbs:
                yield history, entry, f"{verbs[entry.status]}: {' '.join(parts)}"


def _lessons(activity: str, remarks: dict[_Remark, _Support], source: Source) -> list[Lesson]:
    layers: dict[Layer, list[Lesson]] = defaultdict(list)
    for remark, (cited, against) in sorted(remarks.items(), key=lambda r: (-len(r[1].cited), r[0])):
        kept = layers[remark.layer]
        if len(kept) < _MOST and all(lesson.topic != remark.topic for lesson in kept):
            evidence = list(cited.values())[:MOST_EVIDENCE]
            sureness = confidence(len(cited), against)
            fields: dict[str, Any] = {
                "source": source,
                "scope": remark.scope,
                "confidence": sureness,
            }
            kept.append(new_lesson(activity, *remark[:3], evidence, **fields))
    return [lesson for kept in layers.values() for lesson in kept]


def _remarks(recorded: Sequence[History]) -> dict[_Remark, _Support]:
    """Those that a single task can give."""
    found: dict[_Remark, _Support] = defaultdict(lambda: _Support({}))
    for history, entry, statement in comments(recorded):
        corrections = entry.fields.get("corrections")
        steps = (entry.name, *(corrections if isinstance(corrections, dict) else ()))
        remark = _Remark("verdict", statement, statement, tuple(dict.fromkeys(filter(None, steps))))
        found[remark].cited.setdefault(history.group, (history.task, entry.id))
    for history in recorded:
        for failed, again in history.recoveries():
            statement = _recovery(failed, again)
            remark = _Remark("method", statement, statement, (failed.step,))
            found[remark].cited.setdefault(history.group, (history.task, again.request.id))
    return dict(found)


def _recovery(failed: Exchange, again: Exchange) -> str:
    before, after = failed.request.fields, again.request.fields
    changed = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
    how = "the same arguments"
    if changed:
        how = "another " + " and ".join(f"`{key}`" for key in changed[:3])
    if failed.reply is None:
        return f"When `{failed.step}` was refused, asking again with {how} was allowed."
    error = failed.reply.value
    error = error.get("error") if isinstance(error, dict) else error
    why = f" with {_quoted(words.without_ids(error))}" if isinstance(error, str) else ""
    return f"When `{failed.step}` failed{why}, asking again with {how} worked."


def _facts(recorded: Sequence[History]) -> dict[_Remark, _Support]:
    steps: dict[str, list[tuple[History, Exchange]]] = defaultdict(list)
    for history in recorded:
        for exchange in history.exchanges:
            if exchange.reply is not None:
                steps[exchange.step].append((history, exchange))
    found = {}
    for step, seen in steps.items():
        failed = [pair for pair in seen if pair[1].has_failed]
        if (share := len(failed) / len(seen)) >= _NOTABLE:
            statement = f"About {float(f'{share:.1g}'):.0%} of the calls of `{step}` fail."
            found[_Remark("fact", f"failures of {step}", statement, (step,))] = _cited(failed)
        timed = [pair for pair in seen if pair[1].seconds]
        if (usual := median(exchange.seconds for _, exchange in seen)) >= 1:
            statement = f"`{step}` usually takes about {spoken(usual)}."
            found[_Remark("fact", f"duration of {step}", statement, (step,))] = _cited(timed)
    return found


def _patterns(recorded: Sequence[History]) -> dict[_Remark, _Support]:
    paths: dict[tuple[str, ...], list[tuple[History, Exchange]]] = defaultdict(list)
    asked: dict[str, list[tuple[History, Exchange]]] = defaultdict(list)
    wins = [history for history in recorded if history.label == "win"]
    for history in wins:
        done = [e for e in history.exchanges if e.request.status == "allowed" and not e.has_failed]
        path = tuple(dict.fromkeys(exchange.step for exchange in done))
        if 1 < len(path) <= _LONGEST_PATH:
            paths[path].append((history, done[0]))
    for history in recorded:
        for exchange in history.exchanges:
            if exchange.request.type == "call" and exchange.request.status == "allowed":
                asked[exchange.step].append((history, exchange))
    found = {}
    if paths:
        path = max(paths, key=lambda path: (len(paths[path]), path))
        statement = f"The commonest way to a win: {', then '.join(f'`{step}`' for step in path)}."
        found[_Remark("pattern", "path", statement)] = _cited(paths[path], wins)
    for step, seen in asked.items():
        share = len({history.task for history, _ in seen}) / len(recorded)
        statement = f"About {float(f'{share:.1g}'):.0%} of tasks wait for a person at `{step}`."
        if share >= _NOTABLE:
            found[_Remark("pattern", f"breakpoint {step}", statement, (step,))] = _cited(seen)
    return found


def _cited(seen: Sequence[tuple[History, Exchange]], among: Sequence[History] = ()) -> _Support:
    cited = {h.group: (h.task, (exchange.reply or exchange.request).id) for h, exchange in seen}
    return _Support(cited, len({history.group for history in among} - cited.keys()))


def _quoted(text: str) -> str:
    line = one_line(text)
    return feel.show(line if len(line) <= _LONGEST_QUOTE else line[:_LONGEST_QUOTE] + "...")
