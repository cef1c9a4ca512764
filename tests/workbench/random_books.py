"""Random flows and cases over a busy ledger, with computed ports and a decided call."""

import contextlib
import itertools
import random
from datetime import UTC, datetime, timedelta

import tomlkit

import lab
from tests.cmmn.random_models import random_case
from tests.workbench.shop import dmn_xml

CONTRACT = """
name = "books"
[ledger."sales.order"]
writable = true
fields = { n = "number", m = "number" }
[ledger."sales.lines"]
writable = true
keys = ["id"]
fields = { id = "number", n = "number", m = "number" }
[ledger."stock.item"]
writable = true
fields = { n = "number", m = "number" }
[listeners.reply]
[ports.total]
value = "Total"
[cards.person]
kind = "decide"
decided_by = "Answer"
"""
STANDING = [
    "input.data.n > 0",
    "input.data.rare = 1",
    "sales.order.n != 0",
    "sales.order.m = null or sales.order.m > 0",
    "stock.item.n != 1",
    "stock.item.n != sales.order.n",
    "count(sales.lines) < 2",
    "sales.lines[id = 1][1].n != 2",
    "every line in sales.lines satisfies line.m != 0",
    "count(get entries(stock)) > 0 and count(results) < 5",
    "Total < 3",
]
PRECONDITIONS = [*STANDING, "args.n < 2", "args.n <= Limit", "args.n != stock.item.m"]
STEPS = ["t0", "t1", "t2", "person"]


def random_books(seed, variation, *, flow, watching_only):
    """Variations of one seed share their shape, and with `watching_only` all that moves a task."""
    own = random.Random(f"{seed} {variation}")
    moving = random.Random(seed) if watching_only else own
    decisions = {
        "Total": f"sum([{moving.randrange(2)}, count(sales.lines[n > 0])])",
        "Answer": ("args.n", {"0": "{n: 0}", f"> {moving.randrange(1, 3)}": "{n: 1}"}),
        "Limit": (own.choice(["stock.item.n", "sales.order.n"]), {"0": own.randrange(3), "-": 1}),
    }
    conditions = moving.sample(STANDING, 3)
    criterion = f"[criteria.c]\nlevel = 'L2'\ncondition = '{own.choice([*STANDING, 'true'])}'"
    files = {"activity.toml": CONTRACT + criterion, "rules.dmn": dmn_xml(decisions)}
    if flow:
        files["flow.toml"] = _flow(random.Random(seed), own, conditions)
    else:
        settings = {"conditions": conditions, "preconditions": own.sample(PRECONDITIONS, 3)}
        files["case.cmmn"] = random_case(seed, request_steps=True, size=5, **settings).decode()
    return lab.Activity({name: text.encode() for name, text in files.items()}, "books")


def _flow(shape, own, conditions):
    steps = [{"name": name, "kind": "human" if name == "person" else "system"} for name in STEPS]
    shape.shuffle(steps)
    for step in list(steps):
        if shape.random() < 0.3:
            step[shape.choice(["skip_if", "run_if"])] = shape.choice(conditions)
        if shape.random() < 0.2:
            step["done_when"] = shape.choice(conditions)
        if shape.random() < 0.2:
            step["listener"] = {"event": "reply", "deadline": "P1D", "then": "continue"}
        if step["kind"] == "system" and shape.random() < 0.4:
            step["on_failure"] = {"retries": 1, "fallback": f"{step['name']} by hand"}
            steps.append({"name": f"{step['name']} by hand", "kind": "human"})
        if own.random() < 0.4:
            step["require"] = own.sample(PRECONDITIONS, own.choice([1, 1, 2]))
    if shape.random() < 0.4 and not any(k.endswith("_if") for s in steps[:2] for k in s):
        steps[0]["parallel"] = steps[1]["parallel"] = "both"
    return tomlkit.dumps({"steps": steps})


def random_bookkeeping(activity, guide, name, seed):
    """A task under `activity`, or under none, that mostly asks for what `guide` would offer."""
    rng = random.Random(seed)
    times = (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=n) for n in itertools.count())

    def data():
        return {"n": rng.randrange(3)}

    def row():
        return {field: rng.choice([0, 1, 2, None]) for field in rng.sample("nm", rng.randint(1, 2))}

    def change():
        if rng.random() < 0.5:
            run.write("sales.lines", row(), key={"id": rng.randrange(1, 3)})
        elif rng.random() < 0.8:
            run.write(rng.choice(["sales.order", "stock.item"]), row())
        else:
            run.drop("sales.lines", {"id": 1})

    def submit():
        with contextlib.suppress(lab.LabError):
            return run.submit()

    run = lab.Recorder(activity, task=name, data=data(), clock=times.__next__)
    steps = guide.logic.steps or STEPS
    listeners = [n for n, e in guide.logic.paradigm.elements.items() if e.kind == "listener"]
    for turn in range(rng.randrange(4, 16)):
        offered = run.run.askable if activity else steps[turn % len(steps) :][:1]
        roll, step = rng.random(), rng.choice([*offered * 9, *steps] if offered else steps)
        if offered and roll < 0.7:
            if ruling := run.ask(step, data()):
                status = rng.choice(["ok"] * 7 + ["failed", "uncertain"])
                for _ in range(rng.randrange(3) * (status == "ok")):
                    change()
                status = "ok" if ruling.decided or run.running[step].type == "call" else status
                run.finish(step, None if ruling.decided else data(), status=status)
        elif 0.7 <= roll < 0.8:
            run.see(*rng.choice([("stock.item", row()), ("sales.lines", [{"id": 1, **row()}])]))
        elif listeners and rng.random() < 0.5:
            run.event(rng.choice(listeners))
        elif submit():
            if rng.random() < 0.5:
                break
            run.reject(redo_from=rng.choice(["", step]))
    submit()
    run.end("finished")
    run.signal(rng.choice(["win", "win", "failure"]))
    return run
