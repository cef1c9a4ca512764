"""Which findings are new, which of them catch, and what an acceptance of one covers."""

import pytest

import lab
from lab.memory.governance import PSEUDONYM_PREFIX
from lab.workbench.gate import Reason, decide
from tests.workbench.shop import (
    accepting,
    capped,
    changes,
    codes,
    draft,
    fail,
    order,
    shop,
    task,
    tiered,
    win,
    wins,
)

SHOP = shop()


def labelled_from_notify(name, label, activity=None):
    run = task(activity, name)
    asked = run.step("notify")
    draft(run, 30)
    run.end("finished")
    signal = {"type": "signal", "status": label, "detail": {"from_entry": asked.seq}}
    return run, lab.Entry(task=name, seq=99, **signal)


def test_the_labelling_entry_excuses_no_lost_win_and_no_loosening(stored):
    runs, signals = zip(
        labelled_from_notify("win", "win"),
        labelled_from_notify("failure", "failure"),
        labelled_from_notify("refused", "failure", capped(10)),
        strict=True,
    )
    tasks = stored(*runs)
    tasks.append(signals)
    assert changes(lab.replay(tasks, SHOP, capped(10)), "win") == ["lost"]
    loosening = lab.replay(tasks, capped(10), SHOP)
    assert loosening.attempts["change"].to_list() == ["regained", "missed", "loosened"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"after": {"draft": "notify"}}, {"after": {"draft": "send"}}),
        ({"after": {"draft": "notify"}}, {"after": {"draft": "notify", "lookup": "notify"}}),
        (
            {"requires": {"draft": "args.discount < 20"}},
            {"requires": {"draft": "args.discount < 9"}},
        ),
    ],
)
def test_a_like_finding_elsewhere_is_not_inherited(stored, old, new):
    run = task(SHOP, "t")
    run.step("lookup")
    draft(run, 25)
    draft(run, 15)
    assert changes(lab.replay(stored(win(run)), shop(**old), shop(**new)), "t") == ["lost"]


def test_a_rule_about_something_else_inherits_nothing(stored):
    old, new = capped(1), shop(requires={"draft": "count(results) = 0"})
    assert changes(lab.replay(stored(order(SHOP, "t")), old, new), "t") == ["lost"]


def emitting(grade, **more):
    return shop(contract=f"[ports.grade]\nvalue = '\"{grade}\"'\n", **more)


def test_another_wrong_conclusion_is_not_inherited(stored):
    tasks = stored(order(emitting("a"), "t"))
    assert changes(lab.replay(tasks, emitting("b"), emitting("c")), "t") == ["lost"]


def test_what_is_sure_outweighs_what_is_undecided_at_one_entry(stored):
    new = emitting("b", criteria={"c": "input.data.never"})
    assert changes(lab.replay(stored(order(emitting("a"), "t")), emitting("a"), new), "t") == [
        "lost"
    ]


def test_a_choice_of_port_catches_only_if_a_person_chose_the_same(stored):
    def choosing(port):
        ports = (f"[ports.{p}]\ngroup = 'g'\nwhen = '\"{port}\" = \"{p}\"'\n" for p in "abc")
        return shop(contract="".join(ports))

    old = choosing("a")
    runs = [order(old, p, ending=lambda run, p=p: fail(run, corrections={p: {}})) for p in "abc"]
    runs.append(order(old, "a late correction"))
    runs[-1].signal("failure", corrections={"b": {}})
    found = lab.replay(stored(*runs), old, choosing("b")).attempts["change"].to_list()
    assert found == ["unknown", "caught", "unknown", "caught"]


def test_another_route_through_a_flow_catches_nothing(stored):
    def flow(skip):
        text = f"[[steps]]\nname = 'send'\nkind = 'system'\nskip_if = '{skip}'"
        return lab.Activity({"activity.toml": b"name = 'f'", "flow.toml": text.encode()}, "f")

    run = task(old := flow("1 = 2"), "t")
    run.step("send")
    result = lab.replay(stored(fail(run)), old, flow("1 = 1"))
    assert result.attempts.select("candidate", "change").rows() == [("diverged", "unknown")]


def test_an_acceptance_covers_one_task_under_one_table(stored):
    tasks = stored(*(order(SHOP, name, 30, tier="gold") for name in "ab"))
    policy = accepting(lab.replay(tasks, SHOP, tiered(gold=10)).concerns["id"][0])
    result = lab.replay(tasks, SHOP, tiered(gold=10), gate=policy)
    assert result.attempts["accepted"].to_list() == [True, False]
    assert lab.replay(tasks, SHOP, tiered(gold=11), gate=policy).lapsed


def test_an_acceptance_lapses_when_a_task_of_that_id_holds_other_values(stored):
    def accepted(discount, **data):
        tasks = stored(order(SHOP, "a", 40), order(SHOP, "t", discount, **data))
        return lab.replay(tasks, SHOP, capped(10), gate=policy).attempts["accepted"].to_list()

    one, other = (f"{PSEUDONYM_PREFIX}{digit * 24}⟧" for digit in "12")
    first = lab.replay(stored(order(SHOP, "t", 30, tier="gold", who=one)), SHOP, capped(10))
    policy = accepting(first.concerns["id"].item())
    assert accepted(30, tier="gold", who=other) == [False, True]
    assert accepted(90, tier="gold", who=one) == [False, False]
    assert accepted(30, tier="basic", who=one) == [False, False]


def test_an_acceptance_of_a_doubtful_block_lapses_with_the_doubt(stored):
    tasks, old = stored(order(SHOP, "bad", 25, fail)), capped(20)
    one, other = (lab.replay(tasks, old, capped(20, f" or args.{name}")) for name in "xy")
    assert one.concerns["id"].item() != other.concerns["id"].item()


def test_a_win_counts_against_the_candidate_by_its_earliest_finding(stored):
    unsure = shop(requires={"lookup": "args.never", "draft": "false"}, criteria={"c": "false"})
    result = lab.replay(stored(order(SHOP, "t")), SHOP, unsure)
    assert result.gate == "inconclusive"
    assert result.concerns.select("kind", "step").rows() == [
        ("unknown", "lookup"),
        ("lost", "draft"),
    ]


def test_what_the_baseline_does_too_meets_no_quota_but_a_block_meets_must_catch(stored):
    old, new = (
        shop(requires={"draft": f"args.discount < {cap}", "notify": "args.never"})
        for cap in (20, 22)
    )
    unsure = task(SHOP, "unsure")
    unsure.step("notify")
    tasks = stored(order(SHOP, "regained", 21), order(SHOP, "blocked", 30, fail), fail(unsure))

    def against(**policy):
        return codes(lab.replay(tasks, old, new, gate=lab.GatePolicy(min_wins=1, **policy)))

    assert against(must_catch=["blocked"]) == set()
    assert against(must_catch=["unsure"], min_caught=1) == {"must_catch", "min_caught"}


def test_a_baseline_that_allows_what_it_refused_does_not_reproduce(stored):
    run = task(capped(10), "t")
    draft(run, 30)
    run.transcript.rows[:] = [
        row._replace(envelope=row.envelope.model_copy(update={"version": SHOP.hash}))
        for row in run.rows
    ]
    assert codes(lab.replay(stored(*wins(SHOP), run), SHOP, SHOP)) == {"unreproduced"}


def test_one_reason_to_fail_outweighs_any_other():
    reasons = [Reason(gate, "code", "text", "remedy") for gate in ("inconclusive", "fail")]
    assert decide(reasons) == "fail"
