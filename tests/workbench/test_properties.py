"""Random models and histories: the fast path and the plain one must agree."""

import contextlib
import random
from datetime import UTC, datetime, timedelta

import pytest
from polars.testing import assert_frame_equal

import lab
from lab.workbench.replaying import Screening
from lab.workbench.spreading import Spread
from tests.cmmn.random_models import random_case
from tests.workbench.random_books import random_bookkeeping, random_books
from tests.workbench.shop import dmn_xml, edited, on_part, shop, two_ways_in, win, wins

CONTRACT = """
name = "random"
[ledger."sales.order"]
writable = true
fields = { n = "number" }
[ledger."sales.lines"]
writable = true
keys = ["id"]
fields = { id = "number", n = "number" }
"""
STANDING = [
    "input.data.n > 0",
    "input.data.rare = 1",
    "sales.order.n > 0",
    "sales.order.n != 2 and count(results) < 6",
    "count(sales.lines[n > 0]) < 2",
    'some r in results satisfies r.step = "t1"',
    'some r in results satisfies r.step = "t0" and r.output.n > 0',
    'count(results[step = "t2"]) < 2',
    'count(results[step in ("t0", "t1") and input.n = 1]) = 0',
    'results[step = "t1"][-1].output.n != 0',
    "results[output.n = 2][1].input.n != 1",
    "log.n != 2",
    "Limit > 1",
    'now() < @"2020-01-01T00:00:20Z"',
]
PRECONDITIONS = [*STANDING, "args.n < 2", "args.n <= Limit", "args.rare != 1", "1 / args.n > 0"]


def random_activity(seed, variation, conditions=None):
    """Variations of one seed share their shape, and differ in their rules."""
    rng = random.Random(f"{seed} {variation}")
    conditions, preconditions = conditions or rng.sample(STANDING, 3), rng.sample(PRECONDITIONS, 3)
    limit = (
        rng.choice(["input.data.n", "sales.order.n"]),
        {"0": 1, "> 1": rng.randrange(3), "-": 2},
    )
    criterion = f"[criteria.c]\nlevel = 'L2'\ncondition = '{rng.choice(STANDING)}'"
    files = {
        "activity.toml": (CONTRACT + criterion).encode(),
        "rules.dmn": dmn_xml({"Limit": limit}).encode(),
        "case.cmmn": random_case(
            seed, conditions=conditions, preconditions=preconditions, request_steps=True, size=6
        ),
    }
    return lab.Activity(files, "random")


def random_task(activity, steps, name, seed):
    rng = random.Random(seed)
    times = (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=n) for n in range(9999))

    def data():
        return {"n": rng.randrange(3)} | ({"rare": 1} if rng.random() < 0.3 else {})

    run = lab.Recorder(activity, task=name, data=data(), clock=times.__next__)
    for _ in range(rng.randrange(14)):
        roll, step = rng.random(), rng.choice(steps)
        if roll < 0.7 and run.ask(step, data()):
            status = rng.choice(["ok", "ok", "ok", "failed", "uncertain", "intent"])
            if status == "ok" and rng.random() < 0.6:
                key = rng.choice([{}, {"id": 1}, {"id": 2}])
                run.write("sales.lines" if key else "sales.order", {"n": data()["n"]}, key=key)
            run.finish(step, data(), status=status)
        elif 0.7 <= roll < 0.75:
            run.see("sales.order", data())
        elif 0.75 <= roll < 0.8:
            run.drop("sales.lines", {"id": 1})
        elif 0.8 <= roll < 0.85:
            run.stop()
            run.resume()
        elif roll >= 0.85 and run.submit():
            run.reject()
    run.submit()
    run.end("finished")
    run.signal(rng.choice(["win", "failure"]))
    return run


def assert_same(one, other):
    for frame in ("attempts", "concerns", "coverage"):
        assert_frame_equal(getattr(one, frame), getattr(other, frame))
    assert one.verdict == other.verdict


@pytest.mark.parametrize("seed", range(29, 36))
def test_models_that_ride_together_score_as_they_do_alone(stored, seed):
    rng = random.Random(seed)
    conditions = rng.sample([each for each in STANDING if "Limit" not in each], 3)
    baseline, other = (random_activity(seed, n, conditions) for n in range(2))
    steps = baseline.logic.steps or ["t0"]
    candidates = [other]
    with contextlib.suppress(lab.LabError):
        candidates.append(baseline.require(rng.choice(steps), rng.choice(PRECONDITIONS)))
    recorders = [baseline, baseline, other, None]
    tasks = stored(
        *(random_task(recorders[n % 4], steps, f"{n}", f"{seed} {n}") for n in range(40))
    )
    together, alone = (Screening(tasks, baseline, candidates, cache=on) for on in (True, False))
    for candidate in candidates:
        assert_same(*(each.gate(candidate, lab.GatePolicy()) for each in (together, alone)))


@pytest.mark.parametrize(
    "condition", ["args.n < 2", "log.n != 1", "args = {n: 1, by: 0}", "results[1].input.by = 0"]
)
def test_tasks_are_alike_only_in_what_no_rule_reads(stored, condition):
    def recorded(name, rng):
        run = lab.Recorder(None, task=name)
        for step in ("lookup", "draft"):
            run.step(step, {"n": rng.randrange(3), "by": rng.randrange(2)})
        return win(run)

    rng = random.Random(0)
    tasks = stored(*(recorded(f"{n}", rng) for n in range(60)))
    models = shop(), shop(requires={"draft": condition})
    cached, plain = (lab.replay(tasks, *models, cache=on) for on in (True, False))
    assert_same(cached, plain)
    assert 0 < cached.wins["lost"] < 60


@pytest.mark.parametrize("field", ["n", "数", 'a"b'])
def test_a_step_is_passed_over_only_if_it_never_logs_the_field(stored, field):
    def recorded(name, first, second):
        run = lab.Recorder(None, task=name, data={field: 0})
        for step, args in (("lookup", first), ("notify", second), ("draft", {})):
            run.step(step, args)
        return win(run)

    tasks = stored(recorded("a", {field: 1}, {"by": 1}), recorded("b", {"by": 1}, {"by": 2}))
    result = lab.replay(tasks, shop(), shop(requires={"draft": f"log.`{field}` = 0"}))
    assert result.attempts["change"].to_list() == ["lost", "kept"]


@pytest.mark.parametrize("seed", range(10))
def test_the_cached_replay_agrees_with_the_uncached(stored, monkeypatch, seed):
    baseline, candidate = random_activity(seed, 0), random_activity(seed + seed % 5 // 4, 1)
    steps = baseline.logic.steps or ["t0"]
    # Few seeds for many tasks, so that some tasks are fed alike.
    runs = [
        random_task(None if n % 4 == 0 else baseline, steps, f"task {n}", f"{seed} {n % 20}")
        for n in range(30)
    ]
    tasks = stored(*runs)
    plain = lab.replay(tasks, baseline, candidate, cache=False)
    if seed % 2:
        monkeypatch.setattr("lab.workbench.replaying.CACHE_LIMIT", 7)
    cached = lab.replay(tasks, baseline, candidate)

    assert_same(cached, plain)
    own = cached.attempts.filter(version=baseline.hash)
    assert set(own["baseline"]) == {"green"}
    explained = [attempt.change for attempt in cached.explain(f"task {seed}").attempts]
    assert explained == cached.attempts.filter(task=f"task {seed}")["change"].to_list()


@pytest.mark.parametrize(("seed", "flow"), [(0, True), (7, True), (9, True), (3, False)])
def test_flows_and_busy_ledgers_score_alike_with_every_shortcut(stored, monkeypatch, seed, flow):
    baseline, *candidates = (
        random_books(seed, n, flow=flow, watching_only=n < 3) for n in range(4)
    )
    recorders = [baseline, baseline, *candidates, None]
    runs = [
        random_bookkeeping(recorders[n % 6], baseline, f"{n}", f"{seed} {n % 30}")
        for n in range(36)
    ]
    tasks = stored(*runs[:20])
    tasks.append([row for run in runs[20:] for row in run.rows])
    tasks.signal("1", "failure")
    plain = Screening(tasks, baseline, candidates, cache=False)
    expected = [plain.gate(candidate, lab.GatePolicy()) for candidate in candidates]
    monkeypatch.setattr("lab.memory.shards.ROWS", 1 if seed % 2 else 9999)
    quick = Screening(tasks, baseline, candidates, spread=Spread(jobs=1))
    for candidate, result in zip(candidates, expected, strict=True):
        assert_same(quick.gate(candidate, lab.GatePolicy()), result)


def test_a_model_that_is_screened_twice_changes_no_verdict(stored):
    def tiered(**caps):
        table = ("input.data.tier", {f'"{tier}"': cap for tier, cap in caps.items()} | {"-": 9})
        return shop(requires={"draft": "args.discount <= Cap"}, decisions={"Cap": table})

    old, candidates = tiered(gold=20), [tiered(gold=20), tiered(), tiered()]
    screening = Screening(stored(*wins(old, tier="gold")), old, candidates)
    for candidate in candidates:
        result = screening.gate(candidate, lab.GatePolicy())
        assert (result.gate, result.coverage.filter(kind="row")["count"].sum()) == ("pass", 20)


def test_models_that_disagree_on_what_a_tool_does_play_apart(stored):
    run = lab.Recorder(task="t")
    run.step("lookup", status="uncertain")
    run.step("draft")
    old = shop(requires={"draft": "count(results) = 0"})
    new = edited(old, "activity.toml", 'effect = "read"', 'effect = "write"')
    tasks = stored(win(run))
    assert lab.replay(tasks, old, new).wins["lost"] == 1
    assert lab.replay(tasks, new, old).wins["regained"] == 1


def test_a_step_with_a_second_way_in_is_not_held_to_the_first(stored):
    old, new = (two_ways_in(first, "2 = 2") for first in ("1 = 1", "1 = 2"))
    assert lab.replay(stored(*wins(shop(), 1)), old, new).wins["kept"] == 1


def test_a_refused_step_hits_no_row_that_only_its_start_would(stored):
    def capped(cap):
        request = on_part("caseFileItem", "f_draft", "update")
        milestone = (
            '<planItem id="m" definitionRef="M"><entryCriterion sentryRef="if"/></planItem>'
            f'<sentry id="if">{request}<ifPart><condition>Big</condition></ifPart></sentry>'
            '<milestone id="M" name="Asked"/></casePlanModel>'
        )
        model = shop(requires={"draft": f"args.n < {cap}"}, decisions={"Big": ("1", {"-": "true"})})
        return edited(model, "case.cmmn", "</casePlanModel>", milestone)

    run = lab.Recorder(capped(2), task="t")
    assert not run.step("draft", {"n": 5})
    coverage = lab.replay(stored(win(run)), capped(2), capped(1)).coverage
    assert coverage.filter(kind="row")["count"].item() == 0
