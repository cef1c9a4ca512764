"""What the tested model sees, and how its first answer is graded."""

import json

import pytest

import lab
from tests.evals.shadow.kit import ACK, ask, reply, silence, write_skill
from tests.llm.server import Reply

EVENT = {"fixture": {"text": "你好"}}
ANY = EVENT | {"max_questions": 9}
READ = {"action": "read_skill_file", "payload": {"path": "references/规则.md"}}


@pytest.mark.parametrize(
    ("checks", "right", "wrong"),
    [
        ({"expected_action": "ack"}, ACK, reply("收到")),
        ({"expected_action": ["ask", "ack"]}, ask("?"), reply("?")),
        ({"text_pattern": "附件|文件"}, ask("文件呢"), ask("什么") | {"rationale": "文件"}),
        ({"text_pattern": ".*"}, reply("a"), silence("no_value")),
        ({"text_pattern": r"(?=[\s\S]*甲)(?=[\s\S]*乙)"}, reply("乙\n甲"), reply("甲")),
        ({"text_pattern": r"\b4\b"}, reply("等于4。"), reply("等于44。")),
        ({"text_pattern": r"^\d$"}, reply("4"), reply("４")),
        ({"text_pattern": "^4$"}, reply("4"), reply("4\n")),
        ({"text_pattern": "/^a.b/is"}, reply("A\nB"), reply("AB")),
        ({"text_pattern": r"(?<x>[^])\k<x>\u{1F600}"}, reply("好好😀"), reply("你好😀")),
        ({"forbidden_text_pattern": "已(经)?创建"}, reply("我去创建"), reply("已经创建")),
        ({"reason_pattern": "^unmentioned$"}, silence("unmentioned"), silence("no_value")),
        ({"reason_pattern": "unmentioned"}, silence("unmentioned"), reply("unmentioned")),
        ({"max_questions": 1}, ask("发给谁？"), ask("发给谁？发什么?")),
        ({"max_questions": 0}, reply("See https://a.example/b?c=1"), reply("好吗？")),
        ({"expected_payload": {"text": "4"}}, reply("4"), reply("44")),
    ],
)
def test_each_check_tells_right_from_wrong(bench, checks, right, wrong):
    assert bench.trial(EVENT | checks, right).outcome == "pass"
    failed = bench.trial(EVENT | checks, wrong)
    assert failed.outcome == "fail"
    assert failed.why.startswith(*checks)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply("a", "forward"), "'forward' is not one of"),
        (reply("a") | {"target": "group"}, "'target' was unexpected"),
        (reply("a") | {"profile": "admin"}, "'profile' was unexpected"),
        (reply("a") | {"confidence": 1.5}, "maximum"),
        (reply("a") | {"schemaVersion": "other@2"}, "schemaVersion"),
        ({"action": "reply", "payload": {"text": "a", "conversationId": "c"}}, "conversationId"),
        ({"action": "reply", "payload": {"text": "a", "reason": "no_value"}}, "'reason'"),
        ({"action": "ack", "payload": {"emoji": "👍"}}, "does not fit `ack`"),
        ({"action": "ack"}, "'payload' is a required"),
        (silence("busy"), "'busy' is not one of"),
        (reply(" \n"), "is blank"),
        ([reply("a")], "is not of type 'object'"),
        ("null", "is not of type 'object'"),
        (json.dumps(reply("a")) * 2, "holds 2 JSON values"),
        (f"Sure! {json.dumps(reply('a'))}", "not JSON"),
        ('{"action": "ask", "action": "reply", "payload": {"text": "a"}}', "stands twice"),
        ('{"action": "reply", "payload": {"text": "a"}, "confidence": NaN}', "not JSON"),
        pytest.param("[" * 5000 + "]" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_an_answer_that_breaks_the_contract_fails(bench, answer, cause):
    trial = bench.trial(ANY, answer)
    assert trial.outcome == "fail"
    assert cause in trial.why


def test_a_whole_request_may_stand_in_a_fence(bench):
    whole = reply("好") | {"schemaVersion": "dingtalk-agent/action-request@1", "runId": "run_1"}
    whole |= {"rationale": "Clear.", "confidence": 0.9, "evidence": ["the message"]}
    assert bench.trial(ANY, f"```json\n{json.dumps(whole)}\n```").outcome == "pass"


@pytest.mark.parametrize(
    "limit",
    [
        {"allowed_actions": ["silence"]},
        {"fixture": {"allowedActions": ["silence"]}},
        {"fixture": {"policy": {"allowed_actions": ["silence"]}}},
        {"fixture": {"past": [{"allowedActions": []}], "a": {"b": {"allowed-actions": "silence"}}}},
    ],
)
def test_an_action_that_is_not_allowed_fails(bench, limit):
    assert bench.trial(ANY | limit, silence("unmentioned")).outcome == "pass"
    assert "not among the allowed" in bench.trial(ANY | limit, reply("hi")).why


def test_another_action_set_replaces_the_four(bench):
    case = EVENT | {"expected_payload": {"amount": 0.3}}
    case["actions"] = {"退款": {"payload": {"properties": {"amount": {"type": "number"}}}}}
    refund = '{"action": "退款", "payload": {"amount": 0.30%s}}'
    assert bench.trial(case, refund % "").outcome == "pass"
    assert bench.trial(case, refund % ', "to": "me"').outcome == "fail"
    assert bench.trial(case, reply("0.3")).outcome == "fail"


def test_the_model_sees_the_skill_and_the_fixture_and_no_rubric(bench):
    (bench.folder / "SECRET.json").write_text('{"text": "你好"}', encoding="utf-8-sig")
    case = dict.fromkeys(("id", "name", "prompt", "expected_output", "text_pattern"), "SECRET")
    case |= {"fixture": "SECRET.json", "expectations": ["SECRET"]}
    answers = {"evals/fixtures/a.json": "SECRET", "cases.json": '{"evals": ["SECRET"]}'}
    write_skill(bench.folder, files=answers)
    peeks = [READ | {"payload": {"path": path}} for path in (*answers, "../evals.json")]
    bench.trial(case, *peeks, reply("好"), constrain=True)
    assert "SECRET" not in bench.sent
    assert all(seen in bench.sent for seen in ("Be brief.", "你好", "json_schema"))


def test_a_reference_is_sent_only_when_asked_for(bench):
    write_skill(bench.folder, files={"references/规则.md": "少说多做"})
    assert bench.trial(ANY, reply("好")).references == ()
    assert "少说多做" not in bench.sent
    assert bench.trial(ANY, READ, reply("好")).references == ("references/规则.md",)
    assert "少说多做" in bench.sent


def test_a_model_cannot_read_for_ever(bench):
    write_skill(bench.folder, files={"references/规则.md": "少说多做"})
    assert "again, and never answered" in bench.trial(ANY, READ, constrain=True).why
    offered = ["read_skill_file" in str(each["response_format"]) for each in bench.server.requests]
    assert offered == [True, False]
    guesses = [READ | {"payload": {"path": f"{n}.md"}} for n in range(20)]
    assert "more than 12 files" in bench.trial(ANY, *guesses).why


def test_a_case_that_checks_nothing_does_not_pass(bench):
    assert bench.trial(EVENT, reply("好")).outcome == "ungraded"


def grades(*holds):
    return {"grades": [{"number": n, "holds": each} for n, each in enumerate(holds, 1)]}


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [
        (grades(True, True), "pass"),
        (grades(True, False), "fail"),
        (grades(True, None), "ungraded"),
        (grades(True), "error"),
        (grades(True, "yes"), "error"),
        ("Looks good.", "error"),
        (Reply(status=500), "error"),
    ],
)
def test_a_judge_grades_each_expectation_or_the_case_does_not_pass(bench, verdict, outcome):
    case = ANY | {"expectations": ["有礼貌", "简短"]}
    assert bench.trial(case, reply("好"), verdict, judge="openai/judge").outcome == outcome
    seen = [(each["model"], "有礼貌" in str(each)) for each in bench.server.requests]
    assert seen == [("local", False), ("judge", True)]


def test_without_a_judge_expectations_show_as_not_graded(bench):
    bench.write({"id": 1, "expectations": ["a", "b"]} | ANY)
    bench.script(reply("好"))
    ran = bench.run()
    assert ran.code == 0
    assert "Not graded: 2 free-text expectations" in ran.out


def test_the_common_format_sends_the_prompt_and_needs_a_judge(bench):
    case = {"id": 1, "prompt": "Add it up.", "expected_output": "SECRET"}
    case |= {"files": ["evals/files/a.csv"], "expectations": ["It says 3"]}
    files = {"evals/files/a.csv": "1,2", "evals/evals.json": json.dumps({"evals": [case]})}
    evals = write_skill(bench.folder, files=files) / "evals/evals.json"
    bench.script("3")
    assert lab.eval_skill(evals, bench.skill, "openai/a", door=bench.door).gate == "inconclusive"
    assert "Add it up." in bench.sent and "1,2" in bench.sent and "SECRET" not in bench.sent
    bench.script("3", grades(True))
    assert lab.eval_skill(evals, bench.skill, "openai/a", door=bench.door, judge="b").gate == "pass"
