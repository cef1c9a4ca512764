from datetime import UTC, datetime

import pytest

from lab import cmmn
from lab.errors import ModelError
from tests.cmmn.building import Task, activity, item, listener, milestone, stage, step, timer, xml

NON_BLOCKING = ' isBlocking="false"'


def test_a_precondition_is_judged_at_the_request_and_at_no_other_time():
    task = Task(step("取消 订单.v2", "if ok"), false=["ok"])
    assert (task.asked, task.askable) == ([], ["取消 订单.v2"])
    before, refusal = task.state, task.do("request", "取消 订单.v2")
    assert refusal[:2] == ("condition", "the precondition of `取消 订单.v2` is false")
    assert [(c.id, c.owner, c.role) for c in refusal.conditions] == [
        ("sentry1", "取消 订单.v2", "precondition")
    ]
    task.turn_true("ok")
    assert (task.state, task.asked) == (before, ["ok"])
    assert task.do("request", "取消 订单.v2") is None
    assert task.transitions[-1] == "取消 订单.v2.manualStart"


def test_criteria_are_alternatives_and_one_without_a_condition_asks_nothing():
    task = Task(step("A", "if x", "if y"), step("B", "if x", ""), false=["x"])
    assert task.run("B").asked == []
    assert task.run("A").asked == ["x", "y"]
    task.false.add("y")
    assert [c.text for c in task.do("request", "A").conditions] == ["x", "y"]


def test_other_on_parts_are_remembered_and_consumed_but_not_by_a_refusal():
    task = Task(step("A"), step("B", "A.complete if ok"), false=["ok"])
    assert task.do("request", "B") == (
        *("order", "the task `B` is not enabled: it is waiting for `complete` of `A`"),
        *((), {"A"}),
    )
    assert task.run("A").do("request", "B").cause == "condition"
    task.false.clear()
    assert task.run("B").do("request", "B").cause == "order"


def test_a_step_repeats_only_by_its_rule():
    task = Task(step("Once", repeat=False), step("Some", repeat="again"), false=["again"])
    task.run("Once", "Some")
    assert task.do("request", "Once").message.endswith("already completed and does not repeat")
    refusal = task.do("request", "Some")
    assert (refusal.cause, [c.id for c in refusal.conditions]) == (
        *("condition", ["Some.repetitionRule"]),
    )
    task.false.clear()
    task.run("Some")


def test_an_exit_criterion_ends_a_repeating_step_for_good():
    task = Task(step("Edit", exit="Ship.complete"), step("Ship")).run("Edit", "Ship")
    assert task.do("request", "Edit").message == "the task `Edit` was ended by its exit criterion"


def test_steps_without_a_request_sentry():
    task = Task(item("Auto"), item("Hand", manual=True, entry="Auto.complete"))
    assert (task["Auto"], task.askable) == ("active", ["Auto"])
    task.do("succeed", "Auto")
    assert task["Auto"] == "active"
    task.do("request", "Auto")
    assert task.do("request", "Auto").message == "the task `Auto` is still running"
    task.do("succeed", "Auto")
    assert task["Hand"] == "enabled"
    task.do("manualStart", "Hand")
    assert task.run("Hand")["Hand"] == "completed"


def test_a_request_starts_a_manual_stage_and_plans_an_item_unless_it_is_refused():
    inner = step("A", "if ok", discretionary="apt")
    task = Task(stage("S", stage("T", inner, auto=True, manual=True), manual=True), false=["ok"])
    assert task.askable == ["A"]
    assert (task.do("request", "A").cause, task["S"]) == ("condition", "enabled")
    task.false = {"apt"}
    assert task.do("request", "A").message == "the applicability rule of the task `A` is false"
    task.false.clear()
    task.do("request", "A")
    assert (task["S"], task["T"], task["A"]) == ("active", "active", "active")


def test_a_refusal_looks_through_stages_and_milestones():
    task = Task(
        stage("Intake", item("Read"), listener("Reply")),
        milestone("Ready", entry=["Intake.complete", "if urgent"]),
        stage("Pricing", step("Quote"), entry="Ready.occur"),
        false=["urgent"],
    )
    refusal = task.do("request", "Quote")
    assert refusal.message.startswith("the stage `Pricing` has not started")
    assert (refusal.awaited, refusal.conditions[0].text) == ({"Read", "Reply"}, "urgent")
    walk = [task.case.prerequisites(task.state, n) for n in ("Quote", "Pricing", "Ready", "Intake")]
    assert [p.elements for p in walk] == [("Pricing",), ("Ready",), ("Intake",), ("Read", "Reply")]
    assert [len(p.conditions) for p in walk] == [0, 0, 1, 0]


def test_a_waiting_if_part_is_asked_when_it_becomes_relevant_and_when_it_is_stale():
    task = Task(step("A"), item("B", entry="A.complete if x"), false=["x"])
    task.do("recheck", stale=["x"])
    assert task.asked == []
    task.run("A", "A").do("recheck")
    assert task.asked == ["x"]
    task.turn_true("x")
    task.do("recheck", stale=["x"])
    assert (task.asked, task["B"]) == (["x", "x"], "active")


def test_a_semantic_condition_is_a_sentence():
    (condition,) = activity(step("A", "if ?The customer has agreed.")).conditions
    assert (condition.expression, condition.text) == (None, "The customer has agreed.")


def test_another_item_may_listen_to_a_request():
    task = Task(step("A", "if ok"), milestone("Asked", entry="file:A.update"), false=["ok"])
    task.do("request", "A")
    assert task["Asked"] == "available"
    task.false.clear()
    assert task.run("A")["Asked"] == "completed"


def test_submission_needs_what_is_required_and_nothing_running():
    task = Task(stage("S", step("Must", required=True), step("May")), item("Opt", manual=True))
    assert task.do("submit") == (
        *("order", "the task `Must` is required and has not completed", (), {"Must"}),
    )
    task.run("Must").do("request", "May")
    assert task.do("submit").message == "the task `May` is still active"
    task.do("succeed", "May")
    before = task.state
    assert (task.do("submit"), task.state) == (None, before)


def test_only_release_completes_the_case():
    task = Task(item("A"), auto=True).run("A")
    assert task.do("complete", "Plan").message.endswith("only when its owner releases it")
    assert task["Plan"] == "active"
    task = Task(stage("Idle", step("A")), stage("Busy", item("B")))
    task.do("release")
    states = [task[name] for name in ("Plan", "Idle", "Busy", "B")]
    assert states == ["completed", "completed", "terminated", "terminated"]
    assert task.do("request", "A").message == "the case has already completed"


@pytest.mark.parametrize("between", [(), ("Other",)])
@pytest.mark.parametrize(
    "failing",
    [
        step("B", "A.complete", required=True),
        step("B", "A.complete", required=True, repeat=False),
        step("B", "A.complete", required=True, repeat="again"),
        step("B", "A.complete", required=True, repeat=False, attributes=NON_BLOCKING),
        step("B", "A.complete", required=True, attributes=NON_BLOCKING),
        item("B", entry="A.complete", required=True, manual=True),
        item("B", entry="A.complete", required=True),
    ],
)
def test_a_failed_step_is_still_owed_and_may_be_asked_for_again(failing, between):
    task = Task(step("A"), step("Other"), stage("S", failing, auto=True), false=["again"]).run("A")
    task.do("request", "B")
    task.run(*between).do("fail", "B")
    assert "B.fault" in task.transitions
    assert (task["S"], task.do("submit").awaited) == ("active", {"B"})
    assert (task.run("B")["S"], task.do("submit")) == ("completed", None)


def test_a_failure_takes_back_what_the_request_started_and_can_be_listened_to():
    task = Task(
        stage("S", step("A"), item("Owed", required=True), manual=True),
        item("Help", entry="A.fault", manual=True),
    ).run("A", result="fail")
    assert (task["S"], task["Help"], task.do("submit")) == ("enabled", "enabled", None)


def test_data_that_changed_during_a_failed_step_is_not_missed():
    task = Task(step("A"), item("B", entry="if x", exit="A.manualStart"), false=["x"])
    task.do("request", "A")
    task.turn_true("x")
    task.do("fail", "A")
    assert task["B"] == "active"


def test_force_opens_the_way_and_its_completion_has_the_usual_effects():
    inner = stage("T", step("A", "if no"), entry="if no")
    task = Task(stage("S", inner, entry="if no"), milestone("M", entry="A.complete"), false=["no"])
    assert task.run("A", verb="force")["M"] == "completed"


@pytest.mark.parametrize("ending", ["release", "terminate", "suspend"])
def test_force_works_after_the_case_has_stopped(ending):
    task = Task(stage("S", step("A"), step("B")), step("C", "A.complete"))
    task.do(ending)
    assert task.run("A", verb="force").askable == ["C", "A", "B"]


def test_force_into_an_ended_stage_does_not_ask_for_its_work_again():
    task = Task(stage("S", item("A", required=True), item("B"))).run("A", "B")
    assert (task.run("B", verb="force")["S"], task.do("submit")) == ("completed", None)


def test_rework_gives_the_step_and_its_stage_a_new_instance():
    draft = step("Draft", "Read.complete if ok", repeat=False, required=True)
    task = Task(stage("S", item("Read", required=True), draft, step("Look"), auto=True))
    task.run("Read", "Draft").do("rework")
    assert (task["S"], task.askable) == ("completed", [])
    task.do("rework", "Draft")
    assert (task["S"], task.askable, task.do("submit").awaited) == (
        *("active", ["Draft", "Look"], {"Draft"}),
    )
    task.false.add("ok")
    assert task.do("request", "Draft").cause == "condition"
    task.false.clear()
    assert (task.run("Draft")["S"], task.do("submit")) == ("completed", None)


def test_rework_does_not_waive_what_a_step_never_had():
    task = Task(step("A"), step("B", "A.complete"))
    task.do("rework", "B")
    assert task.askable == ["A"]


def test_nothing_is_lost_while_suspended():
    task = Task(step("A"), listener("E"), item("B", entry="A.complete, E.occur if x"), false=["x"])
    task.do("request", "A"), task.do("suspend"), task.do("succeed", "A"), task.do("occur", "E")
    task.turn_true("x")
    assert task.do("request", "A").message == "the case is suspended"
    task.do("resume")
    assert task["B"] == "active"


@pytest.mark.parametrize(
    "command", [("request", "M"), ("force", "x"), ("occur", "M"), ("plan", "x"), ("dance", "A")]
)
def test_unknown_names(command):
    assert Task(step("A"), milestone("M", entry="A.complete")).do(*command).cause == "unknown"


def test_500_repetitions_in_200_items_visit_the_same_few_states():
    steps = [step(f"s{n}", "if ok") for n in range(197)]
    task = Task(*steps, stage("Loop", item("A", manual=True), repeat=True), listener("E"))
    seen = set()
    for _ in range(500):
        for command in [(verb, name) for name in ("s7", "A") for verb in ("request", "succeed")]:
            assert task.do(*command) is None
            seen.add(task.state)
    assert len(seen) <= 4


def test_instances_that_pile_up_do_not_grow_the_state():
    task = Task(step("A"), item("B", entry="A.manualStart", manual=True, repeat=True))
    sizes = [(task.do("request", "A"), len(repr(task.state)))[1] for _ in range(500)]
    assert sizes[-1] - sizes[5] < 10
    for _ in range(500):
        task.run("B")
    assert "B" not in task.askable


def test_a_model_that_never_settles_says_so():
    with pytest.raises(ModelError, match="never settles: one command created the task `A` 1,000"):
        Task(item("A", repeat=True, attributes=NON_BLOCKING))


def test_unreachable_items_have_a_cause():
    case = activity(
        item("A", entry="B.complete"),
        stage("B", item("C"), entry="A.complete"),
        item("D", entry="if false"),
        item("E", entry="F.manualStart"),
        item("F"),
        item("G", entry="F.occur"),
        stage("H", step("I"), auto=True),
        item("J", entry=["D.complete", "F.complete"]),
    )
    assert case.unreachable() == {
        "A": "it waits for `complete` of `B`, which can never happen",
        "B": "it waits for `complete` of `A`, which can never happen",
        "C": "the stage `B` around it can never start",
        "D": "its condition is always false",
        "E": "it waits for `manualStart` of `F`, which its manual activation rule does not allow",
        "G": "it waits for `occur` of `F`, which is not a transition of a task",
        "I": "the stage `H` has autoComplete and nothing required, so it completes as it starts",
    }


def test_kinds_timers_and_manual_steps():
    case = activity(
        item("Ask", tag="humanTask", manual="maybe"),
        item("Rate", tag="decisionTask", attributes=' decisionRef="d"', manual="true"),
        item("Run", tag="processTask"),
        timer("Monthly", "R2/P1M"),
        extra='<decision id="d" name="折扣 rate"/>',
    )
    kinds = [(e.kind, e.decision) for e in case.elements.values()]
    assert kinds == [
        *(("root", None), ("human", None), ("listener", None)),
        *(("decision", "折扣 rate"), ("task", None)),
    ]
    manual = [case.items[name].manual is True for name in ("Ask", "Rate", "Run")]
    assert manual == [False, True, False]
    monthly, start = case.timers["Monthly"], datetime(2024, 1, 31, tzinfo=UTC)
    assert (monthly.times, monthly.due(start).day, monthly.due(start, 1).day) == (2, 29, 31)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml(item("A"), item("B")).replace('name="B"', 'name="A"'), "two plan items are named `A`"),
        (xml(item("A", exit="file:order.update")), "never happens in an activity"),
        (xml(item("A", tag="decisionTask")), "does not name its decision"),
    ],
)
def test_what_an_activity_cannot_run_is_refused(text, message):
    model = cmmn.parse(text.encode(), "case.cmmn")
    with pytest.raises(ModelError, match=message) as caught:
        cmmn.ActivityCase(model)
    assert caught.value.place.line and caught.value.help


@pytest.mark.parametrize("inner", [step("Pay"), item("Pay"), item("Pay", manual=True)])
@pytest.mark.parametrize("entry", ["Check.complete", "if ready", "Check.complete if ready"])
@pytest.mark.parametrize("manual", [False, True])
def test_a_request_does_not_start_a_stage_past_its_entry_criteria(inner, entry, manual):
    guarded = stage("Outer", stage("Inner", inner, manual=manual), entry=entry, manual=manual)
    task = Task(step("Check"), guarded, false=["ready"])
    before = task.state
    assert "Outer" in task.do("request", "Pay").message
    assert (task.state, task.askable) == (before, ["Check"])
    task.run("Check").turn_true("ready")
    assert task.do("request", "Pay") is None


def test_a_step_that_follows_an_item_outside_still_waits_for_its_stage():
    task = Task(step("A"), stage("S", step("Pay", "A.complete"), entry="if ready"), false=["ready"])
    assert task.run("A").do("request", "Pay").cause == "condition"
    task.turn_true("ready")
    assert task.do("request", "Pay") is None
