"""What a re-run settles in the gate, and all that it must not."""

import json
import shutil

import pytest

import lab
from lab.host import Do, UseSkill
from lab.llm import LlmError
from lab.workbench import Acceptance
from tests.evals.rerun.desk import (
    BASELINE,
    HARMFUL,
    MENDED,
    ORDERS,
    clerk,
    desk,
    record,
    swerving,
)
from tests.host.kit import EXAMPLES


@pytest.fixture
def gate(history):
    def run(*evidence, candidate=None, tasks=history, **policy):
        gate = lab.GatePolicy(**{"min_wins": 4} | policy)
        return lab.replay(tasks, desk(), candidate or desk(MENDED), gate=gate, evidence=evidence)

    return run


def codes(result):
    return [reason.code for reason in result.reasons]


def only_in(task, action):
    return swerving(lambda _, context: context.task == task and action(context))


def test_a_skill_edit_passes_only_with_a_rerun(gate, mended):
    alone, backed = gate(), gate(mended)
    assert codes(alone) == ["unjudged"] and "lab rerun" in alone.reasons[0].remedy
    assert backed.gate == "pass"
    assert [(each.status, each.count) for each in backed.differences] == [("settled", ORDERS)]
    assert backed.verdict["evidence"][0]["settles"] == (backed.differences[0].id,)


def test_a_win_lost_in_a_rerun_fails_even_outside_the_gates_selection(gate, rerun, history):
    harmful = desk(HARMFUL)
    evidence = rerun(harmful, only="t5")
    others = history.select(task=["t2", "t3", "t4", "t6"])
    for tasks in (history, others):
        result = gate(evidence, candidate=harmful, tasks=tasks)
        assert result.gate == "fail" and "rerun_lost" in codes(result)


def test_a_good_rerun_does_not_make_up_for_a_bad_one(gate, mended, rerun):
    astray = swerving(lambda a, _: getattr(a, "step", "") == "notify" and Do("notify", {"to": "x"}))
    bad = rerun(desk(MENDED), astray, only="t5")
    assert codes(gate(mended, bad)) == ["rerun_lost"]
    accept = [Acceptance(id=gate(mended, bad).setbacks[0].id, by="the owner", reason="Right too.")]
    assert gate(mended, bad, accept=accept).gate == "pass"
    assert codes(gate(mended, bad, accept=accept, min_wins=ORDERS)) == ["unjudged"]


def test_an_undecided_win_is_inconclusive(gate, rerun):
    evidence = rerun(desk(MENDED), only_in("t5", lambda context: Do("ping")))
    assert evidence.wins["kept"] == ORDERS - 1
    assert codes(gate(evidence)) == ["rerun_undecided"]


def test_a_providers_error_is_inconclusive_even_on_a_failure(gate, rerun):
    def fails_first_attempt(context):
        if not any(entry.type == "verdict" for entry in context.window):
            raise LlmError("the model gave no answer: 500")

    evidence = rerun(desk(MENDED), only_in("t0", fails_first_attempt))
    assert (evidence.wins["kept"], evidence.failures["error"]) == (ORDERS, 1)
    assert codes(gate(evidence)) == ["provider_error"]
    assert evidence.standings.table.select("rate", "undecided").rows() == [(1, 1)]


def test_too_few_wins_settle_nothing_however_often_they_are_run(gate, rerun):
    options = {"activity": desk(MENDED), "sample": 3}
    evidence = rerun(**options, repeats=2), rerun(**options, out="again")
    result = gate(*evidence)
    assert codes(result) == ["unjudged"] and "(3 so far)" in result.reasons[0].remedy
    assert gate(rerun(desk(MENDED), sample=4)).gate == "pass"


def test_picked_wins_settle_nothing(gate, rerun, history):
    (first,) = rerun(sample=1).runs.filter(label="win")["task"]
    picked = rerun(desk(MENDED), only=[task for task in history.task_ids() if task != first])
    assert picked.wins["kept"] == ORDERS - 1
    result = gate(picked)
    assert codes(result) == ["unjudged"] and f"left out `{first}`" in result.reasons[0].remedy
    assert gate(picked, rerun(desk(MENDED), only=first, out="rest")).gate == "pass"


def test_a_fork_after_the_start_settles_nothing(gate, rerun, history):
    one = history.select(task="t5")
    assert gate(rerun(desk(MENDED), only="t5"), tasks=one, min_wins=1).gate == "pass"
    late = rerun(desk(MENDED), only="t5", start=history.entries("t5")[-12].seq - 12)
    assert late.wins["kept"] == 1
    assert codes(gate(late, tasks=one, min_wins=1)) == ["unjudged"]


def test_wins_kept_without_the_skill_say_nothing_of_it(gate, rerun):
    def by_habit(context):
        context.loaded = {"pricing": BASELINE}
        return clerk(context)

    evidence = rerun(desk(HARMFUL), by_habit)
    assert evidence.wins["kept"] == ORDERS
    assert codes(gate(evidence, candidate=desk(HARMFUL))) == ["unjudged"]


def test_a_reference_counts_only_where_it_was_read(gate, rerun):
    candidate = desk(files={"skills/pricing/references/gifts.md": "Wrap them."})
    reads = swerving(
        lambda _, context: len(context.loaded) == 1 and UseSkill("pricing", "references/gifts.md")
    )
    assert codes(gate(rerun(candidate), candidate=candidate)) == ["unjudged"]
    assert gate(rerun(candidate, reads), candidate=candidate).gate == "pass"


def test_a_rerun_never_settles_authority_or_limits(gate, rerun):
    candidate = desk(MENDED, contract="[harness]\nmax_turns = 500")
    result = gate(rerun(candidate), candidate=candidate)
    assert codes(result) == ["unjudged"] and "max_turns" in result.reasons[0].text


def test_a_rerun_of_another_version_is_refused(gate, mended):
    with pytest.raises(lab.LabError, match="this re-run is of the version"):
        gate(mended, candidate=desk(MENDED + " Be kind."))


@pytest.mark.parametrize(
    ("recorded", "message"),
    [({"prices": 11}, "holds another recording of"), ({"numbers": [5]}, "lacks `t0`")],
)
def test_a_rerun_of_other_tasks_is_refused(gate, mended, tmp_path, recorded, message):
    with pytest.raises(lab.LabError, match=message):
        gate(mended, tasks=record(tmp_path / "other", **recorded))


def test_wins_disputed_or_recorded_since_do_not_count(gate, mended, history, tmp_path):
    shutil.copytree(history.path, tmp_path / "moved")
    tasks = lab.Dataset.open(tmp_path / "moved")
    assert gate(mended, tasks=tasks, min_wins=ORDERS).gate == "pass"
    tasks.signal("t5", "failure")
    assert "unjudged" in codes(gate(mended, tasks=tasks, min_wins=ORDERS))
    assert gate(mended, tasks=tasks).gate == "pass"
    grown = record(tasks.path, numbers=range(ORDERS, 3 * ORDERS))
    assert codes(gate(mended, tasks=grown)) == ["unjudged"]


def test_edited_evidence_is_refused(gate, rerun):
    file = rerun(desk(HARMFUL)).folder / "rerun.json"
    text = file.read_text("utf-8")
    document = json.loads(text)
    kept = [run for run in document["runs"] if run["outcome"] != "broke"]
    edits = [
        text.replace('"outcome": "broke"', '"outcome": "kept"'),
        json.dumps(document | {"runs": kept}),
        json.dumps({key: value for key, value in document.items() if key != "seal"}),
    ]
    for edited in edits:
        file.write_text(edited, "utf-8")
        with pytest.raises(lab.LabError, match="edited after it was written"):
            gate(file.parent, candidate=desk(HARMFUL))
    file.write_text(text[: len(text) // 2], "utf-8")
    with pytest.raises(lab.LabError, match="not the result of a re-run"):
        gate(file.parent, candidate=desk(HARMFUL))
    file.write_text(json.dumps(document, sort_keys=True, indent=1), "utf-8-sig", newline="\r\n")
    assert "rerun_lost" in codes(gate(file.parent, candidate=desk(HARMFUL)))


def test_a_rerun_that_breaks_off_leaves_no_older_result_behind(gate, rerun):
    def interrupted(context):
        raise KeyboardInterrupt

    folder = rerun(desk(MENDED)).folder
    with pytest.raises(KeyboardInterrupt):
        rerun(desk(MENDED), interrupted)
    with pytest.raises(lab.LabError, match="no finished re-run or eval"):
        gate(folder)


def test_a_changed_prompt_needs_wins_in_which_the_model_answered_it(tmp_path):
    baseline = lab.Activity.load(EXAMPLES / "reconciliation" / "baseline")
    candidate = baseline.change_step("explain", template="Why {{difference}}? {{replies}}")
    tasks = lab.simulate(baseline, tasks=8, seed=1, into=tmp_path / "tasks").dataset
    evidence = lab.rerun(tasks, candidate, out=tmp_path / "rerun", track=False)
    assert evidence.wins["kept"] and evidence.wins["undecided"]
    result = lab.replay(
        tasks, baseline, candidate, gate=lab.GatePolicy(min_wins=1), evidence=evidence
    )
    assert codes(result) == ["rerun_undecided", "unjudged"]


def test_a_skill_is_released_through_a_proposal(store, tmp_path):
    tasks, out = record(tmp_path / "tasks", numbers=range(20)), tmp_path / "gate"
    lab.install(desk(), by="the owner")
    proposal = lab.propose(desk(MENDED))
    assert lab.replay_proposal(proposal.id, tasks, out=out).gate == "inconclusive"
    with pytest.raises(lab.ReleaseError, match="inconclusive"):
        lab.approve(proposal.id, by="the owner")
    evidence = lab.rerun(tasks, lab.dossier(proposal.id).candidate, clerk, out=tmp_path / "rerun")
    assert lab.replay_proposal(proposal.id, tasks, out=out, evidence=evidence).gate == "pass"
    lab.approve(proposal.id, by="the owner")
    assert lab.open_activity("订单@live").skills["pricing"].body == MENDED
