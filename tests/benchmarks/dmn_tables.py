"""`decide` and `decide_frame` beside zen-engine, on the same synthetic tables and rows."""

import gc
import random
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import zen

from lab import dmn
from tests.dmn.build import decision, input_data, table, xml

WARM_UP = 5_000
CALLS = 50_000
FRAME_ROWS = 1_000_000
DECIDE_TARGET = 4
FRAME_TARGET = 30

REGIONS = [f"region {number}" for number in range(12)]
TIERS = ["basic", "silver", "gold", "platinum", "staff"]
TYPES = {
    "amount": "number",
    "age": "number",
    "region": "string",
    "tier": "string",
    "member": "boolean",
}


def make_rules(count, policy, rng):
    """Cells in the syntax that both engines share. An empty one matches anything."""

    def strings(choices, most):
        return ", ".join(f'"{choice}"' for choice in rng.sample(choices, rng.randint(2, most)))

    def sometimes(cell):
        return cell if rng.random() < 0.7 else ""

    rules = []
    for number in range(count):
        low, width = rng.randrange(8000), rng.randrange(500, 4000)
        if policy == "UNIQUE":
            low, width = number * 10_000 // count, 10_000 // count
        young = rng.randrange(18, 50)
        rules.append(
            [
                f"[{low}..{low + width})",
                sometimes(f"[{young}..{young + rng.randrange(20, 50)}]"),
                sometimes(strings(REGIONS, 9)),
                sometimes(strings(TIERS, 4)),
                sometimes(rng.choice(["true", "false"])),
            ]
        )
    return rules


def make_frame(height, rng):
    return pl.DataFrame(
        {
            "amount": [cents / 1000 for cents in rng.sample(range(10_000_000), height)],
            "age": rng.choices(range(18, 90), k=height),
            "region": rng.choices(REGIONS, k=height),
            "tier": rng.choices(TIERS, k=height),
            "member": rng.choices([True, False], k=height),
        }
    )


def ours(rules, policy):
    rows = [f"{' | '.join(cells)} -> {number}" for number, cells in enumerate(rules)]
    inputs = [input_data(name, type) for name, type in TYPES.items()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.dmn"
        path.write_bytes(xml(*inputs, decision("D", table(policy, list(TYPES), rows), needs=TYPES)))
        return dmn.load(path)


def theirs(rules, policy):
    """zen has no UNIQUE. It gets FIRST, which may stop early, on the same disjoint rules."""
    content = {
        "hitPolicy": "collect" if policy == "COLLECT" else "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in TYPES],
        "outputs": [{"id": "out", "name": "out", "field": "out"}],
        "rules": [
            {"_id": str(number), **dict(zip(TYPES, cells, strict=True)), "out": str(number)}
            for number, cells in enumerate(rules)
        ],
    }
    graph = {
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": content},
            {"id": "end", "name": "end", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "end"},
        ],
    }
    return zen.ZenEngine({"loader": {"type": "static", "content": {"D": graph}}})


def plain(answer):
    result = answer["result"]
    return [row["out"] for row in result] if isinstance(result, list) else result.get("out")


def timed(work, count):
    gc.collect()  # so that nobody pays for the garbage of the one before
    start = time.process_time()
    result = work()
    return result, (time.process_time() - start) / count * 1e6


def compare(count, policy, frame, rng):
    """Microseconds of CPU for a row, first on a fresh table; then milliseconds to load it."""
    rules, rows = make_rules(count, policy, rng), frame.head(CALLS).to_dicts()
    others = frame.tail(WARM_UP).to_dicts()
    evaluate, peer_load = timed(lambda: theirs(rules, policy).evaluate, 1000)
    decide, load = timed(lambda: ours(rules, policy).decide, 1000)
    for_frame = ours(rules, policy)
    _, peer_cold = timed(lambda: [evaluate("D", row) for row in others], WARM_UP)
    _, cold = timed(lambda: [decide("D", row) for row in others], WARM_UP)
    answers, peer = timed(lambda: [evaluate("D", row) for row in rows], CALLS)
    decided, single = timed(lambda: [decide("D", row) for row in rows], CALLS)
    series, bulk = timed(lambda: for_frame.decide_frame("D", frame), frame.height)
    expected = [plain(answer) for answer in answers]
    assert decided == expected, "decide and zen disagree"
    assert series.head(CALLS).to_list() == expected, "decide_frame and zen disagree"
    return (peer_cold, cold), (peer, single), (peer, bulk), (peer_load, load)


def main():
    rng = random.Random(7)
    frame, missed = make_frame(FRAME_ROWS, rng), False
    headings = (f"first {WARM_UP:,} calls", f"next {CALLS:,} calls", "decide_frame", "load")
    print(" " * 15 + "".join(f"{heading:>24}" for heading in headings))
    print("rules  policy  " + "   zen µs  our µs  ratio" * 3 + "   zen ms  our ms  ratio")
    for count in (10, 200):
        for policy in ("FIRST", "UNIQUE", "COLLECT"):
            line = f"{count:5}  {policy:8}"
            targets = (DECIDE_TARGET, DECIDE_TARGET, FRAME_TARGET, 0)
            for (peer, own), target in zip(
                compare(count, policy, frame, rng), targets, strict=True
            ):
                missed |= (short := peer / own < target)
                line += f"{peer:9.1f}{own:8.2f}{peer / own:6.2f}{'!' if short else ' '}"
            print(line)
    if missed:
        print("! marks a missed target")
    sys.exit(missed)


if __name__ == "__main__":
    main()
