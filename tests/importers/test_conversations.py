import json
from decimal import Decimal

import pytest

from lab.api.datasets import import_traces
from lab.memory import Dataset

USER = {"role": "user", "content": "退款"}


def asks(*calls, role="assistant"):
    tool_calls = [{"id": i, "function": {"name": n, "arguments": a}} for i, n, a in calls]
    return {"role": role, "content": None, "tool_calls": tool_calls}


def answer(id_, content, **rest):
    return {"role": "tool", "tool_call_id": id_, "content": content, **rest}


def turns(key, *parts, last="user"):
    roles = ("user", "assistant", last)
    return [{"role": role, key: [part]} for role, part in zip(roles, parts, strict=True)]


def tau2(*messages, reward=1.0):
    run = {"id": "run", "task_id": "7", "reward_info": {"reward": reward}, "messages": [*messages]}
    return {"simulations": [run]}


def test_results_follow_their_calls_and_say_how_they_went(load, steps):
    summary = load(
        "openai",
        [
            USER,
            asks(("1", "lost", "{}")),
            asks(("1", "price", '{"n": 0.10}'), ("2", "pay", ""), ("3", "ship", "{broken")),
            answer("3", "Error: the request timed out"),
            answer("1", [{"type": "text", "text": '{"total": 12345678901234567890123}'}]),
            answer("2", "Error: no such card"),
            asks(("1", "count", "{}")),
            answer("1", "Errors found: 0"),
        ],
    )
    assert steps(summary) == [
        ("lost", {}, "uncertain", None),
        ("price", {"n": Decimal("0.10")}, "ok", {"total": 12345678901234567890123}),
        ("pay", {}, "failed", "Error: no such card"),
        ("ship", "{broken", "uncertain", "Error: the request timed out"),
        ("count", {}, "ok", "Errors found: 0"),
    ]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ("[Errno 104] Connection reset by peer", "uncertain"),
        ("read ECONNRESET", "uncertain"),
        ("Server disconnected without sending a response.", "uncertain"),
        ("socket hang up", "uncertain"),
        ("连接被重置", "uncertain"),
        ("[Errno 111] Connection refused", "failed"),
    ],
)
def test_a_call_whose_answer_was_lost_may_have_been_carried_out(load, steps, error, status):
    summary = load("openai", [USER, asks(("1", "pay", "{}")), answer("1", f"Error: {error}")])
    assert steps(summary) == [("pay", {}, status, f"Error: {error}")]


FUNCTION = {"name": "pay", "arguments": '{"n": 1}'}
TURNS = [USER, asks(("a", "pay", '{"n": 1}')), answer("a", "done")]
USE = {"type": "tool_use", "id": "a", "name": "pay", "input": {"n": 1}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "done"}]}
BLOCKS = [
    USER,
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, USE]},
    {"role": "user", "content": [RESULT]},
]
LAYOUTS = {
    "a list of conversations": [TURNS],
    "a request and its response": {
        "request": {"messages": TURNS},
        "response": {"choices": [{"message": {"role": "assistant", "content": "ok"}}]},
    },
    "a message a line, BOM and CRLF": "\ufeff" + "\r\n\r\n".join(map(json.dumps, TURNS)),
    "function_call": [
        USER,
        {"role": "assistant", "function_call": FUNCTION},
        {"role": "function", "name": "pay", "content": "done"},
    ],
    "the Responses API": {
        "input": [
            USER,
            {"type": "function_call", "id": "fc", "call_id": "a", **FUNCTION},
            {"type": "function_call_output", "call_id": "a", "output": "done"},
        ]
    },
    "Anthropic": {"system": [{"type": "text", "text": "Be kind"}], "messages": BLOCKS},
    "a transcript": "\n".join(
        json.dumps(line)
        for line in [
            {"type": "summary", "leafUuid": "u"},
            *({"type": m["role"], "sessionId": "s", "message": m} for m in BLOCKS),
        ]
    ),
    "messages as JSON text": {"messages": json.dumps(TURNS)},
    "camel case": json.dumps(TURNS)
    .replace("tool_calls", "toolCalls")
    .replace("tool_call_id", "toolCallId"),
    "a remote MCP tool": {
        "input": "退款",
        "output": [{"type": "mcp_call", "id": "a", "output": "done", "error": None, **FUNCTION}],
    },
    "Bedrock": turns(
        "content",
        {"text": "退款"},
        {"toolUse": {"toolUseId": "a", "name": "pay", "input": {"n": 1}}},
        {"toolResult": {"toolUseId": "a", "content": [{"text": "done"}], "status": "success"}},
    ),
    "Gemini": turns(
        "parts",
        {"text": "退款", "function_call": None},
        {"functionCall": {"name": "pay", "args": {"n": 1}}},
        {"functionResponse": {"name": "pay", "response": "done"}},
    ),
    "the AI SDK": turns(
        "content",
        {"type": "text", "text": "退款"},
        {"type": "tool-call", "toolCallId": "a", "toolName": "pay", "input": {"n": 1}},
        {"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": "done"}},
        last="tool",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_step(load, steps, layout):
    summary = load("openai", LAYOUTS[layout])
    assert steps(summary) == [("pay", {"n": 1}, "ok", "done")]
    assert summary.dataset.frame()["detail"][0] == '{"data":{},"message":"退款"}'


def test_outputs_as_programs_write_them(load, steps):
    outputs = {
        str({"paid": True}): "ok",
        '{"error": null}': "ok",
        '{"error": "no card"}': "failed",
        "ERROR: no card": "failed",
        "An error occurred while running the tool. Please try again. Error: no card": "failed",
    }
    messages = [m for output in outputs for m in (TURNS[1], answer("a", output))]
    found = steps(load("openai", messages))
    assert [step[2] for step in found] == list(outputs.values())
    assert found[0][3] == {"paid": True}


def test_a_built_in_tool_is_a_step(load, steps):
    call = {"type": "shell_call", "id": "x", "call_id": "a", "action": {"commands": ["ls"]}}
    result = {"type": "shell_call_output", "call_id": "a", "output": [{"stdout": "f"}]}
    summary = load("openai", {"input": "hi", "output": [call, result], "created_at": 1710495000})
    assert steps(summary) == [("shell", {"commands": ["ls"]}, "ok", [{"stdout": "f"}])]
    assert summary.dataset.tasks()["started"].item().isoformat() == "2024-03-15T09:30:00+00:00"


@pytest.mark.parametrize("as_lines", [True, False])
def test_a_table_of_messages_is_cut_into_its_conversations(load, steps, as_lines):
    rows = [message | {"conversation_id": name} for message in TURNS for name in "ab"]
    summary = load("openai", "\n".join(map(json.dumps, rows)) if as_lines else rows)
    assert steps(summary, "a") == steps(summary, "b") == [("pay", {"n": 1}, "ok", "done")]


def test_an_error_flag_fails_the_step(load, steps):
    flagged = [*BLOCKS[:2], {"role": "user", "content": [RESULT | {"is_error": True}]}]
    assert steps(load("anthropic", flagged))[0][2] == "failed"


def test_in_tau_only_the_agents_calls_that_were_carried_out_are_done(load, steps):
    messages = [asks(("u", "reboot", {}), role="user"), answer("u", "ok"), asks(("a", "pay", {}))]
    summary = load("tau", tau2(USER, *messages))
    assert [(name, status) for name, _, status, _ in steps(summary)] == [("pay", "failed")]
    assert "tool calls made by the user" in str(summary)


@pytest.mark.parametrize(("reward", "label"), [(1, "win"), (0.5, "failure"), (None, "unlabelled")])
def test_a_reward_is_the_label(load, reward, label):
    attempts = load("tau", tau2(USER, reward=reward)).dataset.attempts()
    assert attempts.select("task", "group", "label").rows() == [("run", "7", label)]


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("tau", tau2(*TURNS)),
        ("tau", [{"task_id": 0, "reward": 1.0, "traj": TURNS}]),
        ("anthropic", BLOCKS),
    ],
)
def test_importing_again_adds_nothing_and_overrules_no_label(write, tmp_path, format, content):
    first = import_traces(format, write("a.json", content), into=tmp_path / "d").dataset
    first.signal(first.task_ids().item(), "failure")
    copies = [
        write("copies/b.json.gz", content),
        write("copies/c.json", json.dumps(content, indent=2, sort_keys=True)),
    ]
    again = import_traces(format, copies[0].parent, into=tmp_path / "d")
    assert (again.added.entries, again.added.known_tasks) == (0, 2)
    assert again.dataset.version == first.version


def test_other_content_under_one_id_is_kept_under_the_same_new_id_every_time(write, tmp_path):
    files = [
        write(f"{n}.json", run)
        for n, run in enumerate([tau2(USER), tau2(*TURNS), tau2(USER, reward=0)])
    ]
    together = import_traces("tau", files, into=tmp_path / "together")
    for file in files * 2:
        apart = import_traces("tau", file, into=tmp_path / "apart")
    assert together.dataset.frame().equals(apart.dataset.frame())
    assert together.dataset.tasks()["label"].to_list() == ["win", "win", "failure"]
    assert list(together.added.renamed.values()) == ["run", "run"]
    assert "Kept under a new id" in str(together)


@pytest.mark.parametrize(
    ("format", "content", "said"),
    [
        ("tau", '{\n"simulations": [\n{"id": 1,}]}', "bad:3"),
        ("tau", {"simulations": [{"id": "a", "messages": 5}]}, "at simulations[0].messages"),
        ("tau", tau2({"role": "assistant", "tool_calls": [{}]}), "messages[0].tool_calls[0]"),
        ("tau", tau2(USER, reward=float("nan")), "not a number"),
        ("tau", TURNS, "no traces in the format `tau`"),
        ("openai", "", "the file is empty"),
        ("openai", {"role": "support", "dialogue": TURNS}, "no line holds a message"),
        pytest.param("openai", "[" * 50_000, "nested too deeply", id="deep"),
        ("openai", json.dumps(TURNS).encode("utf-16"), "not UTF-8"),
        ("openai", '[{"role": "user", "content": "\\ud83d"}]', "cannot be stored"),
        ("openai", b"\x1f\x8b\x08\x00", "cannot be read"),
        ("otel", {"resourceSpans": []}, "no trace of this format"),
        ("jsonl", '\n{"task": "t", "seq": 0, "type": "start", "detial": 1}', "mean `detail`"),
        ("jsonl", '\n{"task": "t", "seq": 1, "type": "end", "status": "finished"}', "bad:2"),
        ("opanai", TURNS, "did you mean `openai`"),
    ],
)
def test_a_malformed_file_is_named_and_changes_nothing(cli, write, tmp_path, format, content, said):
    outcome = cli("import", format, write("bad", content), "--into", tmp_path / "d")
    assert outcome.code == 2 and said in outcome.err
    assert not (tmp_path / "d").exists()


def test_one_bad_file_stops_the_whole_import(cli, write, tmp_path):
    before = Dataset.create(tmp_path / "d").version
    write("in/a.json", TURNS)
    write("in/b.json", json.dumps(TURNS)[:-9])
    assert cli("import", "openai", tmp_path / "in", "--into", tmp_path / "d").code == 2
    assert Dataset.open(tmp_path / "d").version == before


def test_progress_reaches_the_end_and_a_foreign_file_in_a_folder_is_named(write, tmp_path):
    write("in/a.json.gz", TURNS)
    write("in/settings.json", {"colour": "red"})
    calls = []
    summary = import_traces(
        "openai", tmp_path / "in", into=tmp_path / "d", progress=lambda *c: calls.append(c)
    )
    assert "settings.json: passed over" in str(summary) and summary.files == 1
    assert calls == sorted(calls) and calls[-1][0] == calls[-1][1]
