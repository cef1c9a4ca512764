"""Differences in rules, decisions and the order of steps."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TypeAlias

from lab import dmn
from lab.activity.diff.difference import Difference
from lab.activity.logic import Logic
from lab.activity.rules import Rule, decisions_behind, digest_of
from lab.paradigm import ModelElement

_Group: TypeAlias = tuple[str, set[str]]
_COMPUTED_VALUES = ("conclusion", "choice", "payload")
METHOD = "its mappings, prompt, documentation, performer, timer or retries"
_IDENTITY = ("type", "kind", "tool", "card", "decisionRef")


def edited_rules(old: Logic, new: Logic) -> dict[str, str]:
    """The old key of each new rule that took the place of one with the same owner and subject."""
    old_rules, new_rules = _by_key(old), _by_key(new)
    gone = [rule for key, rule in old_rules.items() if key not in new_rules]
    edited = {}
    for key, rule in new_rules.items():
        if key in old_rules:
            continue
        if match := next((other for other in gone if _subject(other) == _subject(rule)), None):
            gone.remove(match)
            edited[key] = match.key
    return edited


def rule_differences(old: Logic, new: Logic) -> Iterator[Difference]:
    old_rules, new_rules, edited = _by_key(old), _by_key(new), edited_rules(old, new)
    for key, rule in new_rules.items():
        before = old_rules.get(edited.get(key, key))
        if before is None and rule.role == "conclusion":
            text = f"`{rule.owner}` is now answered by the decision {rule.text}"
        elif before is None:
            text = (
                f"{rule.title} gains: {rule.text}"
                if rule.role != "criterion"
                else f"{rule.title} is new: {rule.text}"
            )
        elif before.key != key:
            text = f"{rule.title} changes from: {before.text}; to: {rule.text}"
        elif before.digest != rule.digest:
            text = f"{rule.title} reads a decision that changed: {rule.text}"
        else:
            continue
        if before is not None and (before.expression is None) != (rule.expression is None):
            yield Difference("unjudged", f"{text} (one is computed, the other judged)", rule.digest)
        else:
            yield Difference("guard", text, (before and before.digest, rule.digest), ("rule", key))
    replaced = set(edited.values())
    for key, rule in old_rules.items():
        if key in new_rules or key in replaced:
            continue
        text = (
            f"{rule.title} loses: {rule.text}"
            if rule.role != "criterion"
            else f"{rule.title} is removed: {rule.text}"
        )
        if rule.expression is None or rule.role in _COMPUTED_VALUES:
            # What a reviewer or an agent would do in its place is nowhere on record.
            yield Difference("unjudged", text, rule.digest)
        else:
            yield Difference("guard", text, rule.digest, ("rule", key), in_old=True)


def decision_differences(old: Logic, new: Logic) -> Iterator[Difference]:
    read_by_rules = {d.name for logic in (old, new) for rule in logic.rules for d in rule.decisions}
    read_live = {
        d.name for logic in (old, new) for d in decisions_behind(logic.live_reads, logic.decisions)
    }
    for name in {**old.decisions, **new.decisions}:
        before, after = old.decisions.get(name), new.decisions.get(name)
        content = (before and before.fingerprint, after and after.fingerprint)
        if content[0] == content[1]:
            continue
        text = f"the decision `{name}` " + (
            "is new" if not before else "changes" if after else "is removed"
        )
        if name in read_live:
            yield Difference(
                "unjudged", f"{text}, and a mapping or an L3 criterion reads it", content
            )
        elif name not in read_by_rules:
            yield Difference("unjudged", f"{text}, and no rule reads it", content)
        elif not before or not after:
            # The rules that read it carry the difference.
            yield Difference("cosmetic", text, content)
        else:
            yield Difference("decision", text, content, ("decision", name))
        if after:
            yield from _table_differences(old, new, after)


def _forerunner(table: dmn.Table, old: Logic, new: Logic) -> dmn.Table | None:
    """The table that this one was. A new name must not make its new rows pass for a new table."""
    kept = {each.name for each in new.tables}
    same_name = [each for each in old.tables if each.name == table.name]
    gone = [each for each in old.tables if each.name not in kept]

    def likeness(other: dmn.Table) -> int:
        columns = {each.text for each in other.inputs} & {each.text for each in table.inputs}
        return len(columns) + len({*map(str, other.rules)} & {*map(str, table.rules)})

    return same_name[0] if same_name else max(filter(likeness, gone), key=likeness, default=None)


def _table_differences(old: Logic, new: Logic, decision: dmn.Decision) -> Iterator[Difference]:
    for table in decision.tables:
        if (before := _forerunner(table, old, new)) is None:
            continue
        for change in dmn.diff_tables(before, table):
            text = f"in the table `{table.name}`, {change.sentence}"
            if change.new is not None:
                yield Difference("decision", text, decision.fingerprint, ("row", table, change.new))
            elif change.old is not None:
                yield Difference(
                    "decision", text, decision.fingerprint, ("row", before, change.old), in_old=True
                )
            elif change.kind == "default":
                yield Difference("decision", text, decision.fingerprint, ("row", table, 0))
            else:
                yield Difference(
                    "decision", text, decision.fingerprint, ("decision", decision.name)
                )


def element_differences(old: Logic, new: Logic) -> Iterator[Difference]:
    if type(old.paradigm) is not type(new.paradigm):
        yield Difference("unjudged", "one is a case and the other a flow", _shape(new))
        return
    old_elements, new_elements = _by_name(old), _by_name(new)
    old_groups, new_groups = _groupings(old), _groupings(new)
    edited = edited_rules(old, new)
    for key, after in new_elements.items():
        title, probe = _title(after), ("element", after.name)
        if (before := old_elements.get(key)) is None:
            yield Difference("guard", f"{title} is new", _content(after), probe)
            if _method(after):
                yield Difference("unjudged", f"{title} comes with {METHOD}", _content(after))
            continue
        regrouped = _regrouped(
            old_groups.get(before.name, []), new_groups.get(after.name, []), edited
        )
        if before.structure != after.structure or regrouped:
            groups = sorted((on, sorted(keys)) for on, keys in new_groups.get(after.name, []))
            content = _content(after), groups
            yield Difference("guard", f"when {title} runs is changed", content, probe)
        for source, effect in sorted(before.triggers ^ after.triggers):
            # That a win went through the element says nothing of an event that never came.
            yield Difference(
                "guard",
                f"what `{source}` does to {title} is changed",
                (effect, _content(after)),
                ("element", source),
                in_old=source not in new.paradigm.elements,
            )
        if before.kind != after.kind and not (
            after.kind == "decision" and _only_answers(old, before)
        ):
            text = f"`{after.name}` was a {before.kind} and is a {after.kind}"
            yield Difference("unjudged", text, _content(after))
        elif before.settings != after.settings and (
            before.kind == after.kind or _method(after) - _method(before)
        ):
            yield Difference("unjudged", f"{title} changes in {METHOD}", _content(after))
    for key, before in old_elements.items():
        if key not in new_elements:
            yield Difference(
                "guard", f"{_title(before)} is removed", None, ("element", before.name), in_old=True
            )


def _only_answers(logic: Logic, step: ModelElement) -> bool:
    """Whether a decision that concludes alike does all that the step did."""
    tool = logic.manifest.tools.get(str(dict(step.settings).get("tool", step.name)))
    return step.kind == "human" or (tool is not None and tool.effect == "read")


def _by_key(logic: Logic) -> dict[str, Rule]:
    return {rule.key: rule for rule in logic.rules}


def _subject(rule: Rule) -> object:
    is_sole = rule.role in ("criterion", *_COMPUTED_VALUES)
    return rule.role, rule.owner, None if is_sole or not rule.expression else rule.expression.reads


def _by_name(logic: Logic) -> dict[str | None, ModelElement]:
    return {None if e.kind == "root" else name: e for name, e in logic.paradigm.elements.items()}


def _title(element: ModelElement) -> str:
    if element.kind == "root":
        return "the task as a whole"
    return f"the {'step' if element.is_step else element.kind} `{element.name}`"


def _method(element: ModelElement) -> set[tuple[str, Hashable]]:
    """Its settings, less those that only say what it is."""
    return {pair for pair in element.settings if pair[0] not in _IDENTITY}


def _groupings(logic: Logic) -> dict[str, list[_Group]]:
    groups: dict[str, list[_Group]] = {}
    for condition, rules in logic.conditions.items():
        # Where alternatives wait on different things, the id ends by saying what this one does.
        trigger = condition.id.partition(" on ")[2]
        groups.setdefault(condition.owner, []).append((trigger, {rule.key for rule in rules}))
    return groups


def _regrouped(old: list[_Group], new: list[_Group], edited: dict[str, str]) -> bool:
    """Whether rules that both versions have are spread otherwise over an element's conditions."""
    new = [(trigger, {edited.get(key, key) for key in keys}) for trigger, keys in new]
    old_keys, new_keys = (set().union(*(keys for _, keys in groups)) for groups in (old, new))
    shared = old_keys & new_keys
    before, after = (
        sorted((trigger, sorted(keys & shared)) for trigger, keys in groups if keys & shared)
        for groups in (old, new)
    )
    return before != after


def _content(element: ModelElement) -> str:
    return digest_of(element.kind, _ordered(element.structure), _ordered(element.settings))


def _shape(logic: Logic) -> list[str]:
    return [_content(element) for element in logic.paradigm.elements.values()]


def _ordered(value: object) -> object:
    """A set prints in another order in each process, and an id must not."""
    if isinstance(value, frozenset):
        return sorted(repr(_ordered(item)) for item in value)
    return [_ordered(item) for item in value] if isinstance(value, tuple) else value
