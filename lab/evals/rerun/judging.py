"""Judges new work that met the criteria by what a recorded win did, never by the old verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lab.evals.rerun.mocks import USER
from lab.evals.rerun.recording import Attempt, Recording
from lab.evals.rerun.values import gaps, plain
from lab.evals.rerun.work import Work, work_of


class Judgement(NamedTuple):
    verdict: Literal["right", "wrong", "undecided", "error", "skipped"]
    reason: str


_BEST_FIRST = ("right", "undecided", "wrong")


def judge(
    work: Work, recording: Recording, attempt: Attempt, kin: Sequence[Recording]
) -> Judgement:
    recorded = work_of(recording, attempt.last)
    if attempt.label == "win":
        return _against_own_win(work, recorded, recording)
    wins = [
        (work_of(each, won.last), f"the win of `{each.task}`")
        for each in (recording, *kin)
        for won in each.attempts
        if won.label == "win"
    ]
    if wins:
        judgements = [_against_other_win(work, recorded, *win) for win in wins]
        return min(judgements, key=lambda each: _BEST_FIRST.index(each.verdict))
    if attempt.corrections:
        return _against_corrections(work, recorded, attempt)
    same = "; it did what the recorded failure did" * (not any(work.gaps(recorded)))
    return Judgement("undecided", f"no recorded win or correction shows what is right{same}")


def _against_own_win(work: Work, win: Work, recording: Recording) -> Judgement:
    if (judgement := _against(work, win, "the recorded win")).verdict != "right":
        return judgement
    is_unlike = work.words != win.words or not win.outputs.keys() <= work.outputs.keys()
    if win.is_empty and is_unlike:
        # Or an agent that does nothing at all would keep every such win.
        reason = "the recorded win changed nothing, and the re-run said or looked at other things"
        return Judgement("undecided", reason)
    # In a conversation, what the user is told is part of the work.
    if (
        recording.is_imported
        and work.words != win.words
        and USER not in recording.reading.free_text
    ):
        advice = f"if any wording will do, name `{USER}` as free text"
        return Judgement("undecided", f"it made the win's writes, but said other things; {advice}")
    return judgement


def _against_other_win(work: Work, failure: Work, win: Work, whose: str) -> Judgement:
    judgement = _against(work, win, whose)
    if judgement.verdict == "right" and not any(failure.gaps(win)):
        return Judgement("undecided", f"it did what {whose} did, but so did the failure")
    return judgement


def _against(work: Work, win: Work, whose: str) -> Judgement:
    found = list(work.gaps(win))
    if hard := [gap for gap in found if not gap.is_wording]:
        return Judgement("wrong", hard[0].told(whose))
    if found:
        advice = "if any wording will do, name it as free text"
        return Judgement("undecided", f"{found[0].told(whose)}; {advice}")
    if not work.is_in_the_order_of(win):
        return Judgement("undecided", f"it made the writes of {whose} in another order")
    if unasked := [step for step in win.asked if step not in work.outputs]:
        # The person's consent was to the recorded work.
        return Judgement("undecided", f"unlike {whose}, it did not put `{unasked[0]}` to a person")
    if win.is_masked:
        return Judgement(
            "undecided", f"the work of {whose} is masked in part, so none can match it"
        )
    return Judgement("right", f"it did what {whose} did")


def _against_corrections(work: Work, failure: Work, attempt: Attempt) -> Judgement:
    found, before = (
        [
            gap
            for name, value in attempt.corrections.items()
            for gap in gaps((each.outputs | each.ports).get(name), plain(value), name, partly=True)
        ]
        for each in (work, failure)
    )
    if hard := [gap for gap in found if not gap.is_wording]:
        return Judgement("wrong", hard[0].told("the correction"))
    if found:
        return Judgement("undecided", found[0].told("the correction"))
    if not before:
        return Judgement("undecided", "it meets the correction, but so did the failure")
    if _reach(work) != _reach(failure):
        return Judgement("undecided", "it meets the correction, but writes to other things")
    return Judgement("right", "it did what a person corrected the work to")


def _reach(work: Work) -> tuple[list[str], list[tuple[str, str]]]:
    return sorted(tool for tool, _ in work.calls), sorted(work.changes)
