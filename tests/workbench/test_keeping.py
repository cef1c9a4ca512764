"""What an open dataset remembers of its replays saves work, and never changes a result."""

import contextlib
import gc
import random
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import lab
from lab.workbench.follower import Follower
from lab.workbench.footage import Footage
from tests.workbench.shop import STEPS, capped, order, shop, win, wins
from tests.workbench.test_properties import (
    PRECONDITIONS,
    assert_same,
    random_activity,
    random_task,
)


@pytest.fixture
def moves(monkeypatch):
    """A task is listed each time that a model is moved through it to its submission."""
    seen, weigh = [], Follower.weigh_submission
    monkeypatch.setattr(Follower, "weigh_submission", lambda run: seen.append(1) or weigh(run))
    return seen


def discounts(stored):
    return stored(*(order(shop(), f"w{n}", n) for n in range(1, 21)))


@pytest.mark.parametrize("seed", [1, 4, 8, 10])
def test_a_run_of_edits_scores_as_each_does_by_itself(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("lab.memory.contents.LEAST_ROWS", 1)
    rng, conditions = random.Random(seed), ["count(results) < 6", "true", "input.data.n > 0"]
    baseline, *candidates = (random_activity(seed, n, conditions) for n in range(3))
    steps = baseline.logic.steps or ["t0"]
    for model in (baseline, *candidates):
        with contextlib.suppress(lab.LabError):
            candidates.append(model.require(rng.choice(steps), rng.choice(PRECONDITIONS)))
    recorders = [baseline, baseline, candidates[0], None]
    runs = [random_task(recorders[n % 4], steps, f"{n}", f"{seed} {n % 20}") for n in range(28)]
    tasks = lab.Dataset.writer(tmp_path / "tasks")
    tasks.append([row for run in runs for row in run.rows[:5]])
    tasks.append([row for run in runs for row in run.rows[5:]])
    for candidate in candidates:
        plain = lab.replay(tasks, baseline, candidate, cache=False)
        assert_same(lab.replay(tasks, baseline, candidate), plain)


def test_a_changed_condition_moves_no_task_again(stored, moves):
    tasks = discounts(stored)
    assert lab.replay(tasks, shop(), capped(15)).wins["lost"] == 5
    moves.clear()
    assert lab.replay(tasks, shop(), capped(12)).wins["lost"] == 8
    assert lab.replay(tasks, capped(12), capped(15)).wins["regained"] == 3
    assert not moves
    assert lab.replay(tasks, shop(), shop(after={"lookup": "draft"})).wins["lost"] == 20
    assert moves


def test_nothing_is_kept_of_a_path_or_when_asked_not_to(stored, moves):
    tasks = discounts(stored)
    lab.replay(tasks, shop(), capped(15))
    for given, keep in ((tasks.path, True), (tasks, False)):
        moves.clear()
        lab.replay(given, shop(), capped(15), keep=keep)
        assert moves


def test_later_entries_are_seen(stored):
    tasks, models = discounts(stored), (shop(), capped(19))
    assert lab.replay(tasks, *models).wins["lost"] == 1
    tasks.signal("w20", "failure")
    assert lab.replay(tasks, *models).failures["caught"] == 1
    tasks.append(order(shop(), "late", 50).rows)
    assert lab.replay(tasks, *models).wins["lost"] == 1


def test_a_dataset_that_was_made_anew_is_read_anew(stored):
    tasks = stored(*wins(shop()))
    assert lab.replay(tasks, shop(), capped(10)).passed
    shutil.rmtree(tasks.path)
    tasks.append(order(shop(), "other", 50).rows)
    assert (tasks.version, lab.replay(tasks, shop(), capped(10)).wins["lost"]) == (1, 1)


def test_tasks_that_another_writer_purged_do_not_live_on(stored):
    tasks, losing, passing = discounts(stored), capped(15), capped(20)
    assert [lab.replay(tasks, shop(), new).gate for new in (losing, passing)] == ["fail", "pass"]
    lab.Dataset.open(tasks.path).purge("w20")
    for new in (losing, passing):
        with pytest.raises(lab.LabError, match="purged"):
            lab.replay(tasks, shop(), new)


def test_which_steps_existed_is_not_carried_over_from_another_baseline(stored):
    run = lab.Recorder(None, task="t")
    run.step("draft")
    tasks, steps = stored(win(run)), (*STEPS, "check")
    new = shop(steps=steps, requires={"draft": 'some r in results satisfies r.step = "check"'})
    assert lab.replay(tasks, shop(), new).wins["unknown"] == 1
    assert lab.replay(tasks, shop(steps=steps), new).wins["lost"] == 1


def test_a_rule_is_told_in_its_own_words(stored):
    tasks = discounts(stored)
    for text in ("args.discount<=19", "args.discount <= 19"):
        lost = lab.replay(tasks, shop(), shop(requires={"draft": text})).attempts[-1]
        assert lost["rule"].item() == f"draft: {text}"


def test_threads_may_share_a_dataset(stored):
    tasks = discounts(stored)
    with ThreadPoolExecutor(4) as pool:
        lost = pool.map(lambda n: lab.replay(tasks, shop(), capped(n)).wins["lost"], range(8))
    assert list(lost) == list(range(20, 12, -1))


def test_what_is_kept_goes_with_the_dataset(stored, monkeypatch):
    alive = weakref.WeakSet()

    def watched(shapes):
        alive.add(footage := Footage(shapes))
        return footage

    monkeypatch.setattr("lab.workbench.shelf.Footage", watched)
    tasks = discounts(stored)
    lab.replay(tasks, shop(), capped(15))
    gc.collect()
    assert len(alive) == 1
    del tasks
    gc.collect()
    assert not alive
