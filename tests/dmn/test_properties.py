"""Random tables: the index, frames, strict mode and the analysis against plain evaluation."""

import itertools
import random

import polars as pl
import pytest

from lab import dmn, feel
from tests.dmn.build import table_model

POLICIES = [
    *("UNIQUE", "FIRST", "ANY", "PRIORITY", "COLLECT", "RULE ORDER", "OUTPUT ORDER"),
    *("COLLECT:SUM", "COLLECT:MIN", "COLLECT:MAX", "COLLECT:COUNT"),
]
VALUES = {
    "n": [half / 2 for half in range(-1, 12)],
    "s": ["a", "b", "c", "other"],
    "b": [True, False],
}
ROWS = [dict(zip(VALUES, row, strict=True)) for row in itertools.product(*VALUES.values())]


def random_model(policy, rng, most=6):
    def number():
        low, high = sorted(rng.choices(range(6), k=2))
        shapes = ["< {0}", ">= {1}", "[{0}..{1}]", "({0}..{1}]", "{0}, > {1}", "not([{0}..{1}))"]
        return rng.choice([*shapes, "!= {0}", "-", "-"]).format(low, high)

    def string():
        listed = ", ".join(f'"{letter}"' for letter in rng.sample("abc", rng.randint(1, 2)))
        return rng.choice([listed, f"not({listed})", "-", "-"])

    rules = [
        f"{number()} | {string()} | {rng.choice(['true', 'false', '-', '-'])} -> {rng.randrange(3)}"
        for _ in range(rng.randint(1, most))
    ]
    return table_model(policy, list(VALUES), rules, outputs=[{"allowed": "2, 0, 1"}])


def matching(table, row):
    """The reference: every cell of every rule, through FEEL's own `in`."""

    def holds(name, cell):
        if cell.startswith("not("):
            return not holds(name, cell[4:-1])
        return cell == "-" or feel.evaluate(f"{name} in ({cell})", row)

    return [rule.number for rule in table.rules if all(map(holds, VALUES, rule.inputs))]


def outcome(decide, *arguments):
    try:
        return decide(*arguments)
    except (dmn.DecisionError, feel.Failed):
        return "broken"


@pytest.mark.parametrize("policy", POLICIES)
def test_every_way_of_deciding_agrees(policy):
    rng = random.Random(policy)
    for most in (3, 6, 6, 150):
        found = random_model(policy, rng, most)
        rows = rng.sample(ROWS, 25) + [{**row, rng.choice("nsb"): None} for row in ROWS[::20]]
        decided = [outcome(found.decide, "D", row) for row in rows]
        explained = [found.explain("D", row) for row in rows]
        assert decided == ["broken" if e.error else e.value for e in explained]
        strict = found.bind()["D"]
        assert decided == [outcome(strict, feel.to_feel(row)) for row in rows]
        sound = [row for row, value in zip(rows, decided, strict=True) if value != "broken"]
        series = found.decide_frame("D", pl.DataFrame(sound, pl.DataFrame(ROWS).schema))
        assert series.to_list() == [value for value in decided if value != "broken"]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_strict_answer_holds_whatever_the_unknown_input_was(policy):
    rng, answered = random.Random(policy), 0
    for _ in range(12):
        strict = random_model(policy, rng).bind()["D"]
        for row in rng.sample(ROWS, 12):
            hidden = rng.choice("nsb")
            known = feel.to_feel({name: value for name, value in row.items() if name != hidden})
            try:
                answer = strict(known)
            except feel.Undecided:
                continue
            answered += 1
            for value in [*VALUES[hidden], None]:
                assert strict({**known, hidden: feel.to_feel(value)}) == answer
    assert answered > 10


@pytest.mark.parametrize("policy", ["UNIQUE", "FIRST"])
def test_the_analysis_finds_what_trying_every_input_finds(policy):
    rng = random.Random(policy)
    for _ in range(25):
        found = random_model(policy, rng)
        table, faults = found.tables[0], dmn.analyse(found)
        matches = [matching(table, row) for row in ROWS]
        by_kind = {k: [f for f in faults if f.kind == k] for k in ("gap", "overlap", "unreachable")}
        assert bool(by_kind["gap"]) == ([] in matches)
        for gap in by_kind["gap"]:
            assert matching(table, ROWS[0] | gap.example) == []
        pairs = {pair for rules in matches for pair in itertools.combinations(rules, 2)}
        assert {f.rules for f in by_kind["overlap"]} == (pairs if policy == "UNIQUE" else set())
        for overlap in by_kind["overlap"]:
            assert set(overlap.rules) <= set(matching(table, ROWS[0] | overlap.example))
        hit = {n for rules in matches for n in (rules[:1] if policy == "FIRST" else rules)}
        assert not hit & {f.rules[0] for f in by_kind["unreachable"]}
