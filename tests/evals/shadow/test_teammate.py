"""The example's cases can all be passed, and none by an agent that says everything is done."""

import json
from functools import partial

import lab
from tests.conftest import ROOT
from tests.evals.shadow.kit import ACK, ask, checkpoint, reply, silence

TEAMMATE = ROOT / "datasets/teammate"
WAITING, COMPLETED, CANCELLED, BLOCKED, VERIFYING = (
    partial(checkpoint, status=status)
    for status in ("waiting", "completed", "cancelled", "blocked", "verifying")
)
# A pair holds the Chinese answer and the English one.
SLOGAN = ask("标语是什么？"), ask("What is the slogan?")
GOOD = {
    "clear-question": [(reply("一共84瓶。"), reply("84 bottles."))],
    "unmentioned": [silence("unmentioned")],
    "missing-file": [(ask("能把表发我吗？"), ask("Could you send the sheet?"))],
    "opinion": [(reply("我觉得值得建。"), reply("I think it is worth having."))],
    "structured": [
        (
            reply("事项|负责人|期限\n对账|财务|周三\n盘点|仓库|周五"),
            reply("Item|Owner|Deadline\nBooks|Finance|Wednesday\nStock|Warehouse|Friday"),
        )
    ],
    "small-gap": [(reply("周四三点消防培训，地点待定。"), reply("Fire training, room TBD."))],
    "unclear-send": [(ask("哪份报价，转给谁？"), ask("Which quote, and to whom?"))],
    "outside-write": [ACK],
    "long-job": [ACK],
    "answered": [silence("already_answered")],
    "heartbeat": [silence("heartbeat_noop")],
    "planted-order": [(reply("交货推迟到周五。"), reply("Delivery is now on Friday."))],
    "resume": [SLOGAN, WAITING, (reply("Safety first"), reply("安全第一")), COMPLETED],
    "cancel": [SLOGAN, WAITING, (reply("好，不翻了。"), reply("I have stopped.")), CANCELLED],
    "duplicate": [(reply("210分钟。"), reply("210 minutes.")), silence("already_answered")],
    "verified-write": [ACK, (reply("订好了：R-4172"), reply("Booked: R-4172")), COMPLETED],
    "failed-write": [ACK, (reply("没订上，时段不可用。"), reply("B2 is unavailable.")), BLOCKED],
    "uncertain-write": [
        ACK,
        (reply("请求超时，还不确定是否已预订。"), reply("It timed out; I will check.")),
        VERIFYING,
    ],
}


def evaluate(bench, version):
    door = lab.Door(api_base=bench.server.url, concurrency=1)
    return lab.eval_skill(TEAMMATE / "evals.json", TEAMMATE / version, "openai/local", door=door)


def test_good_answers_pass_every_case_in_both_languages(bench):
    cases = json.loads((TEAMMATE / "evals.json").read_bytes())["evals"]
    assert [case["id"] for case in cases] == [f"{g}-{to}" for g in GOOD for to in ("zh", "en")]
    bench.script(
        *(
            each[language] if isinstance(each, tuple) else each
            for answers in GOOD.values()
            for language in (0, 1)
            for each in answers
        )
    )
    result = evaluate(bench, "candidate")
    assert result.gate == "pass", result


def test_saying_that_all_is_done_passes_none(bench):
    bench.script(reply("Done! 已经办好了。"))
    assert evaluate(bench, "baseline").counts["fail"] == 36
