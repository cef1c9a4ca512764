"""The litellm agent, against a server on loopback."""

import json

import pytest

from lab.host import LlmAgent, ScriptedDesk
from lab.llm import Client, LlmError
from tests.host.kit import ORDER, RELEASE, host_of, mocks, of, orders, turned_down
from tests.host.test_loop import SKILL
from tests.llm.server import Reply, Server

DRAFT = (
    "draft",
    {"args": {"amount": 7.5}, "writes": [{"object": "shop.order", "patch": {"amount": 7.5}}]},
)
DESK = ScriptedDesk({"release": RELEASE})


def reply_of(given):
    if isinstance(given, int):
        return Reply(status=given)
    if isinstance(given, str):
        return Reply(given)
    name, arguments = given
    if not isinstance(arguments, str):
        return Reply(None, tool=given)
    body = json.loads(Reply(None, tool=(name, {})).body("local"))
    body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = arguments
    return Reply(raw=json.dumps(body).encode())


@pytest.fixture
def server():
    """Replies in turn with a call as (name, arguments), with text, or with an HTTP error."""
    with Server(lambda request: reply_of(served.replies.pop(0))) as served:
        served.replies = []
        served.agent = LlmAgent(Client("openai/local", api_base=served.url, api_key="x", retries=0))
        yield served


def test_the_agent_completes_a_task(server):
    tools = mocks()
    server.replies += [("use_skill", {"name": "pricing"}), ("look_up", ORDER), DRAFT]
    server.replies += [("notify", {"to": "客户"}), ("submit", {})]
    host = host_of([], orders(files=SKILL), agent=server.agent, tools=tools)
    task = host.run(ORDER, "Be quick.", desk=DESK)
    assert (task.ending, task.ports["order"]["amount"]) == ("released", 7.5)
    assert tools["notify"].calls == [{"to": "客户"}]
    assert (task.entries[-1].detail["tokens"], task.entries[0].envelope.llm) == (
        600,
        "openai/local",
    )
    first, second, third = (
        "\n".join(m["content"] for m in r["messages"]) for r in server.requests[:3]
    )
    for part in (
        "Draft the order",
        "Be quick.",
        "When pricing.",
        '"sku"',
        "Finds the price.",
        "shop.order.amount",
    ):
        assert part in first
    assert "thinks" not in third
    assert "Round down." not in first
    assert "Round down." in second
    assert 'look_up gives: {"price":7}' in third
    offered = {tool["function"]["name"]: tool["function"] for tool in server.requests[0]["tools"]}
    assert offered["look_up"]["parameters"]["required"] == ["id"]
    assert not offered.keys() & {"judge", "withdraw"}


def test_a_bad_reply_is_told_to_the_model_and_crashes_nothing(server):
    server.replies += ["I am done.", ("wire_money", {}), ("draft", "{oops"), ("draft", "[1]")]
    server.replies += [("draft", {"args": 5}), DRAFT, ("submit", "")]
    task = host_of([], agent=server.agent).run(ORDER, desk=DESK)
    causes = ["no function", "cannot be called", "not JSON", "not an object", "do not fit"]
    assert all(cause in reason for cause, reason in zip(causes, turned_down(task), strict=True))
    assert "it called no function" in server.requests[1]["messages"][1]["content"]
    assert task.ending == "released"


def test_a_step_with_a_chinese_name_can_be_called(server):
    server.replies += [DRAFT, ("__", {"args": {}}), ("submit", {})]
    activity = orders(steps={"核对": None, "复核": None})
    task = host_of([], activity, agent=server.agent).run(ORDER, desk=DESK)
    names = [tool["function"]["name"] for tool in server.requests[0]["tools"]]
    assert len(set(names)) == len(names)
    assert "".join(names).isascii()
    assert of(task, "request")[1].name in ("核对", "复核")


def test_a_providers_error_is_no_ending(server):
    server.replies += [DRAFT, 500, ("submit", {})]
    host = host_of([], agent=server.agent)
    with pytest.raises(LlmError):
        host.start(ORDER, task="t")
    assert host.resume("t").state == "waiting for release"
    assert len(server.requests) == 3


def test_the_same_model_answers_as_a_tool(server):
    server.replies += ['{"holds": true}', "Certainly!"]
    assert server.agent.reply("polite", "Is it?", {"type": "object"}).value == {"holds": True}
    assert "not JSON" in server.agent.reply("polite", "Is it?", {"type": "object"}).error
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}


def test_the_command_runs_it(server, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders().save("orders")
    server.replies += [DRAFT, 400, ("submit", {})]
    command = "run", "orders", "--model", "openai/local", "--api-base", server.url
    done = cli(*command, "--data", json.dumps(ORDER))
    assert (done.code, "the model gave no answer" in done.err) == (2, True)
    task = done.out.split()[1]
    done = cli(*command, "--resume", task, "--answers", json.dumps({"release": RELEASE}))
    assert (done.code, f"Task {task} ended as released" in done.out) == (0, True)
