"""A synthetic order desk, whose clerk does what the skill `pricing` says."""

import re

from lab.host import Do, Host, ScriptedAgent, Submit, UseSkill, VirtualClock
from lab.memory import Dataset
from tests.host.kit import draft, orders

BASELINE = "Charge 2 times the price."
MENDED = "Charge 2 times the price. A gift costs 1."
HARMFUL = "Charge 3 times the price. A gift costs 1."
ORDERS, GIFTS = 8, 2


def skill(text):
    return f"---\nname: pricing\ndescription: What to charge.\n---\n{text}\n"


def desk(text=BASELINE, contract="", **more):
    files = {"skills/pricing/SKILL.md": skill(text), **more.pop("files", {})}
    return orders(contract, files=files, **more)


def latest(context, type, name=""):
    return next((e for e in reversed(context.window) if (e.type, e.name) == (type, name)), None)


def clerk(context):
    order, text = context.data["input"]["data"], context.loaded.get("pricing")
    if text is None:
        return UseSkill("pricing")
    if (found := latest(context, "result", "look_up")) is None:
        return Do("look_up", {"id": order["id"]})
    amount = found.detail["price"] * int(re.search(r"(\d+) times", text)[1])
    if order["note"] == "gift" and ("gift" in text or latest(context, "verdict")):
        amount = 1
    if (context.data["shop.order"] or {}).get("amount") != amount:
        return draft(amount)
    return Submit() if context.intents else Do("notify", {"to": order["id"]})


def swerving(swerve):
    """The clerk, but for the actions that `swerve(action, context)` replaces."""

    def agent(context):
        action = clerk(context)
        return swerve(action, context) or action

    return agent


def record(path, activity=None, *, numbers=range(ORDERS), agent=clerk, prices=10):
    """The owner rejects the first gift quotes, and corrects them to 1."""
    tools = {"look_up": lambda id, **_: {"price": prices + int(id[2:])}}
    tools |= dict.fromkeys(("notify", "ping"), lambda **_: {})
    host = Host(activity or desk(), agent=ScriptedAgent(agent), tools=tools, clock=VirtualClock())
    rows = []
    for number in numbers:
        data = {"id": f"订-{number}", "note": "gift" if number < GIFTS else "plain"}
        task = host.start(data, task=f"t{number}")
        while not task.ending:
            if (card := task.cards[0]).kind != "release":
                task.answer(card, {"holds": True} if card.name != "approve" else {"amount": 1})
            elif number < GIFTS and card.context["ports"]["order"]["amount"] != 1:
                task.reject("Gifts cost 1.", corrections={"draft": {"amount": 1}})
            else:
                task.release()
        rows += task.recorder.rows
    dataset = Dataset.writer(path)
    dataset.append(rows)
    return dataset


def outcomes(result):
    return {(t.task, t.attempt): t.outcome for t in result.trials}


def reasons(result, outcome):
    return [trial.reason for trial in result.trials if trial.outcome == outcome]
