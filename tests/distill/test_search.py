import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import lab
from lab.activity.provenance import mined_from
from tests.distill.planted import CHINESE, RULES, facts, history, trace


def conditions(result):
    return [edit["condition"] for each in result.recommended for edit in each.increments]


def test_planted_rules_are_recovered_despite_wrong_labels(tmp_path):
    tasks = history(tmp_path / "noisy", 1500, RULES.values(), wrong=0.05, seed=4)
    baseline = lab.scaffold(tasks)
    result = lab.distill(tasks, baseline)
    fresh = history(tmp_path / "fresh", 600, RULES.values())
    replay = lab.replay(fresh, baseline, result.candidate)
    assert len(result.recommended) == len(RULES)
    assert replay.failures["caught"] >= 0.97 * replay.failures["total"]
    assert replay.wins["kept"] >= 0.99 * replay.wins["total"]
    assert result.policy.max_lost == 0


@pytest.mark.parametrize(("size", "runs"), [(40, 4), (200, 1), (800, 1)])
def test_shuffled_labels_recommend_nothing(tmp_path, refunds, size, runs):
    tasks = history(tmp_path / "tasks", size, RULES.values(), shuffled=True, runs=runs)
    result = lab.distill(tasks, refunds[1])
    assert not result.recommended
    assert result.candidate.hash == refunds[1].hash
    assert "Nothing is recommended" in str(result)


def test_lossless_puts_no_win_down_to_a_wrong_label(tmp_path, refunds):
    tasks = history(tmp_path / "tasks", 400, [RULES["count"]], wrong=0.05, seed=1)
    assert lab.distill(tasks, refunds[1]).fitted.lost > 0
    candidate = lab.distill(tasks, refunds[1], lossless=True).candidate
    assert lab.replay(tasks, refunds[1], candidate).wins["lost"] == 0


def test_the_figures_are_the_replays_on_groups_that_the_search_did_not_see(refunds):
    tasks, baseline = refunds
    result = lab.distill(tasks, baseline)
    assert conditions(result) == ["args.amount <= 600"]
    mined = mined_from(baseline, result.candidate)
    unseen = tasks.select(task=sorted(set(tasks.task_ids()) - set(mined)))
    replay, figures = lab.replay(unseen, baseline, result.candidate), result.proposals[0].held_out
    assert (len(mined), figures.groups) == (240, 60)
    assert (figures.caught, figures.wins) == (replay.failures["caught"], replay.wins["kept"])
    assert lab.replay(tasks, baseline, result.candidate, gate=result.policy).gate == "pass"
    on_mined = lab.replay(tasks.select(task=mined), baseline, result.candidate)
    assert [reason.code for reason in on_mined.reasons] == ["min_wins"]


def test_what_the_held_out_groups_hold_changes_no_rule_but_can_veto_it(tmp_path, refunds):
    tasks, baseline = refunds
    mined = set(mined_from(baseline, lab.distill(tasks, baseline).candidate))
    # The failures that were held out now refund little, and the wins much.
    dice, other = random.Random(0), lab.Dataset.create(tmp_path / "tasks")
    rows = []
    for at, task in enumerate([facts(dice) for _ in range(300)]):
        failed, id = task["amount"] > 600, f"t0-{at}-0"
        amount = task["amount"] if id in mined else 10 if failed else 900
        rows += trace(id, task | {"amount": amount}, failed, group=f"g0-{at}")
    other.append(rows)
    (proposal,) = lab.distill(other, baseline).proposals
    assert proposal.increments[0]["condition"] == "args.amount <= 600"
    assert not proposal.recommended
    assert proposal.held_out.lost == proposal.held_out.wins


def test_a_short_history_is_searched_in_turns(tmp_path, refunds):
    tasks = history(tmp_path / "tasks", 60, [lambda task: task["tier"] == "gold"], runs=2)
    (proposal,) = lab.distill(tasks, refunds[1]).recommended
    assert proposal.statement.endswith('.tier = "gold".')
    assert (proposal.fitted.groups, proposal.held_out.groups) == (48, 12)


@pytest.mark.parametrize(
    "rule",
    [lambda task: task["agent"] == "ann", lambda task: task["order"] < "ORD-3"],
    ids=["a name", "an id"],
)
def test_no_rule_memorises(tmp_path, refunds, rule):
    assert not lab.distill(history(tmp_path / "tasks", 400, [rule]), refunds[1]).recommended


def test_many_runs_of_two_groups_support_nothing(tmp_path, refunds):
    dice, tasks = random.Random(1), lab.Dataset.create(tmp_path / "tasks")
    tasks.append(
        row
        for at in range(400)
        for row in trace(
            f"t{at}",
            facts(dice) | {"amount": 5000 if at < 60 else 50},
            at < 60,
            group=f"g{at % 2 if at < 60 else at}",
        )
    )
    assert not lab.distill(tasks, refunds[1]).recommended


def test_chinese_names(tmp_path):
    rules = [RULES["comparison"]]
    tasks = history(tmp_path / "任务", 400, rules, names=CHINESE)
    result = lab.distill(tasks, lab.scaffold(tasks))
    record = "results[output.订单号 = args.订单号][-1].output"
    assert conditions(result) == [f"{record}.total = null or args.金额 <= {record}.total"]


def applications(size):
    """Large ones are declined. Each ending comes with events that give it away."""
    dice, start = random.Random(2), datetime(2026, 1, 1, tzinfo=UTC)
    for case in range(size):
        amount = dice.randint(1, 100) * 100
        declined = amount > 8000 or dice.random() < 0.3
        ending = ["offer withdrawn", "declined", "archived"] if declined else ["approved", "paid"]
        steps = [("submit", 0, amount), ("assess", 1, None)]
        steps += [(step, 2 + (at == 2), None) for at, step in enumerate(ending)]
        for step, day, value in steps:
            yield {
                "case": str(case),
                "activity": step,
                "time": start + timedelta(days=day),
                "amount": value,
                "fee": (0 if declined else 5) if day > 1 else None,
            }


@pytest.mark.parametrize("labelled_by", ["a rule", "a file"])
def test_a_log_does_not_give_its_label_away(tmp_path, labelled_by):
    frame = pl.DataFrame(applications(400))
    options = {
        label: f'some r in results satisfies r.step = "{step}"'
        for label, step in (("win", "approved"), ("failure", "declined"))
    }
    if labelled_by == "a file":
        won = (pl.col("activity") == "approved").any()
        frame.group_by(task="case").agg(label=won).write_csv(tmp_path / "labels.csv")
        options = {"labels": tmp_path / "labels.csv"}
    lab.import_frame(frame, into=tmp_path / "log", **options)
    result = lab.distill(tmp_path / "log", lab.scaffold(tmp_path / "log"))
    assert [each.increments[0].get("step") for each in result.proposals] == ["submit"]
    assert conditions(result) == ["args.amount <= 8000"]


def test_thin_rules_that_lose_held_out_wins_are_all_distrusted(tmp_path, corpora):
    lab.import_traces("tau", corpora / "tau" / "tau1_airline_gpt-4o.json", into=tmp_path / "tasks")
    tasks = lab.Dataset.open(tmp_path / "tasks")
    read = tasks.attempts().filter(pl.col("group").cast(int) % 5 != 0)["task"]
    result = lab.distill(tasks.select(task=read), lab.scaffold(tasks))
    assert any(each.fitted.lost + each.held_out.lost == 0 for each in result.proposals)
    assert not result.recommended
