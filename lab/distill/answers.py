"""Tables that answer a recurring question where people have always answered it alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

from lab import feel
from lab.activity import Activity
from lab.activity.increments import AddTable, SetParameter
from lab.distill import words
from lab.distill.conditions import Condition, conditions_of
from lab.distill.drafts import Draft
from lab.distill.layout import Layout
from lab.distill.mining import SURE
from lab.distill.moments import Moment, Moments
from lab.distill.search import UNBEARABLE, Found, Search, Site, Stakes, drawn_in
from lab.distill.terms import terms_at
from lab.distill.writing import cells, column, situation
from lab.memory import jsontext

_MOST_ROWS = 6
_MOST_ANSWERS = 6
_UNANIMOUS = 20


def answer_tables(moments: Moments, activity: Activity, support: int) -> Iterator[Draft]:
    for step, asked in moments.questions.items():
        card = activity.manifest.cards.get(step)
        # An `execute` card asks for work, which no table does.
        if card is None or card.decided_by or card.kind == "execute":
            continue
        groups = [moments.attempts[moment.attempt].group for moment in asked]
        answers = [_literal(moment.answer or "null") for moment in asked]
        tasks = [(moments.attempts[moment.attempt].task, moment.seq) for moment in asked]
        name = _fresh(f"Usual answer to {step}", activity)
        decide = SetParameter(name=f"cards.{step}.decided_by", value=name)
        if answers[0] and len(set(answers)) == 1 and len(set(groups)) >= _UNANIMOUS:
            table = AddTable(name=name, inputs=("true",), rules=(("-", answers[0]),))
            yield Draft(
                "answer",
                f"People always answer `{step}` with {answers[0]}.",
                (table, decide),
                *((step,), f"answer to {step}", tuple(tasks)),
                objections=("history does not show when the answer would be another",),
            )
        elif rows := _rows(step, asked, answers, groups, _firsts(tasks), support):
            cases = "; ".join(f"{answer} when {situation(row.conditions)}" for answer, row in rows)
            evidence = tuple(tasks[at] for _, row in rows for at in sorted(row.units))
            yield Draft(
                "answer",
                f"People answer `{step}` with {cases}.",
                (_table(name, [(answer, row.conditions) for answer, row in rows]), decide),
                *((step,), f"answer to {step}", evidence),
            )


def _rows(
    step: str,
    asked: Sequence[Moment],
    answers: Sequence[str],
    groups: Sequence[str],
    firsts: set[int],
    support: int,
) -> list[tuple[str, Found]]:
    """Each covers only questions that got its answer. Those left over still go to the person."""
    spread = Counter(answer for answer, _ in set(zip(answers, groups, strict=True)) if answer)
    usual = sorted((a for a in spread if spread[a] >= support), key=lambda a: (-spread[a], a))
    if not usual:
        return []
    layout = Layout(range(len(asked)), groups)
    site = Site(step, layout, conditions_of(terms_at(asked, support), groups, layout))
    rows: list[tuple[str, Found]] = []
    for answer in usual[:_MOST_ANSWERS]:
        others = {at for at, given in enumerate(answers) if given != answer}
        left = firsts - others
        while left and others and len(rows) < _MOST_ROWS:
            catch = log(1 + len(others) / len(left))
            stakes = Stakes(catch, UNBEARABLE, 1.0, SURE, support, support, 0.0)
            if (row := Search(site, left, others, stakes).best()) is None:
                break
            rows.append((answer, drawn_in(row)))
            left -= row.units
    return rows


def _firsts(places: Sequence[tuple[str, int]]) -> set[int]:
    """A question that a task asks again mostly follows a correction, which dictates the answer."""
    return set({task: at for at, (task, _) in reversed(list(enumerate(places)))}.values())


def _table(name: str, rows: Sequence[tuple[str, Sequence[Condition]]]) -> AddTable:
    inputs = tuple(dict.fromkeys(column(each) for _, row in rows for each in row))
    rules = tuple((*cells(row, inputs), answer) for answer, row in rows)
    return AddTable(name=name, inputs=inputs, rules=rules, hit_policy="FIRST")


def _literal(answer: str) -> str:
    """The answer in FEEL, or nothing if a table must not repeat it."""
    value = jsontext.decode(answer)
    parts = value.items() if isinstance(value, dict) else [("", value)]
    for field, part in parts:
        is_prose = isinstance(part, str) and not words.is_term(part)
        if part is None or isinstance(part, dict | list) or is_prose or words.is_private(field):
            return ""
    return feel.show(dict(sorted(parts)) if isinstance(value, dict) else value)


def _fresh(name: str, activity: Activity) -> str:
    name = " ".join("".join(c if c.isalnum() or c == "_" else " " for c in name).split())
    names = (name, *(f"{name} {number}" for number in range(2, len(activity.logic.names) + 3)))
    return next(each for each in names if each not in activity.logic.names)
