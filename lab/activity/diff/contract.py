"""Differences in the contract, the manual and the other files. Replay can judge none of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from lab.activity import manual
from lab.activity.diff.difference import Difference
from lab.activity.folder import MANIFEST, MANUAL, working_files
from lab.activity.logic import Logic
from lab.activity.package import Package
from lab.activity.rules import digest_of

_NOUNS = {
    "tools": "the tool",
    "ledger": "the ledger object",
    "criteria": "the criterion",
    "ports": "the port",
    "cards": "the card",
    "listeners": "the listener",
    "harness": "the harness setting",
}
_TOLD_BY_RULES = {"ports": {"__all__": {"when", "value"}}, "cards": {"__all__": {"decided_by"}}}


def contract_differences(old: Logic, new: Logic) -> Iterator[Difference]:
    """Goes through every key of the manifest, so that a new key is unjudged from the start."""
    before, after = (logic.manifest.model_dump(exclude=_TOLD_BY_RULES) for logic in (old, new))
    for key, value in after.items():
        if before[key] == value:
            continue
        if key in ("name", "version"):
            yield Difference("cosmetic", f"the {key} goes from {before[key]} to {value}")
        elif key == "preauthorised":
            for tool in sorted(set(value) ^ set(before[key])):
                if tool in value:
                    yield Difference("unjudged", f"`{tool}` may now act before release")
                elif tool in new.steps or tool not in old.steps:
                    yield Difference("unjudged", f"`{tool}` may no longer act before release")
        elif key in _NOUNS:
            for name in {**before[key], **value}:
                was, now = before[key].get(name), value.get(name)
                if was != now and not _told_elsewhere(key, name, was, now, old, new):
                    text = f"{_NOUNS[key]} `{name}` {_how(was, now)}"
                    is_reworded = key == "criteria" and _computes_alike(name, old, new)
                    yield Difference("cosmetic" if is_reworded else "unjudged", text, (was, now))
        else:
            yield Difference(
                "unjudged",
                f"the contract's `{key}` {_how(before[key], value)}",
                (before[key], value),
            )


def _told_elsewhere(key: str, name: str, was: Any, now: Any, old: Logic, new: Logic) -> bool:
    if key == "criteria":
        rules = old.criteria.get(name), new.criteria.get(name)
        has_rule = all(rule or not side for rule, side in zip(rules, (was, now), strict=True))
        return has_rule and len({rule and rule.key for rule in rules}) > 1
    element = new.paradigm.elements.get(name)
    step_is_gone = name in old.steps and (element is None or element.kind == "decision")
    return key in ("tools", "cards") and now is None and step_is_gone


def _computes_alike(criterion: str, old: Logic, new: Logic) -> bool:
    was, now = old.criteria.get(criterion), new.criteria.get(criterion)
    return bool(was and now and was.expression and was.key == now.key)


def _how(was: Any, now: Any) -> str:
    if was is None or now is None:
        return "is new" if was is None else "is removed"
    if isinstance(was, dict) and isinstance(now, dict):
        return "changes in " + ", ".join(
            f"`{key}`" for key in {**was, **now} if was.get(key) != now.get(key)
        )
    return f"goes from {was} to {now}"


def file_differences(old: Package, new: Package) -> Iterator[Difference]:
    before, after = _unparsed(old), _unparsed(new)
    after[MANUAL] += _block_edits(old, new)
    for name in sorted(before.keys() | after.keys()):
        if (was := before.get(name)) == (now := after.get(name)):
            continue
        how = "is new" if was is None else "is removed" if now is None else "is edited"
        if name == MANUAL:
            text = "the manual is edited beyond the model's own change"
        elif name.startswith("skills/") and name.count("/") > 1:
            _, skill, file = name.split("/", 2)
            text = f"in the skill `{skill}`, `{file}` {how}"
        else:
            text = f"the file `{name}` {how}"
        yield Difference("unjudged", text, digest_of(was, now))


def _block_edits(old: Package, new: Package) -> bytes:
    """The lines of the manual's block that came or went though the model does not say so."""
    was, now = (set(manual.split(p.files.get(MANUAL, b""))[1].split("\n")) for p in (old, new))
    told = set(manual.model_block(new.logic).split("\n"))
    return "".join(sorted((now - was - told) | ((was - now) & told))).encode()


def _unparsed(package: Package) -> dict[str, bytes]:
    parsed = {MANIFEST, package.logic.paradigm_file, *package.logic.models}
    files = {
        name: data for name, data in working_files(package.files).items() if name not in parsed
    }
    return files | {MANUAL: " ".join(manual.split(files.get(MANUAL, b""))[0].split()).encode()}
