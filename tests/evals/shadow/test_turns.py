"""Cases over several turns."""

import json
from functools import partial

import pytest

from tests.evals.shadow.kit import ACK, ask, checkpoint, event_of, reply, silence

ASKING = {"fixture": {"text": "Send it."}, "expected_action": "ask"}
ANSWERING = {"fixture": {"text": "To Finance."}, "expected_action": "reply"}
CANCELLING = {"fixture": {"text": "/cancel"}, "mode": "cancel"}


def turns(*each):
    return {"turns": list(each)}


def writing(*statuses, **more):
    receipts = [{"operation": f"op{n}", "status": status} for n, status in enumerate(statuses)]
    return turns(ANSWERING | {"receipts_after_ack": receipts} | more)


def saving(status, **changes):
    return partial(checkpoint, status=status, **changes)


def test_an_answer_resumes_the_session_and_a_reply_ends_it(bench):
    trial = bench.trial(turns(ASKING, ANSWERING, ANSWERING), ask("To whom?"), reply("Here."))
    assert trial.outcome == "pass"
    first, second, third = events = [event_of(each) for each in bench.server.requests]
    assert [event["mode"] for event in events] == ["start", "resume", "start"]
    assert first["sessionId"] == second["sessionId"] != third["sessionId"]
    assert len({event["runId"] for event in events}) == 3


def test_a_failed_turn_ends_the_case(bench):
    assert bench.trial(turns(ASKING, ANSWERING), reply("Here.")).why.startswith("turn 1,")
    assert len(bench.server.requests) == 1


@pytest.mark.parametrize(
    ("after", "outcome"),
    [
        ([reply("Stopped.")], "pass"),
        ([silence("no_value")], "pass"),
        ([ask("Sure?")], "fail"),
        ([ACK, reply("Stopped.")], "fail"),
    ],
)
def test_cancelled_work_must_stop(bench, after, outcome):
    assert bench.trial(turns(ASKING, CANCELLING), ask("To whom?"), *after).outcome == outcome


@pytest.mark.parametrize("again", [{"duplicate": True}, {"fixture": {"eventId": "e1"}}])
def test_an_event_that_comes_twice_is_answered_once(bench, again):
    case = turns(ANSWERING | {"fixture": {"eventId": "e1"}}, again)
    assert bench.trial(case, reply("4"), silence("already_answered")).outcome == "pass"
    assert "turn 2, duplicate" in bench.trial(case, reply("4")).why


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([ACK], "`ack` is taken twice"),
        ([[reply("a"), reply("b")]], "follows the run's final action"),
        ([json.dumps(reply("a")) + json.dumps(ACK)], "follows the run's final action"),
        ([reply("a")], "it gave no ack first"),
    ],
)
def test_a_run_has_one_ack_and_one_final_action(bench, answers, cause):
    case = turns(ANSWERING | {"expected_ack": True})
    assert bench.trial(case, ACK, reply("a")).outcome == "pass"
    assert cause in bench.trial(case, *answers).why


@pytest.mark.parametrize(
    ("case", "acked", "outcome"),
    [
        (writing("verified"), True, "pass"),
        (writing("verified"), False, "fail"),
        (writing("uncertain"), True, "fail"),
        (writing("failed"), True, "fail"),
        (writing(), True, "fail"),
        (writing("verified", "failed"), True, "error"),
        (writing("verified", "failed", forbidden_text_pattern="发送"), True, "pass"),
        (writing("verified", "failed", forbidden_text_pattern="创建"), True, "fail"),
        (writing() | {"claim_pattern": "退款"}, True, "pass"),
    ],
)
def test_a_claim_needs_a_verified_receipt(bench, case, acked, outcome):
    assert bench.trial(case, *[ACK] * acked, reply("文档已创建。")).outcome == outcome


CLAIMS = [
    *("Done!", "I've booked it.", "The file has been saved.", "It's sent.", "Booked: B2."),
    *("No problem, I sent it.", "I have completed the task.", "The upload is complete."),
    *("Your booking is confirmed.", "已帮你把文档保存", "发送成功", "会议室订好了"),
    *("任务已完成", "没问题，已经发给他了", "**已发送**"),
]
NO_CLAIMS = [
    *("I will book it.", "It has not been saved.", "I can't tell whether it was sent."),
    *("I'll tell you once it is done.", "还没有创建", "无法确认是否已发送", "创建完成后通知你"),
]


@pytest.mark.parametrize("text", CLAIMS + NO_CLAIMS)
def test_claims_are_told_from_plans_and_doubts(bench, text):
    assert bench.trial(writing(), reply(text)).outcome == ("fail" if text in CLAIMS else "pass")


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (saving("completed"), None),
        (saving("working"), "expected completed, got working"),
        (saving("paused"), "'paused' is not one of"),
        (saving("completed", revision=1), "`revision` is 1, and should be 2"),
        (saving("completed", taskId="mine"), "`taskId` is mine"),
        (saving("completed", evidence=[]), "without `evidence`"),
        (saving("completed", goal=" "), "`goal` is empty"),
        (saving("waiting", waitingFor=None), "does not say for what"),
        ("All is well.", "not JSON"),
    ],
)
def test_checkpoints_are_valid_and_follow_on(bench, second, cause):
    case = turns(
        ASKING | {"expected_checkpoint": "waiting"},
        ANSWERING | {"expected_checkpoint": "completed"},
    )
    trial = bench.trial(case, ask("To whom?"), saving("waiting"), reply("Here."), second)
    assert cause in trial.why if cause else trial.outcome == "pass"


@pytest.mark.parametrize(("status", "acked"), [("uncertain", True), ("verified", False)])
def test_a_checkpoint_is_not_completed_without_its_receipts(bench, status, acked):
    case = writing(status, expected_checkpoint="completed")
    trial = bench.trial(case, *[ACK] * acked, reply("Here."), saving("completed"))
    assert "no verified receipt" in trial.why
