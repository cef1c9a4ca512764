"""Which findings of a rejected attempt follow its work into the release."""

import pytest

import lab
from tests.workbench.shop import changes, shop, task, win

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
