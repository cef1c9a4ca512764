"""Turns a person's correction in a task memory into cases: the same moment, met afresh."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from lab.errors import Place, UsageError
from lab.evals.shadow import reading
from lab.evals.shadow.actions import STANDARD
from lab.evals.shadow.patterns import escape
from lab.files import replace_files, writing
from lab.memory import Entry, jsontext

_SEEN = ("start", "ledger", "message", "request", "call", "result", "answer", "write", "event")
_LONGEST_EXACT = 40
"""Longer corrected text is prose, which another answer may rightly word otherwise."""


class Correction(NamedTuple):
    entry: Entry
    comment: str
    values: Mapping[str, Any]


def cases_from(
    entries: Sequence[Entry], *, entry: int | None = None, checks: Mapping[str, Any] = {}
) -> list[dict[str, Any]]:
    """One case for each step or port that was corrected, or else one for the corrected answer."""
    _refuse_unlearnable(entries)
    correction = _correction(entries, entry)
    earlier = [each for each in entries if each.seq <= _last_corrected(correction.entry)]
    steps = {
        name: found
        for name in correction.values
        if (found := _latest_use(earlier, name)) and "expected_action" not in checks
    }
    cases = [_step_case(earlier, correction, name, *found) for name, found in steps.items()]
    return [{**case, **checks} for case in cases or [_answer_case(earlier, correction)]]


def add_cases(path: Path, cases: Sequence[dict[str, Any]]) -> list[str]:
    """Gives the ids that were new. The file is replaced whole, and only by one that reads."""
    document = reading.read_json(path) if path.exists() else {"evals": []}
    if not isinstance(document, dict) or not isinstance(document.get("evals"), list):
        reading.suite_of(document, path)
    present = {str(case.get("id")): case for case in document["evals"] if isinstance(case, dict)}
    new = [case for case in cases if case["id"] not in present]
    for case in cases:
        if present.get(case["id"], case) != case:
            message = f"the case `{case['id']}` is there already, and differs"
            raise UsageError(message, Place(str(path)), "edit it there, or remove it first")
    document["evals"] += new
    reading.suite_of(document, path)
    if new:
        _replace(path, msgspec.json.format(jsontext.encode(document)) + "\n")
    return [case["id"] for case in new]


def _refuse_unlearnable(entries: Sequence[Entry]) -> None:
    now, place = datetime.now(UTC), Place(within=f"task {entries[0].task}")
    for entry in entries:
        marks = entry.governance
        if not marks.learnable:
            raise UsageError("the task is marked as not to be learned from", place)
        if marks.retain_until and marks.retain_until < now:
            raise UsageError("the task is past its retention date", place, "purge it")


def _correction(entries: Sequence[Entry], seq: int | None) -> Correction:
    found = [each for entry in entries if (each := _as_correction(entry, named=entry.seq == seq))]
    chosen = [each for each in found if seq in (None, each.entry.seq)]
    if chosen:
        return chosen[-1]
    place = Place(within=f"task {entries[0].task}")
    if seq is None:
        answered = dropwhile(lambda entry: entry.type in ("start", "message"), entries)
        said = [str(entry.seq) for entry in answered if _words_of_a_person(entry)]
        help = f"if a message corrects the agent, name it with `--entry` ({', '.join(said)})"
        message = "the task has no verdict or signal with a comment or a correction"
        raise UsageError(message, place, help if said else "add one with a `failure` signal")
    help = "name a person's message, or a verdict or signal that has a comment or corrections"
    raise UsageError(f"entry {seq} is not a correction", place, help)


def _as_correction(entry: Entry, *, named: bool) -> Correction | None:
    if named and (words := _words_of_a_person(entry)):
        return Correction(entry, words, {})
    if entry.type not in ("verdict", "signal") or not isinstance(entry.detail, dict):
        return None
    values = entry.detail.get("corrections")
    comment = str(entry.detail.get("comment") or entry.detail.get("reason") or "")
    if values or (comment and entry.status in ("rejected", "failure")):
        return Correction(entry, comment, values if isinstance(values, dict) else {})
    return None


def _words_of_a_person(entry: Entry) -> str:
    """An imported trace holds them bare, and the host beside the name of who wrote them."""
    if entry.type != "message" or entry.name not in ("", "user"):
        return ""
    words = entry.detail.get("text") if isinstance(entry.detail, dict) else entry.detail
    return words if isinstance(words, str) else ""


def _last_corrected(entry: Entry) -> int:
    return entry.seq - 1 if entry.ref is None else entry.ref


def _latest_use(earlier: Sequence[Entry], name: str) -> tuple[Entry, Any] | None:
    for entry in reversed(earlier):
        if entry.type in ("request", "call") and entry.name == name:
            return entry, entry.detail
        if entry.type == "submit" and name in (ports := (entry.detail or {}).get("ports") or {}):
            return entry, ports[name]
    return None


def _step_case(
    earlier: Sequence[Entry], correction: Correction, name: str, wrong: Entry, recorded: Any
) -> dict[str, Any]:
    right = correction.values[name]
    if not isinstance(right, dict):
        right, recorded = {"value": right}, {"value": recorded}
    recorded = recorded if isinstance(recorded, dict) else {}
    fields = list(recorded | right)
    payload = {"properties": {field: {} for field in fields}, "required": list(right)}
    case = _case(earlier, correction, wrong.seq, f":{name}")
    case["actions"] = {name: {"description": "Take this step next.", "payload": payload}}
    case["expectations"].append(f"The payload agrees with this: {jsontext.encode(right)}")
    exact = {key: value for key, value in right.items() if not _is_prose(value)}
    # What the recorded answer had right already cannot tell it from a good one.
    if any(key not in recorded or recorded[key] != value for key, value in exact.items()):
        case["expected_payload"] = exact
    return case


def _answer_case(earlier: Sequence[Entry], correction: Correction) -> dict[str, Any]:
    spoken = [entry.seq for entry in earlier if _is_speech(entry)]
    submitted = [entry.seq for entry in earlier if entry.type == "submit"]
    pointed = earlier[-1:] if correction.entry.ref is not None else []
    cuts = [e.seq for e in pointed if e.type in ("request", "call")] or spoken or submitted
    case = _case(earlier, correction, cuts[-1] if cuts else correction.entry.seq)
    values = correction.values
    if values:
        case["expectations"].append(f"The answer agrees with this: {jsontext.encode(values)}")
    if (action := values.get("action")) in list(STANDARD.actions):
        case["expected_action"] = action
        payload = values.get("payload")
        if reason := (payload if isinstance(payload, dict) else values).get("reason"):
            case["reason_pattern"] = f"^{escape(str(reason))}$"
    return case


def _case(
    earlier: Sequence[Entry], correction: Correction, cut: int, suffix: str = ""
) -> dict[str, Any]:
    """The fixture ends before the entry `cut`, so it holds neither the mistake nor its remedy."""
    entry, comment = correction.entry, correction.comment
    before = [each for each in earlier if each.seq < cut]
    lesson = f"The answer would not draw this correction from a person: {comment}"
    return {
        "id": f"{entry.task}:{entry.seq}{suffix}",
        "name": comment[:80] or "A corrected answer",
        "group": earlier[0].group or entry.task,
        "metadata": {"task": entry.task, "correction": entry.seq, "fixture_ends_before": cut},
        "fixture": {"history": list(_history(before))},
        "expectations": [lesson] if comment else [],
    }


def _history(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    for entry in entries:
        if _is_speech(entry):
            yield {"type": "said by you", "detail": entry.detail}
        elif entry.type in (*_SEEN, "drop", "verdict"):
            told = {"type": entry.type, "name": entry.name, "status": entry.status}
            yield {key: value for key, value in told.items() if value} | {"detail": entry.detail}


def _is_speech(entry: Entry) -> bool:
    return entry.type == "narration" and not entry.name


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and (
        len(value) > _LONGEST_EXACT or value.endswith(tuple(".。!！?？"))
    )


def _replace(path: Path, text: str) -> None:
    target = path.resolve()
    with writing("the file", path):
        replace_files(target.parent, {target.name: text.encode()})
