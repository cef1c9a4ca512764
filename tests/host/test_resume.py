"""A task that is killed and resumed ends as it would have, and nothing lands twice."""

import signal
import subprocess
import sys

import pytest

from lab.errors import UsageError
from lab.host import Do, Listen, ScriptedDesk, Submit, UseSkill, VirtualClock, Withdraw
from lab.host.scratch import Scratch
from lab.memory import Dataset
from tests.host import test_flows as flows
from tests.host.kit import EXAMPLES, ORDER, RELEASE, draft, host_of, mocks, of, orders
from tests.host.test_loop import SKILL

TURNS = [
    *(
        UseSkill("pricing"),
        Do("look_up", ORDER),
        draft(500),
        Do("approve", {"amount": 500}),
        draft(),
    ),
    *(Do("ping"), Listen("reply"), Do("notify", {"to": "first"}), Submit()),
    *(draft(20), Withdraw("notify"), Do("notify", {"to": "second"}), Do("notify", {"to": "third"})),
]


class Killed(BaseException):
    pass


def verdict(card):
    return RELEASE if card.context["ports"]["order"]["amount"] == 20 else {"verdict": "reject"}


def loop_setting(effect):
    tools = mocks() | {"ping": lambda: effect("ping"), "notify": lambda to: effect(to)}
    answers = {"approve": {"amount": 1}, "reply": {"text": "yes"}, "release": verdict}
    return lambda **ports: host_of(TURNS, LOOP, tools=tools, **ports), answers


def flow_setting(effect):
    tools = mocks() | {"ping": lambda: effect("ping"), "notify": lambda to: effect(to)}
    answers = {
        "approve": lambda card: {"amount": 20 if "the owner said" in card.context else 10},
        "reply": {"text": "yes"},
        "release": verdict,
    }
    return lambda **ports: flows.flow_host(FLOW, tools=tools, **ports), answers


LOOP = orders(files=SKILL)
FLOW = flows.flow(flows.WHOLE)


def life(setting, kill_at=None):
    """Runs a task, killing its host once it has written `kill_at` entries."""
    effects, written, store, clock = [], [], Scratch(), VirtualClock()
    build, answers = setting(
        lambda what: effects.append((what, "verdict" in written[-9:] or "landed" in written[-2:]))
    )

    def on_entry(row):
        written.append(row.name if row.type == "narration" else row.type)
        if len(written) == kill_at:
            raise Killed

    def host():
        return build(workspace=store, clock=clock, on_entry=on_entry)

    try:
        task = host().run(ORDER, task="t", desk=ScriptedDesk(answers))
        assert kill_at is None
    except Killed:
        again = host()
        task = again.attend(again.resume("t"), ScriptedDesk(answers))
    return task.entries, task.ports, store.read("shop.order", ORDER), effects


@pytest.mark.parametrize(
    ("setting", "landed"), [(loop_setting, ["second", "third"]), (flow_setting, ["buyer of 20"])]
)
def test_killed_after_each_entry_in_turn(setting, landed):
    whole = entries, _, _, effects = life(setting)
    assert entries[-1].status == "released"
    assert effects == [("ping", False), *[(each, True) for each in landed]]
    for kill_at in range(1, len(entries) + 1):
        assert life(setting, kill_at) == whole, kill_at


@pytest.mark.parametrize("takes_key", [False, True])
def test_killed_just_after_an_effect_it_is_not_sent_blindly_again(takes_key):
    sent, keys = [], set()

    def notify(to):
        sent.append(to)
        raise Killed

    def keyed(to, idempotency_key):
        if idempotency_key not in keys:
            keys.add(idempotency_key)
            notify(to)

    host = host_of(
        [draft(), Do("notify", {"to": "x"})], tools={"notify": keyed if takes_key else notify}
    )
    with pytest.raises(Killed):
        host.start(ORDER, task="t").release()
    task = host.resume("t")
    assert sent == ["x"]
    assert task.state == ("released" if takes_key else "waiting for landing")


def test_killed_as_the_draft_lands_it_does_not_conflict_with_itself(tmp_path):
    host = host_of([draft()], workspace=tmp_path / "w")
    land = host.ledger.land

    def land_and_die(*args, **options):
        land(*args, **options)
        host.ledger.land = land
        raise Killed

    host.ledger.land = land_and_die
    with pytest.raises(Killed):
        host.start(ORDER, task="t").release()
    assert host.resume("t").ending == "released"


def test_an_agents_error_leaves_the_task_ready_to_resume():
    def flaky(context):
        if failures and context.turn == 2:
            raise failures.pop()
        return [Do("approve", {"x": 1}), draft(), Submit()][context.turn - 1]

    failures = [ConnectionError()]
    host = host_of(flaky)
    task = host.start(ORDER, task="t")
    with pytest.raises(ConnectionError):
        task.answer(task.cards[0], {"amount": 1})
    with pytest.raises(UsageError, match=r"host\.resume\('t'\)"):
        task.tick()
    assert host.resume("t").state == "waiting for release"


def test_a_running_task_keeps_its_version(tmp_path):
    old = host_of([Do("approve", {"x": 1}), draft(90)], workspace=tmp_path / "w")
    old.start(ORDER, task="t")
    stricter = orders(steps={"draft": "args.amount <= 50"})
    task = host_of([None, draft(90)], stricter, workspace=tmp_path / "w").resume("t")
    task.answer(task.cards[0], {"amount": 1})
    assert of(task, "request", "draft")[0].status == "allowed"
    assert {entry.envelope.version for entry in task.entries} == {old.activity.hash}


def test_two_hosts_cannot_both_land_one_task(tmp_path):
    tools, turns = mocks(), [draft(), Do("ping"), Do("notify", {"to": "x"})]
    one = host_of(turns, tools=tools, workspace=tmp_path / "w").start(ORDER, task="t")
    other = host_of(turns, tools=tools, workspace=tmp_path / "w").resume("t")
    one.release()
    with pytest.raises(UsageError, match="another host"):
        other.release()
    assert len(tools["notify"].calls) == len(tools["ping"].calls) == 1
    with pytest.raises(UsageError, match="no task `t` is running"):
        host_of(turns, workspace=tmp_path / "w").resume("t")


def test_a_process_that_is_really_killed_resumes(tmp_path):
    program = f"""
import os, signal
from tests.host.kit import *
def die(row):
    if row.name == "landed" and row.ref:
        os.kill(os.getpid(), signal.SIGKILL)
def notify(to):
    print(to, flush=True)
turns = [draft(), Do("notify", {{"to": "a"}}), Do("notify", {{"to": "b"}})]
places = dict(dataset={str(tmp_path / "d")!r}, workspace={str(tmp_path / "w")!r})
started(*turns, tools={{"notify": notify}}, on_entry=die, **places).release()
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=EXAMPLES.parent
    )
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, "a\n")
    tools = mocks()
    host = host_of([], tools=tools, dataset=tmp_path / "d", workspace=tmp_path / "w")
    task = host.resume(*host.store.running())
    assert (task.ending, tools["notify"].calls) == ("released", [{"to": "b"}])
    assert Dataset.open(tmp_path / "d").entries(task.id) == task.entries


@pytest.mark.parametrize(
    "misuse",
    [
        lambda task: task.deliver("reply", 17),
        lambda task: task.say(None),
        lambda task: task.pause(5),
        lambda task: task.answer("release", RELEASE, reason=None),
        lambda task: task.send("release"),
    ],
)
def test_an_input_of_the_wrong_type_spoils_nothing(misuse):
    host = host_of([draft()])
    task = host.start(ORDER, task="t")
    with pytest.raises(UsageError, match="cannot be recorded"):
        misuse(task)
    assert host.resume("t").entries == task.entries
    task.release()
    assert task.ending == "released"


@pytest.mark.parametrize(
    "turn", [None, Do("draft", [1]), Do("draft", {"x": object()}), draft(float("nan"))]
)
def test_a_turn_of_the_wrong_type_leaves_the_task_ready_to_resume(turn):
    store = Scratch()
    with pytest.raises(UsageError, match="the turn cannot be recorded"):
        host_of([turn], workspace=store).start(ORDER, task="t")
    assert host_of([draft()], workspace=store).resume("t").state == "waiting for release"


def test_a_bad_opening_stores_nothing():
    host = host_of([draft()])
    with pytest.raises(UsageError, match="message"):
        host.start(ORDER, None, task="t", ledger={"shop.order": {"amount": 1}})
    assert (host.store.running(), host.ledger.read("shop.order", ORDER)) == ([], [])
    assert host.start(ORDER, task="t").state == "waiting for release"


def test_mocks_never_land_a_real_tasks_work():
    store = Scratch()
    host_of([draft()], workspace=store).start(ORDER, task="t")
    with pytest.raises(UsageError, match="the task is real"):
        host_of([], workspace=store, source="synthetic").resume("t")
