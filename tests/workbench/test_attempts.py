"""How tasks are cut into attempts and labelled."""

import pytest

import lab
from tests.workbench.shop import changes, draft, order, shop, task, win

SHOP = shop()


def acted(*actions):
    run = task(SHOP, " ".join(actions))
    verbs = {
        "work": lambda: draft(run, 5),
        "submit": run.submit,
        "reject": run.reject,
        "release": run.release,
        "stop": run.stop,
        "pause": run.pause,
        "resume": run.resume,
        "praise": lambda: run.signal("win"),
        "complain": lambda: run.signal("failure"),
    }
    for action in actions:
        verbs[action]() if action in verbs else run.end(action)
    return run


LABELS = {
    "work submit release released": "win",
    "work submit reject work submit release released": "failure win",
    "work submit reject submit release released": "failure win",
    "work submit stop resume release released": "failure win",
    "work submit reject work submit reject terminated": "failure failure",
    "work submit reject work": "failure unlabelled",
    "work stop terminated": "failure",
    "work stop resume work submit release released": "failure win",
    "work pause resume work submit release released": "win",
    "work blocked": "failure",
    "work stalled": "failure",
    "work exhausted": "failure",
    "work submit release terminated": "failure",
    "work submit release released complain": "failure",
    "work submit reject work submit release released complain": "failure failure",
    "work submit release reject": "failure",
    "work submit release reject work submit release released": "failure win",
    "work submit release stop resume released": "win",
    "work": "unlabelled",
    "work submit finished": "unlabelled",
    "work submit finished praise": "win",
    "work submit finished complain": "failure",
    "work submit finished praise complain": "failure",
    "work submit finished complain praise": "win",
    "work submit reject terminated praise": "failure",
}


def test_labels(stored):
    tasks = stored(*(acted(*actions.split()) for actions in LABELS))
    assert lab.replay(tasks, SHOP, SHOP).attempts.select("task", "attempt", "label").rows() == [
        (actions, number, label)
        for actions, labels in LABELS.items()
        for number, label in enumerate(labels.split(), 1)
    ]


def test_a_signal_is_about_the_attempt_that_it_points_to(stored):
    run = acted("work", "submit", "reject", "work", "submit", "release", "released")
    run.signal("failure", ref=next(row.seq for row in run.rows if row.type == "request"))
    assert stored(run).attempts()["label"].to_list() == ["failure", "win"]


def test_a_refused_submission_closes_no_attempt(stored):
    strict = shop(criteria={"small": "sales.order.discount <= 10"})
    run = task(strict, "t")
    draft(run, 30)
    assert not run.submit()
    draft(run, 5)
    result = lab.replay(stored(win(run)), strict, strict)
    assert result.attempts.select("label", "change").rows() == [("win", "kept")]


def test_a_late_signal_disputes_its_own_task_only(stored):
    tasks = stored(order(SHOP, "a"), order(SHOP, "b"), order(SHOP, "c"))
    before = tasks.version
    tasks.signal("a", "failure", reason="the customer complained")
    labels = lab.replay(tasks, SHOP, SHOP).attempts.select("task", "label").rows()
    assert labels == [("a", "failure"), ("b", "win"), ("c", "win")]
    assert lab.replay(lab.Dataset.open(tasks.path, version=before), SHOP, SHOP).wins["total"] == 3


def test_an_unlabelled_attempt_is_shown_and_never_scored(stored):
    result = lab.replay(stored(acted("work")), SHOP, shop(requires={"draft": "false"}))
    assert result.attempts.select("candidate", "change", "step").rows() == [
        ("blocked", None, "draft")
    ]
    assert result.wins["total"] == result.failures["total"] == 0
    assert result.gate == "inconclusive"


def test_the_latest_signal_that_names_a_group_regroups_its_task(stored):
    tasks = stored(order(SHOP, "a"), order(SHOP, "b"))
    for group in ("first", "second", None):
        tasks.signal("b", "win", group=group)
    assert lab.replay(tasks, SHOP, SHOP).attempts["group"].to_list() == ["a", "second"]


@pytest.mark.parametrize("ending", ["blocked", "stalled", "exhausted", "terminated"])
def test_a_trace_that_broke_off_was_never_submitted_so_no_criterion_catches_it(stored, ending):
    run = task(None, "t")
    draft(run, 30)
    run.end(ending)
    assert changes(lab.replay(stored(run), SHOP, shop(criteria={"c": "false"})), "t") == ["missed"]


def test_any_work_between_submission_and_release_is_held_to_the_criteria(stored):
    late_work = {
        "a step": lambda run: run.step("notify"),
        "a call": lambda run: (run.call("approve"), run.finish("approve")),
        "a write": lambda run: run.write("sales.order", {"discount": 30}),
        "a drop": lambda run: run.drop("sales.order"),
        "none": lambda run: None,
    }

    def released(name):
        run = task(None, name)
        draft(run, 5)
        run.submit()
        late_work[name](run)
        run.release()
        return run

    new = shop(
        criteria={"c": "count(results) = 1 and sales.order != null and sales.order.discount = 5"}
    )
    found = lab.replay(stored(*map(released, late_work)), SHOP, new).attempts["change"]
    assert found.to_list() == ["lost"] * 4 + ["kept"]


def test_a_release_closes_the_case_whether_or_not_a_submission_came_first(stored):
    def went_on(name, *actions):
        run = task(None, name)
        for action in actions:
            action(run)
        run.step("notify")
        return run

    submit, release = lab.Recorder.submit, lab.Recorder.release
    tasks = stored(went_on("submitted", submit, release), went_on("unsubmitted", release))
    found = lab.replay(tasks, SHOP, SHOP).attempts.select("baseline", "step")
    assert found.rows() == [("blocked", "notify")] * 2
