"""What counts as having reached a rule or hit a row."""

import pytest

import lab
from tests.workbench.shop import capped, codes, draft, edited, order, shop, task, tiered, win

SHOP = shop()
ONE_WIN = lab.GatePolicy(min_wins=1)


@pytest.mark.parametrize("cache", [True, False])
def test_a_refused_step_reaches_nothing(stored, cache):
    run = task(capped(10), "t")
    assert not draft(run, 30)
    result = lab.replay(stored(win(run)), capped(10), capped(1), gate=ONE_WIN, cache=cache)
    assert codes(result) == {"unreached"}


def test_a_refused_submission_reaches_nothing(stored):
    old, new = (shop(criteria={"c": f"count(results) > {n}"}) for n in (0, 1))
    run = task(old, "t")
    assert not run.submit()
    run.end("finished")
    run.signal("win")
    assert codes(lab.replay(stored(run), old, new, gate=ONE_WIN, cache=False)) == {"unreached"}


def test_an_unlabelled_attempt_hits_no_row(stored):
    old = tiered(gold=20, silver=10)
    tasks = stored(order(old, "w", tier="gold"), order(old, "u", 5, lambda run: run, tier="silver"))
    assert codes(lab.replay(tasks, old, tiered(gold=20, silver=9), gate=ONE_WIN)) == {"unhit"}


def test_a_changed_default_must_be_used(stored):
    def defaulting(cap):
        output = f"<output><defaultOutputEntry><text>{cap}</text></defaultOutputEntry></output>"
        return edited(tiered(gold=20), "rules.dmn", "<output/>", output)

    tasks = stored(order(SHOP, "w", tier="gold"))
    assert codes(lab.replay(tasks, defaulting(1), defaulting(99), gate=ONE_WIN)) == {"unhit"}


def test_each_attempt_reaches_and_hits_for_itself(stored):
    new = shop(
        requires={"lookup": "Cap > 0", "notify": "Cap > 1"},
        decisions={"Cap": ("input.data.tier", {"-": 9})},
    )
    run = task(SHOP, "t", tier="gold")
    run.step("notify")
    run.stop()
    run.resume()
    run.step("lookup")
    coverage = lab.replay(stored(win(run)), SHOP, new, cache=False).coverage
    assert dict(coverage.select("owner", "count").rows()) == {"lookup": 1, "notify": 0, "Cap": 2}
    coverage = lab.replay(stored(run), shop(after={"send": "draft"}), new).coverage
    assert coverage.filter(kind="row")["count"].item() == 2
