from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from lab import dmn, feel
from tests.dmn.build import decision, model, table, table_model

OVERLAPPING = ['< 10 -> "low"', '< 20 -> "high"', '< 30 -> "mid"', '< 5 -> "high"']
RANKED = [{"name": "out", "allowed": '"high", "mid", "low"'}]
AMOUNTS = ["< 10 -> 5", "< 20 -> 5", "< 30 -> 1.5"]


@pytest.mark.parametrize(
    ("policy", "x", "expected"),
    [
        ("FIRST", 1, "low"),
        ("FIRST", 99, None),
        ("UNIQUE", 25, "mid"),
        ("PRIORITY", 7, "high"),
        ("RULE ORDER", 1, ["low", "high", "mid", "high"]),
        ("OUTPUT ORDER", 1, ["high", "high", "mid", "low"]),
        ("COLLECT", 15, ["high", "mid"]),
        ("COLLECT", 25, ["mid"]),
        ("COLLECT", 99, []),
    ],
)
def test_hit_policies(policy, x, expected):
    found = table_model(policy, ["x"], OVERLAPPING, outputs=RANKED)
    assert found.decide("D", {"x": x}) == expected
    assert found.explain("D", {"x": x}).value == expected


@pytest.mark.parametrize(
    ("aggregation", "matched", "unmatched"),
    [("SUM", Decimal("11.5"), None), ("COUNT", 3, 0), ("MIN", 1.5, None), ("MAX", 5, None)],
)
def test_aggregations(aggregation, matched, unmatched):
    found = table_model(f"COLLECT:{aggregation}", ["x"], AMOUNTS)
    assert found.decide("D", {"x": 1}) == matched
    assert found.decide("D", {"x": 99}) == unmatched


@pytest.mark.parametrize("policy", ["UNIQUE", "", "ANY", "PRIORITY", "OUTPUT ORDER"])
def test_two_matches_that_the_policy_cannot_settle_are_an_error(policy):
    found = table_model(policy, ["x"], OVERLAPPING)
    with pytest.raises(dmn.DecisionError, match="rules 2 and 3 of `D` match together") as raised:
        found.decide("D", {"x": 15})
    assert str(raised.value.place) == "model.dmn:5"
    explained = found.explain("D", {"x": 15})
    assert (explained.value, explained.rules) == (None, (2, 3))
    assert explained.reasons == (raised.value.message,)


def test_any_allows_equal_outputs_but_true_is_not_one():
    assert table_model("ANY", ["x"], AMOUNTS[:2]).decide("D", {"x": 1}) == 5
    with pytest.raises(dmn.DecisionError):
        table_model("ANY", ["x"], ["- -> 1", "- -> true"]).decide("D", {"x": 1})


def test_priority_goes_on_to_the_next_output():
    outputs = [{"name": "a", "allowed": "1, 2"}, "note", {"name": "b", "allowed": "> 5, <= 5"}]
    rules = ['- -> 2 | "p" | 9', '- -> 1 | "q" | 3', '- -> 1 | "r" | 7']
    found = table_model("PRIORITY", ["x"], rules, outputs=outputs)
    assert found.decide("D", {"x": 0}) == {"a": 1, "note": "r", "b": 7}


@pytest.mark.parametrize(("policy", "expected"), [("UNIQUE", 8), ("COLLECT", [8])])
def test_the_default_stands_in_when_nothing_matches(policy, expected):
    found = table_model(policy, ["x"], ["1 -> 1"], outputs=[{"default": "x * 2"}])
    assert found.decide("D", {"x": 4}) == expected


@pytest.mark.parametrize("type", [None, "number"])
def test_collect_gives_a_list_whatever_type_is_declared(type):
    found = model(decision("D", table("COLLECT", ["x"], AMOUNTS), type=type))
    assert found.decide("D", {"x": 25}) == [1.5]


@pytest.mark.parametrize(
    ("cell", "value", "matches"),
    [
        ("0.3", 0.3, True),
        ("<= 0.1", 0.1, True),
        ("< 3", None, False),
        ("? < 3", None, False),
        ("not(< 3)", 3, True),
        ("null", None, True),
        ("not(null)", None, False),
        ("-", None, True),
        ("", "anything", True),
        ("1", True, False),
        ("true", 1, False),
        ("< 3", "2", False),
        ("]1..2]", 1, False),
        ("[1..2[", 1, True),
        ('["a".."c"]', "b", True),
        ("'单引号'", "单引号", True),
        ("[1, 2]", 2, True),
        ('starts with(?, "a")', "ab", True),
        ("> y", 6, True),
        ('< date("2024-05-14")', date(2024, 5, 13), True),
        (
            '@"2024-05-14T12:00:00Z"',
            datetime(2024, 5, 14, 20, tzinfo=timezone(timedelta(hours=8))),
            True,
        ),
    ],
)
def test_cells(cell, value, matches):
    found = table_model("FIRST", ["x"], [f"{cell} -> true", "- -> false"])
    assert found.decide("D", {"x": value, "y": 5}) is matches


@pytest.mark.parametrize("name", ["in1", "折扣 上限", "sum", "date"])
def test_unusual_names(name):
    assert table_model("FIRST", [name], ["> 1 -> 2"]).decide("D", {name: 5}) == 2


def test_a_date_column_reads_iso_text():
    found = table_model("FIRST", [{"name": "x", "type": "date"}], ['> date("2024-01-01") -> 1'])
    assert found.decide("D", {"x": "2024-05-14"}) == 1


def test_values_outside_the_allowed_ones_give_null_with_the_reason():
    inputs, outputs = [{"name": "x", "allowed": "[0..9]"}], [{"name": "o", "allowed": "< 5"}]
    found = table_model("FIRST", inputs, ["- -> x"], outputs=outputs)
    assert [found.decide("D", {"x": x}) for x in (4, 7, -1)] == [4, None, None]
    assert "output 7 is not among" in found.explain("D", {"x": 7}).reasons[0]
    assert "`x` is -1, which is not among" in found.explain("D", {"x": -1}).reasons[0]


def test_changing_a_result_does_not_change_the_next():
    found = table_model("COLLECT", ["x"], ["- -> [1] | 2"], outputs=["a", "b"])
    found.decide("D", {"x": 1})[0]["a"].append(9)
    assert found.decide("D", {"x": 1}) == [{"a": [1], "b": 2}]


@pytest.mark.parametrize("shape", ['@"2024-05-1{}"', '@"2024-05-14T0{}:00:00Z"', '@"PT{}H"'])
def test_indexed_temporal_columns_agree_with_plain_evaluation(shape):
    at = [shape.format(number) for number in range(7)]
    rules = [f"< {at[1]} -> 1", f"[{at[1]}..{at[4]}) -> 2", f"not(<= {at[3]}) -> 3"]
    found = table_model("COLLECT", ["x"], rules)
    values = [feel.evaluate(at[number]) for number in (3, 0, 6, 1, 4, 2, 5)]
    assert [found.decide("D", {"x": x}) for x in values] == [[2], [1], [3], [2], [3], [2], [3]]
    for x in (datetime(2024, 5, 14, 2), date(2024, 5, 14), "text"):
        assert found.decide("D", {"x": x}) == found.explain("D", {"x": x}).value
