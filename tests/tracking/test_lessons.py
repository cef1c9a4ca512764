"""Activity memory: kept, superseded, pruned, and handed to the agent."""

import json
from datetime import UTC, datetime

import pytest

import lab
from lab.distill.lessons import Lesson, Source
from lab.host import ScriptedDesk, Submit
from lab.tracking.lessons import TrackedLessons
from tests.host.kit import ORDER, draft, host_of, orders
from tests.tracking.kit import free_port

pytestmark = pytest.mark.usefixtures("project")


def lesson(id, topic="waits", statement="It waits."):
    return Lesson(
        id=id,
        activity="shop",
        layer="fact",
        topic=topic,
        statement=statement,
        evidence=("e",),
        tasks=("t",),
        source=Source(trigger="batch"),
        time=datetime(2026, 1, 1, tzinfo=UTC),
        confidence=0.5,
    )


def statuses():
    return {kept.lesson.id: kept.status for kept in lab.lessons("shop", everything=True)}


def rejected_once(task, memory):
    """Gives the lessons that the agent was handed on its first turn."""
    seen = []

    def agent(context):
        seen.append([each.statement for each in context.lessons])
        return draft(context.turn) if context.turn % 2 else Submit()

    verdicts = [{"verdict": "reject", "comment": "金额不对"}, {"verdict": "release"}]
    host = host_of(agent, dataset="live", memory=memory)
    assert host.run(ORDER, task=task, desk=ScriptedDesk({"release": verdicts})).ending == "released"
    return seen[0]


def test_a_newer_lesson_supersedes_the_one_on_its_topic():
    book, long = TrackedLessons(), "长" * 9000
    assert len(book.add([lesson("a"), lesson("other", "costs", long)])) == 2
    assert book.add([lesson("a")]) == []
    assert book.add([lesson("b")])[0].supersedes == ("a",)
    assert statuses() == {"a": "superseded", "other": "current", "b": "current"}
    book.add([lesson("a")])
    assert statuses() == {"a": "current", "other": "current", "b": "superseded"}
    assert lab.lessons("shop")[1].lesson.statement == long


def test_a_pruned_lesson_does_not_come_back_in_other_words(cli):
    TrackedLessons().add([lesson("L-1")])
    assert cli("lesson", "prune", "L-1", "--by", " ").code == 2
    assert "did you mean `L-1`" in cli("lesson", "prune", "L-11", "--by", "李四").err
    assert cli("lesson", "prune", "L-1", "--by", "李四", "--reason", "过时").code == 0
    assert TrackedLessons().add([lesson("L-1"), lesson("L-2", statement="It waits long.")]) == []
    assert cli("lesson", "list").out == "There is no lesson.\n"
    (kept,) = json.loads(cli("lesson", "list", "shop", "--all", "--json").out)
    assert (kept["status"], kept["pruned_by"], kept["reason"]) == ("pruned", "李四", "过时")


def test_a_sealed_task_teaches_the_next_until_a_person_prunes(cli):
    name = orders().name
    memory = lab.ActivityMemory(name, "live")
    assert rejected_once("first", memory) == []
    (statement,) = rejected_once("second", memory)
    assert "金额不对" in statement
    (kept,) = lab.lessons(name)
    assert (kept.lesson.source.trigger, kept.lesson.tasks) == ("seal", ("first",))
    evidence = cli("lesson", "show", kept.lesson.id).out.partition("Evidence")[2]
    assert "金额不对" in evidence

    lab.prune(kept.lesson.id, by="李四")
    assert rejected_once("third", lab.ActivityMemory(name, "live")) == []
    assert lab.lessons(name) == []


def test_a_store_that_is_down_stops_no_task(monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    assert rejected_once("first", lab.ActivityMemory(orders().name, "live")) == []
    assert "lessons were not kept" in caplog.text
