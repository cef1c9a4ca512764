"""A pass that a lenient gate file or a choice of tasks bought releases nothing by itself."""

import json
import re
import shutil

import pytest

import lab
from lab.host import Do, Submit, Write
from lab.report.package.summary import summary
from tests.evals.shadow.kit import doubling, reply, sums, write_skill
from tests.llm.server import Server
from tests.tracking.kit import BASE, SAFE, STRICT, capped, gate, live, mlflow_client, runs_of
from tests.workbench.shop import order, wins

pytestmark = pytest.mark.usefixtures("project")

PLAIN = [f"w{n}" for n in range(22)]


def reservations(candidate):
    """Checks too that they stop an approval, or that nothing else does."""
    proposal = lab.propose(candidate)
    dossier = lab.dossier(proposal.id)
    assert dossier.obstacle is None
    if dossier.reservations:
        with pytest.raises(lab.ReleaseError, match=dossier.waiver):
            lab.approve(proposal.id, by="the owner")
    return "\n".join(dossier.reservations)


def append(path, *runs):
    lab.Dataset.writer(path).append([row for run in runs for row in run.rows])
    return path


def test_a_person_waives_what_a_lenient_gate_file_allowed(cli):
    assert gate(STRICT, max_lost=5)
    id = lab.propose(STRICT).id
    approve = ("proposal", "approve", id, "--by", "the owner")
    stopped = cli(*approve)
    assert stopped.code == 2
    assert "It loses 1 win" in stopped.err
    waiver = re.search(r"W-\w+", stopped.err)[0]
    assert waiver in cli("proposal", "show", id).out
    assert "needs a reason" in cli(*approve, "--waive", waiver).err
    assert "is not the id" in cli(*approve, "--waive", "yes", "--reason", "known").err
    assert (
        "It loses 1 win"
        in cli("activity", "install", "out/models/" + STRICT.hash[:12], "--by", "a").err
    )
    assert live() == 1

    assert cli(*approve, "--waive", waiver, "--reason", "known").code == 0
    assert "waived: It loses 1 win" in cli("activity", "lineage", "shop").out
    assert json.loads(cli("proposal", "show", id, "--json").out)["reservations"]


def test_a_waiver_lapses_when_the_gate_finds_more():
    assert gate(STRICT, max_lost=5)
    id = lab.propose(STRICT).id
    waiver = lab.dossier(id).waiver
    assert gate(STRICT, append("tasks", order(BASE, "later", 12)), max_lost=5)
    with pytest.raises(lab.ReleaseError, match="is not the id"):
        lab.approve(id, by="the owner", waive=waiver, reason="known")


def test_lower_thresholds_count_only_where_they_decided():
    assert gate(SAFE, max_lost=5, min_wins=1)
    assert reservations(SAFE) == ""
    assert gate(SAFE, append("few", *wins(BASE, 3)), min_wins=1)
    assert "replay judged 3, and the gate needs 20" in reservations(SAFE)


def test_what_an_earlier_gate_asked_for_is_not_dropped_silently():
    assert not gate(SAFE, min_wins=100, min_caught=2, must_catch=["rude"])
    assert gate(SAFE)
    found = reservations(SAFE)
    assert "an earlier gate's was 100" in found
    assert "an earlier gate asked for 2" in found
    assert "such as rude" in found


def test_the_gate_of_the_live_version_sets_the_standard():
    assert gate(SAFE, min_wins=23)
    lab.install(SAFE, by="the owner", activate=True)
    assert gate(next_one := capped(18, SAFE), baseline=SAFE)
    assert "an earlier gate's was 23" in reservations(next_one)


def test_a_selection_cannot_hide_a_lost_win():
    chosen = lab.Dataset.open("tasks").select(task=PLAIN)
    assert gate(STRICT, chosen)
    assert gate(SAFE, chosen)
    assert "one of generous (lost)" in reservations(STRICT)
    assert reservations(SAFE) == ""
    shutil.rmtree("tasks")
    assert "left out 3 scored attempts" in reservations(SAFE)


def test_tasks_recorded_since_the_gate_count():
    old = lab.Dataset.open("tasks")
    assert gate(SAFE)
    append("tasks", order(BASE, "plain", 5))
    assert reservations(SAFE) == ""
    append("tasks", order(BASE, "later", 22))
    assert "one of later (lost)" in reservations(SAFE)
    assert gate(SAFE, old)
    assert "one of later (lost)" in reservations(SAFE)


def test_another_dataset_does_not_answer_a_failed_gate_even_if_that_is_deleted():
    assert not gate(STRICT)
    mlflow_client().delete_run(runs_of("gates")[0].info.run_id)
    assert gate(STRICT, append("others", *wins(BASE)))
    assert "does not answer what an earlier gate found" in reservations(STRICT)


@pytest.mark.parametrize("remedy", ["accept", "relabel"])
def test_the_gates_own_remedies_need_no_waiver(remedy):
    (finding,) = gate(STRICT).concerns["id"]
    if remedy == "accept":
        assert gate(STRICT, accept=[{"id": finding, "by": "the owner", "reason": "too generous"}])
        append("tasks", order(BASE, "plain", 5))
    else:
        lab.Dataset.open("tasks").signal("generous", "failure")
        assert gate(STRICT)
    assert lab.approve(lab.propose(STRICT).id, by="the owner").decision.waived == ()


def test_a_rerun_that_broke_a_win_cannot_be_withheld():
    def careless(context):
        drafting = Do("draft", {"discount": 9}, (Write("sales.order", {"discount": 9}),))
        return drafting if context.turn == 1 else Submit()

    assert lab.rerun("tasks", SAFE, careless, out="rerun", sample=2).gate == "fail"
    assert gate(SAFE)
    assert "A win broke in a re-run" in reservations(SAFE)


def test_a_skill_is_released_on_an_eval_and_a_failed_one_cannot_be_withheld(tmp_path):
    candidate = BASE.set_skill(write_skill(tmp_path))
    (tmp_path / "evals.json").write_text(json.dumps({"evals": sums(20)}))

    def evaluate(model, answer, **options):
        with Server(lambda request: json.dumps(answer(request))) as server:
            named = f"{model}@{server.url}"
            return lab.eval_skill(tmp_path / "evals.json", candidate, named, out=model, **options)

    passed = evaluate("large", doubling)
    result = lab.gate("tasks", BASE, candidate, out="out", evidence=passed, report=False)
    assert result and "on large: 20 of 20 pass" in summary(result, None).decode()
    assert not reservations(candidate)
    assert evaluate("small", lambda _: reply("no"), cases=0).gate == "fail"
    assert "`helper` failed an eval on small" in reservations(candidate)
    id = lab.propose(candidate).id
    lab.approve(id, by="the owner", waive=lab.dossier(id).waiver, reason="We run the large one.")
    assert "helper" in lab.open_activity("shop@live").skills


def test_a_rejection_follows_its_candidate():
    assert gate(SAFE)
    rejected = lab.reject(lab.propose(SAFE, must_catch=["bad"]).id, by="李四")
    with pytest.raises(lab.ReleaseError, match="already rejected by 李四"):
        lab.approve(rejected.id, by="the owner")
    mlflow_client().delete_run(rejected.run)
    assert "李四 rejected this very candidate" in reservations(SAFE)
    with pytest.raises(lab.ReleaseError, match="李四 rejected"):
        lab.install(SAFE, by="the owner")
