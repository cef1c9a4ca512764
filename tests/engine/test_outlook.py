"""The enabled set, the lights, and the walk back to what is worth starting."""

import lab
from lab.engine import outlook
from tests.workbench.shop import draft, shop

ACTIVITY = shop(
    after={"draft": "lookup"},
    requires={"send": 'some r in results satisfies r.step = "approve"'},
    required=["send"],
    decisions={"Fair": "sales.order.discount <= 10"},
    criteria={"fair": "Fair"},
)


def test_the_walk_leads_from_each_gap_to_a_step_that_can_start():
    task = lab.Recorder(ACTIVITY)
    seen = outlook(task.run)
    assert "draft" not in seen.enabled
    assert seen.lights["fair"].kind == "blocked"
    assert seen.missing == ["sales.order.discount"]
    assert seen.worth_starting == {
        "lookup": "the criterion `fair`",
        "approve": "completing the task",
    }

    task.step("lookup")
    task.step("approve", {}, "yes")
    assert set(outlook(task.run).worth_starting) == {"draft", "send"}

    draft(task, 5)
    task.step("send", status="intent")
    seen = outlook(task.run)
    assert (seen.lights, seen.worth_starting, seen.missing) == ({"fair": None}, {}, [])
    assert task.submit()


def test_a_wrong_value_leads_back_to_the_step_that_wrote_it():
    task = lab.Recorder(shop(criteria={"fair": "sales.order.discount <= 10"}))
    draft(task, 30)
    seen = outlook(task.run)
    assert (list(seen.worth_starting), seen.missing) == (["draft"], [])


def test_looking_leaves_nothing_in_the_memory():
    looked, plain = lab.Recorder(ACTIVITY), lab.Recorder(ACTIVITY)
    outlook(looked.run)
    for task in (looked, plain):
        task.step("lookup")
    assert [(e.type, e.name) for e in looked.entries] == [(e.type, e.name) for e in plain.entries]
