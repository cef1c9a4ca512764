import random

import lab
from lab.distill.lessons import relevant, unfounded
from lab.distill.observations import lessons_of_task
from lab.memory import Row
from tests.distill.planted import facts, history, trace


def rejected(id, comment, **options):
    *work, end, _ = trace(id, facts(random.Random(0)), True, **options)
    verdict = {"by": "owner", "comment": comment, "corrections": {"refund": {"amount": 1}}}
    return [*work, Row(id, 8, "verdict", "", "rejected", verdict), end._replace(seq=9)]


def test_lessons_come_in_four_layers_and_cite_real_entries(quotation, quotation_distilled):
    lessons = quotation_distilled.lessons
    assert {lesson.layer for lesson in lessons} == {"fact", "pattern", "verdict", "method"}
    entries = {row["id"]: row for row in quotation[0].frame().iter_rows(named=True)}
    for lesson in lessons:
        assert {entries[id]["task"] for id in lesson.evidence} == set(lesson.tasks)
    (margin,) = [lesson for lesson in lessons if "The margin is too thin." in lesson.statement]
    assert all("too thin" in entries[id]["detail"] for id in margin.evidence)
    assert margin.scope == ("draft_quote",)
    carried = {lesson.id: lesson.increment for lesson in lessons}
    for proposal in quotation_distilled.recommended:
        assert carried[proposal.lesson] == proposal.increments


def test_an_agent_is_shown_what_bears_on_its_position_first(quotation_distilled):
    lessons = quotation_distilled.lessons
    shown = relevant(lessons, "draft_quote", 3)
    assert [(each.layer, each.scope) for each in shown] == [("verdict", ("draft_quote",))] * 3
    assert "check_credit" in relevant(lessons, "Qualify, check_credit", 1)[0].scope


def test_a_sealed_task_gives_the_lesson_that_a_batch_would(tmp_path, refunds):
    tasks = lab.Dataset.create(tmp_path / "tasks")
    tasks.append([*rejected("one", "金额太高"), *rejected("two", "金额太高")])
    name, entries = refunds[1].name, tasks.entries("one")
    (sealed,) = lessons_of_task(name, entries, tasks)
    assert sealed.statement == 'Rejected: "金额太高" (corrected: `refund`)'
    assert (sealed.source.trigger, sealed.evidence) == ("seal", ("one:8",))
    assert lessons_of_task(name, entries[:-1], tasks)[0].source.trigger == "milestone"
    (batch,) = lab.distill(tasks, refunds[1]).lessons
    assert batch.id == sealed.id
    assert batch.confidence > sealed.confidence


def test_a_clean_task_has_nothing_to_save(tmp_path):
    tasks = history(tmp_path / "tasks", 1, [])
    assert lessons_of_task("refunds", tasks.entries("t0-0-0"), tasks) == []


def test_evidence_that_is_absent_or_not_learnable_is_refused(tmp_path, refunds):
    tasks = lab.Dataset.create(tmp_path / "tasks")
    tasks.append([*rejected("open", "Too much"), *rejected("shut", "Secret", learnable=False)])
    result = lab.distill(tasks, refunds[1])
    (lesson,) = result.lessons
    assert "Left out 1 task" in str(result)
    assert lessons_of_task("refunds", tasks.entries("shut"), tasks) == []
    assert lessons_of_task("refunds", tasks.entries("open"), refunds[0]) == []
    forged = [
        lesson.model_copy(update={"id": "a", "evidence": ("open:8", "open:99")}),
        lesson.model_copy(update={"id": "b", "evidence": ("shut:8",), "tasks": ("shut",)}),
    ]
    assert unfounded([lesson, *forged], tasks) == {
        "a": "the entry `open:99` is not in the dataset",
        "b": "the entry `shut:8` is not learnable",
    }


def test_no_rule_is_mined_from_tasks_that_are_not_learnable(tmp_path, refunds):
    tasks = history(tmp_path / "tasks", 100, [lambda task: task["items"] > 3], learnable=False)
    result = lab.distill(tasks, refunds[1])
    assert (result.proposals, result.lessons) == ((), ())
    assert "nothing to save" in str(result)
