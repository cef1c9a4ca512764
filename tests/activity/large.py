"""Large synthetic activities. Each shape gives one, and a function that records a long task."""

import random

import lab
from lab.host import Recorder
from tests.cmmn.building import item, stage, step, xml

GUARD = "args.n >= 0"


def shape(file, model, work):
    files = {"activity.toml": 'name = "large"\n', file: model}
    activity = lab.Activity({name: text.encode() for name, text in files.items()}, "large")

    def record(repetitions):
        run, rng = Recorder(activity, task="long", source="synthetic"), random.Random(1)
        for number in range(repetitions):
            work(run, number, rng)
        assert run.submit()
        run.release()
        return run

    return activity, record


def do(run, names, number):
    for name in names:
        ruling = run.step(name, {"n": number}, {"ok": True})
        assert ruling, ruling.reason


def names(count):
    return [f"s{number}" for number in range(count)]


def free_steps(items):
    """Guarded steps in any order. A repetition is twenty of them."""
    steps = names(items)
    model = xml(*(step(name, f"if {GUARD}") for name in steps))
    return shape("case.cmmn", model, lambda run, n, rng: do(run, rng.choices(steps, k=20), n))


def chained_steps(items):
    """Chains of ten steps that advance at random, so that hardly any state comes twice."""
    steps = names(items)
    before = {name: [f"s{n - 1}.complete"] if n % 10 else [] for n, name in enumerate(steps)}
    model = xml(*(step(name, *before[name]) for name in steps))

    def work(run, number, rng):
        first = 10 * rng.randrange(items // 10)
        do(run, steps[first : first + rng.randint(1, 10)], number)

    return shape("case.cmmn", model, work)


def around(items, *repeated):
    """The step `again` and twenty items that repeat on it, among steps that are never asked for."""
    return xml(step("again"), *repeated, *(step(name) for name in names(items - 1)[20:]))


def stage_of(steps):
    inside = (item(name, manual=True) for name in steps)
    return stage("round", *inside, entry="again.complete", repeat=True)


def repeating_stage(items):
    """A stage that is made anew for each repetition, and completes."""
    steps = names(19)
    model = around(items, stage_of(steps))
    return shape("case.cmmn", model, lambda run, n, _: do(run, ["again", *steps], n))


def open_stages(items):
    """Each repetition starts a stage that stays open beside those before it."""
    model = around(items, stage_of(names(19)))
    return shape("case.cmmn", model, lambda run, n, _: do(run, ["again", "s0", "s1"], n))


def open_tasks(items):
    """Each repetition enables one more instance of twenty steps, and uses up only one."""
    steps = names(20)
    model = around(
        items, *(item(s, entry="again.complete", manual=True, repeat=True) for s in steps)
    )
    return shape("case.cmmn", model, lambda run, n, rng: do(run, ["again", rng.choice(steps)], n))


def reworked_flow(items):
    """A flow that is rejected again and again, and redone from one of its last forty steps."""
    steps = names(items)
    model = "".join(
        f'[[steps]]\nname = "{name}"\nkind = "pure"\nrequire = ["{GUARD}"]\n' for name in steps
    )

    def work(run, number, rng):
        first = rng.randrange(max(items - 40, 0), items) if number else 0
        if number:
            assert run.submit()
            run.reject("again", redo_from=steps[first])
        do(run, steps[first:], number)

    return shape("flow.toml", model, work)


SHAPES = {
    each.__name__: each
    for each in (free_steps, chained_steps, repeating_stage, open_tasks, open_stages, reworked_flow)
}
