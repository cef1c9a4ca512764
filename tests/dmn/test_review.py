"""Table analysis and the diff of two tables."""

from datetime import date

import pytest

from lab import dmn
from tests.dmn.build import decision, input_data, item, model, table, table_model


def faults(policy, inputs, rules, **given):
    found = dmn.analyse(table_model(policy, inputs, rules, **given))
    return [(fault.kind, fault.rules, fault.example) for fault in found]


GAPPED = ["< 10 -> 1", "> 10 -> 2"]
SHADOWED = ["< 10 -> 1", ">= 10 -> 2", "[5..15] -> 3"]


@pytest.mark.parametrize(
    ("policy", "column", "rules", "expected"),
    [
        ("UNIQUE", "x", GAPPED, [("gap", (), {"x": 10})]),
        ("COLLECT", "x", GAPPED, []),
        ("UNIQUE", "x", ["<= 1 -> 1", ">= 2 -> 2"], [("gap", (), {"x": 1.5})]),
        ("UNIQUE", {"name": "x", "type": "integer"}, ["<= 1 -> 1", ">= 2 -> 2"], []),
        ("UNIQUE", "x", ['"a" -> 1'], [("gap", (), {"x": "other"})]),
        ("UNIQUE", {"name": "x", "allowed": '"a", "b"'}, ['"a" -> 1'], [("gap", (), {"x": "b"})]),
        ("UNIQUE", "x", ["true -> 1", "false -> 2"], []),
        ("UNIQUE", "x", ["< y -> 1", "5 -> 2"], []),
        ("UNIQUE", "x", ["<= 1 -> 1", ">= 1 -> 1"], [("overlap", (1, 2), {"x": 1})]),
        ("ANY", "x", ["<= 1 -> 1", ">= 1 -> 1.0"], []),
        ("ANY", "x", ["<= 1 -> 1", ">= 1 -> 2"], [("overlap", (1, 2), {"x": 1})]),
        ("FIRST", "x", SHADOWED, [("unreachable", (3,), {"x": 5})]),
        ("FIRST", "x", ["< 10 -> 1", ">= 10 -> 2", "- -> 3"], []),
        ("RULE ORDER", "x", SHADOWED, []),
        ("FIRST", "x", ["[] -> 1", "- -> 2"], []),
        ("COLLECT", {"name": "x", "allowed": "< 5"}, ["7 -> 1"], [("unreachable", (1,), {})]),
        (
            "UNIQUE",
            "x",
            ['< date("2024-05-01") -> 1', '> date("2024-05-01") -> 2'],
            [("gap", (), {"x": date(2024, 5, 1)})],
        ),
    ],
)
def test_faults_depend_on_the_hit_policy(policy, column, rules, expected):
    assert faults(policy, [column], rules) == expected


def test_a_default_closes_gaps_and_priority_can_shadow():
    assert faults("UNIQUE", ["x"], GAPPED, outputs=[{"default": "0"}]) == []
    ranked = [{"allowed": "2, 1"}]
    found = faults("PRIORITY", ["x"], ["3 -> 1", "- -> 2"], outputs=ranked)
    assert found == [("unreachable", (1,), {"x": 3})]


def test_two_columns_of_one_input_are_one_input():
    assert faults("UNIQUE", ["x", "x"], ["- | < 5 -> 1", ">= 5 | - -> 2"]) == []


def test_an_item_definition_limits_the_inputs_and_a_fault_has_its_place():
    rules = ['"a" -> 1', '"a", "b" -> 2']
    types = item("tier", "string", allowed='"a", "b"'), item("person", tier="tier")
    found = model(*types, input_data("p", "person"), decision("D", table("", ["p.tier"], rules)))
    (fault,) = dmn.analyse(found)
    assert fault.message.startswith('rules 1 and 2 of `D` both match p.tier = "a"')
    assert str(fault.place) == "model.dmn:5"


def test_the_analysis_says_when_it_stopped_early():
    kinds = [kind for kind, _, _ in faults("UNIQUE", ["x"], ["- -> 1"] * 30)]
    assert kinds == ["overlap"] * 20 + ["unfinished"]


def changes(old, new, *, policy="FIRST", old_ids=None, new_ids=None):
    before = table_model(policy, ["x", "y"], old, ids=old_ids).tables[0]
    after = table_model(policy, ["x", "y"], new, ids=new_ids).tables[0]
    return dmn.diff_tables(before, after)


A, B, C, D = "1 | 1 -> 1", "2 | 2 -> 2", "3 | 3 -> 3", "4 | 4 -> 4"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([A, B, C], []),
        (["1|(1)->1", B, C], []),
        ([A, D, B, C], [("added", None, 2)]),
        ([A, C], [("removed", 2, None)]),
        ([A, B, B, C], [("added", None, 3)]),
        ([D, A, "2 | 2 -> 9", C], [("added", None, 1), ("changed", 2, 3)]),
        ([A, "2 | - -> 2", C], [("changed", 2, 2)]),
        ([C, A, B], [("moved", 3, 1)]),
    ],
)
def test_rules_are_matched_by_content(new, expected):
    assert [(c.kind, c.old, c.new) for c in changes([A, B, C], new)] == expected


def test_ids_pair_rewritten_rules_but_renumbered_ids_mislead_nothing():
    (change,) = changes([A, B], [A, D], old_ids="ab", new_ids="ab")
    assert change.sentence.startswith("rule 2 changes `x` from `2` to `4`, and `y` from")
    assert [cell.column for cell in change.cells] == ["x", "y", "out"]
    (change,) = changes([A, B], [D, A, B], old_ids="ab", new_ids="abc")
    assert change.sentence == "rule 1 is added: 4 | 4 -> 4"


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY", "COLLECT:SUM"])
def test_order_is_no_change_where_the_policy_ignores_it(policy):
    assert changes([A, B], [B, A], policy=policy) == ()


def test_header_changes():
    old = table_model("FIRST", ["x", "y"], [A, "2 | - -> 2"]).tables[0]
    inputs = [{"name": "y", "allowed": "< 9"}, "z", "x"]
    rules = ["1 | - | 1 -> 1", "- | true | 2 -> 2"]
    new = table_model("UNIQUE", inputs, rules, outputs=[{"name": "out", "default": "0"}]).tables[0]
    assert [str(change) for change in dmn.diff_tables(old, new)] == [
        "the hit policy changes from FIRST to UNIQUE",
        "the allowed values of the input `y` change from none to `< 9`",
        "the input `z` is added",
        "the default of `out` changes from none to `0`",
        "rule 2 changes `z` from `-` to `true`",
    ]


@pytest.mark.parametrize(
    ("rule", "reading"),
    [
        ("> 2024-05-14 -> 1", "not a date"),
        ("[1/5/2024..9/5/2024] -> 1", "not a date"),
        ("- -> 2024-05-14", "not a date"),
        ("0, 1 - 5 -> 1", "not a range"),
        ("1,000 -> 1", "means or"),
        (">= 12,500 -> 1", "means or"),
        ('"a" or "b" -> 1', "joins values"),
        ('date("2024-02-30") -> 1', "is no date"),
        ('- -> @"2024-05-14 15:00"', "is no date"),
        ('date("2024-05-14"), "1-5" /* 1,000 */ -> 10 - 5', None),
        ("100,200,300 -> 1", None),
        ("< 12, 500, -5, null -> 1", None),
        ("limit - 5 -> 1", None),
    ],
)
def test_a_cell_that_seems_to_say_something_else_is_reported_once(rule, reading):
    found = dmn.analyse(table_model("COLLECT", ["x"], [rule, rule]))
    misread = [(f.rules, reading in f.message) for f in found if f.kind == "misread"]
    assert misread == [((1,), True)] * bool(reading)
