"""Synthetic inputs of any size for the growth benchmark, written to the working folder."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import lab
from lab.distill.lessons import Lesson, Source
from lab.tracking import embedded
from tests.activity.large import free_steps
from tests.benchmarks.import_speed import task_lines
from tests.dmn import build
from tests.workbench import shop

START = datetime(2026, 1, 1, tzinfo=UTC)
SHOP = shop.shop()
CAPPED = SHOP.require("draft", "args.discount <= 20")


def fresh(suffix=""):
    return Path(uuid.uuid4().hex + suffix).absolute()


def file(suffix, text):
    path = fresh(suffix)
    path.write_text(text, encoding="utf-8")
    return path


def entries(tasks):
    rng = random.Random(0)
    return file(".jsonl", "".join(x for n in range(tasks) for x in task_lines(n, rng, True)))


def chat(number, calls):
    messages = [{"role": "user", "content": f"订单 {number}"}]
    for n in range(calls):
        function = {"name": f"tool{n % 7}", "arguments": json.dumps({"n": n, "order": number})}
        call = {"id": f"call{n}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": '{"ok": true}'})
    return json.dumps({"id": f"chat{number}", "messages": messages})


def spans(traces, calls):
    def span(trace, n):
        attributes = {"gen_ai.operation.name": "execute_tool" if n else "invoke_agent"}
        if n:
            attributes["gen_ai.tool.name"] = f"tool{n % 7}"
            attributes["gen_ai.tool.call.arguments"] = json.dumps({"n": n})
        return {
            "traceId": f"{trace + 1:032x}",
            "spanId": f"{trace + 1:08x}{n:08x}",
            "parentSpanId": f"{trace + 1:08x}{0:08x}" if n else "",
            "name": "work",
            "startTimeUnixNano": str(10**18 + n * 10**9),
            "endTimeUnixNano": str(10**18 + (n or calls) * 10**9 + 10**8),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        }

    found = [span(trace, n) for trace in range(traces) for n in range(calls + 1)]
    return file(".json", json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": found}]}]}))


def events(case, count=8):
    return [(f"step{n}", (START + timedelta(hours=case + n)).isoformat()) for n in range(count)]


def csv_log(cases, steps=8):
    rows = (f"c{n},{step},{time},{n}\n" for n in range(cases) for step, time in events(n, steps))
    return file(".csv", "case,activity,timestamp,amount\n" + "".join(rows))


def xes_log(cases):
    def trace(n):
        inside = "".join(
            f'<event><string key="concept:name" value="{step}"/>'
            f'<date key="time:timestamp" value="{time}"/></event>'
            for step, time in events(n)
        )
        return f'<trace><string key="concept:name" value="c{n}"/>{inside}</trace>'

    return file(".xes", f"<log>{''.join(map(trace, range(cases)))}</log>")


@cache
def order_rows(number):
    discount = number % 30
    ending = shop.fail if discount > 20 else shop.win
    return shop.order(SHOP, f"t{number}", discount, ending, region=f"r{number // 5}").rows


@cache
def orders(tasks):
    """A dataset of the shop, whose owner rejects discounts over 20."""
    path = fresh()
    lab.Dataset.writer(path).append([row for n in range(tasks) for row in order_rows(n)])
    return path


@cache
def long_task(steps):
    """An activity, a stricter one, and a dataset of one task called `long`."""
    activity, record = free_steps(20)
    path = fresh()
    record(steps // 20).save(path)
    return activity, activity.require("s0", "args.n < 3"), path


def rules(count, shift=0):
    return [f"[{10 * n}..{10 * n + 10}) -> {n + shift * (n % 3)}" for n in range(count)]


def table_file(count):
    table = build.table("UNIQUE", ["amount"], rules(count))
    members = build.input_data("amount", "number"), build.decision("D", table)
    return file(".dmn", build.xml(*members).decode())


def shop_with_table(count, shift=0):
    table = build.table("UNIQUE", ["args.discount"], rules(count, shift))
    files = {"rules.dmn": build.xml(build.decision("D", table)).decode()}
    return shop.shop(requires={"draft": "D != 2"}, files=files)


def shop_with_grid(count, seed=0):
    """A FIRST table whose rules overlap, as those of a price list do."""
    rng = random.Random(seed)

    def rule(n):
        low = rng.randrange(1000)
        region = rng.choice(["-", *(f'"r{k}"' for k in range(20))])
        return f"[{low}..{low + rng.randrange(1, 50)}] | {region} | > {rng.randrange(99)} -> {n}"

    columns = ["args.discount", "args.region", "args.items"]
    table = build.table("FIRST", columns, map(rule, range(count)))
    files = {"rules.dmn": build.xml(build.decision("D", table)).decode()}
    return shop.shop(requires={"draft": "D != 2"}, files=files)


def lessons(count):
    source = Source(trigger="batch")
    shared = {"activity": "shop", "layer": "fact", "evidence": ("e",), "tasks": ("t",)}
    return [
        Lesson(
            id=f"L-{n:08x}",
            topic=f"topic {n}",
            statement=f"Fact {n}.",
            source=source,
            time=START,
            confidence=0.5,
            **shared,
        )
        for n in range(count)
    ]


@cache
def empty_store():
    path = fresh() / "mlflow.db"
    embedded.create(path)
    return path
