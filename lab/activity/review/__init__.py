"""The static review: what can be found wrong with an activity without running it."""

from __future__ import annotations

from collections.abc import Iterator

from lab.activity.package import Package
from lab.activity.review import case, contents, contract, flow, json_schemas, names
from lab.activity.review.problem import Problem, error, warning
from lab.activity.review.subject import Subject
from lab.cmmn import ActivityCase
from lab.dmn.analysis import analyse
from lab.flow import Flow

__all__ = ["Problem", "overreach", "review"]

_AUTHORITY_CODES = ("G07", "G10", "G16", "G17", "C02", "C06")
_TABLE_CODES = {
    "overlap": "M03",
    "gap": "M04",
    "unfinished": "M04",
    "unreachable": "M05",
    "misread": "M08",
}


def review(activity: Package) -> list[Problem]:
    """Errors first, then by place."""
    subject = Subject(activity)
    checks = (
        *(json_schemas.check_schemas, contract.check_input, contract.check_ports),
        *(contract.check_tools, contract.check_cards, contract.check_deadlines),
        *(contract.check_criteria, contract.check_ledger, names.check_reads, names.check_args),
        names.check_predicates,
        *(contents.check_manual, contents.check_skills, contents.check_code, contents.check_views),
        *(_check_paradigm, _check_tables),
    )
    problems = dict.fromkeys(problem for check in checks for problem in check(subject))
    return sorted(problems, key=lambda p: (p.severity, p.place.file or "", p.place.line or 0))


def overreach(activity: Package) -> list[Problem]:
    """The errors in which a model or a skill uses more than the contract gives it."""
    subject = Subject(activity)
    checks = (names.check_reads, contents.check_skills, _check_paradigm)
    problems = (problem for check in checks for problem in check(subject))
    return [p for p in problems if p.severity == "error" and p.code in _AUTHORITY_CODES]


def _check_paradigm(subject: Subject) -> Iterator[Problem]:
    if isinstance(paradigm := subject.logic.paradigm, ActivityCase):
        return case.check_case(subject, paradigm)
    assert isinstance(paradigm, Flow)
    return flow.check_flow(subject, paradigm)


def _check_tables(subject: Subject) -> Iterator[Problem]:
    for model in subject.logic.models.values():
        for fault in analyse(model):
            found = error if fault.kind == "overlap" else warning
            yield found(_TABLE_CODES[fault.kind], fault.message, fault.place, fault.help)
