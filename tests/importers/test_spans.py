import base64
import json
import subprocess
import sys

import pytest

from lab.api.datasets import import_traces
from lab.errors import LabError

TRACE = "0af7651916cd43dd8448eb211c80319c"
CALL = {"id": "c1", "function": {"name": "pay", "arguments": '{"n": 1}'}}
ASKED = [{"role": "user", "content": "hi"}, {"role": "assistant", "tool_calls": [CALL]}]


def span(number, attributes, *, trace=TRACE, **rest):
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "name": "span",
        "startTimeUnixNano": str(number * 10**9),
        "endTimeUnixNano": str(number * 10**9 + 10**6),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        **rest,
    }


def tool(number, name, **rest):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": '{"n": 1}',
        "gen_ai.tool.call.result": "done",
    }
    return span(number, attributes, **rest)


def chat(number, prompt, reply):
    messages = {"gen_ai.input.messages": prompt, "gen_ai.output.messages": reply}
    return span(
        number, {"gen_ai.operation.name": "chat"} | {k: json.dumps(v) for k, v in messages.items()}
    )


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def test_a_trace_is_gathered_from_any_files_in_any_order_and_spelling(write, tmp_path, steps):
    spelt = [TRACE.upper(), base64.b64encode(bytes.fromhex(TRACE)).decode(), int(TRACE, 16)]
    files = [
        write(f"{at}.json", otlp(tool(3 - at, f"step{3 - at}", trace=trace), tool(1, "step1")))
        for at, trace in enumerate(spelt)
    ]
    files.append(write("web.json", otlp(span(9, {"http.method": "GET"}, trace="ab" * 16))))
    summary = import_traces("otel", files, into=tmp_path / "d")
    assert [step[0] for step in steps(summary, TRACE)] == ["step1", "step2", "step3"]
    assert summary.added.tasks == 1 and "1  traces without any GenAI" in str(summary)


@pytest.mark.parametrize(
    ("message", "status"), [("declined", "failed"), ("Read timeout", "uncertain")]
)
def test_a_span_that_failed(load, steps, message, status):
    failed = tool(1, "pay", status={"code": 2, "message": message})
    assert steps(load("otel", otlp(failed)))[0][2] == status


def test_a_call_is_one_step_whether_the_model_or_the_tool_or_both_show_it(load, steps):
    call = {"type": "tool_call", "id": "c1", "name": "pay", "arguments": {"n": 1}}
    result = {"type": "tool_call_response", "id": "c1", "response": "done"}
    asked = {"role": "assistant", "parts": [call]}
    first, second = (
        chat(1, ASKED[:1], [asked]),
        chat(3, [asked, {"role": "tool", "parts": [result]}], []),
    )
    twin = tool(2, "pay", spanId="ff" * 8, parentSpanId=f"{2:016x}")
    for spans in ([first, second], [first, tool(2, "pay"), twin, second], [tool(2, "pay")]):
        assert steps(load("otel", otlp(*spans))) == [("pay", {"n": 1}, "ok", "done")]
    assert steps(load("otel", otlp(first))) == [("pay", {"n": 1}, "uncertain", None)]


def test_a_python_dict_as_input_is_read_and_never_run(load, steps):
    def given(text):
        attributes = {"openinference.span.kind": "TOOL", "tool.name": "t", "input.value": text}
        return steps(load("otel", otlp(span(1, attributes))))[0][1]

    assert given("{'a': True, 'b': None, 'c': '张'}") == {"a": True, "b": None, "c": "张"}
    assert given("{'a': 1 / 0}") == "{'a': 1 / 0}"


def langfuse(*scores, input=None):
    observations = [
        {"id": "1", "type": "GENERATION", "startTime": "2025-01-01T00:00:01Z", "output": ASKED[1]},
        {
            "id": "2",
            "type": "GENERATION",
            "startTime": "2025-01-01T00:00:02Z",
            "input": [*ASKED, {"role": "tool", "tool_call_id": "c1", "content": "Error: no"}],
        },
    ]
    return {"id": "t", "input": input, "observations": observations, "scores": list(scores)}


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ("pay it", {"data": {}, "message": "pay it"}),
        ('{"order": 7}', {"data": {"order": 7}, "message": "hi"}),
        (7, {"data": {"value": 7}, "message": "hi"}),
    ],
)
def test_langfuse_input_of_any_type_and_calls_only_inside_generations(load, steps, given, start):
    summary = load("langfuse", langfuse(input=given))
    assert summary.dataset.entries("t")[0].detail == start
    assert steps(summary) == [("pay", {"n": 1}, "failed", "Error: no")]


def score(name, value, kind="BOOLEAN", **rest):
    return {"name": name, "value": value, "dataType": kind, **rest}


@pytest.mark.parametrize(
    ("scores", "named", "label"),
    [
        ([score("user-feedback", 1)], (), "win"),
        ([score("correct", 0), score("user-feedback", 1)], (), "failure"),
        ([score("outcome", 0, "CATEGORICAL", stringValue="pass")], (), "win"),
        ([score("toxicity", 1), score("incorrect", 1)], (), "unlabelled"),
        ([score("user-feedback", 1, "NUMERIC")], (), "unlabelled"),
        ([score("correct", 1, observationId="1")], (), "unlabelled"),
        ([score("stars", 1, "NUMERIC"), score("correct", 0)], "stars", "win"),
    ],
)
def test_feedback_is_a_label_only_where_it_plainly_is_one(load, scores, named, label):
    summary = load("langfuse", langfuse(*scores), feedback=named)
    assert summary.dataset.attempts()["label"].item() == label


def test_named_feedback_must_exist_and_be_a_label(load):
    for name, cause in (("stars", "neither a win nor a failure"), ("star", "no trace has")):
        with pytest.raises(LabError, match=cause):
            load("langfuse", langfuse(score("stars", 4, "NUMERIC")), feedback=name)


def test_a_frame_of_phoenix_spans_keeps_its_times_and_named_arguments(load, steps):
    rows = [
        {
            "name": name,
            "span_kind": "TOOL",
            "start_time": milliseconds,
            "context.trace_id": TRACE,
            "context.span_id": name,
            "attributes.input.value": '{"args": [], "kwargs": {"n": 1}}',
            "attributes.output.value": "done",
            "attributes.tool.name": None,
        }
        for name, milliseconds in (("b", 1710495000900), ("a", 1710495000100))
    ]
    summary = load("otel", rows)
    assert steps(summary) == [(name, {"n": 1}, "ok", "done") for name in "ab"]
    assert summary.dataset.entries(TRACE)[0].time.isoformat().startswith("2024-03-15T09:30:00.1")


@pytest.mark.parametrize(
    ("id_field", "function", "names"),
    [
        ("request_id", None, ["pay", "pay"]),
        ("trace_id", "pay", ["pay", "pay"]),
        ("request_id", "pay_1", ["pay_1", "pay_2"]),
        ("trace_id", None, ["pay_1", "pay_2"]),
    ],
)
def test_the_numbers_that_mlflow_gave_repeated_spans_fall_away(
    load, steps, id_field, function, names
):
    attributes = {"mlflow.spanType": '"TOOL"', "mlflow.spanFunctionName": json.dumps(function)}
    spans = [{"span_id": f"{n}", "name": f"pay_{n}", "attributes": attributes} for n in (1, 2)]
    summary = load("mlflow", {"info": {id_field: "t"}, "data": {"spans": spans}})
    assert [step[0] for step in steps(summary)] == names


def test_langfuse_json_that_is_encoded_twice_arrives_parsed(load, steps):
    twice = json.dumps(json.dumps({"n": 1}))
    observation = {"id": "o", "type": "TOOL", "name": "pay", "input": twice, "output": twice}
    summary = load("langfuse", {"id": "t", "observations": [observation]})
    assert steps(summary) == [("pay", {"n": 1}, "ok", {"n": 1})]


# In a process of its own, since MLflow's tracing is global.
RECORD_AND_IMPORT = """import sys
from pathlib import Path
from lab.api.datasets import import_experiment, import_traces
from lab.tracking.client import load_mlflow
mlflow, folder = load_mlflow(), Path(sys.argv[1])
uri = f"sqlite:///{folder}/mlflow.db"
mlflow.set_tracking_uri(uri)
mlflow.set_experiment("退款")
for verdict in (True, False, None):
    with mlflow.start_span("agent", "AGENT") as root, mlflow.start_span("pay", "TOOL") as span:
        span.set_inputs({"n": 1})
        span.set_outputs("done")
    mlflow.flush_trace_async_logging()
    if verdict is not None:
        mlflow.log_feedback(trace_id=root.trace_id, name="correctness", value=verdict)
    (folder / f"{verdict}.json").write_text(mlflow.get_trace(root.trace_id).to_json())
stored = import_experiment("退款", tracking_uri=uri, into=folder / "d").dataset
again = import_traces("mlflow", folder.glob("*.json"), into=folder / "d").added
print(stored.attempts()["label"].to_list(), stored.info()["steps"], again.entries)
"""


def test_traces_come_straight_from_a_real_tracking_store(store, tmp_path):
    command = [sys.executable, "-c", RECORD_AND_IMPORT, store.parent]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.stdout.strip() == "['win', 'failure', 'unlabelled'] {'pay': 3} 0", done.stderr


def test_a_store_that_is_not_there_is_not_made(cli, tmp_path):
    options = ("--experiment", "x", "--tracking-uri", f"sqlite:///{tmp_path}/no.db")
    outcome = cli("import", "mlflow", *options, "--into", tmp_path / "d")
    assert outcome.code == 2 and "no tracking store" in outcome.err and not any(tmp_path.iterdir())
