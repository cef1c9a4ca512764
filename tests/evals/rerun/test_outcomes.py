"""Where a re-run forks, what answers it, and how its work is judged."""

import pytest

import lab
from lab.host import Do, ScriptedAgent, Submit, Turn
from lab.host.ports import Reply
from tests.evals.rerun.desk import (
    HARMFUL,
    MENDED,
    clerk,
    desk,
    latest,
    outcomes,
    reasons,
    record,
    skill,
    swerving,
)
from tests.host.kit import EXAMPLES, draft


def before(step, extra):
    """The clerk, who does one more thing before that step."""
    return swerving(
        lambda action, context: (
            getattr(action, "step", None) == step
            and not any(
                row.name == extra.step
                for row in context.rows
                if row.type != "transition" and row.type != "evaluation"
            )
            and extra
        )
    )


def notifying(to):
    return swerving(lambda a, _: getattr(a, "step", "") == "notify" and Do("notify", {"to": to}))


def test_a_better_skill_fixes_failures_and_keeps_wins(mended):
    assert (mended.wins["total"], mended.wins["kept"]) == (8, 8)
    assert (mended.failures["total"], mended.failures["fixed"]) == (2, 2)
    assert mended and mended.exit_code == 0
    assert "Failures that now succeed: 2 of 2" in str(mended)


def test_the_same_skill_fails_where_it_failed(rerun):
    result = rerun(only="t0", repeats=2)
    assert outcomes(result) == {("t0", 1): "failing", ("t0", 2): "kept"}
    assert [each.share for each in result.standings.pass_ks["clerk"]] == [0.5, 0.5]


def test_a_harmful_skill_breaks_wins_although_the_criteria_hold(rerun):
    result = rerun(desk(HARMFUL), only=["t0", "t5"])
    assert outcomes(result) == {("t0", 1): "fixed", ("t0", 2): "kept", ("t5", 1): "broke"}
    assert reasons(result, "broke") == ["`shop.order.amount` is 45, where the recorded win has 30"]
    assert not result and result.exit_code == 1


def test_an_agent_that_never_meets_the_criteria_breaks_the_win(rerun):
    (reason,) = reasons(rerun(model=ScriptedAgent([]), only="t5"), "broke")
    assert "stalled" in reason and "drafted" in reason


def test_a_skill_folder_is_set_in_the_activity(rerun, tmp_path):
    (folder := tmp_path / "pricing").mkdir()
    (folder / "SKILL.md").write_text(skill(MENDED))
    result = rerun(skill=folder, only="t0")
    assert result.failures["fixed"] == 1
    assert result.plan.activity.hash == desk().set_skill(folder).hash


def test_from_the_refusal_only_refused_attempts_run_and_the_agent_is_told_why(rerun):
    capped, seen = desk(steps={"draft": "args.amount <= 31"}), []

    def gives_way(context):
        seen.append(latest(context, "narration", "objection").detail["reason"])
        return Turn(
            (draft(31), Do("notify", {"to": context.data["input"]["data"]["id"]}), Submit())
        )

    result = rerun(capped, gives_way, start="refusal")
    assert outcomes(result) == {("t6", 1): "broke", ("t7", 1): "broke"}
    assert len(seen) == 2 and "args.amount <= 31" in seen[0]


def test_nothing_refused_is_not_a_pass(rerun):
    result = rerun(start="refusal")
    assert (result.trials, result.gate) == ((), "inconclusive")
    assert "refuses nothing" in str(result)


def test_from_an_entry_the_recording_is_followed_up_to_it(rerun, history):
    seq = next(e.seq for e in history.entries("t5") if (e.type, e.name) == ("request", "notify"))
    amounts = []

    def finishes(context):
        amounts.append(context.data["shop.order"]["amount"])
        return Turn((Do("notify", {"to": "订-5"}), Submit()))

    result = rerun(desk(HARMFUL), finishes, only="t5", start=seq)
    assert amounts == [30]
    assert result.runs.select("outcome", "fork").rows() == [("kept", seq)]


def test_a_later_attempt_that_would_not_have_happened_is_skipped(rerun):
    result = rerun(desk(steps={"draft": "args.amount != 20"}), only="t0")
    assert outcomes(result) == {("t0", 1): "failing", ("t0", 2): "skipped"}


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        (Do("ping"), "it called `ping` with {}; no recording or mock answers it"),
        (Do("approve", {"amount": 3}), "it asked a person `approve` with {amount: 3}"),
    ],
)
def test_a_call_that_nothing_answers_is_undecided(rerun, extra, reason):
    result = rerun(model=before("draft", extra), only="t5")
    assert reasons(result, "undecided")[0].startswith(reason)
    assert result.exit_code == 3
    assert result.standings.table.select("passed", "runs", "rate").rows() == [(0, 1, 0)]


def test_a_mocked_write_is_work_that_the_win_did_not_do(rerun, tmp_path):
    (mocks := tmp_path / "mocks.toml").write_text('[[mock]]\nstep = "ping"\noutput = {}\n')
    result = rerun(model=before("draft", Do("ping")), only="t5", mocks=mocks)
    assert result.runs.select("outcome", "mocked").rows() == [("broke", 1)]


def test_a_recorded_read_is_not_reused_after_another_write(rerun, tmp_path):
    (mocks := tmp_path / "mocks.toml").write_text('[[mock]]\nstep = "ping"\noutput = {}\n')
    result = rerun(model=before("look_up", Do("ping")), only="t5", mocks=mocks)
    assert "recorded only after other writes" in reasons(result, "undecided")[0]


def test_a_mock_never_overrules_the_recording(rerun, tmp_path):
    (mocks := tmp_path / "m.toml").write_text('[[mock]]\nstep = "look_up"\noutput = {price = 1}\n')
    result = rerun(only="t5", mocks=mocks)
    assert result.runs.select("outcome", "mocked").rows() == [("kept", 0)]


def test_other_prose_is_undecided_until_it_is_declared_free(rerun, tmp_path):
    tasks = record(tmp_path / "tasks", numbers=[5], agent=notifying("Dear customer, it is ready."))
    other = notifying("您好，您的订单已经备好。")
    assert "name it as free text" in reasons(rerun(None, other, tasks=tasks), "undecided")[0]
    assert rerun(None, other, tasks=tasks, free_text="notify.to").wins["kept"] == 1
    assert rerun(None, notifying(""), tasks=tasks, free_text="notify.to").wins["broke"] == 1


def test_masked_work_matches_nothing(rerun, tmp_path):
    tasks = record(tmp_path / "tasks", numbers=[5], agent=notifying("sk-" + "a1B2" * 12))
    result = rerun(None, notifying("sk-" + "c3D4" * 12), tasks=tasks)
    assert "masked" in reasons(result, "undecided")[0]


def test_a_persons_consent_is_not_borrowed(rerun, tmp_path):
    asking = before("draft", Do("approve", {"amount": 30}))
    tasks = record(tmp_path / "tasks", numbers=[5], agent=asking)
    assert rerun(None, asking, tasks=tasks).wins["kept"] == 1
    assert "did not put `approve` to a person" in reasons(rerun(tasks=tasks), "undecided")[0]


@pytest.mark.parametrize(
    ("holds", "outcome"), [(None, "undecided"), (True, "kept"), (False, "broke")]
)
def test_an_old_review_is_not_borrowed(rerun, tmp_path, holds, outcome):
    class Reviewer:
        name = "reviewer"

        def reply(self, about, prompt, schema):
            return Reply({"holds": holds})

    reviewed = desk(contract='[criteria.fair]\nlevel = "L4"\ntext = "Fair."\nreviewer = "peer"')
    tasks = record(tmp_path / "tasks", reviewed, numbers=[5])
    result = rerun(reviewed, tasks=tasks, reviewer=None if holds is None else Reviewer())
    assert outcomes(result) == {("t5", 1): outcome}


def test_a_failure_is_judged_by_its_correction_or_not_at_all(rerun, tmp_path):
    tasks = record(tmp_path / "tasks", numbers=[4, 5])
    tasks.signal("t4", "failure", corrections={"draft": {"amount": 42}})
    tasks.signal("t5", "failure", reason="The customer complained.")
    judged = outcomes(rerun(desk(HARMFUL), tasks=tasks))
    assert judged == {("t4", 1): "fixed", ("t5", 1): "undecided"}
    assert outcomes(rerun(tasks=tasks))["t4", 1] == "failing"


def test_its_tasks_are_marked_and_never_pass_for_history(mended, history):
    made = mended.dataset.tasks()
    assert set(made["task"]) == set(mended.runs["counterfactual"]) and made.height == 10
    assert set(made["source"]) == {"counterfactual"} and "win" not in made["label"]
    assert not mended.dataset.frame()["learnable"].any()
    assert lab.Dataset.open(history.path).version == history.version
    assert "drafts shop.order" in str(mended.timeline("t0"))
    for use in (
        lambda tasks: lab.replay(tasks, desk(), desk()),
        lambda tasks: lab.compare(tasks, by="llm"),
        lambda tasks: lab.rerun(tasks, desk(), clerk, out=mended.folder / "again"),
    ):
        with pytest.raises(lab.LabError, match="counterfactual"):
            use(mended.dataset)


def test_running_again_adds_only_what_is_new(rerun):
    sizes = [len(rerun(a, only="t5").dataset.task_ids()) for a in (desk(), desk(), desk(HARMFUL))]
    assert sizes == [1, 1, 2]


def test_recorded_tasks_in_the_way_are_left_alone(rerun, tmp_path):
    record(tmp_path / "rerun" / "counterfactual", numbers=[5])
    with pytest.raises(lab.LabError, match="holds recorded tasks"):
        rerun()


def test_a_flow_runs_again_with_its_events_people_and_evidence(tmp_path):
    activity = EXAMPLES / "reconciliation" / "baseline"
    tasks = lab.simulate(activity, tasks=12, seed=1, into=tmp_path / "tasks").dataset

    class Explains:
        name = "explains"

        def reply(self, about, prompt, schema):
            return Reply({"cause": "timing", "note": "It is a matter of timing."})

    free = ["accounts.sheet.note", "sheet.note"]
    result = lab.rerun(tasks, activity, Explains(), out=tmp_path / "r", free_text=free, track=False)
    causes = {
        task: {
            e.detail["cause"]
            for e in tasks.entries(task)
            if (e.name, e.status) == ("explain", "ok")
        }
        for task in tasks.task_ids()
    }
    wins = [trial for trial in result.trials if (trial.label, trial.attempt) == ("win", 1)]
    assert {trial.outcome for trial in wins} == {"kept", "undecided"}
    # The accountant answered for the cause that was shown, and for no other.
    assert all((t.outcome == "kept") == (causes[t.task] <= {"timing"}) for t in wins)
    assert not result.failures["fixed"]
    # Rework starts after `explain`, so it shows nothing of that step.
    (reworked,) = {t.exercised for t in result.trials if t.attempt == 2 and t.task.endswith("-5")}
    assert "`explain` was done" in wins[0].exercised and "`explain` was done" not in reworked
