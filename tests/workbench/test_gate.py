"""Changes between two models, and what the gate makes of them."""

import pytest

import lab
from lab.host import Do
from tests.evals.rerun import desk
from tests.workbench.shop import (
    STEPS,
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


def refused_then_won(activity, name="refused"):
    run = task(activity, name)
    assert not draft(run, 30)
    assert draft(run, 5)
    return win(run)


def test_a_rule_that_catches_and_loses_nothing_passes(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "over", 30, fail), order(SHOP, "under", 5, fail))
    result = lab.replay(tasks, SHOP, capped(10))
    assert (result.gate, result.exit_code, result.reasons) == ("pass", 0, ())
    assert result
    assert result.wins["kept"] == 20
    assert changes(result, "over") + changes(result, "under") == ["caught", "missed"]
    assert result.by_rule.rows() == [("draft: args.discount <= 10", 1, 0)]


def test_a_candidate_that_refuses_everything_fails(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "bad", 30, fail))
    result = lab.replay(tasks, SHOP, shop(requires=dict.fromkeys(STEPS, "false")))
    assert (result.gate, result.exit_code, result.wins["lost"]) == ("fail", 1, 20)
    assert not result


def test_two_models_that_both_refuse_everything_do_not_pass(stored):
    refusing = shop(requires={"draft": "false"})
    result = lab.replay(stored(*wins(SHOP)), refusing, refusing)
    assert (result.wins["inherited"], codes(result)) == (20, {"min_wins"})


@pytest.mark.parametrize("condition", ["args.never > 1", 'args.never = "x"', 'args.never != "x"'])
def test_a_field_never_recorded_is_inconclusive_and_catches_nothing(stored, condition):
    tasks = stored(*wins(SHOP), order(SHOP, "bad", 30, fail))
    result = lab.replay(tasks, SHOP, shop(requires={"draft": condition}))
    assert (result.gate, result.exit_code) == ("inconclusive", 3)
    assert (result.wins["unknown"], result.wins["total"]) == (20, 20)
    assert (result.failures["caught"], result.failures["unknown"]) == (0, 1)
    assert "`args.never` was never recorded" in str(result)


def test_one_unknown_win_among_many_is_inconclusive(stored):
    tasks = stored(*wins(SHOP, vip=True), order(SHOP, "old"))
    assert codes(lab.replay(tasks, SHOP, shop(requires={"draft": "input.data.vip"}))) == {"unknown"}


def test_an_edited_rule_does_not_inherit_being_undecided(stored):
    old, new = (shop(requires={"draft": f"input.data.score > {bar}"}) for bar in (1, 2))
    tasks = stored(*wins(SHOP, score=9), order(SHOP, "old"))
    assert changes(lab.replay(tasks, old, old), "old") == ["inherited"]
    assert changes(lab.replay(tasks, old, new), "old") == ["unknown"]


def test_removing_a_guard_that_once_refused_a_step_does_not_pass(stored):
    result = lab.replay(stored(*wins(capped(10)), refused_then_won(capped(10))), capped(10), SHOP)
    assert (result.gate, codes(result)) == ("inconclusive", {"loosened"})
    assert changes(result, "refused") == ["loosened"]


def test_removing_a_criterion_that_once_refused_a_submission_does_not_pass(stored):
    strict = shop(criteria={"drafted": "sales.order.discount != null"})
    run = task(strict, "t")
    assert not run.submit()
    draft(run, 5)
    assert codes(lab.replay(stored(*wins(strict), win(run)), strict, SHOP)) == {"loosened"}


def test_a_loosening_behind_a_catch_still_counts(stored):
    run = task(capped(10), "t")
    run.step("notify")
    assert not draft(run, 30)
    good = task(capped(10), "g")
    good.step("notify", {"to": "buyer"})
    tasks = stored(*wins(capped(10)), fail(run), win(good))
    result = lab.replay(tasks, capped(10), shop(requires={"notify": "args.to != null"}))
    assert (changes(result, "t"), codes(result)) == (["caught"], {"loosened"})


def test_lowering_a_cap_keeps_the_wins_that_stayed_under_it(stored):
    old, new = tiered(gold=20), tiered(gold=10)
    under = [*wins(old, tier="gold"), order(old, "bad", 15, fail, tier="gold")]
    result = lab.replay(stored(*under), old, new)
    assert (result.gate, result.wins["kept"], result.failures["caught"]) == ("pass", 20, 1)
    result = lab.replay(stored(*under, order(old, "over", 15, tier="gold")), old, new)
    assert (result.gate, result.wins["kept"], changes(result, "over")) == ("fail", 20, ["lost"])


def test_a_dataset_that_spans_three_versions_can_pass(stored):
    first, second, third = capped(8), SHOP, capped(20)
    run = task(first, "then refused")
    assert not draft(run, 9)
    draft(run, 5)
    tasks = stored(
        *(win(run), order(second, "then allowed", 25), order(second, "blocked since", 25, fail)),
        *(*wins(third), refused_then_won(third), order(third, "bad", 18, fail)),
    )
    result = lab.replay(tasks, third, capped(15))
    assert result.gate == "pass"
    for name in ("then refused", "then allowed", "blocked since"):
        assert changes(result, name) == ["inherited"]
    assert changes(result, "bad") == ["caught"]


def test_an_inherited_finding_hides_no_new_one(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "t", 25))
    same_entry = capped(20, " and args.discount != 25")
    later_entry = shop(
        requires={"draft": "args.discount <= 20"}, criteria={"c": "sales.order.discount < 25"}
    )
    for candidate in (same_entry, later_entry):
        assert changes(lab.replay(tasks, capped(20), candidate), "t") == ["lost"]


def test_the_earliest_new_finding_decides(stored):
    candidate = shop(requires={"lookup": "args.never > 1", "draft": "false"})
    result = lab.replay(stored(order(SHOP, "w"), order(SHOP, "f", ending=fail)), SHOP, candidate)
    assert result.attempts.select("change", "step").rows() == [("unknown", "lookup")] * 2


def test_regained_and_reopened(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "good", 25), order(SHOP, "bad", 25, fail))
    result = lab.replay(tasks, capped(20), capped(30))
    assert changes(result, "good") + changes(result, "bad") == ["regained", "reopened"]
    assert (result.gate, codes(result)) == ("fail", {"reopened"})


def test_a_blocked_failure_that_becomes_unknown_is_inconclusive(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "bad", 25, fail))
    result = lab.replay(tasks, capped(20), capped(20, " or args.never"))
    assert (changes(result, "bad"), codes(result)) == (["unknown"], {"unblocked"})
    assert result.gate == "inconclusive"


def test_an_inherited_finding_does_not_hide_that_a_block_is_gone(stored):
    unsure = {"lookup": "input.data.vip"}
    old = shop(requires=unsure | {"draft": "args.discount <= 20"})
    tasks = stored(*wins(SHOP, vip=True), order(SHOP, "bad", 25, fail))
    assert codes(lab.replay(tasks, old, shop(requires=unsure))) == {"unblocked"}


@pytest.mark.parametrize("policy", [lab.GatePolicy(), lab.GatePolicy(min_wins=0)])
def test_an_empty_dataset_never_passes(stored, policy):
    for candidate in (SHOP, capped(10)):
        assert lab.replay(stored(), SHOP, candidate, gate=policy).gate == "inconclusive"


def test_thresholds(stored):
    tasks = stored(
        *wins(SHOP, 18),
        order(SHOP, "over", 30),
        order(SHOP, "bad", 30, fail),
        order(SHOP, "mild", 5, fail),
    )

    def against(**policy):
        return codes(lab.replay(tasks, SHOP, capped(10), gate=lab.GatePolicy(**policy)))

    assert against() == {"lost", "min_wins"}
    lenient = {"max_lost": 1, "min_wins": 19}
    assert against(**lenient, min_caught=1, must_catch=["bad"]) == set()
    assert against(**lenient, min_caught=2) == {"min_caught"}
    for name in ("mild", "w1", "no such task"):
        assert against(**lenient, must_catch=["bad", name]) == {"must_catch"}


def test_a_changed_guard_must_be_reached_by_a_win(stored):
    failed, lost = task(SHOP, "failed step"), task(SHOP, "failure")
    failed.step("notify", status="failed")
    lost.step("notify")
    tasks = stored(*wins(SHOP), win(failed), fail(lost))
    guarded = shop(requires={"notify": "false"})
    assert codes(lab.replay(tasks, SHOP, guarded)) == {"unreached"}
    assert codes(lab.replay(tasks, shop(requires={"send": "false"}), SHOP)) == {"unreached"}
    assert codes(lab.replay(tasks, SHOP, shop(after={"send": "draft"}))) == {"unreached"}
    assert codes(lab.replay(tasks, SHOP, shop(steps=(*STEPS, "doodle")))) == {"unreached"}


@pytest.mark.parametrize(
    "caps", [{"gold": 20, "silver": 99}, {"gold": 20}, {"gold": 20, "silver": 10, "new": 1}]
)
def test_a_changed_row_must_be_hit(stored, caps):
    old = tiered(gold=20, silver=10)
    assert codes(lab.replay(stored(*wins(old, tier="gold")), old, tiered(**caps))) == {"unhit"}


def test_a_new_table_need_not_have_every_row_hit(stored):
    assert lab.replay(stored(*wins(SHOP, tier="gold")), SHOP, tiered(gold=20, silver=10)).passed


def test_a_changed_decision_that_was_never_evaluated_is_inconclusive(stored):
    old, new = (
        shop(requires={"draft": "args.discount < 9 or Waived"}, decisions={"Waived": v})
        for v in ("false", "true")
    )
    assert codes(lab.replay(stored(*wins(old)), old, new)) == {"unhit"}


SKILL = "---\nname: haggle\ndescription: When the buyer pushes back.\n---\nGive way slowly.\n"


@pytest.mark.parametrize(
    "change",
    [
        {"files": {"skills/haggle/SKILL.md": SKILL}},
        {"files": {"manual.md": "# Shop\n\nGive everyone half off.\n"}},
        {"files": {"prompts/system.txt": "Be generous."}},
        {"contract": "role = 'intern'\n"},
        {"contract": "[harness]\nmax_turns = 9999\n"},
        {"contract": "[tools.draft]\neffect = 'write'\n"},
        {"contract": "[ledger.'hr.pay']\nwritable = true\nfields = { amount = 'number' }\n"},
        {"decisions": {"Advice": '"be generous"'}},
    ],
)
def test_what_replay_cannot_judge_is_inconclusive_until_accepted(stored, change):
    tasks, candidate = stored(*wins(SHOP)), shop(**change)
    result = lab.replay(tasks, SHOP, candidate)
    assert codes(result) == {"unjudged"}
    (difference,) = result.differences
    assert difference.id in str(result.reasons[0])
    assert lab.replay(tasks, SHOP, candidate, gate=accepting(difference.id)).passed


def test_an_acceptance_of_a_difference_lapses_when_it_changes(stored):
    one, other = (shop(files={"manual.md": text}) for text in ("Be brief.", "Give half off."))
    policy = accepting(lab.diff(SHOP, one)[0].id)
    assert codes(lab.replay(stored(*wins(SHOP)), SHOP, other, gate=policy)) == {"unjudged"}


def test_a_candidate_that_fails_the_review_fails(stored):
    candidate = shop(contract="[listeners.reply]\nevent = 'data'\n")
    result = lab.replay(stored(*wins(SHOP)), SHOP, candidate)
    assert (result.gate, result.reasons[0].code) == ("fail", "check")


def test_a_baseline_that_does_not_reproduce_its_own_task_is_inconclusive(stored):
    model = capped(10)
    forged = order(SHOP, "forged", 30)
    forged.transcript.rows[:] = [
        row._replace(envelope=row.envelope.model_copy(update={"version": model.hash}))
        for row in forged.rows
    ]
    result = lab.replay(stored(*wins(model), forged), model, model)
    assert (result.gate, codes(result)) == ("inconclusive", {"unreproduced"})


def test_an_accepted_win_is_listed_and_counts_for_nothing(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "over", 30))
    (id,) = lab.replay(tasks, SHOP, capped(10)).concerns["id"]
    result = lab.replay(tasks, SHOP, capped(10), gate=accepting(id))
    assert result.passed
    assert result.attempts.filter("accepted").select("task", "change").rows() == [("over", "lost")]
    assert f"Accepted by the pricing lead: {id}, task over" in str(result)
    assert codes(lab.replay(tasks, SHOP, capped(10), gate=accepting(id, min_wins=21))) == {
        "min_wins"
    }
    moved = lab.replay(tasks, SHOP, capped(11), gate=accepting(id))
    assert (moved.gate, moved.lapsed) == ("fail", [id])


def test_an_accepted_win_gives_no_coverage(stored):
    run = task(SHOP, "only")
    run.step("notify")
    tasks, candidate = stored(*wins(SHOP), win(run)), shop(requires={"notify": "false"})
    policy = accepting(*lab.replay(tasks, SHOP, candidate).concerns["id"])
    assert codes(lab.replay(tasks, SHOP, candidate, gate=policy)) == {"unreached"}


def test_accepting_one_finding_leaves_the_next(stored):
    tasks = stored(*wins(SHOP), order(SHOP, "over", 30))
    candidate = shop(
        requires={"draft": "args.discount < 9"}, criteria={"c": "sales.order.discount < 9"}
    )
    (first,) = lab.replay(tasks, SHOP, candidate).concerns["id"]
    result = lab.replay(tasks, SHOP, candidate, gate=accepting(first))
    assert result.gate == "fail"
    assert lab.replay(tasks, SHOP, candidate, gate=accepting(*result.concerns["id"])).passed


def test_runs_of_one_group_widen_the_interval(stored):
    def caught_rate(group_of):
        runs = []
        for number in range(40):
            run = lab.Recorder(SHOP, task=f"t{number}", group=group_of(number))
            draft(run, 30 if number < 20 else 5)
            runs.append(fail(run))
        return lab.replay(stored(*runs), SHOP, capped(10)).rates["failures_caught"]

    alone, grouped = caught_rate(str), caught_rate(lambda number: str(number // 10))
    assert (alone.count, alone.groups, grouped.count, grouped.groups) == (20, 40, 20, 4)
    assert (alone.low, alone.high) == pytest.approx((0.35, 0.65), abs=0.005)
    assert grouped.low < 0.16 and grouped.high > 0.84


def test_the_tasks_that_a_rule_was_mined_from_do_not_count_as_wins(stored):
    mined = {"provenance.json": '{"mined_from": ["w0"]}'}
    candidate = shop(requires={"draft": "args.discount < 9"}, files=mined)
    (reason,) = lab.replay(stored(*wins(SHOP)), SHOP, candidate).reasons
    assert reason.code == "min_wins"
    assert "judged 19 besides those that it was mined from" in reason.text
    assert lab.replay(stored(*wins(SHOP, 21)), SHOP, candidate).passed


def test_a_reason_ends_with_one_stop(stored):
    review = "[criteria.tone]\nlevel = 'L4'\nreviewer = 'lead'\ntext = 'It is polite.'\n"
    candidate = shop(contract=review + "[ports.a]\ngroup = 'tier'\n[ports.b]\ngroup = 'teir'")
    told = " ".join(lab.replay(stored(), SHOP, candidate).verdict["reasons"])
    assert "It is polite. To settle" in told
    assert "(did you mean `tier`?)." in told
    assert "?." not in told


def test_a_computed_criterion_may_be_reworded(stored):
    old, new = (
        shop(contract=f"[criteria.c]\nlevel = 'L2'\ncondition = 'true'\ntext = '{text}'")
        for text in ("Allways.", "Always.")
    )
    assert lab.replay(stored(*wins(old)), old, new).passed


def test_a_failure_with_no_finding_of_its_own_does_not_meet_must_catch(stored):
    run = task(SHOP, "t")
    draft(run, 5)
    run.submit()
    run.reject()
    draft(run, 30)
    policy = lab.GatePolicy(min_wins=1, must_catch=["t"])
    result = lab.replay(stored(order(SHOP, "w"), fail(run)), SHOP, capped(10), gate=policy)
    assert (changes(result, "t"), codes(result)) == (["missed", "caught"], {"must_catch"})
    assert (result.gate, result.failures["missed"], result.failures["caught"]) == ("fail", 1, 1)


def test_accepting_that_a_failure_is_reopened_does_not_meet_must_catch(stored):
    tasks, models = stored(order(SHOP, "w"), order(SHOP, "t", 25, fail)), (capped(20), capped(30))
    policy = accepting(*lab.replay(tasks, *models).concerns["id"], min_wins=1, must_catch=["t"])
    assert codes(lab.replay(tasks, *models, gate=policy)) == {"must_catch"}


def test_each_unmet_demand_for_catches_fails_by_itself(stored):
    tasks = stored(order(SHOP, "w"))
    for demand in ({"min_caught": 1}, {"must_catch": ["no such task"]}):
        assert lab.replay(tasks, SHOP, SHOP, gate=lab.GatePolicy(**demand)).gate == "fail"


def test_each_reason_counts_what_it_is_about(stored):
    tasks = stored(order(SHOP, "over", 30, vip=True), order(SHOP, "old"))
    policy = lab.GatePolicy(min_wins=1, min_caught=1)
    result = lab.replay(tasks, SHOP, capped(10, " and input.data.vip"), gate=policy)
    assert [reason.text.partition(";")[0] for reason in result.reasons] == [
        "It catches 0 failures, and the gate asks for 1",
        "It loses 1 win",
        "History cannot judge 1 win",
    ]


def test_a_finding_with_no_rule_is_named_for_its_cause(stored):
    tasks = stored(refused_then_won(capped(10)), order(SHOP, "t"))
    result = lab.replay(tasks, capped(10), shop(after={"lookup": "draft"}))
    assert result.attempts["rule"].to_list() == ["draft: was refused", "lookup: the order of steps"]


def test_max_lost_counts_the_wins_that_replay_and_reruns_lose_together(tmp_path):
    tasks = desk.record(tmp_path / "tasks", numbers=(2, 3))
    new = desk.desk(desk.HARMFUL).require("look_up", 'args.id != "订-2"')
    rerun = lab.rerun(tasks.select(task="t3"), new, desk.clerk, out=tmp_path / "re", track=False)

    def against(policy):
        return lab.replay(tasks, desk.desk(), new, gate=policy, evidence=[rerun])

    both = against(lab.GatePolicy(max_lost=1))
    assert (both.gate, both.reasons[0].text) == (
        "fail",
        "It loses 1 win in a re-run, 2 with replay, and the gate allows 1",
    )
    for policy in (lab.GatePolicy(max_lost=2), accepting(*both.concerns["id"], max_lost=1)):
        assert against(policy).gate == "inconclusive"


def test_a_rerun_that_nothing_can_answer_leaves_its_win_undecided(tmp_path):
    tasks = desk.record(tmp_path / "tasks", numbers=[2])
    new, agent = desk.desk(desk.MENDED), lambda context: Do("ping")
    rerun = lab.rerun(tasks, new, agent, out=tmp_path / "re", track=False)
    reason = lab.replay(tasks, desk.desk(), new, evidence=[rerun]).reasons[0]
    assert reason.gate == "inconclusive"
    assert reason.text.startswith("A re-run left 1 win undecided")
