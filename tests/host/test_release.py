"""From submission to landing."""

import sqlite3
from contextlib import closing

import pytest

import lab
from lab.errors import UsageError
from lab.host import Do, Judge, Mock, ScriptedAgent, ScriptedDesk, Submit, Withdraw, Write
from lab.host.ports import Reply
from lab.memory import Dataset
from lab.memory.governance import MASK
from tests.host.kit import (
    ORDER,
    draft,
    host_of,
    mocks,
    nested,
    of,
    orders,
    started,
    told,
    turned_down,
)

NOTIFY = Do("notify", {"to": "buyer"})
CHOICE = """
[ports.won]
group = "outcome"
payload = { required = ["why"], properties = { why.type = "string", more.type = "string" } }
[ports.lost]
group = "outcome"
"""
L3 = """
[criteria.priced]
level = "L3"
tool = "look_up"
condition = "output.price = shop.order.amount"
"""
L4 = '[criteria.polite]\nlevel = "L4"\ntext = "It is polite."\nreviewer = "editor"\n'


class Editor:
    def __init__(self, name, *verdicts):
        self.name, self.verdicts, self.prompts = name, list(verdicts), []

    def reply(self, about, prompt, schema):
        self.prompts.append(prompt)
        return Reply(self.verdicts.pop(0), 10)


def test_nothing_lands_before_release_unless_pre_authorised():
    tools = mocks()
    host = host_of([draft(), NOTIFY, Do("ping")], tools=tools)
    task = host.start(ORDER)
    assert (tools["notify"].calls, tools["ping"].calls) == ([], [{}])
    assert (host.ledger.read("shop.order", ORDER), task.ports, task.ending) == ([], {}, None)
    assert task.cards[0].context["intents"] == [{"tool": "notify", "args": {"to": "buyer"}}]
    task.release()
    assert tools["notify"].calls == [{"to": "buyer"}]
    assert host.ledger.read("shop.order", ORDER) == [{"amount": 10}]
    assert (task.ending, task.ports) == ("released", {"order": {"amount": 10, "remark": None}})


def test_the_ledger_outlasts_the_host(tmp_path):
    line = Write("shop.lines", {"sku": "螺丝"}, {"line": 1.0})
    started(draft(), line, workspace=tmp_path / "w.sqlite").release()
    more = Write("shop.lines", {"count": 2}, {"line": 1})
    host = host_of([more], workspace=tmp_path / "w.sqlite")
    host.start(ORDER).release()
    assert host.ledger.read("shop.lines", ORDER) == [{"line": 1, "sku": "螺丝", "count": 2}]
    assert host.ledger.read("shop.lines", {"id": "another"}) == []


def test_a_second_submission_issues_no_second_card():
    task = started(draft(), lab.host.Turn((Submit(), Submit())))
    task.run()
    task.tick()
    assert len(task.cards) == len(told(task, "card")) == len(of(task, "submit")) == 1


@pytest.mark.parametrize("comment", ["Too low.", ""])
def test_a_rejection_resumes_the_task(comment):
    def decide(context):
        verdicts = [e.detail for e in context.window if e.type == "verdict"]
        wanted = verdicts[-1]["corrections"]["draft"]["amount"] if verdicts else 10
        return Submit() if context.data["shop.order"]["amount"] == wanted else draft(wanted)

    task = host_of(decide).start(ORDER)
    first = task.cards[0]
    task.reject(comment, corrections={"draft": {"amount": 20}})
    assert task.ending is None
    assert task.cards[0].id != first.id
    task.release()
    assert task.ports["order"]["amount"] == 20


def test_only_the_intents_that_stand_land():
    tools, other = mocks(), Do("notify", {"to": "other"})
    task = started(
        draft(), NOTIFY, NOTIFY, Withdraw("notify"), other, Withdraw("ping"), tools=tools
    )
    task.release()
    assert tools["notify"].calls == [{"to": "other"}]
    assert [reason[:16] for reason in turned_down(task)] == ["that very intent", "it has no intent"]


@pytest.mark.parametrize(
    ("ports", "fault"),
    [
        ({}, "exactly one of the ports won, lost is emitted, not 0"),
        ({"won": {"why": "x"}, "lost": {}}, "not 2"),
        ({"won": {}}, "'why' is a required property"),
        ({"lost": {}, "draw": {}}, "there is no port `draw`"),
        ({"lost": {}, "order": {"amount": 1}}, "the model computes the port `order`"),
    ],
)
def test_a_failed_precheck_goes_back_to_the_agent_with_no_card(ports, fault):
    task = started(
        draft(), Submit(ports), Submit({"won": {"why": "price"}}), activity=orders(CHOICE)
    )
    assert fault in told(task, "precheck")[0]["faults"][0]
    assert len(told(task, "card")) == len(of(task, "submit")) == 1
    assert of(task, "submit")[0].detail["ports"]["won"] == {"why": "price", "more": None}
    task.release()
    assert list(task.ports) == ["order", "won"]
    assert task.ports["won"] == {"why": "price"}


@pytest.mark.parametrize("unready", [lambda: "no connection", Mock(error="no connection")])
def test_the_precheck_finds_a_tool_that_cannot_be_reached(unready):
    tools = mocks()
    tools["notify"].unready = unready
    task = started(draft(), NOTIFY, tools=tools)
    assert task.ending == "stalled"
    assert not told(task, "card")
    assert "no connection" in of(task, "end")[0].detail["reason"]


def test_the_precheck_finds_a_row_that_someone_else_changed():
    host = host_of([draft(), Do("approve", {"x": 1})])
    task = host.start(ORDER)
    host.seed(ORDER, {"shop.order": {"amount": 99, "remark": "theirs"}})
    task.answer(task.cards[0], {"amount": 1})
    assert [check["passed"] for check in told(task, "precheck")] == [False, True]
    assert of(task, "ledger", "shop.order")[-1].detail["remark"] == "theirs"
    task.release()
    assert host.ledger.read("shop.order", ORDER) == [{"amount": 10, "remark": "theirs"}]


@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize(
    ("action", "ending", "amount"), [("overwrite", "released", 10), ("abandon", "blocked", 99)]
)
def test_a_row_changed_while_the_owner_decided_is_not_overwritten_unasked(
    action, ending, amount, durable, tmp_path
):
    host = host_of([draft()], workspace=tmp_path / "w" if durable else None)
    task = host.start(ORDER)
    host.seed(ORDER, {"shop.order": {"amount": 99}})
    task.release()
    assert (task.cards[0].name, task.ports) == ("landing", {})
    task.answer(task.cards[0], {"action": action})
    assert (task.ending, host.ledger.read("shop.order", ORDER)) == (ending, [{"amount": amount}])


@pytest.mark.parametrize(
    ("action", "ending", "sent"),
    [("retry", "released", 1), ("done", "released", 0), ("abandon", "blocked", 0)],
)
def test_ports_wait_until_landing_has_converged(action, ending, sent):
    tools = mocks() | {"notify": Mock(error="mailbox full")}
    task = started(draft(), NOTIFY, tools=tools)
    task.release()
    (card,) = task.cards
    assert (card.kind, task.ending, task.ports) == ("execute", None, {})
    assert "mailbox full" in card.question
    with pytest.raises(UsageError, match="is landing"):
        task.stop()
    tools["notify"].error = ""
    task.answer(card, {"action": action})
    assert (task.ending, bool(task.ports), len(tools["notify"].calls)) == (
        ending,
        ending == "released",
        sent,
    )


def test_a_script_that_always_retries_comes_to_an_end():
    desk = ScriptedDesk({"release": {"verdict": "release"}, "landing": {"action": "retry"}})
    task = host_of([draft(), NOTIFY], tools={"notify": Mock(error="down")}).run(ORDER, desk=desk)
    assert (task.ending, task.ports) == ("blocked", {})
    assert "did not land in 100 retries" in of(task, "end")[0].detail["reason"]


def test_a_retry_keeps_its_idempotency_key():
    keys = []

    def notify(to, idempotency_key):
        keys.append(idempotency_key)
        if len(keys) == 1:
            raise TimeoutError

    task = started(draft(), NOTIFY, Do("notify", {"to": "other"}), tools={"notify": notify})
    task.release()
    assert "may have got through" in task.cards[0].question
    task.answer(task.cards[0], {"action": "retry"})
    assert keys[0] == keys[1] != keys[2]


def test_an_intent_with_no_tool_is_done_by_a_person_after_release():
    task = started(draft(), NOTIFY, tools={})
    assert [card.kind for card in task.cards] == ["release"]
    task.release()
    task.answer(task.cards[0], {"action": "done"})
    assert task.ending == "released"


def test_an_event_that_turns_a_criterion_red_takes_back_the_release_card():
    wanted = (
        '[criteria.wanted]\nlevel = "L2"\ncondition = "count(results[output.cancelled = true]) = 0"'
    )
    task = started(draft(), activity=orders(wanted))
    task.deliver("reply", "e1", {"text": "Thanks."})
    assert task.state == "waiting for release"
    task.deliver("reply", "e2", {"cancelled": True})
    assert (task.ending, task.cards) == ("stalled", [])


def test_l3_reads_its_evidence_back_for_each_submission():
    tools = mocks()
    task = started(draft(10), Submit(), draft(7), activity=orders(L3), tools=tools)
    assert [entry.status for entry in of(task, "judgement")] == ["fails", "holds"]
    assert [entry.status for entry in of(task, "submit")] == ["refused", "allowed"]
    assert tools["look_up"].calls == [ORDER, ORDER]


def test_l3_without_evidence_does_not_hold():
    task = started(draft(7), activity=orders(L3), tools={"look_up": Mock(error="down")})
    assert task.ending == "stalled"
    assert {entry.status for entry in of(task, "judgement")} == {"fails"}


def test_l4_is_reviewed_anew_by_another_model():
    editor = Editor(
        "editor-llm", {"holds": False, "reason": "Curt."}, {"holds": True}, {"holds": True}
    )
    task = started(Submit(), draft(), activity=orders(L4), reviewers={"editor": editor})
    task.reject()
    assert [(e.status, e.detail["by"]) for e in of(task, "judgement")] == [
        (status, "editor-llm") for status in ("fails", "holds", "holds")
    ]
    assert "It is polite." in editor.prompts[0]
    assert '"amount":10' in editor.prompts[0]


@pytest.mark.parametrize(
    "editor",
    [Editor("writer-llm"), Editor("azure/Writer-LLM"), Editor("editor-llm", {"holds": "sure"})],
)
def test_the_author_never_reviews_itself_and_a_bad_review_is_no_pass(editor):
    agent = ScriptedAgent([draft(), Judge("polite", True)], name="writer-llm")
    task = started(activity=orders(L4), agent=agent, reviewers={"editor": editor})
    assert "never reviews itself" in turned_down(task)[0]
    assert not of(task, "judgement")
    assert (task.cards[0].name, task.cards[0].to) == ("polite", "owner")


def test_l4_goes_to_the_person_in_that_role():
    task = started(draft(), activity=orders(L4), people={"editor": "u-3"})
    task.answer(task.cards[0], {"holds": True})
    assert of(task, "judgement")[0].detail["by"] == "u-3"
    assert task.state == "waiting for release"


def test_the_world_gets_real_values_and_the_memory_none(tmp_path):
    dataset = Dataset.create(tmp_path / "d", sensitive=["to", "remark"])
    address, secret, tools = "buyer@example.com", "sk-abcdefghijklmnopqrstuvwxyz123456", mocks()
    turns = (
        draft(),
        Write("shop.order", {"remark": "private words"}),
        Do("notify", {"to": address, "api_key": secret}),
    )
    host = host_of(turns, tools=tools, dataset=dataset, workspace=tmp_path / "w.sqlite")
    task = host.start(ORDER)
    task.release()
    assert tools["notify"].calls == [{"to": address, "api_key": secret}]
    assert (
        task.ports["order"]["remark"]
        == host.ledger.read("shop.order", ORDER)[0]["remark"]
        == "private words"
    )
    assert of(task, "request", "notify")[0].detail["api_key"] == MASK
    assert of(task, "request", "notify")[0].governance.masked
    stored = "".join(dataset.scan().collect()["detail"])
    assert not any(value in stored for value in (address, secret, "private words"))
    assert secret.encode() not in (tmp_path / "w.sqlite").read_bytes()
    assert lab.replay(dataset, host.activity, host.activity).attempts["change"].to_list() == [
        "kept"
    ]


def test_what_lands_is_what_was_submitted_whatever_others_do_to_it():
    sent = []

    def notify(to, copies):
        sent.append(list(copies))
        copies.append("stranger")
        if len(sent) == 1:
            raise TimeoutError

    task = started(draft(), Do("notify", {"to": "x", "copies": []}), tools={"notify": notify})
    task.cards[0].context["ports"]["order"]["amount"] = 999
    task.release()
    task.answer("landing", {"action": "retry"})
    assert (sent, task.ports["order"]["amount"]) == ([[], []], 10)


def test_the_deepest_values_that_are_taken_are_also_stored(tmp_path):
    tools = {"notify": Mock(nested(79))}
    task = started(draft(), Do("notify", {"more": nested(75)}), tools=tools, dataset=tmp_path / "d")
    task.release()
    assert Dataset.open(tmp_path / "d").entries(task.id)[-1].status == "released"


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE tasks (a)")
    before = (tmp_path / "theirs.db").read_bytes()
    with pytest.raises(lab.LabError, match="another program's database"):
        host_of([], workspace=tmp_path / "theirs.db")
    assert (tmp_path / "theirs.db").read_bytes() == before
