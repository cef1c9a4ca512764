"""The ways to put a mined rule into a model: move a threshold, add a table rule, or state it."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from itertools import islice

from lab import dmn
from lab.activity import Activity
from lab.activity import increments as edit
from lab.activity.rules import Rule, digest_of
from lab.distill.conditions import Condition
from lab.distill.drafts import Draft
from lab.distill.moments import SUBMISSION
from lab.distill.search import Found
from lab.distill.writing import cells, column, demand, situation
from lab.feel.lexer import NUMBER, tokenize

_MOST_EDITS = 24


def stated(found: Found) -> Draft:
    """As a new precondition, or a new criterion."""
    step, text, when = found.site.step, demand(found.conditions), situation(found.conditions)
    if step == SUBMISSION:
        criterion = edit.AddCriterion(name=f"learned_{digest_of(text)[:6]}", condition=text)
        return Draft("criterion", f"Do not submit when {when}.", (criterion,), topic=_topic(found))
    require = edit.Require(step=step, condition=text)
    return Draft(
        "precondition", f"Refuse `{step}` when {when}.", (require,), (step,), _topic(found)
    )


def amendments(found: Found, activity: Activity) -> list[Draft]:
    """Edits of what the model has, which may do the same. Only replay can tell."""
    guards = [
        rule
        for rule in activity.logic.rules
        if rule.role in ("precondition", "criterion") and rule.expression
    ]
    tables = dict.fromkeys(t for rule in guards for d in rule.decisions for t in d.tables)
    limits = [c for c in found.conditions if c.scale is not None]
    plain = stated(found)
    changes = [
        *(change for c in limits for rule in guards for change in _in_a_rule(rule, c)),
        *(change for c in limits for table in tables for change in _in_cells(table, c)),
    ]
    drafts = [
        Draft("threshold", statement, (increment,), plain.scope, plain.topic)
        for statement, increment in islice(dict.fromkeys(changes), _MOST_EDITS)
    ]
    return drafts + [draft for table in tables for draft in _rows(table, found, plain)]


def _topic(found: Found) -> str:
    return " ".join([found.site.step, *sorted(condition.left for condition in found.conditions)])


def _limit(condition: Condition) -> str:
    return condition.right.partition(" * ")[0].removeprefix("-")


def _replaced(text: str, condition: Condition) -> Iterator[str]:
    """With the condition's threshold in place of each number in turn."""
    for token in tokenize(text):
        is_index = text[: token.start].endswith(("[", "[-")) and text[token.end :].startswith("]")
        if token.kind == NUMBER and not is_index and token.text != _limit(condition):
            yield text[: token.start] + _limit(condition) + text[token.end :]


def _is_about(text: str, condition: Condition) -> bool:
    """By name, since one value is often both an argument and a field of the ledger."""
    return any(term.name and term.name in text for term in condition.terms)


def _in_a_rule(rule: Rule, condition: Condition) -> Iterator[tuple[str, edit.Increment]]:
    if _is_about(rule.text, condition):
        for text in _replaced(rule.text, condition):
            statement = f"Change {rule.title} from {rule.text} to {text}."
            if rule.role == "criterion":
                yield statement, edit.ChangeCriterion(name=rule.owner, condition=text)
            else:
                yield statement, edit.ChangePrecondition(step=rule.owner, old=rule.text, new=text)


def _in_cells(table: dmn.Table, condition: Condition) -> Iterator[tuple[str, edit.Increment]]:
    open_to_it = [_is_about(each.text, condition) for each in table.inputs]
    for row in table.rules:
        lower = [_is_above(text, condition) for text in row.outputs]
        for at, old in enumerate((*row.inputs, *row.outputs)):
            for new in _replaced(old, condition) if (open_to_it + lower)[at] else ():
                statement = f"In `{table.name}`, rule {row.number} ({row}), change {old} to {new}."
                cell = edit.SetCell(table=table.name, rule=row.number, column=at + 1, text=new)
                yield statement, cell


def _is_above(result: str, condition: Condition) -> bool:
    """Whether a result, taken as a limit, is looser than the condition's threshold."""
    try:
        gap = Decimal(result) - Decimal(_limit(condition))
    except InvalidOperation:
        return False
    return gap > 0 if condition.comparison[0] == ">" else gap < 0


def _rows(table: dmn.Table, found: Found, plain: Draft) -> Iterator[Draft]:
    """A new rule that can only tighten the table: it stands above no stricter one."""
    if table.hit_policy != "FIRST" or len(table.outputs) != 1:
        return
    results = [row.outputs[0] for row in table.rules]
    options: list[tuple[list[Condition], str, int]] = []
    if set(results) <= {"true", "false"}:
        options.append((list(found.conditions), "false", 1))
    for limit in (c for c in found.conditions if c.scale and c.is_a_cell):
        looser = [_is_above(text, limit) for text in results]
        if any(looser) and all(looser[looser.index(True) :]):
            others = [each for each in found.conditions if each is not limit]
            options.append((others, _limit(limit), looser.index(True) + 1))
    for conditions, result, at in options:
        known = [each.text for each in table.inputs]
        new = [name for name in dict.fromkeys(map(column, conditions)) if name not in known]
        # A rule belongs in a table that already looks at some of what it tests.
        if conditions and len(new) < len(conditions):
            tests = (*cells(conditions, known + new), result)
            increments = (
                *(edit.AddColumn(table=table.name, expression=name) for name in new),
                edit.AddRule(table=table.name, cells=tests, at=at),
            )
            statement = f"In `{table.name}`, conclude {result} when {situation(conditions)}."
            yield Draft("table", statement, increments, plain.scope, plain.topic)
