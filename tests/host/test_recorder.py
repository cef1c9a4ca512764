"""The recorder, as someone's own agent uses it, and the audit of what it writes."""

from datetime import datetime

import pytest

import lab
from lab.api.runs import audit
from lab.errors import UsageError
from lab.host import Do, Listen, Recorder, ScriptedDesk
from lab.host.schemas import Schema
from lab.memory import Dataset
from tests.host import test_flows as flows
from tests.host.kit import EXAMPLES, ORDER, RELEASE, draft, host_of, nested, orders
from tests.host.reproduction import recorded_and_replayed


def test_an_agent_of_ones_own_asks_the_model_and_leaves_a_memory_that_replays(tmp_path):
    activity = orders()
    task = Recorder(activity, task="t", data=ORDER, group="g")
    opening = len(task.entries)
    assert "args.amount <= 100" in task.check("draft", {"amount": 101}).reason
    assert len(task.entries) == opening
    assert not task.ask("draft", {"amount": 101})
    for amount in (90, 40):
        assert task.ask("draft", {"amount": amount})
        task.write("shop.order", {"amount": amount})
        task.finish("draft")
        assert task.submit().value == {"order": {"amount": amount, "remark": None}}
        task.reject("Too much.") if amount == 90 else task.release()
        task.save(tmp_path / "d")
    task.end()
    dataset = task.save(tmp_path / "d")
    assert dataset.entries("t") == task.entries
    result = lab.replay(dataset, activity, activity.require("draft", "args.amount <= 50"))
    assert result.attempts["change"].to_list() == ["caught", "kept"]
    recorded, replayed = recorded_and_replayed(dataset, activity)
    assert recorded == replayed
    assert audit(dataset).passed


def test_with_no_activity_it_only_records(tmp_path):
    task = Recorder(data={"n": 0.1})
    assert task.step("search", {"q": "书"}, {"hits": 2})
    task.call("confirm", {"q": "sure?"})
    task.finish("confirm", "yes")
    assert task.write("a.b", {"x": 1})
    assert not task.write("a.b", {"x": 1})
    task.end("finished")
    task.signal("win")
    assert [e.type for e in task.entries][:5] == ["start", "request", "result", "call", "answer"]
    assert task.save(tmp_path / "d").info()["wins"] == 1


def test_a_new_row_has_every_declared_field_and_later_writes_only_their_own():
    task = Recorder(orders(), data=ORDER, ledger={"shop.lines": [{"line": 0}]})
    task.write("shop.lines", {"sku": "a"}, key={"line": 1})
    task.write("shop.lines", {"count": 2}, key={"line": 1})
    assert [e.detail["patch"] for e in task.entries if e.type == "write"] == [
        {"line": 1, "sku": "a", "count": None},
        {"count": 2},
    ]
    assert task.view["shop"]["lines"][0] == {"line": 0, "sku": None, "count": None}


def test_declared_fields_are_found_through_lists_references_and_alternatives():
    node = {
        "properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#/$defs/node"}}}
    }
    schema = Schema(
        {"$defs": {"node": node}, "anyOf": [{"$ref": "#/$defs/node"}, {"properties": {"x": {}}}]}
    )
    value = {"children": [{"name": "a", "own": None}]}
    filled = {"name": None, "x": None, "children": [{"name": "a", "own": None, "children": None}]}
    assert schema.filled(value) == filled
    assert schema.bare(filled) == value


def test_a_conclusion_cannot_be_overruled():
    data = {"request_id": "r", "customer_id": "c", "product": "p", "quantity": 1}
    task = Recorder(lab.Activity.load(EXAMPLES / "quotation/baseline"), data=data)
    task.step("check_credit", {"customer_id": "c"}, {"rating": "B"})
    task.step("look_up_price", {}, {})
    assert task.ask("choose_terms").value == 30
    with pytest.raises(UsageError, match="concluded otherwise"):
        task.finish("choose_terms", 90)
    task.finish("choose_terms")
    assert task.view["results"][-1]["output"] == 30


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda t: t.finish("ping"), "is not running"),
        (lambda t: t.ask("draft"), "running already"),
        (lambda t: t.finish("draft", status="done"), "is no status"),
        (lambda t: t.finish("draft", {"x": object()}), "cannot be recorded"),
        (lambda t: t.write("shop.ordr", {}), "did you mean `shop.order`"),
        (lambda t: t.finish("draft", nested(101)), "nested more than 100 deep"),
        (lambda t: t.ask("ping", '{"a": 1}'), "must be a dict, not a str"),
        (lambda t: t.release(), "was not submitted"),
        (lambda t: t.end(), "was not released"),
        (lambda t: t.judge("drafted", True), "no judged criterion"),
    ],
)
def test_a_misuse_changes_nothing(misuse, complaint):
    task = Recorder(orders(), data=ORDER)
    task.ask("draft", {"amount": 1})
    before = task.entries, task.run.position
    with pytest.raises(UsageError, match=complaint):
        misuse(task)
    assert (task.entries, task.run.position) == before


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: Recorder(task=5), "id is text"),
        (lambda: Recorder(data="hello"), "must be a dict"),
        (lambda: Recorder(clock=datetime.now), "has no zone"),
        (lambda: Recorder().write("order", {"x": 1}), "`domain.object`"),
    ],
)
def test_what_a_dataset_would_refuse_is_refused_at_once(misuse, complaint):
    with pytest.raises(UsageError, match=complaint):
        misuse()


def sound_memories():
    turns = [Do("approve", {"x": 1}), Listen("reply"), draft(), Do("notify"), Do("ping")]
    activity = orders('[criteria.polite]\nlevel = "L4"\nreviewer = "editor"')
    answers = {"approve": {"amount": 1}, "reply": {}, "polite": {"holds": True}, "release": RELEASE}
    loop = host_of(turns, activity).run(ORDER, desk=ScriptedDesk(answers))
    return {"C": loop.entries, "F": flows.run(flows.WHOLE, answers).entries}


def edit(type, name=None, /, **fields):
    def change(entries):
        entry = next(e for e in entries if e.type == type and name in (None, e.name))
        entries[entry.seq] = lab.Entry(
            **{k: v for k, v in dict(entry).items() if k != "kind"} | fields
        )

    return change


def repeat_step(entries):
    request = next(e for e in entries if e.type == "request")
    entries[-3] = request.model_copy(
        update={"seq": entries[-3].seq, "time": entries[-3].time, "id": "again"}
    )
    entries[-2] = request.model_copy(
        update={"seq": entries[-2].seq, "time": entries[-2].time, "id": "more"}
    )


def overrule(entries):
    result = next(e for e in entries if (e.type, e.name) == ("result", "draft"))
    edit("evaluation", "draft", status="concluded", ref=result.ref, detail={"value": 1})(entries)


def hear_twice(entries):
    edit(
        "narration", "precheck", type="event", id=next(e.id for e in entries if e.type == "event")
    )(entries)


def untrace(entries):
    for entry in entries:
        if entry.type == "transition":
            entries[entry.seq] = entry.model_copy(update={"ref": None})


BREACHES = {
    "G01": edit("submit", envelope={"version": "another"}),
    "G04": edit("end", status="blocked"),
    "G05": edit("verdict", detail={"by": "passer-by"}),
    "G06": edit("submit", status="refused"),
    "G07": edit("result", "notify", status="ok"),
    "G08": edit("narration", "precheck", detail={"passed": False}),
    "G09": edit("call", detail={"x": None}),
    "G10": edit("narration", "listening", detail={"listener": "reply"}),
    "G11": hear_twice,
    "G12": lambda entries: entries.pop(-4),
    "G15": edit("judgement", detail={"by": "agent"}),
    "G16": edit("declaration", detail={"steps": ["approve"], "rules": []}),
    "G17": edit("write", name="shop.stock"),
    "C01": edit("transition", detail={"from": "completed", "to": "active"}),
    "C02": edit(
        "transition", "notify", status="start", detail={"from": "available", "to": "active"}
    ),
    "C03": untrace,
    "C05": overrule,
    "C07": edit("narration", "breakpoint", ref=None),
    "F02": edit("narration", "listening", type="thought"),
    "F05": repeat_step,
}


def test_the_audit_finds_a_planted_breach_of_each_criterion(tmp_path):
    sound, dataset, planted = sound_memories(), Dataset.writer(tmp_path / "d"), []
    for code, plant in {**BREACHES, "C sound": list, "F sound": list}.items():
        entries = list(sound.get(code[0], sound["C"]))
        plant(entries)
        planted += [entry.model_copy(update={"task": code}) for entry in entries]
    dataset.append(planted)
    found = audit(dataset)
    assert found.checked.keys() == BREACHES.keys()
    assert {b.code for b in found.breaches if b.code == b.task} == BREACHES.keys()
    assert not [breach for breach in found.breaches if "sound" in breach.task]
