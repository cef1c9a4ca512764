"""Synthetic refund tasks, whose labels follow rules that a test plants."""

import random

import lab
from lab.memory import Row
from lab.memory.entry import Governance

RULES = {
    "threshold": lambda task: task["amount"] > 800,
    "comparison": lambda task: task["amount"] > task["total"],
    "pair": lambda task: task["status"] == "shipped" and task["tier"] == "basic",
    "count": lambda task: task["items"] > 5,
    "order": lambda task: not task["verified"],
}
ENGLISH = {name: name for name in ("get_order", "verify", "refund", "order_id", "amount")}
CHINESE = dict(zip(ENGLISH, ("查询订单", "核实身份", "退款", "订单号", "金额"), strict=True))


def facts(dice):
    total = dice.randint(40, 950)
    return {
        "order": f"ORD-{dice.randrange(10**8):08}",
        "total": total,
        "amount": round(total * dice.uniform(0.3, 1.07), 2),
        "status": dice.choice(["open", "paid", "shipped", "returned"]),
        "tier": dice.choice(["basic", "plus", "gold"]),
        "items": dice.choice([1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5, 6, 7]),
        "verified": dice.random() < 0.92,
        "agent": dice.choice(["ann", "bo", "cy", "di"]),
        "weight": dice.randint(1, 300),
    }


def trace(id, task, failed, *, names=ENGLISH, group=None, learnable=True):
    order = {names["order_id"]: task["order"]}
    record = order | {key: task[key] for key in ("total", "status", "tier", "weight")}
    items = [{"sku": f"SKU-{n:05}"} for n in range(task["items"])]
    calls = [(names["get_order"], order, record | {"items": items, "owner": task["agent"]})]
    calls += [(names["verify"], order, {"ok": True})] * task["verified"]
    calls += [(names["refund"], order | {names["amount"]: task["amount"]}, {"done": True})]
    marks = {"governance": Governance(learnable=False)} if not learnable else {}
    yield Row(id, 0, "start", detail={"data": {}, "message": ""}, group=group, **marks)
    for at, (step, args, output) in enumerate(calls):
        yield Row(id, 2 * at + 1, "request", step, "allowed", args)
        yield Row(id, 2 * at + 2, "result", step, "ok", output, 2 * at + 1)
    yield Row(id, 7, "submit", "", "allowed", {"ports": {}})
    yield Row(id, 8, "end", "", "finished", {})
    yield Row(id, 9, "signal", "", "failure" if failed else "win", {})


def history(path, size, rules, *, wrong=0.0, shuffled=False, seed=0, runs=1, **options):
    """`wrong` is the share of labels that are flipped. Each task is recorded `runs` times."""
    dice = random.Random(seed)
    tasks = [facts(dice) for _ in range(size)]
    labels = [any(rule(task) for rule in rules) != (dice.random() < wrong) for task in tasks]
    if shuffled:
        dice.shuffle(labels)
    dataset = lab.Dataset.create(path)
    dataset.append(
        row
        for at, (task, failed) in enumerate(zip(tasks, labels, strict=True))
        for run in range(runs)
        for row in trace(f"t{seed}-{at}-{run}", task, failed, group=f"g{seed}-{at}", **options)
    )
    return dataset
