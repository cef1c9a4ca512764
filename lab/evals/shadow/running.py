"""Runs every case of a suite, for each skill, model and repeat."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from lab.activity.skills import Skill
from lab.errors import UsageError
from lab.evals.shadow import briefing, judge, skills
from lab.evals.shadow.cases import Case, Suite
from lab.evals.shadow.conversation import Conversation
from lab.evals.shadow.results import (
    EXPECTATION,
    Check,
    EvalResult,
    EvalsStamp,
    ModelStamp,
    Outcome,
    SkillStamp,
    Trial,
)
from lab.evals.shadow.session import Session
from lab.llm import Client, LlmError, run_all
from lab.progress import Progress

MAX_TRIALS = 1_000_000

_GUARDS = ("valid_answer", "one_run", "receipt")
"""These hold for an answer that does nothing useful, so they can fail a case and never pass it."""


@dataclass(frozen=True, slots=True)
class _Arm:
    skill: Skill
    references: dict[str, str]
    client: Client
    judge: Client | None
    constrain: bool


def evaluate(
    suite: Suite,
    tested_skills: Sequence[Skill],
    clients: Sequence[Client],
    *,
    judge_client: Client | None = None,
    repeats: int = 1,
    constrain: bool = False,
    concurrency: int = 8,
    progress: Progress | None = None,
) -> list[EvalResult]:
    """One result for each skill and model, the first skill's first."""
    if repeats < 1:
        raise UsageError("`--repeats` must be at least 1")
    if len(suite.cases) * len(tested_skills) * len(clients) * repeats > MAX_TRIALS:
        raise UsageError(f"a run has at most {MAX_TRIALS:,} trials", help="lower `--repeats`")
    for client in clients:
        if judge_client:
            judge.refuse_self_grading(judge_client, client)
    arms = [
        _Arm(skill, skills.references(skill), client, judge_client, constrain)
        for skill, client in product(tested_skills, clients)
    ]
    # Arms take turns, so that a cap or a bad hour at the provider falls on all of them alike.
    jobs = product(range(repeats), suite.cases, arms)
    trials = run_all(lambda job: _trial(*job), jobs, concurrency=concurrency, progress=progress)
    return [_result(suite, arm, repeats, trials[at :: len(arms)]) for at, arm in enumerate(arms)]


def _trial(repeat: int, case: Case, arm: _Arm) -> Trial:
    actions = case.actions if case.task is None else None
    system = briefing.system(arm.skill, arm.references, actions)
    talk = Conversation(arm.client, repeat, system, arm.references)
    session = Session(case, talk, constrain=arm.constrain)
    checks: list[Check] = []
    opinions, error = list(judge.not_graded(case)), None
    try:
        for number, turn in enumerate(case.turns, 1):
            for check in session.play(turn):
                checks.append(replace(check, turn=number) if case.is_session else check)
            # Later turns suppose that this one went as declared.
            if any(check.status != "pass" for check in checks):
                break
        else:
            if arm.judge and opinions:
                opinions = judge.graded(arm.judge, repeat, case, talk.exchanges)
    except LlmError as failure:
        error = f"{failure.place}: " * bool(str(failure.place)) + failure.message
        error += f"; {failure.help}" if failure.help else ""
    checks += opinions
    error = error or next((check.detail for check in checks if check.status == "error"), None)
    calls = talk.completions
    costs = [call.cost for call in calls]
    return Trial(
        case=case.id,
        name=case.name,
        group=case.group,
        stimulus=case.stimulus,
        repeat=repeat,
        outcome=_outcome(checks, error, judged=arm.judge is not None),
        error=error,
        checks=tuple(checks),
        answers=tuple(answer for _, answer in talk.exchanges),
        references=tuple(talk.read),
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cost=None if not calls or None in costs else sum(cost or 0 for cost in costs),
        seconds=sum(call.seconds for call in calls),
        calls=len(calls),
        cached=sum(call.cached for call in calls),
    )


def _outcome(checks: Sequence[Check], error: str | None, *, judged: bool) -> Outcome:
    if any(check.status == "fail" for check in checks):
        return "fail"
    if error:
        return "error"
    if judged and any(c.name == EXPECTATION and c.status == "not graded" for c in checks):
        return "ungraded"
    graded = any(check.status == "pass" and check.name not in _GUARDS for check in checks)
    return "pass" if graded else "ungraded"


def _result(suite: Suite, arm: _Arm, repeats: int, trials: list[Trial]) -> EvalResult:
    def stamp(client: Client, constrained: bool = False) -> ModelStamp:
        settings = client.temperature, client.max_tokens, constrained
        return ModelStamp(client.model, client.server, *settings)

    skill, count = arm.skill, len(suite.cases)
    digest = hashlib.sha256("".join(case.digest for case in suite.cases).encode()).hexdigest()
    return EvalResult(
        skill=SkillStamp(skill.name, skill.version, skill.hash, skill.folder),
        model=stamp(arm.client, arm.constrain),
        judge=stamp(arm.judge) if arm.judge else None,
        evals=EvalsStamp(suite.path, digest, suite.skill_name, count, suite.left_out),
        repeats=repeats,
        trials=tuple(trial for at in range(count) for trial in trials[at::count]),
    )
