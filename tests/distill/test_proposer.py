import json

import pytest

import lab
from lab.activity.provenance import mined_from
from lab.llm import Door
from tests.distill.planted import history


def proposing(*increments, **fields):
    return {
        "proposals": [{"statement": "A rule.", "increments": [e], **fields} for e in increments]
    }


def require(condition):
    return {"kind": "require", "step": "refund", "condition": condition}


def distill(server, tasks, baseline, **options):
    door = Door(api_base=server.url, retries=0)
    return lab.distill(tasks, baseline, model="openai/test", door=door, **options)


def by_llm(result):
    return [each for each in result.proposals if each.kind == "llm"]


def test_it_revises_from_what_the_check_and_the_replay_say(server, refunds, tmp_path):
    tasks, baseline = refunds
    (tmp_path / "policy.md").write_text("\ufeff退款不得超过 600。", encoding="utf-8")
    server.script(
        proposing(require("arg.amount <= 600")),
        f"Here:\n```json\n{json.dumps(proposing(require('args.amount <= 100')))}\n```",
        proposing(require("not(args.amount > 600)")),
    )
    result = distill(server, tasks, baseline, policy=tmp_path / "policy.md")
    first, second, third = (request["messages"][-1]["content"] for request in server.requests)
    assert "# The policy\n退款不得超过 600。" in first
    assert "did you mean `args`" in second
    assert "a win is lost" in third
    assert "(240 groups)" in third
    (proposal,) = by_llm(result)
    assert proposal.held_out == result.held_out


def test_it_never_sees_the_groups_held_out(server, refunds):
    tasks, baseline = refunds
    server.script(proposing(require("args.amount <= 100")))
    result = distill(server, tasks, baseline, rounds=2)
    (proposal,) = by_llm(result)
    assert not proposal.recommended
    assert proposal.lesson is None
    unseen = tasks.select(
        task=sorted({*tasks.task_ids()} - {*mined_from(baseline, result.candidate)})
    )
    orders = set(unseen.frame()["detail"].str.extract(r"(ORD-\d+)").drop_nulls())
    sent = json.dumps(server.requests)
    assert len(server.requests) == 2
    assert "ORD-" in sent
    assert not any(order in sent for order in orders)


def test_a_rule_that_the_search_cannot_write_is_recommended(server, tmp_path, refunds):
    tasks = history(tmp_path / "tasks", 300, [lambda task: task["weight"] % 7 == 0])
    server.script(proposing(require("modulo(results[1].output.weight, 7) != 0")))
    result = distill(server, tasks, refunds[1])
    assert [each.kind for each in result.recommended] == ["llm"]
    assert result.lessons[0].source.model == "openai/test"
    assert lab.replay(tasks, refunds[1], result.candidate, gate=result.policy).gate == "pass"


def test_a_skill_edit_cites_its_comments_and_waits_for_evidence(server, quotation):
    tasks, baseline = quotation
    tasks = tasks.select(task=tasks.task_ids()[:30])
    text = baseline.files["skills/pricing-a-quote/SKILL.md"].decode() + "\nMind the margin.\n"
    skill = {"kind": "set_skill", "name": "pricing-a-quote", "files": {"SKILL.md": text}}
    wider = {"kind": "set_parameter", "name": "max_calls", "value": 99}
    server.script(proposing(skill, wider, comments=[1]))
    result = distill(server, tasks, baseline, rounds=1, hold_out=0)
    assert "# What people said\n1. " in server.requests[0]["messages"][-1]["content"]
    edit, widening = by_llm(result)
    assert edit.objections[0].startswith("replay cannot judge it")
    assert list(edit.increments[0]["assets"]) == ["references/worked-example.md"]
    assert next(each for each in result.lessons if each.id == edit.lesson).layer == "method"
    assert "widen the activity's authority" in widening.objections[0]
    assert (
        result.candidate.skills["pricing-a-quote"].hash == baseline.skills["pricing-a-quote"].hash
    )


@pytest.mark.parametrize("reply", ["I cannot.", {"proposals": [7, {"increments": [{}]}]}])
def test_an_unreadable_reply_is_told_and_costs_nothing_else(server, refunds, reply):
    server.script(reply)
    result = distill(server, *refunds, rounds=1)
    assert result.notes[0].startswith("openai/test: ")
    assert [each.kind for each in result.recommended] == ["precondition"]
