"""Whatever the agent, the tools and the people do, the memory is sound and the task resumes."""

import contextlib
import random
from datetime import timedelta

import pytest

from lab.api.runs import audit
from lab.errors import UsageError
from lab.host import (
    Command,
    Do,
    Drop,
    Listen,
    Submit,
    ToolFailed,
    Turn,
    VirtualClock,
    Withdraw,
    Write,
)
from lab.memory import Dataset
from tests.host import test_flows as flows
from tests.host.kit import ONCE_DRAFTED, ORDER, draft, host_of, orders
from tests.host.reproduction import recorded_and_replayed
from tests.host.test_release import L3, L4

TASKS = 70
ACTIONS = [
    *(
        draft(7),
        draft(7),
        draft(500),
        Submit(),
        Submit(),
        Submit(),
        Do("look_up", ORDER),
        Do("ping"),
    ),
    *(Do("notify", {"to": "a"}), Do("notify", {"to": "b"}), Withdraw("notify"), Listen("reply")),
    *(Do("approve", {"x": 1}, enter=Write("shop.order")), Drop("shop.order"), Listen("cooled")),
    *(Write("shop.lines", {"count": 1}, {"line": 1}), Command("disable", "extra"), Do("extra")),
]
CASE = orders(
    L3 + L4 + '[harness]\ncards = { deadline = "P2D", escalate = ["director"] }',
    items="""<planItem id="c" definitionRef="cd"/><planItem id="x" definitionRef="xd">
        <itemControl><manualActivationRule/></itemControl>
        <entryCriterion sentryRef="once_drafted"/></planItem>""",
    sentries=ONCE_DRAFTED,
    definitions="""<task id="xd" name="extra"/><timerEventListener id="cd" name="cooled">
        <timerExpression>R3/PT9H</timerExpression></timerEventListener>""",
)
FLOW = flows.flow(
    flows.FETCH
    + 'on_failure = { retries = 2, interval = "PT1H" }\n'
    + flows.PING.replace("reminders = 1", 'then = "fallback"')
    + 'parallel = "both"\non_failure.fallback = "by_hand"\n'
    + flows.APPROVE
    + 'parallel = "both"\nlistener = { deadline = "P1D", then = "continue" }\n'
    + flows.NOTIFY
    + 'require = "shop.order.amount < 9"\n'
    + '[[steps]]\nname = "by_hand"\nkind = "human"\ninput.id = "input.data.id"\n'
)
ANSWERS = {
    "release": [{"verdict": "release"}, {"verdict": "reject"}],
    "landing": [{"action": action} for action in ("retry", "done", "overwrite", "abandon")],
    "approve": [{"amount": 7}, {"amount": 7}, {"amount": 20}],
    "polite": [{"holds": True}, {"holds": True}, {"holds": False}],
}


def live(activity, seed):
    dice, clock, landed = random.Random(seed), VirtualClock(), []

    def flaky(output):
        def tool(idempotency_key=None, **args):
            if dice.random() < 0.15:
                raise dice.choice([ToolFailed, TimeoutError])
            landed.extend([idempotency_key] * ("to" in args))
            return output

        return tool

    tools = {"look_up": flaky({"price": 7}), "notify": flaky({}), "ping": flaky({})}
    if dice.random() < 0.2:
        del tools[dice.choice(["notify", "ping"])]
    host = host_of(
        lambda _: Turn(tuple(dice.sample(ACTIONS, 2))), activity, tools=tools, clock=clock
    )
    task = host.start(ORDER, task=str(seed))
    for _ in range(40):
        if task.ending:
            break
        if dice.random() < 0.2:
            before, task = (task.recorder.rows, task.state), host.resume(task.id)
            assert (task.recorder.rows, task.state) == before
        assert (
            not landed
            or task.recorder.run.states[next(iter(task.recorder.run.states))] == "completed"
        )
        clock.advance(timedelta(hours=dice.choice([0, 1, 1, 5, 30])))
        with contextlib.suppress(UsageError):
            meddle(dice, host, task)
    assert len(landed) == len(set(landed))
    return task


def meddle(dice, host, task):
    if task.is_suspended and dice.random() < 0.5:
        task.resume()
    elif task.cards and dice.random() < 0.6:
        card = dice.choice(task.cards)
        task.answer(card, dice.choice(ANSWERS.get(card.name, [{}])))
    elif dice.random() < 0.4:
        task.deliver("reply", str(dice.randrange(4)))
    elif dice.random() < 0.2:
        host.seed(ORDER, {"shop.order": {"remark": str(dice.random())}})
    else:
        dice.choices([task.tick, task.pause, task.stop, task.terminate], [10, 4, 4, 1])[0]()


@pytest.mark.parametrize("activity", [CASE, FLOW], ids=["loop", "flow"])
def test_random_lives_audit_clean_and_replay_exactly(activity, tmp_path):
    tasks = [live(activity, seed) for seed in range(TASKS)]
    assert {task.ending for task in tasks} >= {"released", "blocked", "terminated"}
    dataset = Dataset.writer(tmp_path / "d")
    dataset.append(row for task in tasks for row in task.recorder.rows)
    assert audit(dataset).breaches == []
    recorded, replayed = recorded_and_replayed(dataset, activity)
    assert [
        cause for cause in recorded | replayed if recorded.get(cause) != replayed.get(cause)
    ] == []
