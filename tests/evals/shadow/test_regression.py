"""A correction in a task memory becomes a case that the old mistake fails."""

import json

import pytest

import lab
from tests.evals.shadow.kit import ask, reply, silence, sums
from tests.workbench.shop import draft, fail, order, shop, task

CHAT = [
    {"type": "start", "detail": {"data": {}, "message": "把评价发给他"}},
    {"type": "narration", "detail": "已经发了"},
]
SAID = {"type": "message", "name": "user", "detail": "你该先问我是谁"}
STEERED = {"type": "message", "detail": {"by": "owner", "text": "你该先问我是谁"}}


def store_chat(bench, last=SAID, **marks):
    rows = enumerate([*CHAT, last])
    entries = [lab.Entry(task="chat-1", seq=n, governance=marks, **row) for n, row in rows]
    lab.Dataset.create(bench.folder / "tasks").append(entries)


def add(bench, *arguments):
    return bench.cli("skill", "case", bench.folder / "tasks", *arguments, "--into", bench.evals)


def gate_on(bench, answer):
    bench.script(answer)
    return lab.eval_skill(bench.evals, bench.skill, "openai/local", door=bench.door).gate


def test_a_corrected_step_becomes_a_case_once(bench):
    run = task(shop(), "order-7")
    run.step("lookup", {}, {"tier": "gold"})
    draft(run, 3030)
    fail(run, corrections={"draft": {"discount": 1010}})
    lab.Dataset.writer(bench.folder / "tasks").append(run.rows)
    assert "Added the case order-7:" in add(bench, "order").out
    assert "already" in add(bench, "order").out
    assert gate_on(bench, {"action": "draft", "payload": {"discount": 3030}}) == "fail"
    assert gate_on(bench, {"action": "draft", "payload": {"discount": 1010}}) == "pass"
    assert "gold" in bench.sent
    assert "3030" not in bench.sent and "1010" not in bench.sent


@pytest.mark.parametrize("message", [SAID, STEERED])
def test_a_message_becomes_a_case_without_the_mistake_or_its_remedy(bench, message):
    store_chat(bench, message)
    assert "`--entry` (2)" in add(bench, "chat").err
    assert add(bench, "chat", "--entry", 2, "--expected-action", "ask").code == 0
    assert (gate_on(bench, reply("已经发了")), gate_on(bench, ask("发给谁？"))) == ("fail", "pass")
    assert "把评价发给他" in bench.sent
    assert "已经发了" not in bench.sent and "先问" not in bench.sent


def test_a_late_signal_gives_the_action_and_its_reason(bench):
    right = {"corrections": silence("unmentioned")}
    store_chat(bench, {"type": "signal", "status": "failure", "detail": right})
    add(bench, "chat")
    assert gate_on(bench, silence("no_value")) == "fail"
    assert gate_on(bench, silence("unmentioned")) == "pass"


def test_a_comment_alone_needs_a_judge(bench):
    store_chat(bench, {"type": "signal", "status": "failure", "detail": {"reason": "太草率"}})
    assert "Only a `--judge`" in add(bench, "chat").out
    assert gate_on(bench, reply("好")) == "inconclusive"


def test_the_file_keeps_its_cases_and_is_left_alone_by_a_bad_one(bench):
    store_chat(bench)
    bench.write(*sums(1), skill_name="helper")
    before = bench.evals.read_bytes()
    assert add(bench, "chat", "--entry", 2, "--text-pattern", "(").code == 2
    assert bench.evals.read_bytes() == before
    add(bench, "chat", "--entry", 2, "--text-pattern", "谁")
    after = json.loads(bench.evals.read_bytes())
    assert (after["skill_name"], after["evals"][:-1]) == ("helper", sums(1))


def test_a_task_that_is_not_learnable_is_refused(bench):
    store_chat(bench, learnable=False)
    assert "not to be learned from" in add(bench, "chat", "--entry", 2).err


@pytest.mark.parametrize(("name", "told"), [("won", "no verdict or signal"), ("gone", "gone")])
def test_a_task_without_a_correction_is_refused(bench, name, told):
    lab.Dataset.writer(bench.folder / "tasks").append(order(shop(), "won").rows)
    ran = add(bench, name)
    assert (ran.code, bench.evals.exists()) == (2, False)
    assert told in ran.err
