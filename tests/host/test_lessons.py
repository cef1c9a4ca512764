"""G14: a lesson rests on entries that are on record, and that may be learned from."""

import pytest
from pydantic import ValidationError

from lab.distill.lessons import Source, check_evidence, drawn
from lab.distill.observations import lessons_of_task
from lab.errors import InputError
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
    return drawn("订单", "verdict", "price", "Ask more.", evidence, source=source, confidence=1)


def test_a_lesson_cites_the_entry_that_taught_it(tmp_path):
    task, dataset = rejected(tmp_path / "d")
    (lesson,) = lessons_of_task("订单", task.entries, dataset)
    assert lesson.evidence == (of(task, "verdict")[0].id,)
    check_evidence([lesson], dataset)
    with pytest.raises(InputError, match="`made-up`, which is not in the dataset"):
        check_evidence([citing(*lesson.evidence, "made-up")], dataset)
    with pytest.raises(ValidationError):
        citing()


def test_a_task_that_is_not_learnable_teaches_nothing(tmp_path):
    task, dataset = rejected(tmp_path / "d", marks=Governance(learnable=False))
    assert lessons_of_task("订单", task.entries, dataset) == []
    with pytest.raises(InputError, match="is not learnable"):
        check_evidence([citing(of(task, "verdict")[0].id)], dataset)
