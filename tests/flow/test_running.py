import random
from datetime import timedelta

import pytest

from lab.flow import Due, Wait
from lab.paradigm import Command
from tests.flow.driver import Task, edited, parse

GATHER = ("读取账簿", "fetch bank")
ALL = (*GATHER, "match", "explain", "send")


def test_steps_run_in_order_and_a_group_in_any():
    task = Task()
    assert task.due == task.flow.askable(task.state) == ["fetch bank", "读取账簿"]
    task.run("读取账簿")
    refusal = task.do("request", "match")
    assert refusal == ("order", "`fetch bank` comes first", (), {"fetch bank"})
    task.run("fetch bank", "match", "explain", "send")
    assert task.do("submit").message == "`send` is waiting for `receipt`"
    assert task.do("submit").awaited == {"receipt"}
    assert task.do("occur", "receipt") is None
    assert task.progress.finished
    assert task.do("submit") is None
    assert task.flow.states(task.state)["Month end"] == "active"
    task.do("release")
    assert task.flow.states(task.state)["Month end"] == "completed"


def test_a_step_runs_once():
    assert Task().run("fetch bank").do("request", "fetch bank").cause == "order"


@pytest.mark.parametrize(("key", "false"), [("skip_if", ()), ("run_if", ("small",))])
def test_a_route_is_asked_once_when_its_turn_comes(key, false):
    task = Task(edited("skip_if", key), false).run(*GATHER)
    assert task.asked == []
    task.run("match").do("recheck")
    refusal = task.do("request", "explain")
    assert (refusal.cause, refusal.conditions[0].role) == ("route", "route")
    assert task.asked == ["small"]
    assert task.due == ["send"]


def test_every_precondition_must_hold():
    task = Task(false=("approved",)).run(*GATHER, "match")
    before, refusal = task.state, task.do("request", "send")
    assert (refusal.cause, [c.id for c in refusal.conditions]) == ("condition", ["send.require[1]"])
    assert task.state == before


def test_retries_then_the_fallback():
    task = Task().run("读取账簿")
    assert task.do("request", "type it in").awaited == {"fetch bank"}
    task.run("fetch bank", result="fail")
    assert task.progress.next == (Due("fetch bank", 1),)
    task.run("fetch bank", "fetch bank", result="fail")
    assert task.progress.next == (Due("type it in", 0),)
    task.run("type it in")
    assert task.due == ["match"]
    assert task.do("request", "fetch bank").cause == "order"


def test_retries_then_blocked_until_resumed():
    task = Task().run("fetch bank").run("读取账簿", "读取账簿", result="fail")
    assert (task.due, task.progress.blocked) == (
        [],
        "`读取账簿` failed 2 times, and has no retry left",
    )
    task.do("suspend")
    assert task.do("request", "读取账簿").message == "the flow is suspended"
    task.do("resume")
    assert task.progress.next == (Due("读取账簿", 0),)


def test_failures_without_end_do_not_make_new_states():
    task = Task().run(*["读取账簿"] * 2, result="fail")
    state = task.state
    assert task.run(*["读取账簿"] * 50, result="fail").state == state


def test_a_prevented_failure_does_not_cost_the_recorded_fallback():
    model = edited('tool = "bank_statement"', 'require = "open"')
    task = Task(model, false=("open",))
    assert task.do("request", "fetch bank").cause == "condition"
    assert task.run("type it in", "读取账簿").due == ["match"]


def test_a_false_completion_condition_is_a_failed_attempt():
    task = Task(false=("small", "explained")).run(*GATHER, "match", "explain")
    assert task.progress.next == (Due("explain", 1),)
    refusal = task.do("request", "send")
    assert (refusal.cause, [c.text for c in refusal.conditions]) == ("condition", ["explained"])
    task.false.remove("explained")
    task.do("recheck")
    assert task.due == ["send"]


def test_with_a_deadline_a_completion_condition_is_waited_for():
    model = edited('done_when = "explained"', 'done_when = "x"\nlistener = { deadline = "PT1H" }')
    task = Task(model, false=("small", "x")).run(*GATHER, "match", "explain")
    assert (task.due, task.progress.awaited[0].timer) == ([], "explain.deadline")
    task.false.remove("x")
    task.do("recheck")
    assert task.due == ["send"]


def test_a_deadline_reminds_and_then_blocks_but_a_late_event_counts():
    task = Task().run(*ALL)
    task.do("occur", "send.deadline")
    assert task.progress.awaited == (Wait("send", "receipt", "send.deadline", timedelta(3), 1),)
    task.do("occur", "send.deadline")
    assert (task.progress.awaited, task.progress.blocked) == (
        (),
        "the deadline of `send` has passed",
    )
    task.do("occur", "receipt")
    assert (task.progress.blocked, task.progress.finished) == (None, True)


def test_a_deadline_may_go_on_or_hand_over():
    task = Task(edited("reminders = 1", 'then = "continue"')).run(*ALL)
    task.do("occur", "send.deadline")
    assert task.progress.finished
    listener = 'listener = { event = "file", deadline = "PT1H", then = "fallback" }'
    task = Task(edited('tool = "bank_statement"', listener)).run(*GATHER)
    task.do("occur", "fetch bank.deadline")
    assert task.due == ["type it in"]
    assert task.run("type it in").due == ["match"]


def test_a_step_may_wait_for_the_time_alone():
    task = Task(edited('decision = "Gap"', 'listener = { deadline = "P1D", then = "continue" }'))
    assert task.run(*GATHER, "match").due == []
    task.do("occur", "match.deadline")
    assert task.due == ["explain"]


def test_an_event_counts_from_the_request_on():
    task = Task().run(*ALL[:-1])
    assert task.do("occur", "receipt").cause == "order"
    task.do("request", "send"), task.do("occur", "receipt"), task.do("succeed", "send")
    assert task.progress.finished


@pytest.mark.parametrize(
    ("model", "target", "due"),
    [
        (None, "", ["match"]),
        (None, "type it in", ["fetch bank"]),
        (edited('rework_from = "match"', ""), "", ["fetch bank", "读取账簿"]),
    ],
)
def test_rework(model, target, due):
    task = Task(model).run(*ALL)
    task.do("occur", "receipt"), task.do("rework", target)
    assert task.due == due
    assert task.do("submit").cause == "order"


def test_after_force_the_flow_goes_on_and_what_was_overtaken_is_owed():
    task = Task().run("fetch bank")
    task.do("force", "match"), task.do("succeed", "match")
    task.run("explain", "send").do("occur", "receipt")
    assert task.do("submit").awaited == {"读取账簿"}


@pytest.mark.parametrize("command", [("request", "x"), ("occur", "match"), ("plan", "match")])
def test_unknown_names(command):
    assert Task().do(*command).cause == "unknown"


def random_flow(rng):
    text, group = "", 0
    for n in range(rng.randint(1, 6)):
        group += rng.random() < 0.6
        fallback = rng.random() < 0.3
        then = rng.choice(["blocked", "continue", *["fallback"] * fallback])
        options = [
            rng.choice(['skip_if = "a"', 'run_if = "b"']),
            'require = ["c"]',
            'done_when = "d"',
            f'listener = {{ event = "e{n % 2}", deadline = "P1D", then = "{then}" }}',
        ]
        text += f'[[steps]]\nname = "s{n}"\nkind = "system"\nparallel = "g{group}"\n'
        text += "".join(f"{option}\n" for option in options if rng.random() < 0.3)
        text += f"on_failure.retries = {rng.randint(0, 2)}\n"
        if fallback:
            text += f'on_failure.fallback = "h{n}"\n[[steps]]\nname = "h{n}"\nkind = "human"\n'
    return parse(text)


def test_any_commands_give_pure_moves_and_what_is_due_may_be_asked_for():
    verbs = ["request", "succeed"] * 6 + ["fail", "occur", "force"] * 3
    verbs += ["begin", "recheck", "submit", "release", "rework", "suspend", "resume", "terminate"]
    for seed in range(150):
        rng = random.Random(seed)
        model = random_flow(rng)
        state = model.initial
        for turn in range(60):
            verb = rng.choice(verbs) if turn or seed % 5 == 0 else "begin"
            command = Command(verb, rng.choice(list(model.elements)), frozenset(model.conditions))
            answers = {condition: rng.random() < 0.7 for condition in model.conditions}
            move = model.step(state, command, answers.get)
            assert move == model.step(state, command, answers.get)
            assert move.refusal is None or (move.state, move.transitions) == (state, ())
            if verb == "force" and command.target in model.steps:
                assert model.states(move.state)[command.target] == "active"
            state, progress = move.state, model.progress(move.state)
            allowed = [
                name
                for name in model.steps
                if not model.step(state, Command("request", name), lambda _: True).refusal
            ]
            assert model.askable(state) == allowed, seed
            assert {due.step for due in progress.next} <= set(allowed), seed
            assert progress.finished == (not model.step(state, Command("submit"), None).refusal)


def test_a_host_that_follows_progress_always_finishes_or_is_blocked():
    endings = set()
    for seed in range(200):
        rng = random.Random(seed)
        task = Task(random_flow(rng), false=rng.sample("abd", rng.randint(0, 2)))
        for _ in range(100):
            progress = task.progress
            if progress.finished or progress.blocked:
                break
            if progress.next:
                task.run(progress.next[0].step, result=rng.choice(["succeed", "succeed", "fail"]))
            else:
                wait = progress.awaited[0]
                assert task.do("occur", rng.choice([wait.event or wait.timer, wait.timer])) is None
        else:
            pytest.fail(f"seed {seed} does not end")
        endings.add(progress.finished)
    assert endings == {True, False}
