"""A long task costs the same for each entry, as neither its state nor the cache grows with it."""

import pickle

import pytest

from lab.engine.stepper import Stepper
from lab.paradigm import Command
from tests.activity import large


def largest_state(activity, steps, repetitions):
    """Bytes of state, over a task that asks for the same steps again and again."""
    paradigm = activity.logic.paradigm
    state, sizes = paradigm.step(paradigm.initial, Command("begin"), bool).state, []
    for number in range(repetitions):
        for command in (Command(verb, name) for name in steps for verb in ("request", "succeed")):
            state, _, refusal = paradigm.step(state, command, bool)
            assert refusal is None
        if number % 25 == 24:
            sizes.append(len(pickle.dumps(state)))
    return max(sizes)


@pytest.mark.parametrize(
    ("shape", "steps"),
    [("open_tasks", ["again", "s3"]), ("open_stages", ["again", "s0", "s1"])],
)
def test_500_repetitions_that_stay_open_leave_a_state_no_larger_than_25_do(shape, steps):
    activity, _ = large.SHAPES[shape](200)
    assert largest_state(activity, steps, 500) < 1.05 * largest_state(activity, steps, 25)


def test_a_full_cache_stays_within_its_limit_and_changes_no_move():
    paradigm = large.chained_steps(200)[0].logic.paradigm
    small, uncached = Stepper(paradigm, {}, 40), Stepper(paradigm, {}, 0)
    steps = large.names(200) * 2
    commands = [Command(verb, name) for name in steps for verb in ("request", "succeed")]
    here, there, sizes = small.initial, uncached.initial, set()
    for command in (Command("begin"), *commands):
        one, other = small.move(here, command, bool), uncached.move(there, command, bool)
        here, there = one.position, other.position
        assert (here.state, one.transitions, one.refusal) == (there.state, other.transitions, None)
        sizes.add(small.size)
    assert max(sizes) == 40
