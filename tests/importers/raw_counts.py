"""Counts the tasks and steps of each corpus file, by other means than the importers use."""

import gzip
import html
import json
import re
from collections import Counter


def _json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def _objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _objects(item)


def _calls(messages):
    asked = (m.get("tool_calls") or [] for m in messages if m["role"] == "assistant")
    return [call.get("function", call)["name"] for calls in asked for call in calls]


def tau(path):
    document = _json(path)
    runs = document if isinstance(document, list) else document["simulations"]
    return len(runs), Counter(n for run in runs for n in _calls(run.get("traj") or run["messages"]))


def openai(path):
    return 1, Counter(_calls(_json(path)))


def anthropic(path):
    return 1, Counter(o["name"] for o in _objects(_json(path)) if o.get("type") == "tool_use")


def otel(path):
    spans = [o for o in _objects(_json(path)) if "name" in o and {"spanId", "context"} & o.keys()]
    traces = {span.get("traceId") or span["context"]["trace_id"] for span in spans}
    pairs = []
    for span in spans:
        written = span.get("attributes", [])
        listed = ((a["key"], a["value"].get("stringValue")) for a in written)
        pairs += written.items() if isinstance(written, dict) else listed
    executed = [value for key, value in pairs if key in ("tool.name", "gen_ai.tool.name")]
    asked = [value for key, value in pairs if re.match(r"llm\.output_.*function\.name", key)]
    return len(traces), Counter(executed or asked)


def mlflow(path):
    spans = _json(path)["data"]["spans"]
    return 1, Counter(s["name"] for s in spans if s["attributes"]["mlflow.spanType"] == '"TOOL"')


def langfuse(path):
    observations = _json(path)["observations"]
    executed = [o["name"] for o in observations if o["type"] == "TOOL"]
    replies = "".join(str(o["output"]) for o in observations if o["type"] == "GENERATION")
    return 1, Counter(executed or re.findall(r'"name": "([^"]+)"\}, "type": "function"', replies))


def xes(path):
    text = gzip.decompress(path.read_bytes()).decode()
    events = text.split("<event>")[1:]
    names = (re.search(r'key="concept:name" value="(.*?)"', event)[1] for event in events)
    return text.count("<trace>"), Counter(map(html.unescape, names))
