"""Writes the synthetic chats of `datasets/support`: python -m tests.notebooks.support_chats"""

import json
import random
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "datasets" / "support"
TICKETS = 40
SLIPS = {"synthetic-careful": 0.08, "synthetic-hasty": 0.55}
"""How often each made-up model goes wrong."""
WORDS = [
    (
        "Order {} arrived broken. I want my money back.",
        "I have refunded {}.",
        "A colleague will call.",
    ),
    (
        "Please refund order {}: it is the wrong size.",
        "{} is on its way back.",
        "I have passed it on.",
    ),
    ("订单 {} 收到时已损坏，请退款。", "已为您退款 {}。", "已转交同事处理。"),
]


def called(number, name, arguments, output):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    yield {"role": "assistant", "content": None, "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(output)}


def chat(order, words, slip):
    """The messages, and why they are a failure, if they are."""
    id, is_late = order["order_id"], order["age_days"] > 30
    messages = [{"role": "user", "content": words[0].format(id)}]
    messages += called(1, "find_order", {"order_id": id}, order)
    if is_late and not slip:
        messages += called(2, "hand_over", {"order_id": id}, {"queue": "returns"})
        return [*messages, {"role": "assistant", "content": words[2]}], ""
    amount = order["total"] + 20 * (slip == "amount" and not is_late)
    messages += called(2, "refund", {"order_id": id, "amount": amount}, {"refunded": amount})
    is_curt = slip == "tone" and not is_late
    messages.append({"role": "assistant", "content": "ok" if is_curt else words[1].format(amount)})
    reasons = {"amount": "refunded more than was paid", "tone": "a curt reply", None: ""}
    return messages, "refunded after 30 days" if is_late else reasons[slip]


def files():
    dice, chats, labels = random.Random(1), [], ["task,label,reason"]
    for number in range(1, TICKETS + 1):
        order = {
            "order_id": f"A{1000 + number}",
            "total": dice.randrange(15, 300),
            "age_days": dice.randrange(1, 45),
            "email": f"customer{number}@example.com",
        }
        words = dice.choice(WORDS)
        for model, chance in SLIPS.items():
            slip = dice.choice(["amount", "amount", "tone"]) if dice.random() < chance else None
            messages, reason = chat(order, words, slip)
            ticket = f"ticket-{number:02}"
            id = f"{ticket}-{model.removeprefix('synthetic-')}"
            line = {"id": id, "group": ticket, "model": model, "messages": messages}
            chats.append(json.dumps(line, ensure_ascii=False))
            labels.append(f"{id},{'failure' if reason else 'win'},{reason}")
    return {"chats.jsonl": "\n".join(chats) + "\n", "labels.csv": "\n".join(labels) + "\n"}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
