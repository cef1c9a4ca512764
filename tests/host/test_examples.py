"""The shipped examples, from their simulation to the gate."""

import polars as pl
import pytest
from lxml import etree

import lab
from lab.api.runs import audit
from tests.host.kit import EXAMPLES
from tests.host.reproduction import recorded_and_replayed

BASELINES = ["quotation/baseline", "reconciliation/baseline"]
CHANGED = ["quotation/candidate", "quotation/overreach", "reconciliation/candidate"]


def changes(dataset, example, candidate):
    models = (lab.Activity.load(EXAMPLES / example / name) for name in ("baseline", candidate))
    result = lab.replay(dataset, *models)
    return result, dict(result.attempts["change"].value_counts().iter_rows())


@pytest.mark.parametrize("example", BASELINES + CHANGED)
def test_replay_reproduces_every_transition_and_evaluation(example, simulated):
    dataset = simulated(example) if example in BASELINES else simulated(example, 60)
    recorded, replayed = recorded_and_replayed(dataset, lab.Activity.load(EXAMPLES / example))
    assert len(recorded) > 600
    assert replayed == recorded


@pytest.mark.parametrize("example", ["quotation", "reconciliation"])
def test_the_candidate_passes_and_leaves_failures_that_no_rule_reaches(example, simulated):
    result, counts = changes(simulated(f"{example}/baseline"), example, "candidate")
    assert result.gate == "pass"
    assert counts.keys() == {"kept", "caught", "missed"}
    assert 0.3 < counts["caught"] / (counts["caught"] + counts["missed"]) < 0.9


def test_overreach_catches_more_and_loses_wins(simulated):
    dataset = simulated("quotation/baseline")
    result, counts = changes(dataset, "quotation", "overreach")
    assert result.gate == "fail"
    assert counts["lost"] > 0
    assert counts["caught"] > changes(dataset, "quotation", "candidate")[1]["caught"]


def test_quotation_tasks_are_distinct_and_hold_every_kind_of_history(simulated):
    entries = simulated("quotation/baseline").scan().collect()
    assert set(entries.select("type", "status").iter_rows()) >= {
        *[("request", "refused"), ("submit", "refused"), ("result", "failed"), ("call", "allowed")],
        *[
            ("verdict", "rejected"),
            ("control", "stop"),
            ("end", "terminated"),
            ("signal", "failure"),
        ],
    }
    assert entries.filter(type="start")["detail"].is_unique().all()
    assert entries["source"].unique().to_list() == ["synthetic"]


def test_an_evaluation_records_a_decisions_inputs_and_rules(simulated):
    dataset = simulated("quotation/baseline")
    entries = dataset.entries(dataset.task_ids()[0])
    found = next(e for e in entries if (e.type, e.name) == ("evaluation", "draft_quote"))
    assert found.detail["inputs"]["input.data.quantity"] == entries[0].detail["data"]["quantity"]
    assert len(found.detail["rules_hit"]["Discount cap"]) == 1
    assert found.envelope.position == "Price, Qualify"


def test_the_candidate_asks_people_less(simulated):
    steps = simulated("quotation/candidate", 60).scan().filter(pl.col("name") == "waive_freight")
    assert {"call", "answer", "request", "result"} <= set(steps.collect()["type"])


@pytest.mark.parametrize("example", BASELINES)
def test_the_hosts_memories_pass_the_audit(example, simulated):
    found = audit(simulated(example))
    assert (found.breaches, found.checked["G08"]) == ([], 300)


@pytest.mark.parametrize("example", CHANGED)
def test_versions_differ_only_in_their_model(example):
    one, other = (lab.Activity.load(EXAMPLES / example / name) for name in (".", "../baseline"))
    differing = {name for name in one.files | other.files if one.files[name] != other.files[name]}
    assert differing <= {"activity.toml", "rules.dmn", "flow.toml", "manual.md"}


def test_the_models_are_valid_against_their_schemas(corpora):
    schemas = {".cmmn": "cmmn/xsd/CMMN11.xsd", ".dmn": "dmn-tck/xsd/DMN15.xsd"}
    for suffix, schema in schemas.items():
        valid = etree.XMLSchema(file=str(corpora / schema))
        files = [
            f for example in BASELINES + CHANGED for f in (EXAMPLES / example).glob(f"*{suffix}")
        ]
        assert len(files) >= 3
        for file in files:
            valid.assertValid(etree.parse(file))
