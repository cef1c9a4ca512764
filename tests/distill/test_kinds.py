"""Each kind of proposal, on synthetic tasks."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import lab
from lab.activity import increments
from lab.memory import Row
from tests.conftest import ROOT
from tests.distill.planted import history


def edits(result):
    return [edit for each in result.recommended for edit in each.increments]


def test_the_owners_unwritten_policy_becomes_thresholds_and_a_criterion(quotation_distilled):
    result = quotation_distilled
    assert {each.kind for each in result.recommended} >= {"threshold", "criterion"}
    cell = {"kind": "set_cell", "table": "Discount cap", "rule": 7, "column": 4, "text": "5"}
    assert cell in edits(result)
    gate = lab.replay(result.dataset, result.baseline, result.candidate, gate=result.policy)
    assert gate.gate == "pass"
    assert result.policy.must_catch
    assert result.frame.filter("recommended").height == len(result.recommended)


@pytest.mark.parametrize("role", ["precondition", "criterion"])
def test_a_threshold_in_an_existing_rule_is_moved(refunds, role):
    tasks, baseline = refunds
    if role == "precondition":
        baseline = baseline.require("refund", "args.amount <= 900")
    else:
        baseline = baseline.add_criterion("cap", "results[-1].input.amount <= 900")
    (proposal,) = lab.distill(tasks, baseline).recommended
    assert proposal.kind == "threshold"
    assert proposal.statement.endswith("amount <= 600.")


def test_a_table_gains_a_rule(tmp_path, refunds):
    rule = lambda task: task["amount"] > 300 and not task["verified"]  # noqa: E731
    tasks = history(tmp_path / "tasks", 900, [rule])
    rules = [["> 5000", "false"], ["-", "true"]]
    baseline = refunds[1].add_table("May refund", ["args.amount"], rules, hit_policy="FIRST")
    result = lab.distill(tasks, baseline.require("refund", "May refund"))
    assert [each.kind for each in result.recommended] == ["table"]
    assert [edit["kind"] for edit in edits(result)] == ["add_column", "add_rule"]
    assert result.fitted.caught == result.fitted.failures


def flow_history(path, calls):
    """`calls(dice)` gives the step, arguments, status, output and seconds of each of a task's."""
    dice, tasks, rows = random.Random(0), lab.Dataset.create(path), []
    for number in range(200):
        id, time = f"t{number}", datetime(2026, 1, 1, tzinfo=UTC)
        own = [Row(id, 0, "start", detail={"data": {}, "message": ""}, time=time)]
        for step, args, status, output, seconds in calls(dice):
            asked, reply = ("call", "answer") if step == "approve" else ("request", "result")
            own.append(Row(id, at := len(own), asked, step, "allowed", args, None, time))
            time += timedelta(seconds=seconds)
            own.append(Row(id, at + 1, reply, step, status, output, at, time))
        rows += [*own, Row(id, len(own), "end", "", "released", {}, None, time)]
    tasks.append(rows)
    return tasks


def test_a_table_answers_only_where_people_always_answered_alike(tmp_path):
    def calls(dice):
        amount = dice.randint(1, 1000)
        answer = "yes" if amount <= 400 else dice.choice(["yes", "no"])
        yield "approve", {"amount": amount}, "ok", answer, 60

    tasks = flow_history(tmp_path / "tasks", calls)
    result = lab.distill(tasks, baseline := lab.scaffold(tasks))
    table, decided_by = edits(result)
    assert decided_by["name"] == "cards.approve.decided_by"
    ((test, answer),) = table["rules"]
    assert answer == '"yes"'
    assert 300 <= int(test.lstrip("<= ")) <= 400
    replay = lab.replay(tasks, baseline, result.candidate)
    assert replay.gate == "pass"
    assert replay.verdict["breakpoints_saved"] == result.fitted.saved + result.held_out.saved > 50


@pytest.mark.parametrize("answers", [["yes"], ["yes", "no"]], ids=["unanimous", "random"])
def test_answers_that_show_no_boundary_stay_with_the_person(tmp_path, answers):
    def calls(dice):
        yield "approve", {"amount": dice.randint(1, 1000)}, "ok", dice.choice(answers), 60

    tasks = flow_history(tmp_path / "tasks", calls)
    result = lab.distill(tasks, lab.scaffold(tasks))
    assert not result.recommended
    assert len(result.proposals) == (len(answers) == 1)


@pytest.mark.parametrize(("hours", "deadline"), [((1, 400), "P16D"), ((1, 5), "PT8H")])
def test_a_deadline_follows_the_replies(tmp_path, hours, deadline):
    def calls(dice):
        status = "failed" if dice.random() < 0.1 else "ok"
        yield "approve", {}, status, dice.choice("ab"), dice.randint(*hours) * 3600

    tasks = flow_history(tmp_path / "tasks", calls)
    (proposal,) = lab.distill(tasks, lab.scaffold(tasks)).proposals
    assert proposal.increments[0]["value"] == deadline


def test_retries_and_deadlines_are_proposed_but_left_to_a_person(tmp_path):
    baseline = lab.Activity.load(ROOT / "datasets" / "reconciliation" / "baseline")
    tasks = lab.simulate(baseline, tasks=150, seed=1, into=tmp_path / "tasks").dataset
    result = lab.distill(tasks, baseline, out=tmp_path / "out", track=False)
    parameters = [each for each in result.proposals if each.kind == "parameter"]
    values = {each.increments[0]["name"]: each.increments[0]["value"] for each in parameters}
    assert values["steps.fetch_statement.retries"] > 1
    assert 5 < int(values["steps.ask_supplier.deadline"].strip("PD")) <= 10
    for each in parameters:
        assert each.measured
        assert "replay cannot judge it" in each.objections[0]
        text = (tmp_path / "out" / "increments" / f"{each.id}.json").read_text()
        assert baseline.amend(*increments.loads(text)).hash != baseline.hash
