"""G14: a lesson rests on entries that are on record, and that may be learned from."""

import pytest
from pydantic import ValidationError

from lab.distill.lessons import Source, new_lesson, unfounded
from lab.distill.observations import lessons_of_task
from lab.memory import Governance
from tests.host.kit import ORDER, draft, host_of, of


def rejected(into, **ports):
    host = host_of([draft()], dataset=into, **ports)
    task = host.start(ORDER, task="t")
    task.reject("Too low.")
    return task, host.dataset


def citing(*ids):
    evidence = [("t", id) for id in ids]
    source = Source(trigger="batch")
    return new_lesson(
        "订单", "verdict", "price", "Ask more.", evidence, source=source, confidence=1
    )


def test_a_lesson_cites_the_entry_that_taught_it(tmp_path):
    task, dataset = rejected(tmp_path / "d")
    (lesson,) = lessons_of_task("订单", task.entries, dataset)
    assert lesson.evidence == (of(task, "verdict")[0].id,)
    invented = citing(*lesson.evidence, "made-up")
    assert unfounded([lesson, invented], dataset) == {
        invented.id: "the entry `made-up` is not in the dataset"
    }
    with pytest.raises(ValidationError):
        citing()


def test_a_task_that_is_not_learnable_teaches_nothing(tmp_path):
    task, dataset = rejected(tmp_path / "d", marks=Governance(learnable=False))
    assert lessons_of_task("订单", task.entries, dataset) == []
    (refusal,) = unfounded([citing(of(task, "verdict")[0].id)], dataset).values()
    assert refusal.endswith("is not learnable")
