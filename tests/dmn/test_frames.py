from datetime import date
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from lab import dmn
from lab.errors import UsageError
from tests.dmn.build import (
    decision,
    input_data,
    item,
    knowledge,
    model,
    service,
    table,
    table_model,
)

BANDS = ['< 0.1 -> "under"', '0.1 -> "at"', '9007199254740993 -> "huge"', '> 0.1 -> "over"']


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series([0.09999999999999999, 0.1, 0.10000000000000002]), ["under", "at", "over"]),
        (pl.Series([0.1, None], dtype=pl.Float32), ["at", None]),
        (pl.Series([float("nan"), float("inf"), 1e300, -1.0]), [None, None, "over", "under"]),
        (pl.Series([2**53, 2**53 + 1]), ["over", "huge"]),
        (pl.Series([Decimal("0.10"), Decimal("0.11")]), ["at", "over"]),
        (pl.Series(["0.1"], dtype=pl.Categorical), [None]),
        (pl.Series([None, None]), [None, None]),
        (pl.Series([], dtype=pl.Float64), []),
    ],
)
def test_numbers_keep_their_decimal_meaning(column, expected):
    series = table_model("FIRST", ["x"], BANDS).decide_frame("D", pl.DataFrame({"x": column}))
    assert (series.name, series.to_list()) == ("D", expected)


def test_a_graph_of_every_kind_of_logic_agrees_with_decide():
    found = model(
        item("small", "number", allowed="< 99"),
        input_data("n", "small"),
        knowledge("double", ["v"], "v * 2"),
        decision("Band", table("FIRST", ["n", "who.age"], ['< 5 | > 17 -> "a"', '> 4 | - -> "b"'])),
        decision("Sum", table("COLLECT:SUM", ["double(n)"], ["> 1 -> n", "> who.age -> 0.5"])),
        decision("Late", table("FIRST", ["day"], ['> date("2024-01-01") -> true', "- -> false"])),
        decision("Fee", table("FIRST", ["Band"], ['"a" -> 1 | [1]'], outputs=["fee", "more"])),
        decision("All", "{band: Band, total: Sum, late: Late, tags: count(tags)}"),
        service("S", ["Fee", "Late"], ["n"]),
    )
    rows = [
        {"n": n, "who": {"age": age}, "day": date(year, 6, 1), "tags": ["t"] * (n % 3)}
        for n in (1, 4, 30, 70, 31)
        for age, year in ((10, 2023), (40, 2024), (None, 2024))
    ]
    for name in [*found.decisions, "S"]:
        expected = [found.decide(name, row) for row in rows]
        for frame in (pl.DataFrame(rows), pl.LazyFrame(rows), pd.DataFrame(rows)):
            assert found.decide_frame(name, frame).to_list() == expected, name


def test_pandas_missing_values_and_mixed_columns():
    found = table_model("FIRST", ["x"], ['null -> "none"', '1 -> "one"', '"a" -> "text"'])
    for column, expected in [
        ([1.0, float("nan")], ["one", "none"]),
        (pd.array([1, pd.NA], dtype="Int64"), ["one", "none"]),
        (["a", None, 1, True], ["text", "none", "one", None]),
    ]:
        frame = pd.DataFrame({"x": column, 7: object()})
        assert found.decide_frame("D", frame).to_list() == expected


@pytest.mark.parametrize(
    ("outputs", "dtype"),
    [
        (("1", "2"), pl.Int64),
        (("1", "0.25"), pl.Decimal(38, 2)),
        (("[]", '["a"]'), pl.List(pl.String)),
        (('date("2024-05-14")', "null"), pl.Date),
        (("1", '"a"'), pl.Object),
        (("1", "true"), pl.Object),
        (("{a: 1}", "{b: 1}"), pl.Object),
        (("100000 + 1 / 3", "1 / 3"), pl.Object),
    ],
)
def test_the_series_holds_every_result_exactly(outputs, dtype):
    found = table_model("FIRST", ["x"], [f"{n} -> {output}" for n, output in enumerate(outputs)])
    series = found.decide_frame("D", pl.DataFrame({"x": [1, 0, 1]}))
    assert series.dtype == dtype
    assert series.to_list() == [found.decide("D", {"x": x}) for x in (1, 0, 1)]


def test_a_broken_hit_policy_names_the_row_that_reads_it():
    found = model(
        decision("A", table("UNIQUE", ["x"], ["< 5 -> 1", "> 2 -> 2"])),
        decision("D", "if skip then 0 else A"),
    )
    frame = pl.DataFrame({"x": [1, 3, 3], "skip": [False, True, False]})
    assert found.decide_frame("D", frame.head(2)).to_list() == [1, 0]
    with pytest.raises(dmn.DecisionError, match=r"in row 2 \(from 0\), rules 1 and 2 of `A`"):
        found.decide_frame("D", frame)


def test_a_missing_column_is_refused_but_a_filters_field_is_no_column():
    with pytest.raises(UsageError, match=r"(?s)no column `amount`.*did you mean `Amount`"):
        table_model("FIRST", ["amount"], BANDS).decide_frame("D", pl.DataFrame({"Amount": [1]}))
    found = model(decision("D", "count(lines[price > 1])"))
    lines = [{"price": 1}, {"price": 2}]
    assert found.decide_frame("D", pl.DataFrame({"lines": [lines]})).to_list() == [1]
    assert found.explain("D", {"lines": lines}).missing == ()


@pytest.mark.parametrize("default", [{}, {"default": "0.5"}])
@pytest.mark.parametrize("other", ['"text"', "null", "[1, 2]", "[]"])
@pytest.mark.parametrize("xs", [[1, 7, 9, -1, None, 1], [9], [-1], []])
def test_collected_records(default, other, xs):
    outputs = [{"name": "a", **default}, "b"]
    rules = [f"< 5 -> 1 | {other}", "< 8 -> 0.25 | null"]
    found = table_model("COLLECT", [{"name": "x", "allowed": ">= 0"}], rules, outputs=outputs)
    series = found.decide_frame("D", pl.DataFrame({"x": xs}, {"x": pl.Int64}))
    assert series.to_list() == [found.explain("D", {"x": x}).value for x in xs]


@pytest.mark.parametrize("declared", ["input", "column"])
def test_a_declared_date_may_come_as_pandas_holds_dates(declared):
    column = {"name": "day", "type": "date" if declared == "column" else None}
    rules = table("FIRST", [column], ['>= date("2024-05-14") -> "new"', '- -> "old"'])
    found = model(input_data("day", "date" if declared == "input" else None), decision("D", rules))
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-05-13", "2024-05-14"])})
    assert found.decide_frame("D", frame).to_list() == ["old", "new"]
    assert [found.decide("D", row) for row in frame.to_dict("records")] == ["old", "new"]


def test_a_midnight_keeps_its_time_where_the_cells_have_times():
    rules = ['>= date and time("2024-05-13T12:00:00") -> "new"', '- -> "old"']
    found = table_model("FIRST", [{"name": "day", "type": "date"}], rules)
    assert found.decide("D", {"day": "2024-05-14T00:00:00"}) == "new"
