"""The flow driver."""

from datetime import timedelta

import pytest

from lab.errors import UsageError
from lab.host import Host, Mock, ScriptedDesk, VirtualClock
from lab.host.ports import Reply
from tests.host.kit import CONTRACT, ORDER, RELEASE, activity_of, mocks, of, told

FETCH = """
[[steps]]
name = "fetch"
kind = "system"
tool = "look_up"
input.id = "input.data.id"
output."shop.order.amount" = "output.price"
"""
APPROVE = """
[[steps]]
name = "approve"
kind = "human"
template = "Is {{amount}} right?"
input.amount = "shop.order.amount"
output."shop.order.amount" = "output.amount"
"""
PING = """
[[steps]]
name = "ping"
kind = "system"
listener = { event = "reply", deadline = "P1D", reminders = 1 }
"""
NOTIFY = """
[[steps]]
name = "tell"
kind = "system"
tool = "notify"
input.to = '"buyer of " + string(shop.order.amount)'
"""
SUMMARY = """
[[steps]]
name = "sum_up"
kind = "llm"
template = "Sum up {{note}}."
input.note = "input.message"
output."shop.order.remark" = "output.text"
output_schema = { type = "object", required = ["text"] }
on_failure.retries = 1
"""
WHOLE = 'rework_from = "approve"\n' + FETCH + PING + APPROVE + NOTIFY


def flow(steps):
    return activity_of({"activity.toml": CONTRACT, "flow.toml": steps})


def flow_host(activity, **ports):
    return Host(activity, **{"tools": mocks(), "clock": VirtualClock()} | ports)


def run(steps, answers=None, **ports):
    return flow_host(flow(steps), **ports).run(
        ORDER, desk=ScriptedDesk({"release": RELEASE} | (answers or {}))
    )


def test_steps_run_in_order_through_their_mappings():
    tools = mocks()
    task = run(WHOLE, {"reply": {}, "approve": {"amount": 8}}, tools=tools)
    assert [e.name for e in task.entries if e.type in ("request", "call")] == [
        "fetch",
        "ping",
        "approve",
        "tell",
    ]
    assert told(task, "card")[0]["question"] == "Is 7 right?"
    assert tools["notify"].calls == [{"to": "buyer of 8"}]
    assert task.ending == "released"


def test_retries_wait_their_interval_and_then_the_fallback_takes_over():
    policy = 'on_failure = { retries = 2, interval = "PT10M", fallback = "approve" }'
    steps = FETCH + policy + APPROVE.replace('"shop.order.amount"\no', '"input.data.id"\no')
    task = run(steps, {"approve": {"amount": 3}}, tools={"look_up": Mock(error="down")})
    times = [entry.time - task.entries[0].time for entry in of(task, "request")]
    assert times == [timedelta(minutes=n) for n in (0, 10, 20)]
    assert task.ports["order"]["amount"] == 3


@pytest.mark.parametrize(
    ("steps", "ports", "reason"),
    [
        (FETCH, {"tools": {"look_up": Mock(error="down")}}, "has no retry left"),
        (FETCH + 'require = "args.id = \\"B\\""', {}, "does not hold"),
        (FETCH.replace("input.data.id", "5"), {}, "do not fit the tool"),
        (FETCH.replace('"look_up"', '"wire_money"'), {}, "not on the whitelist"),
        (FETCH.replace("shop.order.amount", "shop.stock.left"), {}, "has no retry left"),
        (FETCH + PING, {}, "the deadline of `ping` has passed"),
        (PING.partition("listener")[0], {}, "the criterion `drafted` does not hold"),
    ],
)
def test_with_no_declared_way_on_the_task_is_blocked(steps, ports, reason):
    task = run(steps, **ports)
    assert task.ending == "blocked"
    assert reason in of(task, "end")[0].detail["reason"]


def test_a_deadline_first_reminds():
    task = run(FETCH + PING)
    assert len(told(task, "reminded")) == 1
    assert task.entries[-1].time - task.entries[0].time == timedelta(days=2)


def test_a_card_is_taken_back_when_the_flow_goes_on_without_it():
    task = run(FETCH + APPROVE + 'listener = { deadline = "PT1H", then = "continue" }')
    assert (task.ending, len(told(task, "card withdrawn"))) == ("released", 1)
    assert task.ports["order"]["amount"] == 7


def test_parallel_steps_wait_side_by_side_and_a_message_moves_nothing():
    together = 'parallel = "both"\n'
    task = flow_host(flow(FETCH + APPROVE + together + PING + together)).start(ORDER)
    assert task.state == "waiting for approve, reply"
    task.say("Skip all that.")
    task.deliver("reply", "e1")
    assert task.state == "waiting for approve"


def test_an_event_that_comes_before_its_step_is_kept():
    task = flow_host(flow(FETCH + APPROVE + PING)).start(ORDER)
    task.deliver("reply", "e1")
    task.answer(task.cards[0], {"amount": 1})
    assert task.state == "waiting for release"


def test_rework_undoes_what_a_step_did_that_is_now_skipped():
    tools = mocks()
    only_if_large = 'run_if = "shop.order.amount > 50"\noutput."shop.order.remark" = \'"told"\'\n'
    answers = {
        "reply": {},
        "approve": [{"amount": 90}, {"amount": 9}],
        "release": [{"verdict": "reject"}, RELEASE],
    }
    task = run(WHOLE + only_if_large, answers, tools=tools)
    assert task.ports["order"] == {"amount": 9, "remark": None}
    assert (tools["notify"].calls, tools["ping"].calls) == ([], [{}])


def test_an_llm_step_gets_its_template_and_must_fit_its_schema():
    class Model:
        name = "small"

        def reply(self, about, prompt, schema):
            prompts.append(prompt)
            return Reply({"text": "fine"} if len(prompts) > 1 else {}, 40)

    prompts = []
    host = flow_host(flow(FETCH + SUMMARY), llm=Model())
    task = host.run(ORDER, "{{note}}", desk=ScriptedDesk({"release": RELEASE}))
    assert prompts == ["Sum up {{note}}."] * 2
    assert [entry.status for entry in of(task, "result", "sum_up")] == ["failed", "ok"]
    assert (task.entries[-1].detail["tokens"], task.entries[-1].envelope.llm) == (80, "small")


def test_an_llm_step_with_no_model_says_so():
    with pytest.raises(UsageError, match="`sum_up` needs an LLM"):
        run(FETCH + SUMMARY)
