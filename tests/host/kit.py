"""Small activities for the host's tests."""

from pathlib import Path
from xml.sax.saxutils import escape

from lab.activity import Activity
from lab.host import Do, Host, Mock, ScriptedAgent, VirtualClock, Write

EXAMPLES = Path(__file__).parents[2] / "datasets"
ORDER = {"id": "A-1"}
RELEASE = {"verdict": "release"}

CONTRACT = """
name = "订单"
preauthorised = ["ping"]
max_calls = 2
input.required = ["id"]
input.properties = { id.type = "string", note.type = "string" }

[ledger."shop.order"]
scope = ["id"]
writable = true
fields = { amount = "number", remark = "string" }

[ledger."shop.lines"]
scope = ["id"]
keys = ["line"]
writable = true
fields = { sku = "string", count = "number" }

[ledger."shop.stock"]
fields = { left = "number" }

[tools.look_up]
effect = "read"
description = "Finds the price."
input = { required = ["id"], properties = { id.type = "string", exact.type = "boolean" } }
output = { required = ["price"], properties = { price.type = "number", sale.type = "boolean" } }

[tools.notify]
effect = "write"
input.properties.to.type = "string"

[tools.ping]
effect = "write"

[cards.approve]
kind = "decide"
role = "manager"
question = "May we?"
answer = { required = ["amount"], properties = { amount.type = "number", remark.type = "string" } }

[listeners.reply]
deadline = "P1D"
escalate = ["manager"]
payload = { type = "object", properties = { text.type = "string", cancelled.type = "boolean" } }

[criteria.drafted]
level = "L1"
condition = "shop.order.amount != null"

[ports.order]
value = "shop.order"
"""

ONCE_DRAFTED = """<sentry id="once_drafted">
    <ifPart><condition>shop.order.amount != null</condition></ifPart></sentry>"""
STEPS = {
    "look_up": None,
    "draft": "args.amount <= 100",
    "notify": None,
    "ping": None,
    "approve": None,
}


def case_file(steps, items="", sentries="", definitions=""):
    files = "".join(f'<caseFileItem id="f{n}" name="{name}"/>' for n, name in enumerate(steps))
    for n, (name, condition) in enumerate(steps.items()):
        items += f"""<planItem id="i{n}" definitionRef="t{n}">
            <itemControl><repetitionRule/><manualActivationRule/></itemControl>
            <entryCriterion sentryRef="s{n}"/></planItem>"""
        if condition and not condition.startswith("<"):
            condition = f"<condition>{escape(condition)}</condition>"
        sentries += f"""<sentry id="s{n}"><caseFileItemOnPart sourceRef="f{n}">
            <standardEvent>update</standardEvent></caseFileItemOnPart>
            {f"<ifPart>{condition}</ifPart>" if condition else ""}</sentry>"""
        definitions += f'<{"humanTask" if name == "approve" else "task"} id="t{n}" name="{name}"/>'
    return f"""<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" targetNamespace="t">
        <case id="case" name="Order"><caseFileModel>{files}</caseFileModel>
        <casePlanModel id="plan" name="Order">{items}{sentries}{definitions}</casePlanModel>
        </case></definitions>"""


def activity_of(files):
    return Activity({name: text.encode() for name, text in files.items()}, "orders")


def orders(contract="", *, steps=None, files=None, **markup):
    own = {
        "activity.toml": CONTRACT + contract,
        "case.cmmn": case_file(STEPS | (steps or {}), **markup),
    }
    return activity_of(own | {"manual.md": "Draft the order, then submit."} | (files or {}))


def draft(amount=10):
    return Do("draft", {"amount": amount}, (Write("shop.order", {"amount": amount}),))


def mocks():
    return {"look_up": Mock({"price": 7}), "notify": Mock({"sent": True}), "ping": Mock({})}


def host_of(script, activity=None, **ports):
    defaults = {"agent": ScriptedAgent(script), "tools": mocks(), "clock": VirtualClock()}
    return Host(activity or orders(), **defaults | ports)


def started(*turns, activity=None, **ports):
    return host_of(turns, activity, **ports).start(ORDER)


def of(task, type, name=None):
    return [e for e in task.entries if e.type == type and name in (None, e.name)]


def told(task, name):
    return [entry.detail for entry in of(task, "narration", name)]


def turned_down(task):
    return [detail["reason"] for detail in told(task, "turned down")]


def nested(depth):
    return [nested(depth - 1)] if depth else 1
