"""A release needs a named person, and a passing gate of this candidate against the live version."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import lab
from lab.tracking.logbook import Logbook
from tests.tracking.kit import (
    ALSO_SAFE,
    BASE,
    SAFE,
    STRICT,
    artifact,
    capped,
    edit,
    gate,
    live,
    mined,
    mlflow_client,
    release,
    runs_of,
)

pytestmark = pytest.mark.usefixtures("project")


def refused(proposal, why, error=lab.ReleaseError):
    before = live()
    with pytest.raises(error, match=why):
        lab.approve(proposal.id, by="the owner")
    assert live() == before


def test_a_proposal_goes_from_candidate_to_released(cli):
    SAFE.save("safe")
    made = json.loads(cli("proposal", "create", "safe", "--must-catch", "bad", "--json").out)
    id = made["id"]
    assert made["status"] == "candidate"
    assert "no gate has replayed" in cli("proposal", "show", id).out
    assert cli("proposal", "approve", id, "--by", "张三").code == 2

    capped(1).save("safe", force=True)  # the proposal holds its own copy
    assert cli("proposal", "replay", id, "tasks", "--out", "out", "--no-report").code == 0
    assert f"{id}  shop      replaying" in cli("proposal", "list").out
    assert "It can be approved" in cli("proposal", "show", id).out
    assert cli("proposal", "approve", id).code == 2
    assert "named person" in cli("proposal", "approve", id, "--by", " - ").err

    done = cli("proposal", "approve", id.lower(), "--by", "张三", "--reason", "折扣太高")
    assert done.code == 0
    assert "released as shop@2 by 张三" in done.out
    assert lab.open_activity("shop@live").files == SAFE.files
    shown = json.loads(cli("proposal", "show", id, "--json").out)
    assert (shown["status"], shown["decision"]["reason"]) == ("released", "折扣太高")
    assert shown["decision"]["gate"] == runs_of("gates")[0].info.run_id
    assert runs_of("proposals")[0].data.tags["status"] == "released"
    for verb in ("approve", "reject"):
        assert "already released" in cli("proposal", verb, id, "--by", "李四").err


def test_only_the_latest_gate_of_exactly_this_pair_allows():
    proposal = lab.propose(SAFE)
    assert gate(ALSO_SAFE)
    assert gate(SAFE, baseline=ALSO_SAFE)
    assert lab.replay("tasks", BASE, SAFE)
    refused(proposal, "no gate has replayed")
    assert gate(SAFE)
    assert gate(SAFE, min_wins=100).gate == "inconclusive"
    refused(proposal, "is inconclusive")
    assert gate(SAFE, min_caught=2).gate == "fail"
    refused(proposal, "fails")
    mlflow_client().delete_run(runs_of("gates")[-1].info.run_id)
    refused(proposal, "is deleted")


def test_a_gate_that_was_cut_off_allows_nothing():
    proposal = lab.propose(SAFE)
    assert gate(SAFE)
    mlflow_client().update_run(runs_of("gates")[0].info.run_id, status="RUNNING")
    refused(proposal, "is unfinished")


def test_a_proposal_is_stale_once_another_version_is_live():
    proposal = lab.propose(ALSO_SAFE)
    assert gate(ALSO_SAFE)
    release(SAFE)
    assert lab.dossier(proposal.id).proposal.is_stale
    refused(proposal, "is stale")
    with pytest.raises(lab.ReleaseError, match="is stale"):
        lab.replay_proposal(proposal.id, "tasks", out="out")
    lab.retire("shop@live", by="the owner")
    refused(proposal, "no version is live")


def test_altered_records_are_refused():
    proposal = lab.propose(STRICT, must_catch=["bad"])
    assert gate(STRICT).gate == "fail"
    run = runs_of("gates")[0].info.run_id
    mlflow_client().set_tag(proposal.run, "status", "released")
    assert lab.proposals()[0].status != "released"
    for file, old, new in (
        (artifact("gates", run, "record/verdict.json"), '"gate": "fail"', '"gate": "pass"'),
        (artifact("proposals", proposal.run, "candidate/case.cmmn"), "= 10", "= 99"),
        (artifact("proposals", proposal.run, "proposal.json"), '"bad"', ""),
    ):
        kept = file.read_bytes()
        edit(file, old, new)
        refused(proposal, "was altered", lab.TrackingError)
        file.write_bytes(kept)


def test_an_altered_version_or_history_is_never_loaded():
    edit(
        artifact("library", lab.lineage("shop").events[0].stored.run, "activity/manual.md"), "S", ""
    )
    with pytest.raises(lab.TrackingError, match="`shop@1` was altered"):
        lab.open_activity("shop@live")
    with closing(sqlite3.connect("runs/mlflow.db")) as database, database:
        database.execute("UPDATE params SET value = replace(value, 'the owner', 'another')")
    with pytest.raises(lab.TrackingError, match="history of `shop` was altered"):
        lab.lineage("shop")


def test_the_tasks_that_a_proposal_cites_bind_every_way_in():
    cited = lab.propose(SAFE, must_catch=["rude"])
    assert gate(SAFE)
    refused(cited, "not held to catch 1 task")
    refused(lab.propose(SAFE), "not held to catch 1 task")
    with pytest.raises(lab.ReleaseError, match="not held to catch"):
        lab.install(SAFE, by="the owner", activate=True)
    result = lab.replay_proposal(cited.id, "tasks", out="out", report=False)
    assert [reason.code for reason in result.reasons] == ["must_catch"]


def test_dropping_the_provenance_does_not_make_mined_wins_count():
    assert gate(mined(SAFE, *(f"w{n}" for n in range(10)))).gate == "inconclusive"
    assert gate(SAFE)
    refused(lab.propose(SAFE), "did not know of 10 tasks")


def test_of_two_racing_approvals_one_wins(monkeypatch):
    proposals = [lab.propose(SAFE), lab.propose(ALSO_SAFE)]
    assert gate(SAFE)
    assert gate(ALSO_SAFE)
    both_have_decided, claim = threading.Barrier(2, timeout=60), Logbook._claim

    def claim_together(*arguments):
        both_have_decided.wait()
        return claim(*arguments)

    monkeypatch.setattr(Logbook, "_claim", claim_together)
    with ThreadPoolExecutor(2) as pool:
        races = [pool.submit(lab.approve, each.id, by="the owner") for each in proposals]
    (winner,) = (race.result() for race in races if not race.exception())
    (loss,) = (race.exception() for race in races if race.exception())
    assert "is stale" in str(loss)
    assert [version.hash for version in lab.versions("shop")] == [BASE.hash, winner.candidate]


def test_bad_requests_name_their_cause(cli):
    id = lab.propose(SAFE).id
    assert lab.propose(SAFE).id == id
    assert f"did you mean `{id}`" in cli("proposal", "show", id[:-1]).err
    assert "there is no proposal" in cli("proposal", "show", "' or 1=1").err
    assert "is no status" in cli("proposal", "list", "--status", "open").err
    assert "nothing to propose" in cli("proposal", "create", "shop@1").err
    assert (
        "at most 2,000" in cli("proposal", "reject", id, "--by", "a", "--reason", "长" * 2001).err
    )
    assert cli("proposal", "reject", id, "--by", "a", "--reason", "长" * 2000).code == 0
