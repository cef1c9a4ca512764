"""Which findings of a rejected attempt follow its work into the release."""

import pytest

import lab
from tests.workbench.shop import changes, edited, on_part, shop, task, win

LINES = """
[ledger."sales.lines"]
writable = true
keys = ["id"]
fields = { id = "number", price = "number", coupon = "string" }
"""
OLD = shop(contract=LINES)
NEW = shop(contract=LINES, requires={"draft": "args.fair"})


def drafting(run, fair, id, patch):
    """Writes the patch to a line, or without one drops the line."""
    run.ask("draft", {"fair": fair})
    run.write("sales.lines", patch, key={"id": id}) if patch else run.drop(
        "sales.lines", {"id": id}
    )
    run.finish("draft")


def reworked(name, unfair, rework):
    """Line 1 is stored, and line 2 is drafted fairly."""
    run = task(OLD, name)
    run.see("sales.lines", [{"id": 1, "price": 9, "coupon": "spring"}])
    drafting(run, True, 2, {"price": 9})
    drafting(run, False, *unfair)
    run.submit()
    run.reject()
    drafting(run, True, *rework)
    return win(run)


CASES = {
    "a new row, written over": ((3, {"price": 1}), (3, {"price": 9}), "kept"),
    "a new row, in part": ((3, {"price": 1, "coupon": "x"}), (3, {"price": 9}), "lost"),
    "a new row, left": ((3, {"price": None}), (2, {"price": 8}), "lost"),
    "a stored field, cleared": ((1, {"coupon": None}), (1, {"price": 8}), "lost"),
    "a stored field, restored": ((1, {"coupon": None}), (1, {"coupon": "spring"}), "kept"),
    "a drafted field, cleared": ((2, {"price": None}), (2, {"coupon": "x"}), "lost"),
    "a row, dropped": ((2, None), (1, {"price": 8}), "lost"),
    "a row, dropped and made again": ((2, None), (2, {"price": 9}), "kept"),
}


@pytest.mark.parametrize("cache", [True, False])
def test_a_finding_follows_exactly_the_changes_that_stand(stored, cache):
    tasks = stored(*(reworked(name, *case[:2]) for name, case in CASES.items()))
    result = lab.replay(tasks, OLD, NEW, cache=cache)
    assert {name: changes(result, name) for name in CASES} == {
        name: ["caught", case[2]] for name, case in CASES.items()
    }


def test_a_write_belongs_to_the_step_it_names_or_else_to_the_latest(stored):
    def rejected(name, activity, work):
        run = task(activity, name)
        run.ask("draft", {"fair": False})
        work(run)
        run.submit()
        run.reject()
        run.step("lookup")
        return win(run)

    def beside_another(run):
        run.step("lookup")
        run.write("sales.order", {"discount": 5})
        run.finish("draft")

    def afterwards(run):
        run.finish("draft")
        run.write("sales.order", {"discount": None})

    tasks = stored(
        rejected("named", OLD, beside_another),
        rejected("unnamed", OLD, afterwards),
        rejected("any undeclared step may have acted", None, lambda run: run.finish("draft")),
    )
    assert lab.replay(tasks, OLD, NEW).attempts["change"].to_list() == ["caught", "lost"] * 3


def test_a_doubt_about_the_models_state_outlasts_a_rejection(stored):
    milestone = (
        '<planItem id="m" name="Ready" definitionRef="M">'
        '<entryCriterion sentryRef="if"/></planItem>'
        '<sentry id="if"><ifPart><condition>input.data.never</condition></ifPart></sentry>'
        '<milestone id="M"/></casePlanModel>'
    )
    new = edited(OLD, "case.cmmn", "</casePlanModel>", milestone)
    run = task(OLD, "t")
    run.submit()
    run.reject()
    assert changes(lab.replay(stored(win(run)), OLD, new), "t") == ["unknown", "unknown"]


def test_the_first_step_of_a_rework_belongs_to_it(stored):
    run = lab.Recorder(task="t")
    run.submit()
    run.reject()
    run.step("lookup")
    new = shop(contract=LINES, requires={"lookup": "false"})
    assert changes(lab.replay(stored(win(run)), OLD, new), "t") == ["missed", "lost"]


def test_a_finding_that_stands_counts_against_the_win_and_catches_no_failure_between(stored):
    run = task(OLD, "t")
    for fair, id in ((False, 1), (True, 2)):
        drafting(run, fair, id, {"price": 1})
        run.submit()
        run.reject()
    assert changes(lab.replay(stored(win(run)), OLD, NEW), "t") == ["caught", "missed", "lost"]


def test_a_step_that_left_an_intent_stands_whether_or_not_it_was_declared_to_write(stored):
    run = task(OLD, "t")
    run.step("draft", {"fair": False}, status="intent")
    run.submit()
    run.reject()
    assert changes(lab.replay(stored(win(run)), OLD, NEW), "t") == ["caught", "lost"]


def test_a_refused_request_raises_no_doubt_about_the_models_state(stored):
    request = on_part("caseFileItem", "f_draft", "update")
    milestone = (
        '<planItem id="m" name="Asked" definitionRef="M">'
        f'<entryCriterion sentryRef="if"/></planItem><sentry id="if">{request}'
        "<ifPart><condition>input.data.never</condition></ifPart></sentry>"
        '<milestone id="M"/></casePlanModel>'
    )
    run = task(NEW, "t")
    assert not run.ask("draft", {"fair": False})
    run.submit()
    run.reject()
    new = edited(OLD, "case.cmmn", "</casePlanModel>", milestone)
    assert changes(lab.replay(stored(win(run)), NEW, new), "t") == ["loosened", "kept"]
